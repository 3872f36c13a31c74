"""Exact values from a model's own trees, where its output is their sum and that is the cheaper way."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from gamelens.aliases import Array, Progress
from gamelens.errors import InputError
from gamelens.explain.adapters.libraries import ROLES, owner_of
from gamelens.explain.attribution import Attribution
from gamelens.explain.exact import exact_costs
from gamelens.explain.forests import lightgbm_trees, sklearn_trees, xgboost_trees
from gamelens.explain.forests.kernel import explain_trees
from gamelens.explain.forests.rounding import intercept_holds, noticeable_rounding
from gamelens.explain.forests.tree import Forest, add_up
from gamelens.explain.pairs import empty_pairs, lay_out
from gamelens.explain.problem import Problem

READERS = {"xgboost": xgboost_trees, "lightgbm": lightgbm_trees, "sklearn": sklearn_trees}
LEAST_MODEL_ROWS = 5_000  # a job of fewer is done before the trees are read
SAMPLED_ROW = 200_000  # model rows that sampling may be expected to spend on a row
STEPS_FOR_A_VISIT = 3  # of a row down a tree, in the time that TreeSHAP takes a row through a node
CHECKED_MIXES = 1000
ROWS_AT_ONCE = 2048  # so that a walk's tables stay in cache


def from_own_trees(problem: Problem, progress: Progress, pairs: bool) -> Attribution | None:
    """As `Estimation.run` returns it. None leaves the model a black box, which is slower but means the same."""
    owner, method, keywords = _call_of(problem.model.source)
    reader = READERS.get(type(owner).__module__.partition(".")[0])
    # A subclass or a patched object may do anything.
    if reader is None or problem.stochastic or any(name in vars(owner) for name in (*ROLES, "inplace_predict")):
        return None
    costs = exact_costs(problem, np.arange(len(problem.rows)), fast=True)
    if (model_rows := np.minimum(costs, SAMPLED_ROW).sum()) < LEAST_MODEL_ROWS:
        return None
    with suppress(InputError):  # a kind of model, or a depth, that TreeSHAP does not take
        forest = reader.forest_of(owner, method, keywords)
        if forest and forest.trees and (costs.max() > SAMPLED_ROW or _is_cheaper(forest, problem, model_rows)):
            return _explained(forest, problem, progress, pairs)
    return None


def _call_of(model: Any) -> tuple[Any, str, Mapping[str, object]]:
    """The object, which of its methods is explained, and with what keywords."""
    keywords: Mapping[str, object] = {}
    if isinstance(model, partial) and not model.args:
        model, keywords = model.func, model.keywords
    owner = owner_of(model)
    if model is owner:
        return owner, next((name for name in ROLES if hasattr(owner, name)), ""), keywords
    return owner, getattr(model, "__name__", ""), keywords


def _is_cheaper(forest: Forest, problem: Problem, model_rows: float) -> bool:
    """TreeSHAP takes every row through every node. A prediction follows one path."""
    nodes = np.array([len(tree.left) for tree in forest.trees])
    visits = nodes.sum() * (problem.blocks * len(problem.rows) + len(problem.background))
    return STEPS_FOR_A_VISIT * visits <= model_rows * np.log2(nodes + 1).sum()


def _explained(forest: Forest, problem: Problem, progress: Progress, with_pairs: bool) -> Attribution | None:
    problem = problem.with_predictions(problem.model.on(np.concatenate([problem.rows, problem.background])))
    model, count, size = problem.model, len(problem.rows), len(problem.background)
    if max(tree.outputs.stop for tree in forest.trees) != problem.outputs:  # as when they are explained as choices
        return None
    mixes = _mixes(problem)
    table = forest.compared(model.as_given(np.concatenate([problem.rows, problem.background, mixes])))
    known = np.concatenate([problem.predictions, problem.background_predictions]) + problem.level
    predictions, totals = np.concatenate([known, model.on(mixes)]), add_up(forest.trees, table, problem.outputs)
    if (
        not intercept_holds(predictions, totals, forest.precision)
        or noticeable_rounding(predictions, totals.sums).any()
    ):
        return None

    owners = problem.owners[model.positions or slice(None)]
    by_block = np.zeros((count, problem.blocks, problem.features, problem.outputs))
    pairs = empty_pairs(problem) if with_pairs else None
    for first in range(0, count, ROWS_AT_ONCE):
        part = slice(first, min(first + ROWS_AT_ONCE, count))
        own_pairs = None if pairs is None else pairs[part]
        for block, members in enumerate(problem.in_block):
            background, weights = table[count : count + size][members], problem.weights[members]
            values, _ = explain_trees(
                forest.trees, table[part], background, weights, problem.outputs, owners, pairs=own_pairs
            )
            by_block[part, block, : values.shape[1]] = values
        progress("Explaining rows", part.stop, count)

    values = by_block.sum(axis=1)
    values[np.abs(values) <= problem.dust] = 0
    # The model's own rounding is shared out, so that each row adds up to the very prediction.
    sizes = np.abs(values).sum(axis=1, keepdims=True)
    rounding = (problem.predictions - problem.base - values.sum(axis=1))[:, None]
    values += rounding * np.abs(values) / np.where(sizes > 0, sizes, 1)
    return Attribution(
        values=values,
        stderr=np.zeros_like(values),
        base_values=np.tile(problem.base + problem.level, (count, 1)),
        predictions=known[:count],
        data=problem.rows,
        feature_names=(),
        method="exact",
        background_size=size,
        model_rows=np.zeros(count, np.int64),
        background_spread=problem.spread_of(by_block),
        pairs=None if pairs is None else lay_out(pairs, values, problem.dust),
        pair_stderr=None if pairs is None else np.zeros(pairs.shape),
    )


def _mixes(problem: Problem) -> Array:
    """Trees that were misread could agree with the model on every given row, and differ on those between."""
    rng = np.random.default_rng(0)
    own, others = (rng.choice(table, CHECKED_MIXES) for table in (problem.rows, problem.background))
    return np.where((rng.random((CHECKED_MIXES, problem.features)) < 0.5)[:, problem.owners], own, others)
