"""Spend a budget on one explained row, in stages, until the standard errors are small."""

from dataclasses import dataclass, replace

import numpy as np

from gamelens.explain.design import Design
from gamelens.explain.exact import EveryCoalition
from gamelens.explain.kernel import paired_regression
from gamelens.explain.passes import Estimate, least_draws, ratio, run_passes
from gamelens.explain.permutation import AntitheticWalk
from gamelens.explain.problem import Problem
from gamelens.explain.sampling import Marginals
from gamelens.types import Array

# Pairs of coalitions for each feature in one regression.
LEAST_PAIRS, WORTHWHILE_PAIRS, MOST_PAIRS = 2, 3, 12
FEATURES_FOR_REGRESSION = range(9, 257)  # where it beats further walks, and its set-up is cheap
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
        self.features = int(self.problem.live[self.row].sum())
        self.size = len(self.problem.background)
        self.by_method: dict[str, Estimate] = {}

    def run(self, budget: int, tolerance: float) -> Estimate:
        """`tolerance` bounds the norm of the standard errors over that of the values. Zero spends the whole budget."""
        least = least_cost(self.method, self.features, self.size, self.problem.stochastic)
        worthwhile = self._regression_cost()
        estimate = self._spend(self.method, least if tolerance or budget >= least + worthwhile else budget)
        while (left := budget - estimate.cost) >= least and (error := relative_error(estimate)) >= tolerance:
            wanted = left
            if tolerance:
                # Aim a little past the tolerance, but do not trust an early error with more than eight times the cost.
                wanted = min(left, max(least, int(estimate.cost * min(1.1 * (error / tolerance) ** 2 - 1, 8))))
            estimate = self._spend("kernel" if wanted >= worthwhile else self.method, wanted)
        return estimate

    def _regression_cost(self) -> int:
        """From this many model rows on, `permutation` learns more from one cut of many permutations than from walks.

        A step of a walk tells about one feature; a cut, through the regression, about all of them.
        """
        if self.method != "permutation" or self.problem.stochastic or self.features not in FEATURES_FOR_REGRESSION:
            return 2**62
        return 2 * WORTHWHILE_PAIRS * self.features * self.size

    def _spend(self, method: str, budget: int) -> Estimate:
        """Add one stage of at most `budget` model rows, and return the estimate from all stages."""
        design = self._design(method, budget)
        most = max(2 * least_draws(self.size), CELLS_IN_A_STAGE // (self.features * self.problem.outputs))
        draws = budget // (len(design.masks) + 2 * self.problem.stochastic)
        parts = -(-draws // most)
        for _ in range(parts):
            stage = run_passes(self.problem, self.row, design, draws // parts, self.rng)
            if earlier := self.by_method.get(method):
                stage = earlier.blend(stage, stage.cost / (earlier.cost + stage.cost))
            self.by_method[method] = stage
        return _make_add_up(_merge(*self.by_method.values()), independent=self.method == "sampling")

    def _design(self, method: str, budget: int) -> Design:
        if method == "kernel":
            pairs = LEAST_PAIRS * self.features if self.problem.stochastic else budget // (2 * self.size)
            pairs //= -(-pairs // (MOST_PAIRS * self.features))
            # A few sizes, so that explained rows can share their designs.
            step = max(1, self.features // 10)
            return paired_regression(
                self.features, max(pairs // step * step, LEAST_PAIRS * self.features), self.design_seed
            )
        if method == "sampling":
            return Marginals(self.features, self.rng)
        return EveryCoalition(self.features) if method == "exact" else AntitheticWalk(self.features)


def relative_error(estimate: Estimate) -> float:
    """The worst output's norm of standard errors over norm of values."""
    ratios = ratio(estimate.variance.sum(axis=0), (estimate.values**2).sum(axis=0))
    return float(np.sqrt(ratios.max()))


def _merge(walks: Estimate, regression: Estimate | None = None) -> Estimate:
    """Walks are precise for weak features, and give an ignored one exactly zero; regression suits the strong ones."""
    if regression is None:
        return walks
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
