"""The direct method's model of what a bid would have earned."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gamelens.agents.bidding.exponential import exponentiate
from gamelens.agents.bidding.win_model import WinModel, fit_win_model
from gamelens.aliases import Array, Arrays

AUCTIONS_AT_ONCE = 128  # whose utilities for a hundred shadings stay in cache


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
        utilities, chances, margins = self._expected(shadings)
        return utilities, chances * ((1 - chances) * self.winning.slopes * margins - self.own_share * self.estimates)

    def totals(self, shadings: Array, weights: Array) -> Array:
        """(shadings, groups): the utility of each shading in all auctions, for `weights` (auctions, groups)."""
        totals = np.zeros((len(shadings), weights.shape[1]))
        for start in range(0, len(weights), AUCTIONS_AT_ONCE):
            own = slice(start, start + AUCTIONS_AT_ONCE)
            winning = WinModel(self.winning.intercepts[own], self.winning.slopes[own])
            part = UtilityModel(self.estimates[own], self.worths[own], winning, self.own_share)
            totals += part._expected(shadings[:, None])[0] @ weights[own]
        return totals

    def _expected(self, shadings: Array) -> tuple[Array, Array, Array]:
        """The utilities, the chances of winning, and what a win at its own bid would earn."""
        intercepts, slopes = self.winning
        logits = intercepts + slopes * shadings
        chances, margins = (
            1 / (1 + exponentiate(np.negative(logits, order="C"))),
            self.worths - shadings * self.estimates,
        )
        utilities = chances * margins
        if self.own_share < 1:  # the second price saves the integral of the chance of winning over all lower bids
            integrals = (_softplus(logits) - _softplus(intercepts)) / slopes
            utilities += (1 - self.own_share) * self.estimates * integrals
        return utilities, chances, margins


def _softplus(logits: Array) -> Array:
    return np.logaddexp(0, logits)
