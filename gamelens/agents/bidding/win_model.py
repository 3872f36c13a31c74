"""The chance of winning each logged auction with another shading."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from gamelens.agents.bidding.curves import RATE_KNOTS, logit, neighbours, smoothness
from gamelens.agents.bidding.logistic import fit_logistic
from gamelens.aliases import Array, Arrays

KNOTS = 25  # of the estimated value
KNOT_GAP, LEAST_RANGE = 1e-12, 1e-9  # so that no two knots are alike
LEAST_SLOPE = 1.0  # a higher bid must win more often, or bidding nothing would look best
SLOPE_PRIOR = smoothness(KNOTS, on_steps=20, on_size=0.02)
LEVEL_PRIOR = smoothness(KNOTS, on_steps=0.3, on_size=3e-4)
RATE_PRIOR = smoothness(len(RATE_KNOTS), on_steps=2, on_size=0.2)


class WinModel(NamedTuple):
    """For each auction, the logit of winning as a line in the shading."""

    intercepts: Array
    slopes: Array


def fit_win_model(log: Arrays) -> WinModel:
    """The line's level and slope are curves over the estimated value, and the level also follows the click rate.

    Rivals bid high in the same contexts, so comparing the bids that the bidder chose would misjudge the slope. It comes
    from exploration alone: from how far each shading was drawn from its mean.
    """
    estimates, won = log["ctr"] * log["value"], log["won"]
    means, sigmas = np.clip(log["draw_mean"], 0, 1), log["draw_sigma"]
    knots, by_estimate = neighbours(estimates, _knots(estimates, won))
    rate_knots, by_rate = neighbours(logit(log["ctr"]), RATE_KNOTS)
    explored = by_estimate * ((log["shading"] - means) / sigmas)[:, None]

    prior = block_diag(SLOPE_PRIOR, LEVEL_PRIOR, RATE_PRIOR)
    columns = np.hstack([knots, KNOTS + knots, 2 * KNOTS + rate_knots])
    entries, starts = np.hstack([explored, by_estimate, by_rate]), columns.shape[1] * np.arange(len(won) + 1)
    inputs = csr_array((entries.ravel(), columns.ravel(), starts), shape=(len(won), len(prior)))
    weights = fit_logistic(inputs, won.astype(float), np.zeros(len(prior)), prior)

    slopes = np.maximum((by_estimate * weights[knots]).sum(axis=1) / sigmas, LEAST_SLOPE)
    levels = inputs @ np.concatenate([np.zeros(KNOTS), weights[KNOTS:]])
    return WinModel(levels - slopes * means, slopes)


def _knots(estimates: Array, won: Array) -> Array:
    """Half of them follow the auctions and half the wins, where the surplus is."""
    order = np.argsort(estimates)
    shares = np.cumsum(1 / len(won) + won[order] / won.sum()) / 2
    knots = np.interp(np.linspace(0, 1, KNOTS), shares, estimates[order])
    return knots + np.linspace(0, KNOT_GAP * max(knots[-1], LEAST_RANGE), KNOTS)
