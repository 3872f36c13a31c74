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
    expected_variance = 1.0  # of a draw, on a scale that designs of one kind share
    pairs = False  # whether a solution goes on, after the places, with their pairs in the order of `np.tril_indices`

    @property
    def entries(self) -> int:
        """Of a solution."""
        places = self.masks.shape[1]
        return places + self.pairs * places * (places - 1) // 2

    def by_feature(self, solution: Solution, orders: Array) -> Solution:
        """`orders` is (draws, features): the place that each feature had."""
        if self.pairs:
            first, second = (orders[:, side] for side in np.tril_indices(orders.shape[1], -1))
            higher, lower = np.maximum(first, second), np.minimum(first, second)
            orders = np.hstack([orders, orders.shape[1] + higher * (higher - 1) // 2 + lower])
        flat = orders + self.entries * np.arange(len(orders))[:, None]
        values, roughness = (part.reshape(-1, part.shape[2]).take(flat, axis=0) for part in solution[:2])
        return Solution(values, roughness, solution.largest)

    @abstractmethod
    def solve(self, worth: Array, empty: Array, full: Array) -> Solution:
        """From the outputs on the masks (draws, coalitions, outputs) and on no and all features (draws, outputs)."""


def highest(changes: Array) -> Array:
    """(draws, places, outputs) -> each output's largest change."""
    return np.array([np.abs(changes[..., output]).max() for output in range(changes.shape[2])])
