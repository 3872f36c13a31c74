"""The agents as the players: a stand-in acts for the absent ones."""

import copy
from dataclasses import replace

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.analysis.payoff.company import Company
from gamelens.analysis.payoff.experiment import Batch, Experiment
from gamelens.errors import InputError
from gamelens.games import Agent, Game
from gamelens.games.lineup import Post, feature_columns
from gamelens.games.turns import Turns


class ReplacedAgents(Experiment):
    """The outputs are each agent's payoff, which is zero in a match that it sits out, and then their sum."""

    def __init__(self, company: Company, stand_in: Agent, per: str | None) -> None:
        count = len(company.agents)
        super().__init__(company, count, count + 1, per)
        self.stand_in = stand_in
        self.kept_actions: set[str] = set()  # that the stand-in does not choose

    def slowdown(self) -> float:
        return 2

    def payoffs(self, present: Array, batch: Batch) -> Array:
        def turn_taker(game: Game, post: Post, rng: np.random.Generator) -> Turns:
            return _Either(game, post, rng, self, present[post.matches, post.index])

        by_seat = self.earned(self.play(batch, turn_taker))
        by_agent = np.zeros((len(by_seat), self.outputs))
        lineup = np.arange(self.players)[None] if batch.lineup is None else batch.lineup
        np.put_along_axis(by_agent, lineup, by_seat, axis=1)
        by_agent[:, -1] = by_seat.sum(axis=1)
        return by_agent


class _Either(Turns):
    """Both act in every match, each from its own copy of one stream, so that no draw depends on who is present."""

    def __init__(
        self, game: Game, post: Post, rng: np.random.Generator, replacing: ReplacedAgents, present: Array
    ) -> None:
        (self._own_rng,) = rng.spawn(1)
        self._other_rng = copy.deepcopy(self._own_rng)
        super().__init__(post.agent, game, post.size, self._own_rng)
        self._other = Turns(replacing.stand_in, game, post.size, self._other_rng)
        columns = np.array(feature_columns(game, replacing.stand_in.feature_names), int)
        self._other_post = replace(post, columns=columns)
        self._replacing, self._present, self._actions = replacing, present, [action.name for action in game.actions]

    def take_post(
        self, post: Post, observation: Array, rng: np.random.Generator, going: Array | None
    ) -> tuple[Array, Arrays]:
        rows, own = super().take_post(post, observation, self._own_rng, going)
        _, other = self._other.take_post(self._other_post, observation, self._other_rng, going)
        if not (chosen := [name for name in self._actions if name in other]):
            raise InputError(f"The stand-in returned {list(other)}, but none of the game's actions {self._actions}.")
        if wrong := [name for name in chosen if np.shape(other[name]) not in ((post.size,), ())]:
            raise InputError(f"The stand-in's {wrong[0]} has shape {np.shape(other[wrong[0]])}, not {(post.size,)}.")
        self._replacing.kept_actions |= set(self._actions) - set(chosen)
        return rows, {**own, **{name: np.where(self._present, own[name], other[name]) for name in chosen}}
