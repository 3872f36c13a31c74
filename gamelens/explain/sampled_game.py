"""Shapley values of a game whose worth is an expectation, such as a mean payoff over all possible matches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.case_sampler import CaseSampler
from gamelens.explain.coalition_game import CoalitionGame, Draws
from gamelens.explain.problem import EPSILON
from gamelens.explain.sampler import draw_cost
from gamelens.explain.spread import widened_sum, with_spread_of_blocks, within_sources
from gamelens.explain.unseen import Jumps

MOST_PLAYERS_FOR_EXACT = 5  # with more, further draws help more than further coalitions do
LEAST_DRAWS = 32
LOSS_SHARE = 16  # where losses take coalitions of their own, one draw in this many measures them
ROUNDING = 64 * EPSILON  # of the largest worth


class Measured(NamedTuple):
    mean: Array
    stderr: Array


@dataclass(frozen=True)
class Shares:
    values: Measured  # (players, outputs)
    ends: Measured  # (3, outputs): the worth of no players, of all, and the difference
    losses: Measured | None  # (players, outputs): the worth of all, less that of all but this one
    moved: Array  # (players,): whether it changed the worth in any draw
    draws: int
    is_precise: bool  # it met the tolerance


class SampledGame(CoalitionGame):
    """Each source is a block of draws, with its own sample of whatever they have in common."""

    stochastic = is_sample = True

    def __init__(self, players: int, outputs: int, blocks: int, measures_losses: bool) -> None:
        self.live, self.outputs, self.rounding = np.ones(players, bool), outputs, np.zeros(outputs)
        self.weights, self.in_block = np.full(blocks, 1 / blocks), np.eye(blocks, dtype=bool)
        self._all_but_one = ~np.eye(players, dtype=bool) if measures_losses else None
        self._ends, self._losses = _Tally(), _Tally()
        self._largest_worth = 0.0

    @property
    def least_draws(self) -> int:
        return LEAST_DRAWS

    def shares(self, draws: int, tolerance: float, seed: int) -> Shares:
        """From this many draws, or fewer once the standard errors' norm is under `tolerance` of the values'."""
        players = len(self.live)
        sampler = CaseSampler(self, method_for(players), draws, tolerance, seed)
        # An output that has never moved might, by as much as any other did, or else by all that the game is worth.
        seen = sampler.jumps.largest
        sampler.run(Jumps(np.where(seen > 0, seen, seen.max()), np.zeros(self.outputs)), exact_cost=np.inf)
        if sampler.jumps.flat.all():
            sampler.jumps = Jumps(np.full(self.outputs, self._largest_worth), np.zeros(self.outputs))
        estimate, jumps = sampler.estimate(), sampler.jumps
        moved = estimate.moves > 0
        values = np.where(moved[:, None], estimate.values, 0)
        return Shares(
            Measured(values, np.where(jumps.flat, np.inf, estimate.variance**0.5)),
            Measured(_with_difference(estimate.ends), self._ends.measured(self.weights, jumps, self.rounding).stderr),
            self._losses.measured(self.weights, jumps, self.rounding) if self._losses.draws else None,
            moved,
            self._ends.draws,
            sampler.is_precise(),
        )

    def with_ends(self, masks: Array, draws: Draws) -> tuple[Array, Array]:
        count, players = len(masks), len(self.live)
        has_all = method_for(players) == "exact"
        is_due = has_all or (LOSS_SHARE * self._losses.draws <= self._ends.draws and masks.shape[1] == players)
        lacking = self._all_but_one if is_due else None
        worth, ends = super().with_ends(masks if lacking is None or has_all else np.vstack([masks, lacking]), draws)
        self._ends.add(_with_difference(ends), draws.sources)
        if lacking is not None:
            by_number = np.concatenate([ends[:, :1], worth], axis=1)
            without = by_number[:, lacking @ 2 ** np.arange(players)] if has_all else worth[:, count:]
            self._losses.add(ends[:, 1:] - np.take_along_axis(without, draws.places[..., None], 1), draws.sources)
        self._largest_worth = max(self._largest_worth, float(np.abs(ends).max()))
        self.rounding = np.full(self.outputs, ROUNDING * self._largest_worth)
        return worth[:, :count], ends


def method_for(players: int) -> str:
    return "exact" if players <= MOST_PLAYERS_FOR_EXACT else "permutation"


def coalitions_for(players: int) -> int:
    """The most that a draw meets, apart from those for the losses."""
    return draw_cost(method_for(players), players, stochastic=True)


def _with_difference(ends: Array) -> Array:
    return np.concatenate([ends, np.diff(ends, axis=-2)], axis=-2)


class _Tally:
    """Numbers that are measured beside the values, (draws, numbers, outputs), with their sources."""

    def __init__(self) -> None:
        self._numbers: list[Array] = []
        self._sources: list[Array] = []
        self.draws = 0

    def add(self, numbers: Array, sources: Array) -> None:
        self._numbers.append(numbers.copy())
        self._sources.append(sources)
        self.draws += len(sources)

    def measured(self, weights: Array, jumps: Jumps, rounding: Array) -> Measured:
        sources = np.concatenate(self._sources)
        numbers, counts = np.concatenate(self._numbers)[np.argsort(sources, kind="stable")], np.bincount(sources)
        by_block = np.add.reduceat(numbers, counts.cumsum() - counts) * (weights / counts)[:, None, None]
        variance = with_spread_of_blocks(widened_sum(*within_sources(numbers, counts, weights)), by_block)
        agreement = (np.abs(np.diff(numbers, axis=0)) <= rounding).mean(axis=0)
        stderr = (variance + jumps.variance(agreement, self.draws)) ** 0.5
        return Measured(by_block.sum(axis=0), np.where(jumps.flat, np.inf, stderr))
