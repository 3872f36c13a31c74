"""Which agent fills each seat of each match."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.games.agent import Agent, FunctionAgent, Player
from gamelens.games.game import Game


@dataclass(frozen=True)
class Post:
    """The matches in which one agent holds one seat. The engine calls the agent once a round for each post."""

    agent: Agent
    index: int  # the agent's place in the list given to `play`
    seat: int
    matches: Array | slice
    size: int
    columns: Array | slice

    def rows(self, observation: Array) -> Array:
        """(all matches, all features) -> (its matches, its features), each feature contiguous if it was before."""
        by_feature = observation.T[self.columns]
        if isinstance(self.matches, slice):
            return by_feature[:, self.matches].T
        return by_feature.take(self.matches, axis=1).T


def as_agent(game: Game, agent: Player) -> Agent:
    """A plain function becomes an agent that reads every visible feature. An unnamed action is the game's first."""
    if isinstance(agent, FunctionAgent) and agent.action is None:
        agent = copy.copy(agent)
        agent.action = game.actions[0].name
    if isinstance(agent, Agent):
        return agent
    if not callable(agent):
        raise InputError(f"An agent must be a gamelens.games.Agent or a function of rows, not {type(agent).__name__}.")
    return FunctionAgent(agent, [feature.name for feature in game.visible_features], game.actions[0].name)


def feature_columns(game: Game, names: Sequence[str]) -> list[int]:
    offered = {feature.name: column for column, feature in enumerate(game.features)}
    if missing := [name for name in names if name not in offered]:
        raise InputError(f"An agent reads {missing}, which this game does not offer. It offers {list(offered)}.")
    return [offered[name] for name in names]


def assign_posts(game: Game, agents: Sequence[Player], lineup: Array | None, matches: int) -> list[list[Post]]:
    """The posts of each seat. Without a line-up, agent k holds seat k in every match."""
    if lineup is None and len(agents) != game.players:
        raise InputError(f"The game has {game.players} seats, but {len(agents)} agents were given.")
    if lineup is not None:
        if lineup.shape != (matches, game.players) or lineup.dtype.kind not in "iu":
            raise InputError(f"The line-up must be whole numbers of shape {(matches, game.players)}.")
        if lineup.min() < 0 or lineup.max() >= len(agents):
            raise InputError(f"The line-up must name agents from 0 to {len(agents) - 1}.")
    players = [as_agent(game, agent) for agent in agents]
    columns = [_slice_if_consecutive(np.array(feature_columns(game, p.feature_names), dtype=int)) for p in players]

    def post(index: int, seat: int, held: Array) -> Post:
        return Post(players[index], index, seat, _slice_if_consecutive(held), len(held), columns[index])

    if lineup is None:
        return [[post(seat, seat, np.arange(matches))] for seat in range(game.players)]
    return [
        [post(int(index), seat, np.flatnonzero(holders == index)) for index in np.flatnonzero(np.bincount(holders))]
        for seat, holders in enumerate(lineup.T.astype(np.intp))
    ]


def _slice_if_consecutive(positions: Array) -> Array | slice:
    """A slice selects without copying."""
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(positions[0], positions[-1] + 1)
    return positions
