"""Spend a budget on one explained row, in stages, until the standard errors are small."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.design import Design
from gamelens.explain.exact import EveryCoalition
from gamelens.explain.kernel import paired_regression
from gamelens.explain.passes import Estimate, least_draws, ratio, run_passes
from gamelens.explain.permutation import AntitheticWalk
from gamelens.explain.problem import Problem
from gamelens.explain.sampling import Marginals

# Pairs of coalitions for each feature in one regression.
LEAST_PAIRS, WORTHWHILE_PAIRS, MOST_PAIRS = 2, 3, 12
FEATURES_FOR_CUTS = range(9, 257)  # where they beat further walks, and their set-up is cheap
LEAST_DRAWS_TO_STOP = 800
LEAST_STEPS_TO_DROP = 1000  # of a feature, all without effect, before later stages take it for ignored
CELLS_IN_A_STAGE = 2**21  # draws x features x outputs
LEAST_DOUBT = 0.5  # of the roughness of walks


def draw_cost(method: str, features: int, stochastic: bool) -> int:
    """Model rows for one background row in the cheapest stage."""
    costs = {
        "exact": 2**features - 2,
        "permutation": 2 * (features - 1),
        "sampling": 2 * features,
        "kernel": 2 * LEAST_PAIRS * features,
    }
    return costs[method] + 2 * stochastic


def least_cost(method: str, features: int, background: int, stochastic: bool) -> int:
    draws = background if method == "kernel" and not stochastic else least_draws(background)
    return draws * draw_cost(method, features, stochastic)


@dataclass
class Sampler:
    problem: Problem
    row: int
    method: str
    rng: np.random.Generator
    design_seed: int

    def __post_init__(self) -> None:
        self.live, self.size = self.problem.live[self.row], len(self.problem.background)
        self.by_method: dict[str, Estimate] = {}

    def run(self, budget: int, tolerance: float) -> Estimate:
        """`tolerance` bounds the norm of the standard errors over that of the values. Zero spends the whole budget."""
        features = int(self.live.sum())
        least = least_cost(self.method, features, self.size, self.problem.stochastic)
        # A step of a walk tells about one feature, but a single cut of a permutation, through a regression, about
        # all of them. So after the first walks, `permutation` turns to cuts if it can afford enough for each row.
        may_cut = self.method == "permutation" and features in FEATURES_FOR_CUTS and not self.problem.stochastic
        everything = np.ones(features, bool)
        first = max(least, budget // 10) if may_cut else budget
        if tolerance:  # a few draws can agree by chance, and must not end the sampling
            first = min(budget, max(least, min(LEAST_DRAWS_TO_STOP * draw_cost(self.method, features, False), 10**5)))
        estimate = self._spend(self.method, first, everything)

        while (error := relative_error(estimate)) >= tolerance and "exact" not in self.by_method.keys() - {self.method}:
            wanted = left = budget - estimate.cost
            active = self._active() if may_cut else everything
            count = int(active.sum())
            for_cuts = 2 * WORTHWHILE_PAIRS * count * self.size
            if tolerance:
                # Aim a little past the tolerance, but trust an early error with at most eight times the cost so far.
                wanted = max(least, int(estimate.cost * min(1.1 * (error / tolerance) ** 2 - 1, 8)))
                if may_cut and wanted >= for_cuts:
                    wanted = max(for_cuts, wanted // 2 if len(self.by_method) == 1 else wanted)  # cuts learn faster
                wanted = min(wanted, left)
            if may_cut and 1 < count < min(features, 17) and 2**count * self.size <= wanted:
                estimate = self._spend("exact", (2**count - 2) * self.size, active)
            elif may_cut and count > 4 and wanted >= for_cuts:
                estimate = self._spend("kernel", wanted, active)
            elif wanted >= least:
                estimate = self._spend(self.method, wanted, everything)
            else:
                break
        return estimate

    def _active(self) -> Array:
        """Which live features have changed the output in any step of the walks, given enough walks to tell."""
        walks = self.by_method["permutation"]
        too_few = walks.cost < LEAST_STEPS_TO_DROP * len(walks.values)
        return (np.abs(walks.values) + walks.roughness**0.5 > self.problem.dust[self.row]).any(axis=1) | too_few

    def _spend(self, method: str, budget: int, active: Array) -> Estimate:
        """Add a stage of at most `budget` model rows on the `active` live features. Returns all stages' estimate."""
        live, features = self.live.copy(), int(active.sum())
        live[live] = active
        design = self._design(method, features, budget)
        most = max(2 * least_draws(self.size), CELLS_IN_A_STAGE // (features * self.problem.outputs))
        draws = budget // (len(design.masks) + 2 * self.problem.stochastic)
        parts = -(-draws // most)
        for part in range(parts):
            stage = run_passes(self.problem, self.row, live, design, (draws + part) // parts, self.rng).spread_over(
                active
            )
            if earlier := self.by_method.get(method):
                stage = earlier.blend(stage, stage.cost / (earlier.cost + stage.cost))
            self.by_method[method] = stage
        return _make_add_up(reduce(_merge, self.by_method.values()), independent=self.method == "sampling")

    def _design(self, method: str, features: int, budget: int) -> Design:
        if method == "kernel":
            pairs = LEAST_PAIRS * features if self.problem.stochastic else budget // (2 * self.size)
            pairs //= -(-pairs // (MOST_PAIRS * features))
            step = max(1, features // 10)  # few sizes, so that explained rows can share their designs
            return paired_regression(features, max(pairs // step * step, LEAST_PAIRS * features), self.design_seed)
        if method == "sampling":
            return Marginals(features, self.rng)
        return EveryCoalition(features) if method == "exact" else AntitheticWalk(features)


def relative_error(estimate: Estimate) -> float:
    """The worst output's norm of standard errors over norm of values."""
    ratios = ratio(estimate.variance.sum(axis=0), (estimate.values**2).sum(axis=0))
    return float(np.sqrt(ratios.max()))


def _merge(walks: Estimate, regression: Estimate) -> Estimate:
    """Walks are precise for weak features, and give an ignored one exactly zero; regression suits the strong ones."""
    # Few repeats can miss a rare interaction, so rough walks are doubted even where their repeats agree.
    doubt = np.maximum(walks.variance, LEAST_DOUBT * walks.roughness)
    return walks.blend(regression, ratio(doubt, doubt + regression.variance))


def _make_add_up(estimate: Estimate, independent: bool) -> Estimate:
    """Share out the gap to prediction less base value by variance. Independent errors shrink by that."""
    gap = estimate.ends[1] - estimate.ends[0] - estimate.values.sum(axis=0)
    gap *= np.abs(gap) > 1e-12 * np.abs(estimate.ends).max(axis=0)
    # A gap that the variances cannot account for is noise that the repeats missed.
    missed = np.maximum(gap**2 / 9 - estimate.variance.sum(axis=0), 0) * 9
    suspects = estimate.roughness + ~estimate.roughness.any(axis=0)
    variance = estimate.variance + missed * ratio(suspects, suspects.sum(axis=0))
    shares = ratio(variance, variance.sum(axis=0))
    return replace(estimate, values=estimate.values + shares * gap, variance=variance * (1 - independent * shares))
