"""Spend a budget on one row's game with `Interpolant`s: for small backgrounds, and for pairs."""

from dataclasses import replace

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.coalition_game import CoalitionGame, Draws
from gamelens.explain.design import Design
from gamelens.explain.estimate import Estimate
from gamelens.explain.exact import EveryCoalition
from gamelens.explain.interpolant import (
    LEAST_FOR_A_FEATURE,
    Style,
    coalitions_at_most,
    design_size,
    interpolant,
)
from gamelens.explain.passes import from_one_pass, least_draws, random_places, run_passes
from gamelens.explain.probing import MOST_SOURCES, Probe, are_idle, can_rank
from gamelens.explain.sampler import draw_cost
from gamelens.explain.shrinkage import shrunk
from gamelens.explain.stages import (
    CELLS_IN_A_STAGE,
    MOST_ACTIVE_FOR_EXACT,
    in_passes,
    next_stage,
    squared_error,
)
from gamelens.explain.unseen import Jumps

LEAST_FEATURES, MOST_FEATURES, MOST_FOR_PAIRS = 5, 256, 100
FIRST_ROWS = 10_000  # before sampling may stop, so that a jump with a chance of one in a thousand is met
LEAST_CHECKED, CHECKED_SHARE = 64, 10  # rows, and one in this many of a stage, that test the idle features
CHECKED_IF_SPARSE = 4
ROWS_FOR_A_STEP = 4  # of those
MOST_UNBALANCED = 10  # sources: with more, noise has averaged out so far that the prior's bias would show
# Ranked draws have a bias, and so a part of their variance in common.
RANKED_CAUTION, SHARED_ERROR, MOST_SHARED = 1.15, 0.03, 0.4
DISORDER = 0.5  # in the logarithm of a strength, so that background rows which are alike do not err alike


def least_cost(features: int, sources: int, stochastic: bool, pairs: bool) -> int:
    """With few sources, the probe is part of the first stage."""
    probing = 0 if stochastic or can_rank(sources, pairs) else 2 * features * MOST_SOURCES
    return _least_stage(features, sources, stochastic) + probing


def _least_stage(features: int, sources: int, stochastic: bool) -> int:
    each = 2 * LEAST_FOR_A_FEATURE * features
    return (each + 2) * least_draws(sources) if stochastic else each * sources


def one_stage(features: int, sources: int, stochastic: bool, pairs: bool) -> int:
    """The budget for a first stage alone, with room to test idle features."""
    least = least_cost(features, sources, stochastic, pairs)
    return max(FIRST_ROWS, least + least // CHECKED_SHARE)


class Interpolator:
    """With few sources, each one's features go to their places by strength, as the `Probe` found it.

    That is biased, by less than the stated error. Further stages, and all with many sources, shuffle the places, so
    their errors average out. Features that the probe found idle are left out for as long as checks agree.
    """

    def __init__(
        self, game: CoalitionGame, probe: Probe | None, budget: int, tolerance: float, pairs: bool, seed: int, row: int
    ) -> None:
        """A stochastic game has no `probe`. The rest is as for a `Sampler`."""
        self.game, self.probe, self.budget, self.tolerance = game, probe, budget, tolerance
        self.live, self.size, self.pairs, self.seed = game.live, len(game.weights), pairs, seed
        self.rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(row, pairs)))
        self.active = np.ones(int(game.live.sum()), bool)
        self.spent, self.checked = probe.cost if probe else 0, 0
        self.jumps = Jumps(*np.zeros((2, game.outputs)))
        self.found: Estimate | None = None
        self.precision = 0.0  # of what was found, as the designs expect it: weights from the draws would bias them
        self.is_solved = False  # exactly, if the idle features are truly idle
        self.least = _least_stage(len(self.active), self.size, game.stochastic)
        if probe:
            self.jumps = replace(self.jumps, largest=probe.largest * (probe.largest > game.rounding))
            self.active = probe.moved.copy()
            self.active[np.argsort(~probe.moved, kind="stable")[:LEAST_FEATURES]] = True
        first = min(one_stage(len(self.active), self.size, game.stochastic, pairs), budget) if tolerance else budget
        self._stage(first - self.spent)

    def run(self, known: Jumps, exact_cost: float) -> bool:
        """Sample on, given what is `known` of the model's jumps. False if exact values are the better buy."""
        self.jumps |= known
        while not self.is_precise() and (left := self.budget - self.spent) >= self.least + 2 * LEAST_CHECKED:
            if not self.tolerance and (self.is_solved or left < self.spent):
                break  # what is left would add little
            wanted = left
            if self.tolerance:
                assert self.found is not None
                seen, unseen = (self._squared_error(part) for part in (self.found.variance, self._unseen()))
                wanted = max(next_stage(self.spent, seen, unseen, self.tolerance), self.least + 2 * LEAST_CHECKED)
            if exact_cost <= wanted:
                return False
            self._stage(wanted if left - wanted >= self.least else left)
        return True

    def unshrunk(self) -> Estimate:
        """With a variance that allows for what the stages could have missed. Pairs follow the features."""
        assert self.found is not None
        return replace(self.found, variance=self.found.variance + self._unseen())

    def estimate(self) -> Estimate:
        """Nearer the truth for one row, but not for a mean over rows."""
        assert self.found is not None
        values, variance, count = self.found.values.copy(), self.found.variance.copy(), len(self.active)
        among = count + np.flatnonzero(self._entries(self.active)[count:])
        for output in range(self.game.outputs if len(among) else 0):
            own = (among, output)
            values[own], variance[own] = shrunk(values[own], variance[own], int(self.active.sum()))
        return replace(self.found, values=values, variance=variance + self._unseen())

    def is_precise(self) -> bool:
        return bool(self.tolerance) and self._squared_error(self.unshrunk().variance) < self.tolerance**2

    def _squared_error(self, variance: Array) -> float:
        assert self.found is not None
        return squared_error(variance, self.found.values, self._entries(self.active))

    def _entries(self, features: Array) -> Array:
        """The mask of some features, and of the pairs among them if those are wanted."""
        among = np.outer(features, features)[np.tril_indices(len(features) * self.pairs, -1)]
        return np.concatenate([features, among])

    def _unseen(self) -> Array:
        assert self.found is not None
        unseen = self.jumps.variance(self.found.agreement, self.found.steps)
        if self.active.all():
            return unseen
        # What an idle feature might do would have been credited to the others.
        idle = self.jumps.variance(np.ones((1, 1)), self.checked / ROWS_FOR_A_STEP)
        misplaced = min(1, (~self.active).sum() / self.active.sum()) ** 2
        return np.where(self._entries(self.active)[:, None], unseen + misplaced * idle, idle)

    def _stage(self, budget: int) -> None:
        end = self.spent + budget
        if not self.active.all() and (self.tolerance or not self.found):
            self._check(budget)
        if self.is_solved:
            return
        count, budget = int(self.active.sum()), end - self.spent
        if self._exact_cost() <= budget:
            self._solve(EveryCoalition(count, self.pairs))
        elif self.probe and can_rank(self.size, self.pairs) and not self.found:
            self._ranked(self.probe, budget // (2 * self.size) + count)
            if self.tolerance and end - self.spent >= self.least:
                self._stage(end - self.spent)
        else:
            design = self._shuffled_design(budget // (2 * self.size))
            most = max(2 * self.size, CELLS_IN_A_STAGE // (design.entries * self.game.outputs))
            for draws in in_passes(budget // (len(design.masks) + 2 * self.game.stochastic), most):
                found, jumps = run_passes(self.game, self._playing(), design, draws, self.rng)
                self.spent += found.cost
                self._add(found, jumps, draws * (1 / design.expected_variance))

    def _exact_cost(self) -> float:
        count = int(self.active.sum())
        if count > MOST_ACTIVE_FOR_EXACT or self.game.stochastic:
            return np.inf
        return draw_cost("exact", count, stochastic=False) * self.size

    def _check(self, budget: int) -> None:
        """Test the idle features with a part of the budget. If they fail, or it is too small, start again with all."""
        if self.is_solved:
            share = budget
        elif 2 * self._exact_cost() <= budget:
            share = budget // 2
        else:
            share = budget // (CHECKED_SHARE if 2 * self.active.sum() > len(self.active) else CHECKED_IF_SPARSE)
        # Leaving a few features out gains little, so it needs a stronger test.
        needed = LEAST_CHECKED if share > budget // CHECKED_SHARE else FIRST_ROWS // (2 * CHECKED_SHARE)
        share, holds = min(share, budget - self.least), bool(self.checked)
        if share >= (LEAST_CHECKED if holds else needed):
            holds, cost = are_idle(self.game, ~self.active, share, self.rng)
            self.spent, self.checked = self.spent + cost, self.checked + cost
        if not holds:
            self.active, self.found = np.ones_like(self.active), None
            self.precision, self.is_solved = 0.0, False

    def _shuffled_design(self, affordable: int) -> Design:
        features = int(self.active.sum())
        if features <= LEAST_FEATURES:  # of a stochastic model, or it would have been solved
            return EveryCoalition(features, self.pairs)
        count = design_size(features, 0 if self.game.stochastic else affordable, self.game.weights, self.tolerance)
        return interpolant(features, count, Style(pairs=self.pairs), self.seed)

    def _solve(self, design: EveryCoalition) -> None:
        """Exact values of the active features take the place of what was found."""
        found, jumps = run_passes(self.game, self._playing(), design, self.size, self.rng)
        self.found = replace(found, agreement=np.zeros_like(found.agreement)).spread_over(self._entries(self.active))
        self.spent, self.jumps, self.is_solved = self.spent + found.cost, self.jumps | jumps, True

    def _ranked(self, probe: Probe, affordable: int) -> None:
        """Each source can afford this many coalitions. Those of one, and of all but one, come from the probe."""
        features = int(self.active.sum())
        most = coalitions_at_most(features, self.tolerance)
        repeats = 1 if self.tolerance else max(1, min(round(affordable / most), MOST_SOURCES // self.size))
        count = design_size(features, min(affordable // repeats, most), np.ones(1), self.tolerance)
        sources = np.repeat(np.arange(self.size), repeats)
        is_trusted = len(sources) <= MOST_UNBALANCED and probe.tells_apart(self.active)
        style = Style(True, self.pairs or not is_trusted, self.pairs)
        design = interpolant(features, count, style, self.seed)

        noise = np.exp(DISORDER * self.rng.normal(size=(len(sources), features)) * (len(sources) > 1))
        ranking = np.lexsort([self.rng.random(noise.shape), -probe.strengths[sources][:, self.active] * noise])
        orders, ends, outputs = ranking.argsort(axis=1), probe.ends[sources], self.game.outputs
        masks = design.masks.reshape(2, -1, features)[:, features:].reshape(-1, features)
        fresh = self.game.worth(masks, Draws(sources, random_places(self.game, self._playing(), orders, self.rng)))
        known = np.take_along_axis(probe.worth[sources][:, :, self.active], ranking[:, None, :, None], axis=2)
        worth = np.concatenate([known, fresh.reshape(len(sources), 2, -1, outputs)], axis=2)
        solution = design.by_feature(
            design.solve(worth.reshape(len(sources), -1, outputs), *ends.swapaxes(0, 1)), orders
        )

        self.spent += len(sources) * len(masks)
        found, jumps = from_one_pass(self.game, design, solution, ends, np.full(self.size, repeats))
        shared = (
            min(SHARED_ERROR, MOST_SHARED / len(sources))
            * np.tensordot(self.game.weights[sources] / repeats, solution.roughness**0.5, 1) ** 2
        )
        found = replace(found, variance=RANKED_CAUTION * found.variance + shared)
        self._add(found, jumps, len(sources) / design.expected_variance)

    def _playing(self) -> Array:
        """The active features among all of the game's."""
        playing = self.live.copy()
        playing[playing] = self.active
        return playing

    def _add(self, found: Estimate, jumps: Jumps, precision: float) -> None:
        found = found.spread_over(self._entries(self.active))
        self.jumps, self.precision = self.jumps | jumps, self.precision + precision
        self.found = self.found.blend(found, precision / self.precision) if self.found else found
