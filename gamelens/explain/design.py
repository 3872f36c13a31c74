"""How a sampling estimator spends model rows on one background row."""

from abc import ABC, abstractmethod

from gamelens.types import Array


class Design(ABC):
    """Coalitions over places. Every draw gives the features a fresh random order of places."""

    masks: Array  # (coalitions, places)

    @abstractmethod
    def solve(self, worth: Array, empty: Array, full: Array) -> tuple[Array, Array | None]:
        """Unbiased Shapley values of each draw's own game, and their variances if one draw can tell.

        Takes the model's outputs on the masks (draws, coalitions, outputs) and on the empty and full coalitions
        (draws, outputs). Returns arrays of (draws, places, outputs).
        """
