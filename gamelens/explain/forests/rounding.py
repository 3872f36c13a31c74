"""Whether trees, as we read them, give a model's own predictions, but for its rounding."""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.forests.links import SOFTMAX, Link
from gamelens.explain.forests.tree import Totals

OWN_ROUNDING = 1e-12  # of our sums in double precision, as a share of the most that the trees can add up to
LINK_ROUNDING = 8  # steps of the model's precision, that its link may add
NOTICEABLE = 1e-3  # of the model's predictions, as a share of their range


def most_rounding(totals: Totals, precision: float) -> Array:
    """The model rounds once for each tree, to the size of the sum so far."""
    return precision * totals.partial_sums + OWN_ROUNDING * totals.reach


def intercept_holds(predictions: Array, totals: Totals, precision: float) -> bool:
    """Whether the predictions lie the same distance from the trees' sums in every row."""
    intercepts = predictions - totals.sums
    intercept = np.median(intercepts, axis=0)
    return bool((np.abs(intercepts - intercept) <= _apart_by_rounding(totals, precision, intercept)).all())


def linked_intercept(predictions: Array, totals: Totals, precision: float, link: Link) -> Array | None:
    """The intercept with which the link turns the trees' sums into the predictions in every row, if there is one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        intercepts = link.sums(predictions) - totals.sums
    intercepts = intercepts[np.isfinite(intercepts).all(axis=1)]  # a chance that was rounded to 0 or 1 tells nothing
    if not len(intercepts):
        return None
    intercept = np.median(intercepts - intercepts[:, :1] if link is SOFTMAX else intercepts, axis=0)
    # No link moves an output by more than twice its size for each unit of the sums.
    slack = 2 * _apart_by_rounding(totals, precision, intercept).max() * predictions
    slack += LINK_ROUNDING * precision * predictions.max()
    return intercept if (np.abs(link.outputs(totals.sums + intercept) - predictions) <= slack).all() else None


def _apart_by_rounding(totals: Totals, precision: float, intercept: Array) -> Array:
    """Twice the bound, since the row that gave the intercept was rounded too."""
    return 2 * (most_rounding(totals, precision).max(axis=0) + precision * totals.terms * np.abs(intercept))


def noticeable_rounding(predictions: Array, sums: Array) -> Array:
    """(outputs,): how far the model's rounding moves its predictions, or zero where a reader would never see it."""
    intercepts, ranges = predictions - sums, np.ptp(sums, axis=0)
    gaps = np.abs(intercepts - intercepts.mean(axis=0)).max(axis=0)
    return np.where((gaps > NOTICEABLE * ranges) & (ranges > 0), gaps, 0)
