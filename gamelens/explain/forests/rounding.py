"""Whether trees, as we read them, give a model's own predictions, but for its rounding."""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.forests.tree import Totals

OWN_ROUNDING = 1e-12  # of our sums in double precision, as a share of the most that the trees can add up to
NOTICEABLE = 1e-3  # of the model's predictions, as a share of their range


def most_rounding(totals: Totals, precision: float) -> Array:
    """The model rounds once for each tree, to the size of the sum so far."""
    return precision * totals.partial_sums + OWN_ROUNDING * totals.reach


def intercept_holds(predictions: Array, totals: Totals, precision: float) -> bool:
    """Whether the predictions lie the same distance from the trees' sums in every row."""
    intercepts = predictions - totals.sums
    intercept = np.median(intercepts, axis=0)
    rounding = most_rounding(totals, precision).max(axis=0) + precision * totals.terms * np.abs(intercept)
    # Twice the bound, since the row that gave the median was rounded too.
    return bool((np.abs(intercepts - intercept) <= 2 * rounding).all())


def noticeable_rounding(predictions: Array, sums: Array) -> Array:
    """(outputs,): how far the model's rounding moves its predictions, or zero where a reader would never see it."""
    intercepts, ranges = predictions - sums, np.ptp(sums, axis=0)
    gaps = np.abs(intercepts - intercepts.mean(axis=0)).max(axis=0)
    return np.where((gaps > NOTICEABLE * ranges) & (ranges > 0), gaps, 0)
