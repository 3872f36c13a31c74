"""One agent's turns through a batch of matches, with what it remembers."""

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.games.agent import Agent
from gamelens.games.game import Game
from gamelens.games.lineup import Post


class Turns:
    def __init__(self, agent: Agent, game: Game, matches: int, rng: np.random.Generator) -> None:
        self.agent, self.memory = agent, agent.start(matches, rng)
        self._choices = [action for action in game.actions if action.choices]
        self._named = np.zeros((matches, len(agent.memory_names)), order="F") if agent.memory_names else None
        self._last: Arrays | None = None
        self._given = np.empty(0)

    def take_post(
        self, post: Post, observation: Array, rng: np.random.Generator, going: Array | None
    ) -> tuple[Array, Arrays]:
        """`take`, given all that the seat observes in all matches."""
        return self.take(post.rows(observation), rng, None if going is None else going[post.matches])

    def take(self, features: Array, rng: np.random.Generator, going: Array | None = None) -> tuple[Array, Arrays]:
        """The agent's inputs, and its outputs with each choice as a position. Only the `going` matches count."""
        rows = self.inputs(features, going)
        return rows, self.act(rows, rng)

    def inputs(self, features: Array, going: Array | None) -> Array:
        """The features, and after them its named memory, which this brings up to date."""
        if self._named is None:
            return features
        count = features.shape[1]
        rows = np.empty((len(features), count + self._named.shape[1]), order="F")
        rows[:, :count], rows[:, count:] = features, self._named
        if going is not None:  # a finished match repeats its last round, so that its memory stays one that can occur
            rows[~going] = self._given[~going]
        self._given = rows.copy(order="K")
        named = np.asarray(self.agent.remember(rows, self._last), float)
        if named.shape != self._named.shape and (named.shape, 1) != (self._named.shape[:1], self._named.shape[1]):
            raise InputError(f"`remember` must return the shape {self._named.shape}, not {named.shape}.")
        self._named = rows[:, count:] = named.reshape(self._named.shape).copy(order="F")
        return rows

    def act(self, rows: Array, rng: np.random.Generator) -> Arrays:
        rows.setflags(write=False)  # they may be a view of the game's state
        outputs = self.agent.act(rows, self.memory, rng)
        if not hasattr(outputs, "keys"):
            raise InputError(f"An agent must return a dict of its outputs by name, not {type(outputs).__name__}.")
        for action in self._choices:
            chosen = np.asarray(outputs.get(action.name, 0))
            if chosen.ndim == 2:
                outputs = {**outputs, action.name: _drawn(action.chances(chosen), rng)}
            elif chosen.dtype.kind in "UOT":
                outputs = {**outputs, action.name: action.positions(chosen)}
        self._last = outputs
        return outputs


def _drawn(chances: Array, rng: np.random.Generator) -> Array:
    """(rows, choices) -> a position for each row."""
    left, positions = rng.random(len(chances)), np.zeros(len(chances), np.intp)
    for chance in chances.T[:-1]:
        left -= chance
        positions += left >= 0
    return positions
