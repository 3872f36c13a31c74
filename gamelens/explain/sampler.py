"""Spend a budget on one coalition game, in stages, until the standard errors are small."""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.coalition_game import CoalitionGame
from gamelens.explain.design import Design
from gamelens.explain.estimate import Estimate, ratio
from gamelens.explain.exact import EveryCoalition
from gamelens.explain.interpolant import LEAST_FOR_A_FEATURE, Style, design_size, interpolant
from gamelens.explain.kernel import paired_regression
from gamelens.explain.passes import least_draws, run_passes
from gamelens.explain.permutation import AntitheticWalk
from gamelens.explain.sampling import Marginals
from gamelens.explain.stages import (
    CELLS_IN_A_STAGE,
    MOST_ACTIVE_FOR_EXACT,
    coalitions_for_each,
    in_passes,
    next_stage,
    squared_error,
)
from gamelens.explain.unseen import Jumps

# Pairs of coalitions for each feature in one regression.
LEAST_PAIRS, MOST_PAIRS = 2, 12
FEATURES_FOR_CUTS = range(9, 257)  # where they beat further walks, and their set-up is cheap
CUTS_GAIN = 2  # walks take about this many times their model rows for the same noise
LEAST_ACTIVE_FOR_CUTS = 5
FIRST_SHARE = 10  # of a budget that is spent in full, one part in this many goes to the first walks
LEAST_STEPS_TO_NARROW, LEAST_MOVES_TO_NARROW = 1000, 10
RULE_LIKE = 0.8  # share of repeated draws that agree
LEAST_DOUBT = 0.5  # of the roughness of walks


def draw_cost(method: str, features: int, stochastic: bool) -> int:
    """Coalitions for one draw in the cheapest stage. For a model, each is a row."""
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


class Sampler:
    """Stages of `method` on all live features, which `permutation` refines where it can.

    A step of a walk tells about one feature, but a single cut of a permutation, through an `Interpolant`, about all of
    them. And where the walks find few features active, every coalition of those is cheap. Only walks can show that the
    other features are idle, so they go on for as long as that doubt is the larger part of the error.
    """

    def __init__(
        self, game: CoalitionGame, method: str, budget: int, tolerance: float, seed: int, stream: int = 0
    ) -> None:
        """`tolerance` bounds the norm of the standard errors over that of the values. Zero spends the whole budget.

        Games with one `seed` share their designs, and each `stream` has its own draws.
        """
        self.game, self.method, self.seed = game, method, seed
        self.budget, self.tolerance = budget, tolerance
        self.rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream,)))
        self.live, self.size = game.live, len(game.weights)
        features = int(self.live.sum())
        each = self._price(draw_cost(method, features, game.stochastic))
        self.least = each * (self.size if method == "kernel" and not game.stochastic else game.least_draws)
        self.may_refine = method == "permutation" and self._can_refine(features)
        self.everything = self.refined_on = np.ones(features, bool)
        self.refined: Estimate | None = None
        self.spent, self.jumps = 0, Jumps(*np.zeros((2, game.outputs)))
        first = self._with_remainder(max(self._first_stage(each), self.least))
        self.main = self._stage(method, first, self.everything, None)

    def run(self, known: Jumps, exact_cost: float) -> bool:
        """Sample on, given what is `known` of the model's jumps. False if exact values are the better buy."""
        self.jumps |= known
        while not (exact_cost <= self.budget and self._is_rule_like()):
            if self.is_precise() or self.budget - self.spent < self.least:
                return True
            wanted = self._wanted()
            if exact_cost <= wanted:
                break
            if self.may_refine:
                if self._refine(wanted):
                    continue
                if not self.tolerance:  # walk in stages, after any of which refining may pay
                    wanted = self._with_remainder(min(wanted, max(self.least, self.spent)))
            self.main = self._stage(self.method, wanted, self.everything, self.main)
        return False

    def estimate(self) -> Estimate:
        """Of all stages, with a variance that allows for what they could have missed."""
        estimate, unseen = self._merged()
        return estimate.added_up(unseen, independent=self.method == "sampling")

    def is_precise(self) -> bool:
        if not self.tolerance:
            return False
        estimate = self.estimate()
        return self._squared_error(estimate.variance, estimate.values) < self.tolerance**2

    def _price(self, coalitions: int) -> int:
        """What a draw of this many coalitions takes from the budget."""
        return coalitions

    def _can_refine(self, features: int) -> bool:
        return features in FEATURES_FOR_CUTS and not self.game.stochastic

    def _first_stage(self, price: int) -> int:
        if self.tolerance:
            return self.game.first_draws(price) * price
        return self.budget // FIRST_SHARE if self.may_refine else self.budget

    def _most_in_a_pass(self, design: Design) -> int:
        return max(2 * self.game.least_draws, CELLS_IN_A_STAGE // (design.masks.shape[1] * self.game.outputs))

    def _refined_counts(self) -> Array:
        """The features for which the refined estimate has a say."""
        return self.main.moves > 0

    def _squared_error(self, variance: Array, values: Array) -> float:
        return squared_error(variance, values, self._active())

    def _wanted(self) -> int:
        """The size of the next stage."""
        if not self.tolerance:
            return self.budget - self.spent
        estimate, missed = self._merged()
        seen, unseen = (self._squared_error(variance, estimate.values) for variance in (estimate.variance, missed))
        return self._with_remainder(max(self.least, next_stage(self.spent, seen, unseen, self.tolerance)))

    def _is_rule_like(self) -> bool:
        """Whether repeated draws mostly agree, but not always; or no feature has done anything yet."""
        agreement = self.main.agreement[self.main.moves > 0]
        if not len(agreement):
            return True
        return bool(((agreement.mean(axis=0) >= RULE_LIKE) & (agreement.min(axis=0) < 1 - 1e-9)).any())

    def _merged(self) -> tuple[Estimate, Array]:
        """The estimate from all stages, and the variance of what they could have missed."""
        walks, refined = self.main, self.refined
        unseen = self.jumps.variance(walks.agreement, walks.steps)
        if refined is None:
            return walks, unseen
        # Walks are precise for weak features, and give an idle one exactly zero; cuts suit the strong ones.
        # Few repeats can miss a rare interaction, so rough walks are doubted even where their repeats agree.
        doubt = np.maximum(walks.variance, LEAST_DOUBT * walks.roughness)
        both = self.jumps.variance(walks.agreement, walks.steps + refined.steps)
        doubt = (doubt + unseen) * self._refined_counts()[:, None]
        share = ratio(doubt, doubt + refined.variance + both) if refined.variance.any() else np.sign(doubt)
        # What a feature that was left out does is credited to the others.
        misplaced = unseen.max(axis=0) * min(1, (~self.refined_on).sum() / self.refined_on.sum()) ** 2
        return walks.blend(refined, share), (1 - share) ** 2 * unseen + share**2 * (both + misplaced)

    def _refine(self, wanted: int) -> bool:
        """Spend up to `wanted` on every coalition of the active features, or on cuts, if either beats more walks."""
        active = self._active()
        if (active != self.refined_on).any():
            self.refined, self.refined_on = None, active
        count = int(active.sum())
        every_coalition = draw_cost("exact", count, False) * self.size
        for_cuts = 2 * LEAST_FOR_A_FEATURE * count * self.size
        solved = self.refined is not None and not self.refined.variance.any()
        if not solved and not active.all() and 1 < count <= MOST_ACTIVE_FOR_EXACT and every_coalition <= wanted:
            self.refined = self._stage("exact", every_coalition, active, None)
        elif count >= LEAST_ACTIVE_FOR_CUTS and wanted >= for_cuts and self._cuts_would_pay(wanted):
            if self.tolerance and not self.refined:  # cuts learn faster than the walks that `wanted` was judged by
                wanted = max(for_cuts, wanted // 2)
            self.refined = self._stage("interpolation", wanted, active, self.refined)
        else:
            return False
        return True

    def _cuts_would_pay(self, wanted: int) -> bool:
        """Cuts lessen the noise faster than walks do, but leave the doubt about idle features as it is."""
        estimate, unseen = self._merged()
        noise = self._squared_error(estimate.variance, estimate.values)
        doubt = self._squared_error(unseen * (self.main.moves == 0)[:, None], estimate.values)
        growth, walks_growth = wanted / self.spent, wanted / self.main.cost
        by_cuts = noise / (1 + CUTS_GAIN * growth) + doubt
        return by_cuts < noise / (1 + growth) + doubt / (1 + walks_growth) ** 2

    def _active(self) -> Array:
        """The features that have changed an output, if the others stand clearly apart; or else all.

        A feature that was seen only a few times suggests others that were not seen yet (Good, 1953).
        """
        moves = self.main.moves
        apart = moves.any() and moves[moves > 0].min() >= LEAST_MOVES_TO_NARROW
        return moves > 0 if apart and self.main.cost >= LEAST_STEPS_TO_NARROW * len(moves) else self.everything

    def _with_remainder(self, wanted: int) -> int:
        """All that is left of the budget, if the rest would be too little for another stage."""
        left = self.budget - self.spent
        return wanted if left - wanted >= self.least else left

    def _stage(self, method: str, budget: int, active: Array, earlier: Estimate | None) -> Estimate:
        """Spend at most `budget` on the `active` live features to an `earlier` estimate by that method."""
        live, features = self.live.copy(), int(active.sum())
        live[live] = active
        design = self._design(method, features, budget)
        price = self._price(len(design.masks) + 2 * self.game.stochastic)
        for draws in in_passes(budget // price, self._most_in_a_pass(design)):
            new, jumps = run_passes(self.game, live, design, draws, self.rng)
            new = new.spread_over(active)
            self.spent, self.jumps = self.spent + new.draws * price, self.jumps | jumps
            earlier = earlier.blend(new, new.cost / (earlier.cost + new.cost)) if earlier else new
        assert earlier is not None
        return earlier

    def _design(self, method: str, features: int, budget: int) -> Design:
        affordable, weights = budget // (2 * self.size), self.game.weights
        if method == "interpolation":
            return interpolant(features, design_size(features, affordable, weights, self.tolerance), Style(), self.seed)
        if method == "kernel":
            least = LEAST_PAIRS * features
            count = coalitions_for_each(affordable, weights, least, MOST_PAIRS * features, True)
            return paired_regression(features, least if self.game.stochastic else count, self.seed)
        if method == "sampling":
            return Marginals(features, self.rng)
        return EveryCoalition(features) if method == "exact" else AntitheticWalk(features)
