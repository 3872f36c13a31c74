"""Rules for the share of its estimated value that a bidder bids."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gamelens.agents.bidding.calibration import calibrate, no_evidence
from gamelens.agents.bidding.curves import TINY, hats
from gamelens.agents.bidding.utility_model import UtilityModel
from gamelens.aliases import Array, Arrays

LEAST_RECORDS = 20  # to learn from
SEARCHED = np.linspace(0, 1, 101)
SEARCH_REACH = 0.3
SEARCH_KNOTS = 33  # of the estimated value
RECORDS_IN_A_BAND, LEAST_BANDS, MOST_BANDS = 200, 2, 8
CONFIDENCE = 1.96  # standard errors, for a bound of 97.5%


class Shading(ABC):
    """Subclasses are dataclasses of numbers, text and arrays, which is how they are saved."""

    @abstractmethod
    def distribution(self, ctr: Array, value: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation of the shading, before it is clipped to [0, 1]."""

    @abstractmethod
    def update(self, log: Arrays) -> None:
        """Learn from the bidder's outputs and feedback in at least LEAST_RECORDS auctions."""


@dataclass
class Truthful(Shading):
    def distribution(self, ctr: Array, value: Array) -> tuple[Array, Array]:
        return np.ones(len(ctr)), np.zeros(len(ctr))

    def update(self, log: Arrays) -> None:
        """There is nothing to learn."""


@dataclass
class Empirical(Shading):
    """One factor, moved to the band of logged shadings whose utility has the best lower confidence bound."""

    gamma: float
    sigma: float

    def distribution(self, ctr: Array, value: Array) -> tuple[Array, Array]:
        return np.full(len(ctr), self.gamma), np.full(len(ctr), self.sigma)

    def update(self, log: Arrays) -> None:
        count = np.clip(len(log["draw"]) // RECORDS_IN_A_BAND, LEAST_BANDS, MOST_BANDS)
        bands = np.array_split(np.argsort(log["draw"]), count)
        payoffs = [log["payoff"][band] for band in bands]
        bounds = [own.mean() - CONFIDENCE * own.std(ddof=1) / len(own) ** 0.5 for own in payoffs]
        if np.ptp(bounds):  # a bidder that won nothing has learned nothing
            self.gamma = float(log["shading"][bands[np.argmax(bounds)]].mean())


@dataclass
class Searched(Shading):
    """The direct method by search: for each estimated value, the shading of highest modelled utility."""

    estimates: Array
    shadings: Array
    sigma: float
    evidence: Array = field(default_factory=no_evidence)

    @classmethod
    def untrained(cls, gamma: float, sigma: float, highest_value: float) -> Self:
        return cls(np.linspace(0, highest_value, SEARCH_KNOTS), np.full(SEARCH_KNOTS, gamma), sigma)

    def distribution(self, ctr: Array, value: Array) -> tuple[Array, Array]:
        return np.interp(ctr * value, self.estimates, self.shadings), np.full(len(ctr), self.sigma)

    def update(self, log: Arrays) -> None:
        if not log["won"].any():
            return
        worths, self.evidence = calibrate(log, self.evidence)
        model = UtilityModel.fit(log, worths)
        near = hats(model.estimates, self.estimates)
        gains = model.totals(SEARCHED, near) / np.maximum(model.estimates @ near, TINY)
        # The model is only as good as the logs, which lie near the last shading.
        pull = (SEARCHED[:, None] - self.shadings) ** 2 / (2 * SEARCH_REACH)
        self.shadings = SEARCHED[(gains - pull).argmax(axis=0)]
