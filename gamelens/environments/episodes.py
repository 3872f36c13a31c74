"""One episode for each of some seeds, side by side. Whatever follows an episode's end, such as a reset, is ignored."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from gamelens.aliases import Array
from gamelens.environments.seat import Seat
from gamelens.environments.source import Source, failures_of, mask_of


class Episodes(ABC):
    rows: Array  # what the explained agent sees; after the end, what it last acted on
    going: Array

    @abstractmethod
    def step(self, actions: Array) -> Array:
        """Returns the rewards. An episode ends when it is terminated or truncated for that agent."""


class Batched(Episodes):
    """In the environment's own vector form, whose single generator takes the first seed."""

    def __init__(self, source: Source, seat: Seat, seeds: Array) -> None:
        self.name, self.inputs = source.name, seat.inputs
        self.rows, self.going = np.empty((len(seeds), seat.inputs.width)), np.ones(len(seeds), bool)
        with failures_of(self.name, "be played"):
            self.env = source.batch(len(seeds))
            self.inputs.write(self.rows, self.env.reset(seed=int(seeds[0]))[0])

    def step(self, actions: Array) -> Array:
        fresh = np.empty_like(self.rows)
        with failures_of(self.name, "be played"):
            seen, rewards, ended, cut, _ = self.env.step(actions)
            self.inputs.write(fresh, seen)
        self.going = self.going & ~np.asarray(ended, bool) & ~np.asarray(cut, bool)
        self.rows = np.where(self.going[:, None], fresh, self.rows)
        return np.asarray(rewards, float)


class OneByOne(Episodes):
    """Gymnasium's SyncVectorEnv is this loop too, but it would go on stepping the episodes that have ended.

    The other agents of a parallel environment act here, each on all episodes at once.
    """

    def __init__(self, source: Source, seat: Seat, others: Sequence[Seat], seeds: Array) -> None:
        self.name, self.seat, self.others = source.name, seat, others
        self.envs, self.going = source.borrow(len(seeds)), np.ones(len(seeds), bool)
        weakref.finalize(self, source.give_back, self.envs)
        self._tables = [(own, np.zeros((len(seeds), own.inputs.width))) for own in (seat, *others)]
        with failures_of(self.name, "be played"):
            for place, (env, seed) in enumerate(zip(self.envs, seeds.tolist(), strict=True)):
                self._see(place, *env.reset(seed=seed))
        self.rows = self._tables[0][1].copy()

    def step(self, actions: Array) -> Array:
        name, rewards = self.seat.name, np.zeros(len(self.envs))
        chosen = {name: actions} | {own.name: own.decide(rows).actions for own, rows in self._tables[1:]}
        with failures_of(self.name, "be played"):
            for place in np.flatnonzero(self.going).tolist():
                env = self.envs[place]
                seen, earned, ended, cut, info = env.step({agent: chosen[agent][place] for agent in env.agents})
                rewards[place] = np.asarray(earned[name]).item()
                if ended[name] or cut[name] or name not in env.agents:
                    self.going[place] = False
                else:
                    self._see(place, seen, info)
        self.rows = self._tables[0][1].copy()
        return rewards

    def _see(self, place: int, seen: dict, info: dict) -> None:
        env = self.envs[place]
        for own, rows in self._tables:
            if own.name in env.agents:
                mask = mask_of(env, own.name, info) if own.inputs.width > own.inputs.size else None
                own.inputs.write(rows[place], seen[own.name], mask)
