"""Whom an agent plays with, and who sits where in each match."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gamelens.agents import Agent, among_outsiders
from gamelens.aliases import Array
from gamelens.analysis.subject import RESTLESS_SHARE, Subject
from gamelens.games import Game


@dataclass(frozen=True)
class Company:
    """An agent for each seat, or a larger table from which each match draws its seats."""

    game: Game
    agents: Sequence[Agent]
    words: str  # such as "among outsiders"
    index: int | None = None  # of the agent that plays in every match

    @property
    def seat(self) -> int:
        return (self.index or 0) % self.game.players

    def lineup(self, matches: int, rng: np.random.Generator) -> Array | None:
        """Each match is drawn on its own, as standard errors assume."""
        if len(self.agents) == self.game.players:
            return None
        others = np.array([k for k in range(len(self.agents)) if k != self.index], np.int16)
        return self._seated(rng.permuted(np.broadcast_to(others, (matches, len(others))), axis=1))

    def _seated(self, others: Array) -> Array:
        """Equal line-ups stand together, where the engine reads them without a copy."""
        open_seats = self.game.players if self.index is None else self.game.players - 1
        others = others[:, :open_seats]
        others = others[np.lexsort(others.T)] if others.size else others
        return others if self.index is None else np.insert(others, self.seat, self.index, axis=1)


class Field(Company):
    """Each of the other seats goes to one of the entrants, who are all agents but that at `index`."""

    def lineup(self, matches: int, rng: np.random.Generator) -> Array:
        entrants = np.array([k for k in range(len(self.agents)) if k != self.index])
        return self._seated(rng.choice(entrants, (matches, self.game.players - 1)))


def company_of(subject: Subject, source: str) -> Company:
    """`source` is "self-play", "outsiders" or "field"."""
    game, seat = subject.game, subject.index % subject.game.players
    if source == "self-play":
        return Company(game, subject.table, subject.among([source]), subject.index)
    words = Subject.among(subject, [source])  # a scenario has its own words only for its usual company
    if source == "outsiders":
        return Company(game, among_outsiders(game, subject.agent, seat, RESTLESS_SHARE), words, seat)
    entrants = list(subject.entrants.values())
    entrants *= max(math.ceil(seat / len(entrants)), 1)  # so that the agent's place in the list can be its seat
    return Field(game, [*entrants[:seat], subject.agent, *entrants[seat:]], words, seat)
