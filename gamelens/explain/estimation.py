"""Carry out each row's plan, and gather the results."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import reduce
from operator import or_

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from gamelens.aliases import Array, Progress
from gamelens.explain import partition
from gamelens.explain.attribution import Attribution
from gamelens.explain.estimate import Estimate
from gamelens.explain.exact import exact_values
from gamelens.explain.interpolator import Interpolator, one_stage
from gamelens.explain.mixed_row import MixedRow
from gamelens.explain.pairs import add_pairs, empty_pairs, lay_out
from gamelens.explain.plan import PAIRS_TOLERANCE, Plan, can_sample_pairs
from gamelens.explain.probing import Probe
from gamelens.explain.problem import Problem
from gamelens.explain.sampler import Sampler
from gamelens.explain.unseen import Jumps

LARGE_BLOCK = 30_000_000  # bytes


class Estimation:
    def __init__(
        self, problem: Problem, plans: list[Plan], tolerance: float, seed: int, progress: Progress, pairs: bool = False
    ) -> None:
        self.problem, self.plans, self.tolerance, self.seed, self.progress = problem, plans, tolerance, seed, progress
        rows = len(plans)
        self.values, self.stderr = np.zeros((2, rows, problem.features, problem.outputs))
        self.by_block = np.zeros((rows, problem.blocks, problem.features, problem.outputs))
        self.base_values, self.predictions = np.tile(problem.base, (rows, 1)), problem.predictions.copy()
        self.spent, self.done = np.zeros(rows, np.int64), 0
        self.methods = np.array([plan.method for plan in plans], object)
        self.notes: list[str] = []
        self.pairs = empty_pairs(problem) if pairs else None
        self.pair_variances: dict[int, Array] = {}
        self.without_pairs = "partition" in self.methods

    def run(self) -> Attribution:
        """The attribution has an axis for outputs, and no names yet."""
        # Once it has freed a block this large, glibc keeps a model's temporaries between calls. It otherwise maps
        # fresh pages for each, which takes a NumPy network longer than its arithmetic does.
        np.empty(LARGE_BLOCK, np.uint8)
        problem, methods = self.problem, self.methods
        exact = (methods == "exact") & (not problem.stochastic)
        self._exactly(np.flatnonzero(exact))
        self._partition(np.flatnonzero(methods == "partition"))
        self._exactly(self._sample(np.flatnonzero(~exact & (methods != "partition"))))
        if problem.stochastic:
            self.notes.append(
                "The model is stochastic: values, base values and predictions are estimates for its mean."
            )

        self.values[np.abs(self.values) <= problem.dust] = 0
        pairs, pair_stderr = self._finished_pairs()
        return Attribution(
            values=self.values,
            stderr=self.stderr,
            base_values=self.base_values + problem.level,
            predictions=self.predictions + problem.level,
            data=problem.rows,
            feature_names=(),
            method=next((str(method) for method in methods if method != "exact"), "exact"),
            background_size=len(problem.background),
            model_rows=self.spent,
            notes=tuple(self.notes),
            background_spread=None if "partition" in methods else problem.spread_of(self.by_block),
            pairs=pairs,
            pair_stderr=pair_stderr,
        )

    def _finished_pairs(self) -> tuple[Array | None, Array | None]:
        """With their standard errors; none unless every row has them."""
        if self.pairs is None or self.without_pairs:
            return None, None
        variance, diagonal = np.zeros(self.pairs.shape), np.arange(self.problem.features)
        for row, own in self.pair_variances.items():
            members = np.flatnonzero(self.problem.live[row])
            first, second = (members[side] for side in np.tril_indices(len(members), -1))
            variance[row, first, second] = variance[row, second, first] = own / 4
            # But for a stochastic model's noise, the sum of a feature's pairs is exact.
            of_sums = variance[row].sum(axis=1) if self.problem.stochastic else 0
            variance[row, diagonal, diagonal] = self.stderr[row] ** 2 + of_sums
        return lay_out(self.pairs, self.values, self.problem.dust), np.sqrt(variance, out=variance)

    def _advance(self, rows: int) -> None:
        self.done += rows
        self.progress("Explaining rows", self.done, len(self.plans))

    def _exactly(self, rows: Array) -> None:
        for batch, by_block, costs in exact_values(self.problem, rows, self.pairs) if len(rows) else ():
            self.by_block[batch], self.values[batch], self.methods[batch] = by_block, by_block.sum(axis=1), "exact"
            self.spent[batch] += costs.astype(np.int64)
            self._advance(len(batch))

    def _partition(self, rows: Array) -> None:
        size, cut = len(self.problem.background), 0
        for row in rows:
            coalitions = self.plans[row].budget // size - 2  # shap may overshoot by a pair
            values, self.spent[row] = partition.partition_values(self.problem, row, coalitions, self.seed)
            self.values[row, self.problem.live[row]], self.stderr[row] = values, np.nan
            cut += self.spent[row] >= (coalitions - 2) * size
            self._advance(1)
        if len(rows):
            self.notes.append(partition.NOTE)
        if cut:
            self.notes.append(
                f"In {cut} of {len(self.plans)} rows the budget ran out, and some branches split their credit evenly."
            )

    def _sample(self, rows: Array) -> Array:
        """Returns the rows that turned out better served by exact values."""
        problem, samplers, given_up = self.problem, {}, set()
        if not len(rows):
            return rows
        rows = rows[np.argsort(problem.live[rows].sum(axis=1), kind="stable")]  # those that share designs
        spread = np.ptp(np.concatenate([problem.predictions, problem.background_predictions]), axis=0)
        known = Jumps(spread / problem.features, np.zeros(problem.outputs))

        def sample(row: int) -> bool:
            plan = self.plans[row]
            if row not in samplers:
                samplers[row] = self._sampler(row)
            if not samplers[row].run(known, plan.exact_cost):
                given_up.add(row)
            return row not in given_up

        in_threads = getattr(problem.model.source, "thread_safe", False)
        alive = problem.live[rows].any(axis=1)
        self.predictions[rows[~alive]] = problem.base
        self.done += int((~alive).sum())
        for sampled in _each(sample, rows[alive].tolist(), in_threads):
            self._advance(sampled)
        # A jump that one row's draws met may be what another's missed, so each goes on in the light of them all.
        known = reduce(or_, (sampler.jumps for sampler in samplers.values()), known)
        kept = [row for row in rows[alive].tolist() if row not in given_up]
        for sampled in _each(sample, kept, in_threads):
            self.done -= not sampled

        for row, sampler in samplers.items():
            self.spent[row] += sampler.spent
        self._gather({row: sampler for row, sampler in samplers.items() if row not in given_up}, known)
        if self.pairs is not None:
            lacking = [row for row in kept if row not in given_up and row not in self.pair_variances]
            self._sample_pairs([row for row in lacking if problem.live[row].sum() > 1], known, in_threads)
        return np.array(sorted(given_up), np.intp)

    def _sampler(self, row: int) -> Sampler | Interpolator:
        plan, game = self.plans[row], MixedRow(self.problem, row)
        if plan.method != "interpolation":
            return Sampler(game, plan.method, plan.budget, self.tolerance, self.seed, row)
        probe = None if game.stochastic else Probe(game, plan.with_pairs)
        if probe and plan.may_walk and probe.is_rule_like:
            self.methods[row], self.spent[row] = "permutation", probe.cost
            return Sampler(game, "permutation", plan.budget - probe.cost, self.tolerance, self.seed, row)
        return Interpolator(game, probe, plan.budget, self.tolerance, plan.with_pairs, self.seed, row)

    def _sample_pairs(self, rows: list[int], known: Jumps, in_threads: bool) -> None:
        """One stage for each of these rows, whose values were sampled on their own. A budget leaves no room for it."""
        problem, size = self.problem, len(self.problem.background)
        most = int(problem.live[rows].sum(axis=1).max(initial=0))
        if rows and (any(self.plans[row].is_capped for row in rows) or not can_sample_pairs(most, size)):
            self.without_pairs = True
            return

        def sample(row: int) -> bool:
            game = MixedRow(problem, row)
            budget = one_stage(int(game.live.sum()), size, game.stochastic, True)
            probe = None if game.stochastic else Probe(game, True)
            sampler = Interpolator(game, probe, budget, PAIRS_TOLERANCE, True, self.seed, row)
            sampler.jumps |= known
            self._keep_pairs(row, sampler.unshrunk(), known)
            self.spent[row] += sampler.spent
            return True

        for done, _ in enumerate(_each(sample, rows, in_threads), 1):
            self.progress("Sampling the pairs of rows", done, len(rows))

    def _keep_pairs(self, row: int, estimate: Estimate, known: Jumps) -> None:
        assert self.pairs is not None
        members = np.flatnonzero(self.problem.live[row])
        add_pairs(self.pairs, np.array([row]), members[None], estimate.values[None, len(members) :])
        self.pair_variances[row] = np.where(known.flat, np.inf, estimate.variance[len(members) :])

    def _gather(self, samplers: dict[int, Sampler | Interpolator], known: Jumps) -> None:
        for row, sampler in samplers.items():
            live, estimate = sampler.live, sampler.estimate()
            count = int(live.sum())
            self.values[row, live] = estimate.values[:count]
            self.stderr[row, live] = np.where(known.flat, np.inf, estimate.variance[:count] ** 0.5)
            self.by_block[row][:, live] = estimate.by_block[:, :count]
            if len(estimate.values) > count:
                self._keep_pairs(row, estimate, known)
            if self.problem.stochastic:
                self.base_values[row], self.predictions[row] = estimate.ends
        if self.tolerance and (short := sum(not sampler.is_precise() for sampler in samplers.values())):
            self.notes.append(
                f"{short} of {len(self.plans)} rows used up their budget before reaching the tolerance of "
                f"{self.tolerance:g}."
            )
        if samplers and known.flat.any():
            self.notes.append(
                "An output was the same on every row tried, which does not prove it constant. "
                "Nothing bounds a rare change, so its standard errors are infinite."
            )


def blas_cores() -> int:
    """The threads that BLAS is allowed."""
    return max((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1)


def _each(work: Callable[[int], bool], rows: list[int], in_threads: bool) -> Iterator[bool]:
    """Rows have seeds of their own, so threads change no result. They take the cores that BLAS is allowed."""
    cores = blas_cores() if in_threads and rows else 1
    if cores == 1:
        # Between our products BLAS's threads would spin, on the cores that torch's then need.
        with threadpool_limits(1, "blas") if rows and "torch" in sys.modules else nullcontext():
            yield from map(work, rows)
        return
    with threadpool_limits(1, "blas"):
        threads = ThreadPoolExecutor(cores)
        try:
            yield from threads.map(work, rows)
        finally:
            threads.shutdown(cancel_futures=True)
