"""What the estimators ask of anything whose worth they share out among players."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from gamelens.aliases import Array


class Draws(NamedTuple):
    """Some of the terms that a coalition's worth is the mean of, such as background rows or matches."""

    sources: Array  # (draws,): positions among the game's `weights`
    places: Array  # (draws, players): each player's column in the masks, so that each draw has an order of its own

    def members(self, mask: Array) -> Array:
        """(draws, players): who is in the coalition that one of the masks stands for."""
        return mask[self.places]


class CoalitionGame(ABC):
    """A coalition's worth is a weighted mean over sources, and every source gets at least one draw."""

    live: Array  # (players,): false for those that are proved not to matter
    weights: Array  # (sources,), summing to one
    in_block: Array  # (blocks, sources): values are also kept for each block
    outputs: int
    rounding: Array  # (outputs,): a change that says nothing
    stochastic: bool  # whether two draws of one source can differ on the same coalition
    # Whether each draw is one more case from an endless supply, whose chance all of its coalitions share.
    is_sample = False

    @abstractmethod
    def worth(self, masks: Array, draws: Draws) -> Array:
        """(masks, places) -> (draws, masks, outputs)."""

    @abstractmethod
    def draws_at_once(self, masks: int) -> int:
        """The most to pass to `worth` with this many masks."""

    @abstractmethod
    def first_draws(self, draw_cost: int) -> int:
        """Before sampling may stop. A few draws can agree by chance."""

    @property
    @abstractmethod
    def least_draws(self) -> int:
        """That give values with a standard error."""

    def with_ends(self, masks: Array, draws: Draws) -> tuple[Array, Array]:
        """`worth`, and that of no and of all players (draws, 2, outputs), which a game may know already."""
        ends = np.repeat([[False], [True]], masks.shape[1], axis=1)
        worth = self.worth(np.concatenate([masks, ends]), draws)
        return worth[:, :-2], worth[:, -2:]
