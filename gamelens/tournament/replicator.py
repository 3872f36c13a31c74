"""Replicator dynamics (Taylor and Jonker, 1978) of infinite populations that meet in random line-ups."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import ode

from gamelens.aliases import Array
from gamelens.compiling import kernel
from gamelens.errors import InputError
from gamelens.tournament.tables import companies, own_first, seat_tables, symmetric_table

RARE = 1e-3  # of a share
MATTERS_WITHIN = 5  # how far the logarithm of a share may lie behind the largest


class Flow:
    """Follows shares (populations, strategies) from `start`. Its unit of time is 1 / `scale` of the payoffs' own."""

    def __init__(self, tables: Array, seats: int, start: Array, tolerance: float, most_steps: int) -> None:
        # Only differences within one company select, so neither an offset nor a scale reaches the solver.
        advantages = tables - tables[:, :1]
        self.scale = float(np.ptp(advantages, axis=1).max()) or 1.0
        self._advantages = np.ascontiguousarray(advantages.transpose(0, 2, 1)) / self.scale
        self._companies, self._start = companies(len(start), start.shape[1], seats), np.ascontiguousarray(start, float)
        self.shares, self.evaluations = self._start.copy(), 0
        # In logarithms the shares stay positive, however near extinction they come.
        self._solver = ode(self._growth).set_integrator("lsoda", rtol=tolerance, atol=tolerance, nsteps=most_steps)
        self._solver.set_initial_value(np.zeros(start.size))
        self.growth = self._growth(0, np.zeros(start.size))

    def advance(self, time: float) -> bool:
        """Bring `shares` and their flat rates of `growth` to this time. False if the solver gave up."""
        self.growth = self._growth(time, self._solver.integrate(time))
        return bool(self._solver.successful())

    def time_to_return(self) -> float:
        """How long the first of the rare shares that are growing needs to matter again, at its present rate."""
        rising = (self.growth > 0) & (self.shares.ravel() < RARE)
        if not rising.any():
            return np.inf
        logs = self._solver.y.reshape(self._start.shape)
        behind = np.where(self._start > 0, logs, -np.inf).max(axis=1, keepdims=True) - logs
        to_gain = np.maximum(behind.ravel()[rising] - MATTERS_WITHIN, 1)
        return float((to_gain / np.maximum(self.growth[rising], 1e-100)).min())

    def _growth(self, time: float, logs: Array) -> Array:
        self.evaluations += 1
        growth = np.zeros(len(logs))
        _select(logs, self._start, self._advantages, self._companies, self.shares, growth)
        return growth


def replicator_dynamics(payoffs: ArrayLike, start: ArrayLike, times: ArrayLike) -> Array | tuple[Array, ...]:
    """The shares (times, strategies) under dx/dt = x (payoff - mean payoff), from `start` at `times[0]`.

    For one population, `payoffs` has an axis for each seat, the player's own first. For a population in each seat,
    give a table and a start for each, as in `((A, B), (x, y), times)`, with the seats' axes in order in every table.
    The result is then a tuple with each seat's shares.
    """
    if isinstance(start, Sequence | np.ndarray) and len(start) and np.ndim(start[0]):
        tables = seat_tables(payoffs)
        seats, sizes, most = len(tables), tables.shape[1:], max(tables.shape[1:])
        starts = _checked_starts(list(start), sizes)
        # Strategies that nobody plays make all seats' tables one size.
        padded = np.pad(tables, [(0, 0), *((0, most - size) for size in sizes)], mode="edge")
        shares = _follow(np.array([own_first(padded[seat], seat) for seat in range(seats)]), seats, starts, times)
        return tuple(shares[:, seat, :size] for seat, size in enumerate(sizes))
    table = symmetric_table(payoffs, "Give a start for each too, as in replicator_dynamics((A, B), (x, y), times).")
    return _follow(own_first(table, 0)[None], table.ndim, _checked_starts([start], table.shape[:1]), times)[:, 0]


def _checked_starts(given: Sequence[ArrayLike], sizes: Sequence[int]) -> Array:
    starts = [np.asarray(start, float) for start in given]
    if [start.shape for start in starts] != [(size,) for size in sizes] or not all(
        start.min() >= 0 and np.isclose(start.sum(), 1) for start in starts
    ):
        raise InputError("The start must be shares that sum to 1, one for each strategy on every axis of the payoffs.")
    return np.array([np.pad(start, (0, max(sizes) - len(start))) for start in starts])


def _follow(tables: Array, seats: int, start: Array, times: ArrayLike) -> Array:
    times = np.asarray(times, float)
    if times.ndim != 1 or not len(times) or not np.isfinite(times).all():
        raise InputError("The times must be a list of finite numbers.")
    steps = np.diff(times, prepend=times[0])
    if steps.min() < 0 < steps.max():
        raise InputError("The times must be in order.")
    flow, shares = Flow(tables, seats, start, tolerance=1e-11, most_steps=10**7), []
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "lsoda")
        for time, step in zip(times, steps, strict=True):
            if step and not flow.advance((time - times[0]) * flow.scale):
                raise InputError(f"The dynamics could not be followed to time {time:g}. Choose earlier times.")
            shares.append(flow.shares.copy())
    return np.array(shares)


@kernel()
def _select(logs: Array, start: Array, payoffs: Array, company: Array, shares: Array, growth: Array) -> None:
    """Fill in `shares` and `growth`. `logs` is how far each share has grown from `start`."""
    populations, size = start.shape
    flat = shares.reshape(-1)
    for own in range(populations):
        first, top, total = own * size, -np.inf, 0.0
        for k in range(size):
            if start[own, k] > 0:
                top = max(top, logs[first + k])
        for k in range(size):
            shares[own, k] = start[own, k] * np.exp(logs[first + k] - top) if start[own, k] > 0 else 0.0
            total += shares[own, k]
        for k in range(size):
            shares[own, k] /= total
    for own in range(populations):
        first, mean = own * size, 0.0
        for others in range(company.shape[1]):
            chance = 1.0
            for seat in range(company.shape[2]):
                chance *= flat[company[own, others, seat]]
            if chance > 1e-30:
                for k in range(size):
                    growth[first + k] += chance * payoffs[own, others, k]
        for k in range(size):
            mean += shares[own, k] * growth[first + k]
        for k in range(size):
            growth[first + k] = growth[first + k] - mean if start[own, k] > 0 else 0.0
