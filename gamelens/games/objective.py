"""What evolution rewards. An objective is a sum of terms, each a function of what was played."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gamelens.aliases import Array

if TYPE_CHECKING:
    from gamelens.games.game import Game
    from gamelens.games.record import Played

Score = Callable[["Played", int], Array]  # (played, seat) -> (matches,) scores, higher is better
Script = Callable[[Any, int, np.random.Generator], Array]  # (game, matches, rng) -> (rounds, opponents, matches)


@dataclass(frozen=True)
class Term:
    """By default a candidate meets the other seats' current players, or a fixed field."""

    score: Callable[[Played, int, float], Array]  # as a Score, and told the share of the run that has passed
    rounds: int | None = None  # by default whole matches
    matches: int = 1  # a multiple of the run's matches for each candidate
    among_copies: bool = False  # the candidate holds every seat
    script: Script | None = None  # the opponents' actions, whose number of rounds is the match's

    def rounds_in(self, game: Game) -> int:
        if self.script:
            return len(self.script(game, 1, np.random.default_rng(0)))
        return min(self.rounds or game.rounds, game.rounds)


@dataclass(frozen=True)
class Objective:
    terms: tuple[Term, ...]
    weight_decay: Callable[[Any], float] = lambda game: 0.0  # fitness lost for each unit of a genome's squared length
    search: Mapping[str, Any] = field(default_factory=dict)  # the settings of evolution that suit it, as defaults
    terms_against_a_field: tuple[Term, ...] = ()  # where `terms` would never meet one

    @property
    def shares_a_network(self) -> bool:
        return any(term.among_copies for term in self.terms)

    def against_a_field(self) -> Objective:
        return replace(self, terms=self.terms_against_a_field or self.terms)
