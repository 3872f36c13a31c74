"""One explained row as a coalition game: its features are the players, and the background rows fill in for them."""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.coalition_game import CoalitionGame, Draws
from gamelens.explain.passes import least_draws
from gamelens.explain.problem import Problem

CELLS_AT_ONCE = 2**18  # model outputs held at once
FIRST_DRAWS, MOST_FIRST_ROWS = 800, 100_000


class MixedRow(CoalitionGame):
    """Its exact values have a path of their own, `exact.exact_values`, which serves many rows at once."""

    def __init__(self, problem: Problem, row: int) -> None:
        self.problem, self.row = problem, row
        self.live, self.weights, self.in_block = problem.live[row], problem.weights, problem.in_block
        self.outputs, self.rounding, self.stochastic = problem.outputs, problem.rounding, problem.stochastic

    def worth(self, masks: Array, draws: Draws) -> Array:
        return self.problem.evaluate(np.full(len(draws.sources), self.row), draws.sources, masks, draws.places)

    def draws_at_once(self, masks: int) -> int:
        return max(1, CELLS_AT_ONCE // (masks * self.outputs))

    def first_draws(self, draw_cost: int) -> int:
        return min(FIRST_DRAWS, MOST_FIRST_ROWS // draw_cost)

    @property
    def least_draws(self) -> int:
        return least_draws(len(self.weights))

    def with_ends(self, masks: Array, draws: Draws) -> tuple[Array, Array]:
        if self.stochastic:
            return super().with_ends(masks, draws)
        ends = np.empty((len(draws.sources), 2, self.outputs))
        ends[:, 0], ends[:, 1] = self.problem.background_predictions[draws.sources], self.problem.predictions[self.row]
        return self.worth(masks, draws), ends
