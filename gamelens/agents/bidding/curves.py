"""Piecewise linear curves, from which a bidder's models are built."""

import numpy as np

from gamelens.aliases import Array

TINY = 1e-100  # keeps a divisor from zero
ODDS_OCTAVES = 28  # no rule tells apart odds beyond this power of two
RATE_KNOTS = np.array([-16.0, -8, -4, -2, 0, 2, 4, 8, 16])  # logits of the estimated click rate


def hats(points: Array, knots: Array) -> Array:
    """(points, knots): the weights of linear interpolation."""
    weights = np.zeros((len(points), len(knots)))
    np.put_along_axis(weights, *neighbours(points, knots), axis=1)
    return weights


def neighbours(points: Array, knots: Array) -> tuple[Array, Array]:
    """The two knots around each point, and their weights in linear interpolation: both (points, 2)."""
    places = np.interp(points, knots, np.arange(len(knots)))
    left = np.minimum(places.astype(int), len(knots) - 2)
    return np.column_stack([left, left + 1]), np.column_stack([left + 1 - places, places - left])


def smoothness(knots: int, on_steps: float, on_size: float) -> Array:
    """A prior precision for a curve's heights: on each step between neighbours, and on each height."""
    steps = np.diff(np.eye(knots), axis=0)
    return on_steps * steps.T @ steps + on_size * np.eye(knots)


def logit(rates: Array) -> Array:
    odds = rates / np.maximum(1 - rates, TINY)
    return np.log(np.clip(odds, 2.0**-ODDS_OCTAVES, 2.0**ODDS_OCTAVES))
