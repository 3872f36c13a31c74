"""How features go with their attributions, and with each other."""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain import Attribution

STRONG_CORRELATION = 0.8
BEYOND_CHANCE = 3.5  # standard errors of a correlation: among few rows, strong ones arise by chance
CONSTANT_WITHIN = 1e-12  # of a column's size


def as_numbers(data: Array) -> Array:
    """Feature values as floats, with NaN for all but finite numbers."""
    if data.dtype.kind in "mM":
        return np.full(data.shape, np.nan)
    if data.dtype != object:
        return np.where(np.isfinite(data), data, np.nan).astype(float)
    return np.array([[v if isinstance(v, int | float | np.number) else np.nan for v in row] for row in data], float)


def trends(attribution: Attribution) -> Array:
    """(features,): the correlation of each feature's value with its attribution; NaN where either is constant."""
    pairs = zip(as_numbers(attribution.data).T, attribution.values.T, strict=True)
    return np.array([_correlation(feature, values) for feature, values in pairs])


def correlated_groups(table: Array, independent_rows: int | None = None) -> list[list[int]]:
    """Sets of columns joined by strong correlations. Their split of the credit rests on rows that rarely occur."""
    numbers = as_numbers(table)
    known = np.isfinite(numbers)
    numbers = np.where(known, numbers, 0)
    centred = (numbers - numbers.sum(axis=0) / known.sum(axis=0).clip(1)) * known
    norms = np.linalg.norm(centred, axis=0)
    varies = norms > CONSTANT_WITHIN * np.abs(numbers).max(axis=0) * len(table) ** 0.5
    unit = centred / np.where(varies, norms, np.inf)
    linked = np.abs(unit.T @ unit) >= max(STRONG_CORRELATION, BEYOND_CHANCE / (independent_rows or len(table)) ** 0.5)
    group_of = np.arange(table.shape[1])
    for a, b in np.argwhere(np.triu(linked, 1)):
        group_of[group_of == group_of[b]] = group_of[a]
    groups = [np.flatnonzero(group_of == group).tolist() for group in np.unique(group_of)]
    return [group for group in groups if len(group) > 1]


def _correlation(a: Array, b: Array) -> float:
    known = np.isfinite(a)
    a, b = a[known], b[known]
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 2 and np.ptp(a) > 0 and np.ptp(b) > 0 else np.nan
