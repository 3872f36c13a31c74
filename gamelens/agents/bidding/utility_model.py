"""The direct method's model of what a bid would have earned."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gamelens.agents.bidding.win_model import WinModel, fit_win_model
from gamelens.aliases import Array, Arrays
from gamelens.games.ad_world import sigmoid


@dataclass(frozen=True)
class UtilityModel:
    """For each logged auction: the chance of winning, times the worth of a win less its expected price.

    The expected price is the bid in the share of wins that cost the bid, and otherwise the mean rival bid below it,
    which follows from the chance of winning. So a bidder need not be told the auction's rule.
    """

    estimates: Array
    worths: Array
    winning: WinModel
    own_share: float  # 1 under first price, 0 under second

    @classmethod
    def fit(cls, log: Arrays, worths: Array) -> Self:
        """The log must hold a win."""
        own_share = float(np.mean((log["price"] == log["bid"])[log["won"]]))
        return cls(log["ctr"] * log["value"], worths, fit_win_model(log), own_share)

    def utilities(self, shadings: Array) -> tuple[Array, Array]:
        """The expected utilities of (k, auctions or 1) shadings, and their derivatives by the shading."""
        intercepts, slopes = self.winning
        logits = intercepts + slopes * shadings
        chances, margins = sigmoid(logits), self.worths - shadings * self.estimates
        utilities = chances * margins
        if self.own_share < 1:  # the second price saves the integral of the chance of winning over all lower bids
            integrals = (_softplus(logits) - _softplus(intercepts)) / slopes
            utilities += (1 - self.own_share) * self.estimates * integrals
        return utilities, chances * ((1 - chances) * slopes * margins - self.own_share * self.estimates)


def _softplus(logits: Array) -> Array:
    return np.logaddexp(0, logits)
