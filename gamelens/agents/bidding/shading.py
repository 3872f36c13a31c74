"""Rules for the share of its estimated value that a bidder bids."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from gamelens.agents import network
from gamelens.agents.bidding.utility_model import SHADINGS, UtilityModel
from gamelens.aliases import Array, Arrays

LEAST_RECORDS = 20  # to learn from
SEARCH_REACH = 0.3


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
        bands = np.array_split(np.argsort(log["draw"]), np.clip(len(log["draw"]) // 200, 2, 8))
        bounds = [log["payoff"][b].mean() - 1.96 * log["payoff"][b].std(ddof=1) / len(b) ** 0.5 for b in bands]
        if np.ptp(bounds):  # a bidder that won nothing has learned nothing
            self.gamma = float(log["shading"][bands[np.argmax(bounds)]].mean())


@dataclass
class Searched(Shading):
    """The direct method by search: for each estimated value, the shading of highest modelled utility."""

    estimates: Array
    shadings: Array
    sigma: float

    @classmethod
    def untrained(cls, gamma: float, sigma: float, highest_value: float) -> Self:
        return cls(np.linspace(0, highest_value, 33), np.full(33, gamma), sigma)

    def distribution(self, ctr: Array, value: Array) -> tuple[Array, Array]:
        return np.interp(ctr * value, self.estimates, self.shadings), np.full(len(ctr), self.sigma)

    def update(self, log: Arrays) -> None:
        if log["won"].any():
            estimates = np.maximum(self.estimates, self.estimates[1] / 2)
            gains = UtilityModel.fit(log).utilities(estimates) / estimates[:, None]
            # The model is only as good as the logs, which lie near the last shading.
            self.shadings = SHADINGS[
                (gains - (SHADINGS - self.shadings[:, None]) ** 2 / (2 * SEARCH_REACH)).argmax(axis=1)
            ]


SIZES = np.array([3, 16, 2])  # (click rate, its logit, value) -> (mean, sigma)
ODDS_OCTAVES = 28  # no rule tells apart odds beyond this power of two
HIGHEST_MEAN = 1.1  # past 1, so that a sigmoid can reach a truthful bid


@dataclass
class Policy(Shading):
    """A small network, trained on the estimate of utility that `estimator` names: dm, ips or dr."""

    parameters: Array
    bounds: Array
    estimator: str
    loss: str
    updates: int = 0

    @classmethod
    def untrained(cls, gamma: float, sigma: float, estimator: str, loss: str, rng: np.random.Generator) -> Self:
        """Draws from N(gamma, sigma) whatever it sees. Learning may change its sigma within limits."""
        bounds = np.array([[0, max(HIGHEST_MEAN, HIGHEST_MEAN * gamma)], [0.7 * sigma, 3 * sigma]])
        shares = np.maximum(([gamma, sigma] - bounds[:, 0]) / np.ptp(bounds, axis=1), 1e-3)
        last = np.column_stack([np.zeros((2, SIZES[1])), np.log(shares / (1 - shares))])
        return cls(np.append(rng.normal(0, 0.7, 4 * SIZES[1]), last), bounds, estimator, loss)

    def distribution(self, ctr: Array, value: Array) -> tuple[Array, Array]:
        inputs = _inputs(ctr, value)
        inputs.setflags(write=False)  # as players call the kernel, so that it compiles once
        mean, sigma = network.forward(self.parameters[None], SIZES, self.bounds, inputs)
        return mean, sigma

    def update(self, log: Arrays) -> None:
        from gamelens.agents.bidding.policy_training import improve_policy

        if log["won"].any():
            inputs = _inputs(log["ctr"], log["value"])
            self.parameters = improve_policy(
                self.parameters, SIZES, self.bounds, inputs, log, self.estimator, self.loss, self.updates
            )
            self.updates += 1


def _inputs(ctr: Array, value: Array) -> Array:
    """The best shading turns sharply with the value. The logit tells apart rates near 1, where rivals differ most."""
    odds = np.clip(ctr / np.maximum(1 - ctr, 1e-100), 2.0**-ODDS_OCTAVES, 2.0**ODDS_OCTAVES)
    return np.array([3 * (ctr - 0.5), 0.4 * (np.log(odds) - 7), 12 * (value - 1.15)])


RULES: dict[str, type[Shading]] = {rule.__name__: rule for rule in (Truthful, Empirical, Searched, Policy)}
