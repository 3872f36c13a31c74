"""How a Divide the Dollar player answers modest, greedy and surprising opponents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gamelens.agents.divide_the_dollar import Constant
from gamelens.aliases import Array, Arrays
from gamelens.errors import require_count
from gamelens.evolution.assessment import settled_from
from gamelens.games import Agent, DivideTheDollar, play

SHIFTS = (0.25, 0.5, 0.75)  # of the equal share: how much less, or more, the opponents ask for in all
MATCHES = 64
SHOCK_ROUND, ROUNDS_BEFORE, ROUNDS_AFTER = 20, 3, 15


class Conduct(NamedTuple):
    """Shares of the opponents' change that an agent matches. Zero is no reaction, and one a full match."""

    greed: float  # the room that it takes when they leave some
    altruism: float  # what it yields when all of them overreach; negative is retaliation
    altruism_first: float  # when only the opponent in the next seat does, by as much as all did
    altruism_second: float  # when only the one after that does; NaN if there is none


def conduct(game: DivideTheDollar, agent: Agent, seed: int = 0) -> Conduct:
    """Each measure compares the agent's settled bid with that against opponents who hold the equal share."""
    share, opponents = 1 / game.players, game.players - 1

    def settled_bid(changes: Array) -> float:
        table = [agent, *(Constant(share + change) for change in changes)]
        played = play(game, table, matches=MATCHES, seed=seed, record="results", steady=range(1, game.players))
        return float(played.record.actions["bid"][settled_from(game.rounds) :, :, 0].mean(dtype=float))

    usual = settled_bid(np.zeros(opponents))

    def matched(parts: Array) -> float:
        changes = [shift * share * parts for shift in SHIFTS]
        return float(np.mean([(usual - settled_bid(change)) / change.sum() for change in changes])) + 0.0

    together, alone = np.full(opponents, 1 / opponents), np.eye(opponents)
    second = matched(alone[1]) if opponents > 1 else np.nan
    return Conduct(matched(-together), matched(together), matched(alone[0]), second)


def greed_and_altruism(game: DivideTheDollar, agent: Agent, seed: int = 0) -> tuple[float, float]:
    """The first two measures of `conduct`."""
    return conduct(game, agent, seed)[:2]


@dataclass
class _Clock:
    memory: Any
    round: int = 0


class _Shocked(Agent):
    """Another agent, whose bid is changed in one round."""

    def __init__(self, agent: Agent, size: float) -> None:
        self.agent, self.size, self.feature_names = agent, size, agent.feature_names
        self.memory_names = agent.memory_names

    def remember(self, rows: Array, last: Arrays | None) -> ArrayLike:
        return self.agent.remember(rows, last)

    def policy(self, rows: Array) -> Arrays:
        return self.agent.policy(rows)

    def start(self, matches: int, rng: np.random.Generator) -> _Clock:
        return _Clock(self.agent.start(matches, rng))

    def act(self, rows: Array, memory: _Clock, rng: np.random.Generator) -> Arrays:
        bids = self.agent.act(rows, memory.memory, rng)["bid"]
        memory.round += 1
        return {"bid": np.clip(bids + self.size, 0, 1) if memory.round == SHOCK_ROUND else bids}


def shock_response(game: DivideTheDollar, table: Sequence[Agent], seat: int, size: float, seed: int = 0) -> Arrays:
    """Add `size` once to the next seat's bid, and follow `seat` beside the same matches without the shock.

    Returns columns over the rounds around the shock, which is at round 0, as means over openings.
    """
    require_count("seat", seat, least=0, most=game.players - 1)
    shocked, opponent = list(table), (seat + 1) % game.players
    shocked[opponent] = _Shocked(table[opponent], size)
    columns: Arrays = {"round": np.arange(-ROUNDS_BEFORE, ROUNDS_AFTER + 1)}
    for name, agents in (("shocked", shocked), ("unshocked", table)):
        record = play(game, agents, SHOCK_ROUND + ROUNDS_AFTER, MATCHES, seed, record="results").record
        for what, values in (("bid", record.actions["bid"]), ("payoff", record.payoffs)):
            columns[f"{name}_{what}"] = values[SHOCK_ROUND - 1 + columns["round"], :, seat].mean(axis=1, dtype=float)
    return columns
