"""How much each feature matters, over a set of attributions."""

import math
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.adapters.tables import match_index
from gamelens.explain.attribution import Attribution
from gamelens.explain.inputs import read_weights

RESAMPLES = 1000
MOST_UNITS = 2000  # more rows or matches are resampled in this many bundles
MOST_CELLS = 20_000  # of the values on which the background's pull is measured
CELLS_AT_ONCE = 2**14  # of resampled values: they stay in cache


@dataclass(frozen=True)
class Importance:
    """Mean absolute attribution with its 95% interval. One row alone gives a NaN interval.

    Each is (features,), or (features, outputs).
    """

    mean: Array
    low: Array
    high: Array


def importance(
    values: Attribution | Array,
    matches: Array | None = None,
    seed: int = 0,
    *,
    weights: Array | None = None,
    together: bool = False,
) -> Importance:
    """The interval resamples the rows. Given a whole `Attribution`, it also covers the standard errors, and the draw
    of a background that is a sample.

    Args:
        values: an `Attribution`, or its values (rows, features[, outputs]).
        matches: (rows,). Rows of a match are alike, so whole matches are resampled.
        weights: (rows,), where some rows stand for more than others.
        together: the outputs are the alternatives of one choice. Gives the chance that moves among them, (features,).
    """
    found = values if isinstance(values, Attribution) else None
    index = getattr(values, "index", None) if hasattr(values, "iloc") else None
    table = np.asarray(found.values if found else values, float)
    if table.ndim not in (2, 3) or not table.size or (together and table.ndim == 2):
        raise InputError(f"importance takes values of shape (rows, features[, outputs]), not {table.shape}.")
    rng, shares = np.random.default_rng(seed), read_weights(weights, len(table), index)

    def sizes(signed: Array) -> Array:
        return np.abs(signed).sum(axis=-1) / 2 if together else np.abs(signed)

    mean = np.tensordot(shares, sizes(table), 1)
    units = _units(matches, len(table), index, rng)
    if not units.any():
        return Importance(mean, *np.full((2, *mean.shape), np.nan))
    shifts = _widened(_resampled(sizes(table), shares, units, rng) - mean, units.max() + 1)
    if found and found.background_spread is not None:
        count = max(1, MOST_CELLS // table[0].size)
        some = np.arange(len(table)) if len(table) <= count else rng.choice(len(table), count, p=shares)
        own = shares if len(table) <= count else np.full(count, 1 / count)
        pulls, before = found.background_spread[some], np.tensordot(own, sizes(table[some]), 1)
        factors = _widened(rng.standard_normal((RESAMPLES, pulls.shape[1])), pulls.shape[1])
        pulls, step = np.ascontiguousarray(pulls.swapaxes(0, 1)), max(1, CELLS_AT_ONCE // pulls[:, 0].size)
        for start in range(0, RESAMPLES, step):
            moved = np.tensordot(factors[start : start + step], pulls, 1)
            moved += table[some]
            shifts[start : start + step] += np.einsum("r,sr...->s...", own, sizes(moved)) - before
    low, high = mean + np.quantile(shifts, [0.025, 0.975], axis=0)
    if found:  # noise inflates the sizes, and what sampling missed is left out of them
        doubt = (2 * np.nan_to_num(found.stderr, posinf=np.inf)) ** 2
        low += np.tensordot(shares, sizes(np.sqrt((table**2 - doubt).clip(0))) - sizes(table), 1)
        high += np.tensordot(shares, sizes(np.sqrt(table**2 + doubt)) - sizes(table), 1)
    return Importance(mean, np.clip(low, 0, mean), np.maximum(high, mean))


def _units(matches: Array | None, rows: int, index: object, rng: np.random.Generator) -> Array:
    """For each row, the number of what is resampled as one."""
    if matches is None:
        units = np.arange(rows)
    else:
        if index is not None and hasattr(matches, "iloc"):
            matches = match_index(matches, index, "the matches", "the values")
        if np.shape(matches) != (rows,):
            raise InputError(f"matches must name the match of each of the {rows} rows.")
        units = np.unique(np.asarray(matches), return_inverse=True)[1]
    return units if units.max() < MOST_UNITS else rng.permutation(units.max() + 1)[units] % MOST_UNITS


def _resampled(sizes: Array, shares: Array, units: Array, rng: np.random.Generator) -> Array:
    """(resamples, ...): the weighted mean of the sizes in each resample of the units."""
    masses = np.bincount(units, shares)
    columns = sizes.reshape(len(sizes), -1).T
    totals = np.column_stack([np.bincount(units, shares * column) for column in columns])[masses > 0]
    masses = masses[masses > 0]
    picks = rng.integers(len(masses), size=(RESAMPLES, len(masses)))
    drawn = np.array([np.bincount(own, minlength=len(masses)) for own in picks], float)
    return (drawn @ totals / (drawn @ masses)[:, None]).reshape(RESAMPLES, *sizes.shape[1:])


def _widened(shifts: Array, units: int) -> Array:
    """As by Student's t, since resampling few units understates their spread (Hesterberg, 2015)."""
    freedom = units - 1
    return shifts * math.sqrt(units / freedom) * (1 + 1.21 / freedom + 1.44 / freedom**2)
