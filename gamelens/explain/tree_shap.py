"""TreeSHAP (Lundberg and others, 2020) for XGBoost regression models with numeric splits."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.attribution import Attribution

MAX_DEPTH = 16
PATH_DEPENDENT_NOTE = (
    "Path-dependent TreeSHAP measures against the trees' training rows; the background serves only to check it."
)


def tree_shap(
    booster: Any, rows: Array, background: Array, feature_names: Sequence[str], path_dependent: bool = False
) -> Attribution:
    """Exact Shapley values of the booster's raw output, against the whole background."""
    predictions = booster.inplace_predict(rows, predict_type="margin").astype(float)
    if path_dependent:
        import xgboost

        contributions = booster.predict(xgboost.DMatrix(rows), pred_contribs=True).astype(float)
        values, base_values = contributions[:, :-1], contributions[:, -1]
    else:
        values = _interventional(booster, rows, background)
        base_values = np.full(len(rows), booster.inplace_predict(background, predict_type="margin").mean(dtype=float))
    return Attribution(
        values=values,
        stderr=np.zeros_like(values),
        base_values=base_values,
        predictions=predictions,
        data=rows,
        feature_names=tuple(feature_names),
        method="path-dependent TreeSHAP" if path_dependent else "interventional TreeSHAP",
        background_size=len(background),
        model_rows=np.zeros(len(rows), int),
        notes=(PATH_DEPENDENT_NOTE,) if path_dependent else (),
    )


def _interventional(booster: Any, rows: Array, background: Array) -> Array:
    # XGBoost compares in single precision, so a row just below a threshold may round onto it.
    columns = np.ascontiguousarray(np.concatenate([rows, background]).T, np.float32)
    values = np.zeros((rows.shape[1], len(rows)))
    sizes = range(MAX_DEPTH + 1)
    shares = np.array([[1 / (a * math.comb(a + b, a)) if a else 0 for b in sizes] for a in sizes]) / len(background)

    def add(part: dict[str, Any]) -> Any:
        """Each tree is used as it is parsed, and dropped: a whole forest as Python lists takes gigabytes."""
        if "split_conditions" not in part:
            return part
        nodes = np.array([part[key] for key in ("left_children", "right_children", "split_indices", "default_left")])
        numbers = np.array(part["split_conditions"], np.float32)  # a split's threshold, or a leaf's value
        if any(part["split_type"]) or not _add_tree(nodes, numbers, columns, shares, values):
            raise InputError(f"TreeSHAP takes numeric splits and a depth of {MAX_DEPTH} at most. Use shapley_values.")
        return None

    json.loads(booster.save_raw("json"), object_hook=add)
    return values.T


@numba.njit(cache=True, nogil=True)
def _add_tree(nodes: Array, numbers: Array, columns: Array, shares: Array, values: Array) -> bool:
    """Walk the tree, keeping for each row a bit for each feature on the path: set if the row turns off there."""
    left, right, split, missing_goes_left = nodes[0], nodes[1], nodes[2], nodes[3]
    misses = np.zeros((MAX_DEPTH + 1, columns.shape[1]), np.int32)
    path, path_sizes = np.zeros(MAX_DEPTH, np.int64), np.zeros(MAX_DEPTH + 1, np.int64)
    slots = np.full(1 << min(len(columns), MAX_DEPTH), -1, np.int32)
    stack = [(0, 0, 0)]
    while stack:
        node, parent, depth = stack.pop()
        if depth > MAX_DEPTH:
            return False
        if depth:
            feature, size, bit = split[parent], path_sizes[depth - 1], 0
            while bit < size and path[bit] != feature:
                bit += 1
            path[bit], path_sizes[depth] = feature, max(size, bit + 1)
            threshold, by_default, is_left = numbers[parent], missing_goes_left[parent] != 0, node == left[parent]
            for row in range(columns.shape[1]):
                value = columns[feature, row]
                goes_left = (value < threshold) | (by_default & (value != value))
                misses[depth, row] = misses[depth - 1, row] | (goes_left != is_left) << bit
        if left[node] < 0:
            _add_leaf(numbers[node], path[: path_sizes[depth]], misses[depth], slots, shares, values)
        else:
            stack.extend([(right[node], node, depth + 1), (left[node], node, depth + 1)])
    return True


@numba.njit(cache=True, nogil=True)
def _add_leaf(leaf: float, path: Array, misses: Array, slots: Array, shares: Array, values: Array) -> None:
    """A mix reaches the leaf if it takes from each row what the other misses. Rows that miss alike share the work."""
    rows = values.shape[1]
    own, _, slot_of = _distinct(misses[:rows], slots)
    theirs, counts, _ = _distinct(misses[rows:], slots)
    credit = np.zeros((len(path), len(own)))
    for i in range(len(own)):
        withheld = _bits(own[i])
        for k in range(len(theirs)):
            if own[i] & theirs[k] == 0:
                needed = _bits(theirs[k])
                gain, loss = shares[needed, withheld] * counts[k], shares[withheld, needed] * counts[k]
                for bit in range(len(path)):
                    credit[bit, i] += gain * (theirs[k] >> bit & 1) - loss * (own[i] >> bit & 1)
    for bit in range(len(path)):
        for row in range(rows):
            values[path[bit], row] += leaf * credit[bit, slot_of[row]]


@numba.njit(cache=True, nogil=True)
def _distinct(patterns: Array, slots: Array) -> tuple[Array, Array, Array]:
    """The distinct patterns, their counts and each row's place among them. `slots` is all -1 before and after."""
    found, counts, slot_of = np.empty_like(patterns), np.zeros_like(patterns), np.empty(len(patterns), np.uint32)
    size = 0
    for row in range(len(patterns)):
        pattern = patterns[row]
        if slots[pattern] < 0:
            slots[pattern], found[size] = size, pattern
            size += 1
        counts[slots[pattern]] += 1
        slot_of[row] = slots[pattern]
    for slot in range(size):
        slots[found[slot]] = -1
    return found[:size], counts[:size], slot_of


@numba.njit(cache=True, nogil=True)
def _bits(pattern: int) -> int:
    count = 0
    while pattern:
        pattern &= pattern - 1
        count += 1
    return count
