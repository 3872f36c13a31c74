"""The shading rule of DM, IPS and DR bidders: a small network, and Gaussian exploration around it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gamelens.agents import network
from gamelens.agents.bidding.calibration import calibrate, no_evidence
from gamelens.agents.bidding.curves import logit
from gamelens.agents.bidding.shading import Shading
from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError

UNITS = 24
SIZES = np.array([3, UNITS, 1])  # (click rate, its logit, value) -> the mean shading
HIGHEST_MEAN = 1.1  # past 1, so that a sigmoid can reach a truthful bid
LEAST_SHARE = 1e-3  # of that, at the start: a sigmoid never reaches 0
WEIGHT_SPREAD = 0.7  # of an untrained unit
STEP_UNITS = 11  # that each start as a step between two neighbouring item values
LEAST_GAP = 0.02  # between such values, as the network sees them
VALUE_SPREAD = 2.7  # of the items' values, as the network sees them
RATE_SCALE, LOGIT_SCALE, LOGIT_CENTRE = 3, 0.4, 7  # of its other two inputs
RELEASED_SIZES, RELEASED_VALUE_SCALE, RELEASED_VALUE_CENTRE = np.array([3, 16, 2]), 12, 1.15  # of gamelens 0.1

# A bidder among many rivals lives on a margin of a few per cent, so exploration and steps are in proportion to it.
FIRST_MARGIN, LEAST_MARGIN, MARGIN_FADE = 0.25, 0.03, 0.8  # its floor, which falls with each update
CLICK_MARGIN = 0.5  # its further floor where clicks are rare, whose noise would strand a bidder at no margin
AMPLE_MARGIN = 0.15  # below this, exploration narrows
LASTING_SIGMA, SIGMA_FADE = 0.35, 0.9  # as a share of the first sigma, and the pace towards it
CLICK_SIGMA = 0.13  # further exploration, as a share of the margin, where the noise of clicks drowns its effect


@dataclass
class NetworkPolicy(Shading):
    """Trained on the estimate of utility that `estimator` names: dm, ips or dr."""

    parameters: Array
    highest_mean: float
    typical_value: float
    value_unit: float
    first_sigma: float
    estimator: str
    loss: str
    updates: int = 0
    evidence: Array = field(default_factory=no_evidence)

    @classmethod
    def untrained(
        cls, gamma: float, sigma: float, values: Array, estimator: str, loss: str, rng: np.random.Generator
    ) -> Self:
        """Draws from N(gamma, sigma) whatever it sees. `values` are those of the bidder's items."""
        typical, unit = float(values.mean()), float(values.std() / VALUE_SPREAD) or 1.0
        highest = HIGHEST_MEAN * max(gamma, 1)
        share = max(gamma / highest, LEAST_SHARE)
        hidden = _hidden_layer((values - typical) / unit, rng)
        parameters = np.concatenate([hidden.ravel(), np.zeros(UNITS), [np.log(share / (1 - share))]])
        return cls(parameters, highest, typical, unit, sigma, estimator, loss)

    def inputs(self, ctr: Array, value: Array) -> Array:
        return _inputs(ctr, (value - self.typical_value) / self.value_unit)

    def margins(self, means: Array, ctr: Array) -> Array:
        """The share of its estimated value that the bidder keeps, with a floor."""
        floor = LEAST_MARGIN + (FIRST_MARGIN - LEAST_MARGIN) * MARGIN_FADE**self.updates
        return np.sqrt(np.maximum(1 - means, 0) ** 2 + floor**2 + CLICK_MARGIN**2 * (1 - ctr))

    def distribution(self, ctr: Array, value: Array) -> tuple[Array, Array]:
        bounds = np.array([[0, self.highest_mean]])
        (means,) = network.forward(self.parameters[None], SIZES, bounds, self.inputs(ctr, value))
        margins = self.margins(means, ctr)
        usual = self.first_sigma * (LASTING_SIGMA + (1 - LASTING_SIGMA) * SIGMA_FADE**self.updates)
        for_clicks = CLICK_SIGMA * np.sqrt(1 - ctr) if self.updates else 0
        return means, usual * np.minimum(margins / AMPLE_MARGIN, 1) + for_clicks * margins

    def update(self, log: Arrays) -> None:
        from gamelens.agents.bidding.policy_training import improved_parameters

        if log["won"].any():
            worths, self.evidence = calibrate(log, self.evidence)
            self.parameters = improved_parameters(self, log, worths)
            self.updates += 1


@dataclass
class Policy(Shading):
    """As runs of gamelens 0.1 hold it: the network gives the sigma too."""

    parameters: Array
    bounds: Array
    estimator: str
    loss: str
    updates: int

    def distribution(self, ctr: Array, value: Array) -> tuple[Array, Array]:
        inputs = _inputs(ctr, RELEASED_VALUE_SCALE * (value - RELEASED_VALUE_CENTRE))
        mean, sigma = network.forward(self.parameters[None], RELEASED_SIZES, self.bounds, inputs)
        return mean, sigma

    def update(self, log: Arrays) -> None:
        raise InputError("A bidder saved by gamelens 0.1 cannot learn further. Train anew, with --overwrite.")


def _hidden_layer(values: Array, rng: np.random.Generator) -> Array:
    """(units, inputs and a bias). Items of almost one value meet different rivals, so steps part the best ones."""
    layer = rng.normal(0, WEIGHT_SPREAD, (UNITS, SIZES[0] + 1))
    best = np.unique(values)[-STEP_UNITS - 1 :]
    steepness = 2 / np.maximum(np.diff(best), LEAST_GAP)
    steps = layer[: len(steepness)]
    steps[:, :2] /= 2
    steps[:, 2], steps[:, 3] = steepness, -steepness * (best[1:] + best[:-1]) / 2
    return layer


def _inputs(ctr: Array, scaled_value: Array) -> Array:
    """The logit tells apart rates near 1, where rivals differ most."""
    inputs = np.array([RATE_SCALE * (ctr - 0.5), LOGIT_SCALE * (logit(ctr) - LOGIT_CENTRE), scaled_value])
    inputs.setflags(write=False)  # as players call the kernel, so that it compiles once
    return inputs
