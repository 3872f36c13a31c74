"""How a sampling estimator spends model rows on one background row."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from gamelens.aliases import Array


class Solution(NamedTuple):
    """Each is (draws, places, outputs)."""

    values: Array  # unbiased for the Shapley values of each draw's own game
    roughness: Array  # large where a draw is likely to be noisy; its variance, if the design knows that


class Design(ABC):
    """Coalitions over places. Every draw gives the features a fresh random order of places."""

    masks: Array  # (coalitions, places)
    knows_its_variance = False

    @abstractmethod
    def solve(self, worth: Array, empty: Array, full: Array) -> Solution:
        """From the outputs on the masks (draws, coalitions, outputs) and on no and all features (draws, outputs)."""
