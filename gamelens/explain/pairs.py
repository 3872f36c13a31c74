"""Pairwise interactions: k-SII of order 2 (Bordt and von Luxburg, 2023), in shap's layout.

A table of pairs is (rows, features, features, outputs). Whoever fills one adds each pair's whole index to one of its
two cells, and `lay_out` then finishes it.
"""

import math

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.problem import Problem

MAX_CELLS = 2**29  # of one table: 4 GiB
CELLS_AT_ONCE = 2**17  # so that a block stays in cache
DUST_OF_A_PAIR = 16  # times a value's for each feature, since the formula's terms cancel


def empty_pairs(problem: Problem) -> Array:
    shape = (len(problem.rows), problem.features, problem.features, problem.outputs)
    if math.prod(shape) > MAX_CELLS:
        raise InputError(
            f"The pairs of {problem.features} features in {len(problem.rows)} rows take {math.prod(shape):.1e} "
            f"numbers, and the limit is {MAX_CELLS:.1e}. Explain fewer rows at a time, or put features in groups."
        )
    return np.zeros(shape)


def lay_out(pairs: Array, values: Array, dust: Array) -> Array:
    """In place: halve each pair over its cells, and put on the diagonal what is left of each Shapley value."""
    step, diagonal = max(1, CELLS_AT_ONCE // pairs[0].size), np.arange(pairs.shape[1])
    dust = DUST_OF_A_PAIR * len(diagonal) * dust
    for first in range(0, len(pairs), step):
        block = pairs[first : first + step]
        whole = block + block.swapaxes(1, 2)
        block[:] = np.where(np.abs(whole) > dust, whole / 2, 0)
        mains = values[first : first + step] - block.sum(axis=2)
        block[:, diagonal, diagonal] = np.where(np.abs(mains) > dust, mains, 0)
    return pairs


def pairs_from_worths(worth: Array) -> Array:
    """(games, 2**features, outputs) -> (games, pairs, outputs), with the pairs in the order of `np.tril_indices`.

    A coalition's weight in a pair's index depends on its size and on how many of the two it holds. So the index is
    made of three weighted sums: over all coalitions, over those that hold one feature, and over those that hold both.
    """
    features, outputs = worth.shape[1].bit_length() - 1, worth.shape[2]
    first, second = np.tril_indices(features, -1)
    pairs = np.empty((len(worth), len(first), outputs))
    if not len(first):
        return pairs
    of_all, of_one, of_both = _weights(features)[:, np.bitwise_count(np.arange(2**features)), None]
    step = max(1, CELLS_AT_ONCE // worth[0].size)
    for start in range(0, len(worth), step):
        part = worth[start : start + step]
        table = np.subtract(part.swapaxes(0, 1), part[:, 0], order="C").reshape(2**features, -1)
        singles = _sums_by_member(of_one * table)
        sums = (of_all * table).sum(axis=0) + singles[first] + singles[second] + _sums_by_pair(of_both * table)
        pairs[start : start + step] = sums.reshape(len(first), -1, outputs).swapaxes(0, 1)
    return pairs


def _weights(features: int) -> Array:
    """(3, sizes): a coalition's weight in each of the three sums."""
    by_others = [1 / ((features - 1) * math.comb(features - 2, others)) for others in range(features - 1)]
    neither, one, both = (np.pad(by_others, (held, 2 - held)) for held in range(3))
    return np.array([neither, -one - neither, both + 2 * one + neither])


def _sums_by_member(table: Array) -> Array:
    """(2**features, columns) -> (features, columns): the sum over the coalitions that hold each. Spoils `table`."""
    features = len(table).bit_length() - 1
    sums = np.empty((features, table.shape[1]))
    for feature in reversed(range(features)):
        table, holding = table[: 1 << feature], table[1 << feature :]
        sums[feature] = holding.sum(axis=0)
        table += holding
    return sums


def _sums_by_pair(table: Array) -> Array:
    """Likewise for each pair. Every fold halves the table, so all pairs together take a few passes over it."""
    sums = []
    for feature in reversed(range(len(table).bit_length() - 1)):
        table, holding = table[: 1 << feature], table[1 << feature :]
        table += holding
        sums.append(_sums_by_member(holding))
    return np.concatenate(sums[::-1])


def add_pairs(pairs: Array, rows: Array, members: Array, indices: Array) -> None:
    """Add `indices` (games, pairs, outputs), of games in `rows` whose players are `members` (games, players)."""
    first, second = np.tril_indices(members.shape[1], -1)
    features, outputs = pairs.shape[2:]
    cells = (rows[:, None] * features + members[:, first]) * features + members[:, second]
    np.add.at(pairs.reshape(-1), (cells[..., None] * outputs + np.arange(outputs)).ravel(), indices.ravel())
