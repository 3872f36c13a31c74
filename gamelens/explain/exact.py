"""Exact Shapley values, from every coalition of the features that can matter."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel
from gamelens.explain.affine import fast_coalition_means
from gamelens.explain.design import Design, Solution, highest
from gamelens.explain.pairs import add_pairs, pairs_from_worths
from gamelens.explain.problem import Problem

MAX_FEATURES = 22
MASKS_AT_ONCE = 1024
ROWS_AT_ONCE = 2**21  # model rows between two reports of progress
FAST_PATH_BATCH = 16  # times as many
LEAST_WORK = 64  # model rows that a background row counts for there, however few it takes
TIED_ONE_IN = 5  # background rows that share a value with the row: from there, going row by row pays
CELLS_IN_GAMES = 2**18  # coalitions that are held at once, when going row by row


def coalitions(features: int, first: int = 0, stop: int | None = None) -> Array:
    """(coalitions, features), where bit j of a coalition's number says whether it holds feature j."""
    numbers = np.arange(first, 2**features if stop is None else stop)
    return (numbers[:, None] >> np.arange(features) & 1).astype(bool)


def _proper_coalitions(features: int) -> Iterator[tuple[slice, Array]]:
    """All but the empty and the full one, whose values are known, in blocks with their numbers."""
    for first in range(1, 2**features - 1, MASKS_AT_ONCE):
        stop = min(first + MASKS_AT_ONCE, 2**features - 1)
        yield slice(first, stop), coalitions(features, first, stop)


def exact_costs(problem: Problem, rows: Array, fast: bool) -> Array:
    """The model rows that each row's exact values take; infinite where too many features differ."""
    costs = np.zeros(len(rows))
    for part in problem.distinct_parts:
        size = len(part.background)
        own = _cost_of(part.live[rows].sum(axis=1)) * size
        for place in () if fast else np.flatnonzero(_often_tied(part, rows)):
            own[place] = _cost_of(part.differing(np.full(size, rows[place]), np.arange(size)).sum(axis=1)).sum()
        costs += own
    return costs


def _cost_of(features: Array) -> Array:
    return np.where(features > MAX_FEATURES, np.inf, (2.0 ** features.clip(1, MAX_FEATURES) - 2))


def exact_values(problem: Problem, rows: Array, pairs: Array | None = None) -> Iterator[tuple[Array, Array, Array]]:
    """Yield batches of rows, their values by block (rows, blocks, features, outputs), and what each cost.

    Given a table of `pairs` for all of the problem's rows, adds those of these rows to it.
    """
    parts = [(part, fast_coalition_means(part)) for part in problem.distinct_parts]
    fast = parts[0][1] is not None
    costs = exact_costs(problem, rows, fast)
    work = np.maximum(costs / (FAST_PATH_BATCH if fast else 1), LEAST_WORK * len(problem.background))
    for places in np.split(np.arange(len(rows)), 1 + np.flatnonzero(np.diff(work.cumsum() // ROWS_AT_ONCE))):
        batch = rows[places]
        yield batch, np.stack([_against(part, batch, means, pairs) for part, means in parts], axis=1), costs[places]


def _against(problem: Problem, rows: Array, fast: Callable[[Array, Array], Array] | None, pairs: Array | None) -> Array:
    values = np.empty((len(rows), problem.features, problem.outputs))
    tied = _often_tied(problem, rows) if fast is None else np.zeros(len(rows), bool)
    if tied.any():
        values[tied] = _row_by_row(problem, rows[tied], pairs)
    others = np.flatnonzero(~tied)
    patterns, pattern_of = np.unique(problem.live[rows[others]], axis=0, return_inverse=True)
    for index, live in enumerate(patterns):
        alike, step = others[pattern_of.ravel() == index], max(1, ROWS_AT_ONCE >> int(live.sum()))
        for places in np.split(alike, range(step, len(alike), step)):
            values[places] = _over_whole_background(problem, rows[places], live, fast, pairs)
    return values


def _over_whole_background(
    problem: Problem, rows: Array, live: Array, fast: Callable[[Array, Array], Array] | None, pairs: Array | None
) -> Array:
    count, mass = int(live.sum()), problem.weights.sum()
    worth = np.empty((len(rows), 2**count, problem.outputs))
    worth[:, 0], worth[:, -1] = problem.base, mass * problem.predictions[rows]
    for span, own in _proper_coalitions(count):
        masks = np.zeros((len(own), problem.features), bool)
        masks[:, live] = own
        worth[:, span] = mass * (fast(rows, masks) - problem.level) if fast else problem.coalition_means(rows, masks)
    values = np.zeros((len(rows), problem.features, problem.outputs))
    values[:, live] = from_worths(worth)
    if pairs is not None:
        add_pairs(pairs, rows, np.flatnonzero(live)[None], pairs_from_worths(worth))
    return values


def _often_tied(problem: Problem, rows: Array) -> Array:
    """Rows that share values with much of the background, as discrete features do. Each tie halves a pair's cost."""
    shared = np.zeros(len(rows))
    for column, owner in enumerate(problem.owners):
        ordered, own = np.sort(problem.background[:, column]), problem.rows[rows, column]
        shared += (ordered.searchsorted(own, "right") - ordered.searchsorted(own)) * problem.live[rows, owner]
    return shared >= len(problem.background) / TIED_ONE_IN


def _row_by_row(problem: Problem, batch: Array, pairs: Array | None) -> Array:
    """Shapley values are linear in the game, so each background row needs only the features where it differs."""
    slots, everyone = np.divmod(np.arange(len(batch) * len(problem.background)), len(problem.background))
    differing = problem.differing(batch[slots], everyone)
    counts, all_places = _places(differing)
    values = np.zeros((len(batch), problem.features, problem.outputs))
    for count in (1 + np.flatnonzero(np.bincount(counts)[1:])).tolist():
        alike, step = np.flatnonzero(counts == count), max(1, CELLS_IN_GAMES >> count)
        for games in np.split(alike, range(step, len(alike), step)):
            rows, others, places = batch[slots[games]], everyone[games], all_places.take(games, axis=0)
            worth = np.empty((len(games), 2**count, problem.outputs))
            worth[:, 0], worth[:, -1] = problem.background_predictions[others], problem.predictions[rows]
            for span, masks in _proper_coalitions(count):
                worth[:, span] = problem.evaluate(rows, others, masks, places)
            _add_shares(from_worths(worth), problem.weights[others], slots[games], places, values)
            if pairs is not None and count > 1:
                members = np.nonzero(places >= 0)[1].reshape(-1, count)
                add_pairs(pairs, rows, members, problem.weights[others, None, None] * pairs_from_worths(worth))
    return values


@kernel()
def _places(differing: Array) -> tuple[Array, Array]:
    """How many features differ in each pair, and each one's place among them; -1 for the others."""
    counts, places = np.zeros(len(differing), np.intp), np.empty(differing.shape, np.intp)
    for pair in range(len(differing)):
        for feature in range(differing.shape[1]):
            places[pair, feature] = counts[pair] if differing[pair, feature] else -1
            counts[pair] += differing[pair, feature]
    return counts, places


@kernel()
def _add_shares(shares: Array, weights: Array, slots: Array, places: Array, values: Array) -> None:
    for pair in range(len(shares)):
        for feature in range(places.shape[1]):
            for output in range(shares.shape[2] if places[pair, feature] >= 0 else 0):
                values[slots[pair], feature, output] += weights[pair] * shares[pair, places[pair, feature], output]


def from_worths(worth: Array) -> Array:
    """The Shapley formula: (games, 2**features, outputs) -> (games, features, outputs)."""
    features = worth.shape[1].bit_length() - 1
    by_size = np.array([1 / (features * math.comb(features - 1, size)) for size in range(features)] + [0.0])
    return _weighted_marginals(worth, by_size[np.bitwise_count(np.arange(2**features))], features)


@kernel()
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

    knows_its_variance = True

    def __init__(self, features: int, pairs: bool = False) -> None:
        self.masks, self.steps, self.pairs = coalitions(features)[1:-1], features, pairs

    def solve(self, worth: Array, empty: Array, full: Array) -> Solution:
        every = np.concatenate([empty[:, None], worth, full[:, None]], axis=1)
        values = from_worths(every)
        entries = np.concatenate([values, pairs_from_worths(every)], axis=1) if self.pairs else values
        return Solution(entries, np.zeros_like(entries), highest(values))
