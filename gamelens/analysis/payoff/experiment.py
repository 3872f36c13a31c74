"""Play in which some players are absent: what hiding inputs and replacing agents have in common."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gamelens.aliases import Array
from gamelens.analysis.payoff.company import Company
from gamelens.explain.sampled_game import Measured
from gamelens.games import Agent, Played, play
from gamelens.games.game import State
from gamelens.games.seating import TurnTaker

SEEDS = 2**63


@dataclass(frozen=True)
class Batch:
    """Matches that are played again under each coalition."""

    seed: int
    lineup: Array | None
    opening: State
    blocks: Array  # (matches,)
    shared: dict[object, Any] = field(default_factory=dict)  # what its first play found, and all others would again


class Experiment(ABC):
    """Play in which each of some players, such as an agent's inputs, is present or absent in each match."""

    blocks = 1  # independent samples of what `prepare` draws
    measures_losses = False
    slows_with_background = False  # so `slowdown` is known only after `prepare`

    def __init__(self, company: Company, players: int, outputs: int, per: str | None) -> None:
        self.company, self.players, self.outputs, self._per = company, players, outputs, per
        self.can_end = False  # whether any play has shown that the game can end early
        self.lengths = np.ones(1)  # of the latest play's matches
        self.cut_off = 0.0  # the largest share of a play's matches that had not ended by their last round

    @abstractmethod
    def payoffs(self, present: Array, batch: Batch) -> Array:
        """(matches, players) -> (matches, outputs). What is drawn at random must not depend on `present`."""

    def prepare(self, matches: int, rng: np.random.Generator) -> None:  # noqa: B027
        """Draw anew whatever this many matches have in common."""

    def slowdown(self) -> float:
        """Of a round, against ordinary play."""
        return 1.0

    @property
    def per(self) -> str:
        return self._per or ("match" if self.can_end else "round")

    def batch(self, blocks: Array, rng: np.random.Generator) -> Batch:
        lineup, opening = self.company.lineup(len(blocks), rng), self.company.game.start(len(blocks), rng)
        return Batch(int(rng.integers(SEEDS)), lineup, opening, blocks)

    def play(self, batch: Batch, turn_taker: TurnTaker, agents: Sequence[Agent] | None = None) -> Played:
        played = play(
            self.company.game,
            agents or self.company.agents,
            matches=len(batch.blocks),
            seed=batch.seed,
            lineup=batch.lineup,
            opened=copy.deepcopy(batch.opening),
            turn_taker=turn_taker,
        )
        self.can_end |= played.cut_off is not None
        self.lengths = played.lengths
        if played.cut_off is not None:
            self.cut_off = max(self.cut_off, float(played.cut_off.mean()))
        return played

    def earned(self, played: Played) -> Array:
        """(matches, seats). Unless the user chose, these are totals: only the last play settles whether any can end."""
        return played.mean_payoffs if self._per == "round" else played.total_payoffs

    def in_its_unit(self, measured: Measured) -> Measured:
        rounds = 1 if self._per or self.can_end else self.company.game.rounds
        return Measured(measured.mean / rounds, measured.stderr / rounds)
