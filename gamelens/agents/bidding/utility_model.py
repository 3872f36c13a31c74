"""The direct method's model of what a bid would have earned."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gamelens.agents.bidding.logistic import fit_logistic
from gamelens.aliases import Array, Arrays
from gamelens.games.ad_world import sigmoid

SHADINGS = np.linspace(0, 1, 51)
KNOTS, FINE_KNOTS = 24, 40
LEAST_SLOPE = 1.0  # a higher bid must win more often, or bidding nothing would look best
# Prior precisions of the steps between neighbouring knots.
LEVEL_STIFFNESS, SLOPE_STIFFNESS, CALIBRATION_STIFFNESS = 0.3, 0.02, 100.0


@dataclass(frozen=True)
class UtilityModel:
    """The logit of winning is linear in the shading, with a level and a slope that vary with the estimated value.

    Rivals bid high in the same contexts, so comparing bids across estimated values would misjudge the slope. Here it
    comes from exploration at one estimated value.

    The expected price is the bid in the share of wins that cost the bid, and otherwise the mean rival bid below it,
    which follows from the chance of winning. So a bidder need not be told the auction's rule.
    """

    knots: Array  # estimated values, between which the next four are linear
    centres: Array  # the usual shading
    levels: Array  # the logit of winning at the usual shading
    slopes: Array
    calibration: Array  # the value of clicks won, over its estimate
    own_share: float  # 1 under first price, 0 under second

    @classmethod
    def fit(cls, log: Arrays, fine: bool = False) -> Self:
        """`fine` gives less bias for more noise, which suits a learner that has no residuals to correct it with."""
        count, slope_stiffness = (FINE_KNOTS, SLOPE_STIFFNESS / 4) if fine else (KNOTS, SLOPE_STIFFNESS)
        estimates, shadings, won = log["ctr"] * log["value"], log["shading"], log["won"].astype(bool)
        top = max(estimates.max(), 1e-9)
        knots = np.quantile(estimates, np.linspace(0, 1, count)) + np.linspace(0, 1e-12 * top, count)  # no two alike
        hats = np.maximum(1 - np.abs(np.interp(estimates, knots, np.arange(count))[:, None] - np.arange(count)), 0)
        steps = np.diff(np.eye(count), axis=0)
        smooth, small = steps.T @ steps, np.eye(count)

        centres = np.linalg.solve(hats.T @ hats + smooth + 1e-9 * small, shadings @ hats)
        inputs = np.column_stack([hats, hats * (shadings - hats @ centres)[:, None]])
        precision = np.kron(np.diag([LEVEL_STIFFNESS, slope_stiffness]), smooth + 1e-3 * small)
        levels, slopes = fit_logistic(inputs, won.astype(float), np.zeros(2 * count), precision).reshape(2, count)

        shown, surprises = hats[won] * estimates[won, None], (log["click"] * log["value"] - estimates)[won]
        prior = top**2 * (CALIBRATION_STIFFNESS * smooth + small)
        calibration = 1 + np.linalg.solve(shown.T @ shown + prior, surprises @ shown)
        own_share = float(np.mean(log["price"][won] == log["bid"][won]))
        return cls(knots, centres, levels, np.maximum(slopes, LEAST_SLOPE), calibration, own_share)

    def utilities(self, estimates: Array) -> Array:
        """The expected utility of each of SHADINGS, for each estimated value: (n, shadings)."""
        centre, level, slope = (self._along(part, estimates) for part in (self.centres, self.levels, self.slopes))
        winning = sigmoid(level + slope * (SHADINGS - centre))
        gains = winning * (self._along(self.calibration, estimates) - SHADINGS)
        if self.own_share < 1:  # the second price saves the integral of the chance of winning over all lower bids
            gains += (1 - self.own_share) * (winning.cumsum(axis=1) - (winning + winning[:, :1]) / 2) * SHADINGS[1]
        return gains * estimates[:, None]

    def _along(self, at_knots: Array, estimates: Array) -> Array:
        return np.interp(estimates, self.knots, at_knots)[:, None]
