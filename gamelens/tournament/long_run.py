"""Where the replicator dynamics lead: they run until they settle, or until it is plain that they do not."""

import math
import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gamelens.aliases import Array
from gamelens.tournament.replicator import Flow

Ending = Literal["settle", "cycle", "drift"]

EXTINCT = 1e-5  # a smaller share may still be falling when the rest have settled
LEAST_GROWTH = 1e-12  # in units of the largest advantage
FIRST_STEP, LAST_TIME = 0.2, 1e14
LEAST_MOVE, LARGEST_MOVE = 1e-7, 0.05  # of the shares, from one point of a path to the next
STRAIGHT = 0.8  # the least cosine between two steps of a path that does not bend
SHORTER, LONGER = 0.8, 1.2  # the next step, after a bend and otherwise
DAMPED = 0.95  # later swings of a cycle that shrinks, as a share of earlier ones
LEAST_TURNS = 4  # of one share, to speak of a cycle


@dataclass(frozen=True)
class Effort:
    tolerance: float
    points: int
    evaluations: int


THOROUGH, QUICK = Effort(1e-9, 3000, 60_000), Effort(1e-6, 300, 6000)


@dataclass(frozen=True)
class Path:
    times: Array
    shares: Array  # (times, populations, strategies)
    ending: Ending
    evaluations: int  # what it cost

    @property
    def late(self) -> Array:
        """The shares once the start is forgotten."""
        return self.shares[-1:] if self.ending == "settle" else self.shares[len(self.shares) // 2 :]

    @property
    def long_run(self) -> Array:
        """The last shares, or those of a cycle averaged over the later half of the time."""
        if self.ending != "cycle":
            return self.shares[-1]
        first = min(np.searchsorted(self.times, self.times[-1] / 2), len(self.times) - 2)
        between = (self.shares[first:-1] + self.shares[first + 1 :]) / 2
        return np.average(between, axis=0, weights=np.diff(self.times[first:]))

    @property
    def has_long_run(self) -> bool:
        """A cycle that lingers ever longer at each corner has no average."""
        return self.ending != "cycle" or _turns(self.shares[self.times >= self.times[-1] / 2]) >= 2 * LEAST_TURNS

    @property
    def is_damped(self) -> bool:
        earlier, later = (np.ptp(half, axis=0).max() for half in np.array_split(self.late, 2))
        return bool(later < DAMPED * earlier)


def follow(tables: Array, seats: int, start: Array, rounding: float, effort: Effort = THOROUGH) -> Path:
    """Settled means that no share grows, however small it is, and that only the extinct shrink."""
    flow = Flow(tables, seats, start, effort.tolerance, effort.evaluations // 4)
    still = max(LEAST_GROWTH, rounding / flow.scale)
    times, shares = [0.0], [flow.shares.copy()]
    step, velocity = FIRST_STEP, np.zeros(start.size)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "lsoda")
        while True:
            now, growth = shares[-1].ravel(), flow.growth
            if growth.max() <= still and growth[now > EXTINCT].min() >= -still:
                return _settled(np.array(times), np.array(shares), flow)
            before, velocity = velocity, now * growth
            step = min(_next_step(step, before, velocity), flow.time_to_return())
            time = times[-1] + step
            spent = len(times) >= effort.points or flow.evaluations >= effort.evaluations or time > LAST_TIME
            if spent or not flow.advance(time):
                break
            times.append(time)
            shares.append(flow.shares.copy())
    path = np.array(shares)
    cycles = _turns(path) >= LEAST_TURNS and _turns(path[len(path) // 2 :]) > 0
    return Path(np.array(times) / flow.scale, path, "cycle" if cycles else "drift", flow.evaluations)


def _next_step(step: float, before: Array, velocity: Array) -> float:
    """Ever longer, but short enough to trace a fast move, and not to step over a small cycle."""
    speed = math.sqrt(velocity @ velocity)
    bends = speed * step > LEAST_MOVE and before @ velocity < STRAIGHT * speed * math.sqrt(before @ before)
    return min(step * (SHORTER if bends else LONGER), LARGEST_MOVE / max(speed, 1 / LAST_TIME))


def _settled(times: Array, shares: Array, flow: Flow) -> Path:
    """Without the long wait that made sure of it."""
    moving = np.flatnonzero(np.abs(shares - shares[-1]).max(axis=(1, 2)) > 10 * EXTINCT)
    if not len(moving):
        return Path(np.array([0, 1 / flow.scale]), shares[[0, -1]], "settle", flow.evaluations)
    last = moving[-1] + 1
    return Path(times[: last + 1] / flow.scale, shares[[*range(last), -1]], "settle", flow.evaluations)


def _turns(shares: Array) -> int:
    """The most times that one share went from rising to falling, or back."""
    moves = np.diff(shares.reshape(len(shares), -1), axis=0).T
    return max(int(np.count_nonzero(np.diff(np.sign(own[np.abs(own) > LEAST_MOVE])))) for own in moves)
