"""An environment as a game for one seat. Any other agents are part of the game."""

from collections.abc import Sequence

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.environments.episodes import Batched, Episodes, OneByOne
from gamelens.environments.seat import Seat
from gamelens.environments.source import Source
from gamelens.errors import InputError
from gamelens.games import Game, Step

SLOWNESS_ONE_BY_ONE = 40


class _Play:
    """An environment's state cannot be copied, so a play's state is its seeds, and its episodes begin when first seen.

    A copy that is taken before then plays the same episodes again.
    """

    episodes: Episodes | None = None
    steps = 0


class EnvironmentGame(Game):
    """A match is an episode, and a round is a step."""

    players, outcomes, ends_early = 1, ("all",), True

    def __init__(self, source: Source, seat: Seat, others: Sequence[Seat], rounds: int, truncates: bool) -> None:
        """If it `truncates`, an episode counts as finished after its `rounds`, and not as cut off."""
        self.source, self.seat, self.others = source, seat, others
        self.features, self.actions = seat.inputs.features, seat.choices.actions
        self.rounds, self.truncates = rounds, truncates
        self.is_batched = source.has_batches and seat.inputs.width == seat.inputs.size
        self.slowness = 1 if self.is_batched else SLOWNESS_ONE_BY_ONE * (1 + len(others))

    def start(self, matches: int, rng: np.random.Generator) -> Arrays:
        return {"seed": rng.integers(2**31, size=matches), "play": np.full(matches, _Play())}

    def observe(self, state: Arrays, seat: int) -> Array:
        rows = self._episodes(state).rows
        if not np.isfinite(rows).all():
            name = self.features[np.argwhere(~np.isfinite(rows))[0, 1]].name
            raise InputError(f"{self.source.name} gave NaN or infinity for {name}. Observations must be finite.")
        return rows

    def step(self, state: Arrays, actions: Arrays, rng: np.random.Generator) -> Step:
        episodes, play = self._episodes(state), state["play"][0]
        rewards = episodes.step(self.seat.choices.for_environment([actions[own.name][:, 0] for own in self.actions]))
        play.steps += 1
        done = ~episodes.going | (self.truncates and play.steps >= self.rounds)
        return Step(state, rewards[:, None], np.zeros(len(rewards), np.intp), done=done)

    def _episodes(self, state: Arrays) -> Episodes:
        play, seeds = state["play"][0], state["seed"]
        if play.episodes is None:
            # The vector form cannot give two episodes the same opening.
            if self.is_batched and len(np.unique(seeds)) > len(seeds) // 2:
                play.episodes = Batched(self.source, self.seat, seeds)
            else:
                play.episodes = OneByOne(self.source, self.seat, self.others, seeds)
        return play.episodes
