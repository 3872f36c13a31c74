"""How a sampling estimator spends coalitions on one draw, such as a background row or a match."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from gamelens.aliases import Array


class Solution(NamedTuple):
    values: Array  # (draws, places, outputs): unbiased for the Shapley values of each draw's own game
    roughness: Array  # as values: large where a draw is likely to be noisy; its variance, if the design knows that
    largest: Array  # (outputs,): the highest jump that the draws show


class Design(ABC):
    """Coalitions over places. Every draw gives the features a fresh random order of places."""

    masks: Array  # (coalitions, places)
    steps: float  # a jump on one coalition moves a draw's value by at most its height over this
    knows_its_variance = False

    @abstractmethod
    def solve(self, worth: Array, empty: Array, full: Array) -> Solution:
        """From the outputs on the masks (draws, coalitions, outputs) and on no and all features (draws, outputs)."""


def highest(changes: Array) -> Array:
    """(draws, places, outputs) -> each output's largest change."""
    return np.array([np.abs(changes[..., output]).max() for output in range(changes.shape[2])])
