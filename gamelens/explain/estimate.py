"""One coalition game's sampled values, and how estimates are combined."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gamelens.aliases import Array


@dataclass(frozen=True)
class Estimate:
    """Arrays are (live features, outputs), unless they say otherwise."""

    values: Array
    variance: Array  # of the values, as far as the draws show it
    roughness: Array  # on the scale of a variance, and known from every draw: see `Solution`
    agreement: Array  # the share of repeated draws that gave the same value
    by_block: Array  # (blocks, live features, outputs): what each block of the background adds to the values
    ends: Array  # (2, outputs): the base value and the prediction
    moves: Array  # (live features,): the draws in which each changed an output
    steps: float  # a jump in one draw moves a value by about its height over this
    draws: int
    cost: int  # coalitions evaluated, counted for each draw

    def spread_over(self, kept: Array) -> "Estimate":
        """With zeros for the features that the mask `kept` leaves out."""
        if kept.all():
            return self
        parts: dict[str, Any] = {}
        for name in ("values", "variance", "roughness", "agreement", "by_block", "moves"):
            array, axis = getattr(self, name), int(name == "by_block")
            parts[name] = np.insert(array, np.cumsum(kept)[~kept], 0, axis=axis)
        return replace(self, **parts)

    def blend(self, other: "Estimate", share: Array | float) -> "Estimate":
        """A weighted mean of two independent estimates, in which `other` has `share`."""
        draws, rest = self.draws + other.draws, 1 - share
        return Estimate(
            values=rest * self.values + share * other.values,
            variance=rest**2 * self.variance + share**2 * other.variance,
            roughness=rest**2 * self.roughness + share**2 * other.roughness,
            agreement=rest * self.agreement + share * other.agreement,
            by_block=rest * self.by_block + share * other.by_block,
            ends=(self.draws * self.ends + other.draws * other.ends) / draws,
            moves=self.moves + other.moves,
            steps=self.steps + other.steps,
            draws=draws,
            cost=self.cost + other.cost,
        )

    def added_up(self, unseen: Array, independent: bool) -> "Estimate":
        """With the gap to prediction less base value shared out by variance, and the `unseen` variance included."""
        gap = self.ends[1] - self.ends[0] - self.values.sum(axis=0)
        gap *= np.abs(gap) > 1e-13 * np.abs(self.ends).max(axis=0)
        # A gap of more than three standard errors is noise that the repeats missed.
        missed = np.maximum(gap**2 - 9 * (self.variance + unseen).sum(axis=0), 0)
        suspects = self.roughness + ~self.roughness.any(axis=0)
        suspects = suspects / suspects.sum(axis=0)
        seen = self.variance + missed * suspects
        shares = np.where(seen.any(axis=0), ratio(seen, seen.sum(axis=0)), suspects)
        variance = seen + unseen
        if independent:  # each value sheds a share of its own error, and takes that share of the others'
            variance = (1 - shares) ** 2 * variance + shares**2 * (variance.sum(axis=0) - variance)
        return replace(self, values=self.values + shares * gap, variance=variance)


def ratio(above: Array, below: Array) -> Array:
    """Zero where `below` is."""
    return np.divide(above, below, out=np.zeros(np.broadcast(above, below).shape), where=below > 1e-300)
