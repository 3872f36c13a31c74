"""The click rate of an ad that wins. It lies below the estimate: rivals let go of the ads that a bidder overrates."""

import numpy as np

from gamelens.agents.bidding.curves import RATE_KNOTS, hats, logit, smoothness
from gamelens.agents.bidding.logistic import fit_logistic
from gamelens.aliases import Array, Arrays
from gamelens.games.ad_world import sigmoid

PRIOR = smoothness(len(RATE_KNOTS), on_steps=2, on_size=0.1)  # around an estimate that is right
KEPT = 0.75  # of earlier evidence, at each update: a weak bidder wins too few auctions to judge by one batch


def no_evidence() -> Array:
    """What clicks have added to the prior's precision, and in a last row to the precision times the mean."""
    return np.zeros((len(RATE_KNOTS) + 1, len(RATE_KNOTS)))


def calibrate(log: Arrays, evidence: Array) -> tuple[Array, Array]:
    """What a win is worth in each logged auction, and the evidence with that of these auctions."""
    won, inputs = log["won"], hats(logit(log["ctr"]), RATE_KNOTS)
    precision = PRIOR + KEPT * evidence[:-1]
    mean = np.linalg.solve(precision, PRIOR @ RATE_KNOTS + KEPT * evidence[-1])
    curve = fit_logistic(inputs[won], log["click"][won].astype(float), mean, precision)
    rates = sigmoid(inputs @ curve)
    precision += (inputs.T * (won * rates * (1 - rates))) @ inputs
    return rates * log["value"], np.vstack([precision - PRIOR, precision @ curve - PRIOR @ RATE_KNOTS])
