"""The rows that a what-if question is averaged over."""

from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.analysis.situations import distinct_rows, in_order_of_kind
from gamelens.explain.drawing import draw, rarity
from gamelens.explain.inputs import Inputs
from gamelens.explain.models import Model

MOST_CANDIDATES = 10_000  # rows that a sample is drawn from


@dataclass(frozen=True)
class Typical:
    rows: Array
    weights: Array  # they sum to one
    source: str  # such as "that it meets in play"
    is_drawn: bool = False

    @classmethod
    def of(cls, rows: Array, weights: Array | None, source: str) -> "Typical":
        if weights is None:
            return cls(rows, np.full(len(rows), 1 / len(rows)), source)
        return cls(rows[weights > 0], weights[weights > 0] / weights.sum(), source)

    def and_rows(self, rows: Array) -> "Typical":
        """Each counts as much as an average one of these."""
        weights = np.append(self.weights * len(self.rows), np.ones(len(rows)))
        return Typical.of(np.concatenate([self.rows, rows]), weights, self.source)

    def at_most(self, size: int, function: Model, inputs: Inputs, seed: int) -> "Typical":
        """Each distinct row once if there are no more, and otherwise a sample that keeps the rare ones."""
        if (distinct := distinct_rows(self.rows, size)) is not None:
            return Typical(self.rows[distinct[1]], np.bincount(distinct[0], self.weights), self.source)
        rng = np.random.default_rng(seed)
        pool, stands_for = draw(np.ones(len(self.rows)), MOST_CANDIDATES, rng, self.weights)
        rows = self.rows[pool]
        outputs = function.on(rows)[:, :1]
        rarities = rarity(rows, outputs, size, inputs.levels)
        chosen, weights = draw(rarities, size, rng, stands_for, order=in_order_of_kind(rows, outputs))
        return Typical(rows[chosen], np.full(size, 1 / size) if weights is None else weights, self.source, True)

    def with_repeats(self, size: int, seed: int) -> "Typical":
        """For a noisy model, whose mean takes many calls even on one row."""
        chosen = draw(np.ones(len(self.rows)), size, np.random.default_rng(seed), self.weights, repeats=True).positions
        return Typical(self.rows[chosen], np.full(size, 1 / size), self.source, True)
