"""Which estimator each row gets and what it may spend. Jobs that are too large or too poor are refused here."""

from dataclasses import dataclass

import numpy as np

from gamelens.errors import InputError
from gamelens.explain import exact, interpolator, kernel, partition
from gamelens.explain.probing import MOST_SOURCES
from gamelens.explain.problem import Problem
from gamelens.explain.sampler import least_cost

METHODS = ("auto", "exact", "interpolation", "permutation", "kernel", "sampling", "partition")
DEFAULT_TOLERANCE, PAIRS_TOLERANCE = 0.02, 0.05
DEFAULT_BUDGET = 2_000_000  # model rows for each explained row, unless a few passes take more
CHEAP_EXACT = 1_000_000  # likewise
CHEAP_EXACT_FEATURES = 8  # exact then costs no more than a few passes of sampling, whatever the background
FAST_PATH_GAIN = 8
MAX_MODEL_ROWS = 10**11  # for a whole job
MAX_BACKGROUND = 1_000_000
MAX_PAIR_CELLS = 2**25  # background rows x pairs, which one pass holds


@dataclass(frozen=True)
class Plan:
    method: str
    least: int  # the model rows that the row is sure to cost
    budget: int  # the most that the estimator may spend
    exact_cost: float = np.inf  # of exact values, if sampling may still turn to them
    with_pairs: bool = False  # whether the same draws are to give the pairs
    is_capped: bool = False  # by a budget that the user gave
    may_walk: bool = False  # whether a model that proves rule-like goes to `permutation`


def plan_rows(problem: Problem, method: str, budget: int | None, fast: bool, for_pairs: bool = False) -> list[Plan]:
    counts, size = problem.live.sum(axis=1), len(problem.background)
    if problem.stochastic:
        costs = [least_cost("exact", k, size, True) if k <= exact.MAX_FEATURES else np.inf for k in counts.tolist()]
    else:  # repeated background rows and tied values make exact values cheaper
        may_be_exact = method in ("auto", "exact", "kernel", "interpolation")
        costs = exact.exact_costs(problem, np.arange(len(counts)), fast or not may_be_exact).tolist()
    # The rows share the two runs over the background that give the base value and check the model.
    job = _Job(method, size, budget, 2 + -(-2 * size // len(counts)), problem.stochastic, fast, for_pairs)
    kinds = list(zip(counts.tolist(), costs, strict=True))
    plans = {kind: job.plan(*kind) for kind in sorted(set(kinds), reverse=True)}
    return [plans[kind] for kind in kinds]


@dataclass(frozen=True)
class _Job:
    method: str
    background: int
    budget: int | None
    overhead: int
    stochastic: bool
    fast: bool
    for_pairs: bool

    def plan(self, features: int, exact_cost: float) -> Plan:
        """For a row with this many features that can matter."""
        method = self._method(features, exact_cost)
        self._require_supported(method, features, exact_cost)
        least, usual = self._costs(method, features, exact_cost)
        if self.budget is None:
            most = least + usual if method == "exact" else max(least, usual)
            is_free = self.method == "auto" and not self.stochastic
            turning = exact_cost if is_free else np.inf
            return Plan(method, least, most, turning, self.for_pairs, may_walk=is_free and not self.for_pairs)
        if self.budget < least + self.overhead:
            advice = " Raise it, or use method 'auto'." if method == "exact" else ""
            raise InputError(
                f"A budget of {self.budget} model rows for each explained row is too small: the least for {method} "
                f"with {features} features and {self.background} background rows is {least + self.overhead}.{advice}"
            )
        return Plan(method, least, self.budget - self.overhead, with_pairs=self.for_pairs, is_capped=True)

    def _method(self, features: int, exact_cost: float) -> str:
        if features < 2:
            return "exact"
        if self.for_pairs and self.stochastic:
            return "interpolation"
        if self.budget is None:
            most = CHEAP_EXACT * (FAST_PATH_GAIN if self.fast else 1)
            cheap = features <= CHEAP_EXACT_FEATURES or exact_cost <= most
        else:
            cheap = exact_cost + self.overhead <= self.budget
        few = features < interpolator.LEAST_FEATURES
        if self.method in ("kernel", "interpolation"):
            return "exact" if few or (cheap and (self.method == "kernel" or self.budget)) else self.method
        if self.method != "auto":
            return self.method
        if cheap or (few and self.for_pairs):
            return "exact"
        return "interpolation" if self.for_pairs or self._suits_interpolation(features) else "permutation"

    def _suits_interpolation(self, features: int) -> bool:
        if self.stochastic or not interpolator.LEAST_FEATURES <= features <= interpolator.MOST_FEATURES:
            return False
        least = interpolator.least_cost(features, self.background, False, False)
        allowed = least_cost("permutation", features, self.background, False)
        affordable = self.budget is None or least <= max(self.budget - self.overhead, allowed)
        return self.background <= MOST_SOURCES and affordable

    def _costs(self, method: str, features: int, exact_cost: float) -> tuple[int, int]:
        """The least, and the most without a budget."""
        if method == "partition":
            least, usual = partition.coalitions_needed(features)
            return least * self.background, usual * self.background
        if method == "exact":
            least = max(0, int(exact_cost))
        elif method == "interpolation":
            least = interpolator.least_cost(features, self.background, self.stochastic, self.for_pairs)
        else:
            least = least_cost(method, features, self.background, self.stochastic)
        return least, max(DEFAULT_BUDGET, 8 * least)

    def _require_supported(self, method: str, features: int, exact_cost: float) -> None:
        if self.for_pairs and method == "interpolation" and not can_sample_pairs(features, self.background):
            raise InputError(
                f"Pairs are sampled for at most {interpolator.MOST_FOR_PAIRS} features, and {MAX_PAIR_CELLS:.0e} "
                f"pairs times background rows. Here {features} features can matter, against {self.background} rows. "
                "Put features in groups, or summarise the background."
            )
        limits = {
            "exact": exact.MAX_FEATURES,
            "kernel": kernel.MAX_FEATURES,
            "interpolation": interpolator.MOST_FEATURES,
        }
        limit = limits.get(method, features)
        if exact_cost == np.inf if method == "exact" else features > limit:
            others = "'auto'" if self.for_pairs else "'auto' or 'permutation'"
            raise InputError(
                f"Method {method!r} takes at most {limit} features, and {features} can matter here. "
                f"Use method {others}, or put features in groups."
            )
        if method == "partition" and self.stochastic:
            raise InputError("Partition has no standard errors to show a stochastic model's noise. Use method 'auto'.")


def can_sample_pairs(features: int, background: int) -> bool:
    return features <= interpolator.MOST_FOR_PAIRS and background * features**2 // 2 <= MAX_PAIR_CELLS


def require_affordable(model_rows: int) -> None:
    if model_rows > MAX_MODEL_ROWS:
        raise InputError(
            f"This job needs {model_rows:.1e} model rows, and the limit is {MAX_MODEL_ROWS:.0e}. Use method "
            "'permutation' with a smaller budget, explain fewer rows, or summarise the background."
        )
