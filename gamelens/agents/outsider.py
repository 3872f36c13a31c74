"""Strangers who ignore the game: they show how a player treats opponents that it did not evolve with."""

from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.games import Agent, Game

DRIFT = 0.015  # standard deviation of a restless outsider's step, as a share of its range
JUMP_CHANCE, CHOICE_JUMP_CHANCE = 0.05, 0.5


@dataclass
class _Position:
    places: Array  # (actions, matches), each in [0, 1] along the action's usual range
    restless: Array  # (matches,)


class Outsider(Agent):
    """Holds an action drawn uniformly from the usual range. In a `restless` share of matches it drifts and jumps."""

    feature_names = ()

    def __init__(self, game: Game, restless: float = 0.0) -> None:
        self.actions, self.restless = game.actions, restless
        self.action = game.actions[0].name
        # No choice lies nearer to another, so choices only jump.
        self._has_order = np.array([[not action.choices] for action in game.actions])
        self._jump_chances = np.where(self._has_order, JUMP_CHANCE, CHOICE_JUMP_CHANCE)

    def policy(self, rows: Array) -> Arrays:
        return {action.name: action.along(np.full(len(rows), 0.5)) for action in self.actions}

    def start(self, matches: int, rng: np.random.Generator) -> _Position:
        restless = np.arange(matches) < self.restless * matches
        return _Position(rng.random((len(self.actions), matches)), restless)

    def act(self, rows: Array, memory: _Position, rng: np.random.Generator) -> Arrays:
        if self.restless:
            drift, chance, landing = rng.random((3, *memory.places.shape))
            drifted = np.abs(memory.places + (drift - 0.5) * (DRIFT * 12**0.5))
            drifted = np.where(self._has_order, np.minimum(drifted, 2 - drifted), memory.places)
            moved = np.where(chance < self._jump_chances, landing, drifted)
            memory.places = np.where(memory.restless, moved, memory.places)
        return {action.name: action.along(places) for action, places in zip(self.actions, memory.places, strict=True)}


def among_outsiders(game: Game, agent: Agent, seat: int, restless: float = 0.0) -> list[Agent]:
    """A table with `agent` in `seat` and outsiders in all the others."""
    outsider = Outsider(game, restless)
    return [agent if other == seat else outsider for other in range(game.players)]
