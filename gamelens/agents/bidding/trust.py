"""How far one update may move a policy. The logs speak only of shadings near those that were tried."""

from typing import NamedTuple

import numpy as np

from gamelens.agents.bidding.curves import TINY
from gamelens.aliases import Array, Arrays

BANDS = 20  # of estimated value, in each of which wins are counted
REACH = 0.1  # the share of the margin that an update moves, where 1% more margin would earn 1% more
EARLY_BOOST, EARLY_UPDATES = 3, 8  # first updates reach further: they start from bids that lose money
SHARED_STAKE = 0.1  # of the overall win rate, credited to auctions of a kind that is seldom won
LEAST_STAKE = 0.02  # as a share of the mean
ON_WEIGHTS, ON_WEIGHTS_FOR_ONE_WIN = 0.01, 15  # keep the network from fitting the luck of a few wins
NOISE_ON_WEIGHTS = 0.1
NOISE_ON_SHADINGS = 0.08  # grows with the square of the updates, so that later ones average the noise away
RAISE = 0.15  # the share of its way to a fair bid that a bid which never wins goes in an update
CAUTION = 0.5  # such a bid stays below its worth by this many standard deviations of a click


class Trust(NamedTuple):
    """An update maximises utility / scale - stiffness @ (means - anchors)**2 / 2 - on_weights * |change|**2."""

    scale: float  # about the surplus of all the logged auctions
    anchors: Array
    stiffness: Array
    on_weights: float


def trust_region(log: Arrays, means: Array, margins: Array, worths: Array, noise: Array, updates: int) -> Trust:
    """`noise` is the part of each auction's estimated slope of utility, by the mean shading, that is left to chance."""
    estimates = np.maximum(log["ctr"] * log["value"], TINY)
    win_rates = np.empty(len(estimates))
    for band in np.array_split(np.argsort(estimates), BANDS):
        win_rates[band] = log["won"][band].mean()
    stakes = estimates * (win_rates + SHARED_STAKE * win_rates.mean()) * margins
    scale = float(stakes.sum())
    variances = (noise / scale) ** 2

    reach = REACH * (1 + EARLY_BOOST / (1 + updates / EARLY_UPDATES) ** 2)
    stiffness = (stakes / scale + LEAST_STAKE / len(stakes)) / (reach * margins**2)
    stiffness += NOISE_ON_SHADINGS * updates**2 * variances
    on_weights = ON_WEIGHTS + ON_WEIGHTS_FOR_ONE_WIN / log["won"].sum() + NOISE_ON_WEIGHTS * variances.sum()

    # No estimator has a slope to follow where nothing was won, or where the shading is clipped.
    doubt = CAUTION * np.sqrt(log["ctr"] * (1 - log["ctr"]))
    fair = np.minimum(worths / estimates, 1) * (1 - doubt)
    anchors = np.minimum(means + RAISE * (win_rates == 0) * (fair - means), 1)
    return Trust(scale, anchors, stiffness, float(on_weights))
