"""Exact Shapley values, from every coalition of the features that can matter."""

import math
from collections.abc import Callable, Iterator

import numba
import numpy as np

from gamelens.explain.affine import fast_coalition_means
from gamelens.explain.design import Design
from gamelens.explain.problem import Problem
from gamelens.types import Array

MAX_FEATURES = 22
MASKS_AT_ONCE = 1024
ROWS_AT_ONCE = 2**21  # model rows between two reports of progress; the fast path takes more


def coalitions(features: int, first: int = 0, stop: int | None = None) -> Array:
    """(coalitions, features), where bit j of a coalition's number says whether it holds feature j."""
    numbers = np.arange(first, 2**features if stop is None else stop)
    return (numbers[:, None] >> np.arange(features) & 1).astype(bool)


def exact_values(problem: Problem, rows: Array) -> Iterator[tuple[Array, Array, int]]:
    """Yield batches of (rows, their values (rows, features, outputs), model rows spent on each)."""
    fast = fast_coalition_means(problem)
    dense = np.ones(len(rows), bool)
    for at in np.flatnonzero(_may_tie(problem, rows)) if fast is None else ():
        differing = problem.differing(rows[at])
        cost = int((2 ** differing.sum(axis=1) - 2).clip(0).sum())
        if 2 * cost < len(differing) * (2 ** int(problem.live[rows[at]].sum()) - 2):
            dense[at] = False
            yield rows[at : at + 1], _by_background_row(problem, rows[at], differing)[None], cost

    patterns, pattern_of = np.unique(problem.live[rows[dense]], axis=0, return_inverse=True)
    for index, live in enumerate(patterns):
        alike = rows[dense][pattern_of.ravel() == index]
        cost = max(2 ** int(live.sum()) - 2, 0) * len(problem.background)
        step = max(1, ROWS_AT_ONCE // max(cost // (16 if fast else 1), 2 ** int(live.sum())))
        for batch in np.split(alike, range(step, len(alike), step)):
            yield batch, _over_whole_background(problem, batch, live, fast or problem.coalition_means), cost


def _over_whole_background(problem: Problem, rows: Array, live: Array, means: Callable[[Array, Array], Array]) -> Array:
    count = int(live.sum())
    worth = np.empty((len(rows), 2**count, problem.outputs))
    worth[:, 0], worth[:, -1] = problem.base, problem.predictions[rows]
    for first in range(1, 2**count - 1, MASKS_AT_ONCE):
        stop = min(first + MASKS_AT_ONCE, 2**count - 1)
        masks = np.zeros((stop - first, problem.features), bool)
        masks[:, live] = coalitions(count, first, stop)
        worth[:, first:stop] = means(rows, masks)
    values = np.zeros((len(rows), problem.features, problem.outputs))
    values[:, live] = from_worths(worth)
    return values


def _may_tie(problem: Problem, rows: Array) -> Array:
    """Rows that share a live feature's value with much of the background, as discrete features do."""
    shared = np.zeros(len(rows))
    for column, owner in enumerate(problem.owners):
        ordered, own = np.sort(problem.background[:, column]), problem.rows[rows, column]
        shared += (ordered.searchsorted(own, "right") - ordered.searchsorted(own)) * problem.live[rows, owner]
    return shared >= len(problem.background) / 2


def _by_background_row(problem: Problem, row: int, differing: Array) -> Array:
    """Shapley values are linear in the game, so each background row needs only the features where it differs."""
    values = np.zeros((problem.features, problem.outputs))
    counts = differing.sum(axis=1)
    for count in np.unique(counts[counts > 0]).tolist():
        alike, step = np.flatnonzero(counts == count), max(1, ROWS_AT_ONCE >> count)
        for others in np.split(alike, range(step, len(alike), step)):
            worth = np.empty((len(others), 2**count, problem.outputs))
            worth[:, 0], worth[:, -1] = problem.background_predictions[others], problem.predictions[row]
            places = (differing[others].cumsum(axis=1) - 1).clip(0)
            for first in range(1, 2**count - 1, 16 * MASKS_AT_ONCE):
                stop = min(first + 16 * MASKS_AT_ONCE, 2**count - 1)
                worth[:, first:stop] = problem.evaluate(
                    np.array([row]), others, coalitions(count, first, stop), places
                )[0]
            shares = from_worths(worth) * problem.weights[others, None, None]
            np.add.at(values, np.nonzero(differing[others])[1], shares.reshape(-1, problem.outputs))
    return values


def from_worths(worth: Array) -> Array:
    """The Shapley formula: (games, 2**features, outputs) -> (games, features, outputs)."""
    features = worth.shape[1].bit_length() - 1
    by_size = np.array([1 / (features * math.comb(features - 1, size)) for size in range(features)] + [0.0])
    return _weighted_marginals(worth, by_size[np.bitwise_count(np.arange(2**features))], features)


@numba.njit(cache=True, nogil=True)
def _weighted_marginals(worth: Array, weights: Array, features: int) -> Array:
    values = np.empty((len(worth), features, worth.shape[2]))
    for game in range(len(worth)):
        for output in range(worth.shape[2]):
            for feature in range(features):
                bit, total = 1 << feature, 0.0
                for rest in range(worth.shape[1] // 2):
                    without = (rest >> feature << feature + 1) | (rest & bit - 1)
                    total += weights[without] * (worth[game, without | bit, output] - worth[game, without, output])
                values[game, feature, output] = total
    return values


class EveryCoalition(Design):
    """Exact but for a stochastic model's own noise, which repeated passes measure."""

    def __init__(self, features: int) -> None:
        self.masks = coalitions(features)[1:-1]

    def solve(self, worth: Array, empty: Array, full: Array) -> tuple[Array, None]:
        return from_worths(np.concatenate([empty[:, None], worth, full[:, None]], axis=1)), None
