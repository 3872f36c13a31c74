"""How a sampling estimator spends coalitions on one draw, such as a background row or a match."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel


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
        values, roughness = (_reordered(part, orders) for part in solution[:2])
        return Solution(values, roughness, solution.largest)

    @abstractmethod
    def solve(self, worth: Array, empty: Array, full: Array) -> Solution:
        """From the outputs on the masks (draws, coalitions, outputs) and on no and all features (draws, outputs)."""


@kernel()
def _reordered(by_place: Array, orders: Array) -> Array:
    """(draws, entries, outputs): the features, and then any pairs of them."""
    by_feature, features = np.empty(by_place.shape), orders.shape[1]
    with_pairs = by_place.shape[1] > features
    for draw in range(len(orders)):
        for output in range(by_place.shape[2]):
            pair = features
            for first in range(features):
                place = orders[draw, first]
                by_feature[draw, first, output] = by_place[draw, place, output]
                for second in range(first if with_pairs else 0):
                    higher, lower = max(place, orders[draw, second]), min(place, orders[draw, second])
                    by_feature[draw, pair, output] = by_place[
                        draw, features + higher * (higher - 1) // 2 + lower, output
                    ]
                    pair += 1
    return by_feature


def highest(changes: Array) -> Array:
    """(draws, places, outputs) -> each output's largest change."""
    return np.array([np.abs(changes[..., output]).max() for output in range(changes.shape[2])])
