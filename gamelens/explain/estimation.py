"""Carry out each row's plan, and gather the results."""

from functools import reduce
from operator import or_

import numpy as np

from gamelens.aliases import Array, Progress
from gamelens.explain import partition
from gamelens.explain.attribution import Attribution
from gamelens.explain.exact import exact_values
from gamelens.explain.interpolator import Interpolator
from gamelens.explain.mixed_row import MixedRow
from gamelens.explain.pair_table import PairTable
from gamelens.explain.plan import Plan
from gamelens.explain.probing import Probe
from gamelens.explain.problem import Problem
from gamelens.explain.sampler import Sampler
from gamelens.explain.threads import for_each_row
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
        self.pairs = PairTable(problem, plans, seed) if pairs else None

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
        pairs, pair_stderr = self.pairs.finished(self.values, self.stderr) if self.pairs else (None, None)
        return Attribution(
            values=self.values,
            stderr=self.stderr,
            base_values=self.base_values + problem.level,
            predictions=self.predictions + problem.level,
            data=problem.rows,
            feature_names=(),
            method=next((str(method) for method in methods if method != "exact"), "exact"),
            background_size=len(problem.background),
            model_rows=self.spent + self.pairs.spent if self.pairs else self.spent,
            notes=tuple(self.notes),
            background_spread=None if "partition" in methods else problem.spread_of(self.by_block),
            pairs=pairs,
            pair_stderr=pair_stderr,
        )

    def _advance(self, rows: int) -> None:
        self.done += rows
        self.progress("Explaining rows", self.done, len(self.plans))

    def _exactly(self, rows: Array) -> None:
        pairs = self.pairs.indices if self.pairs else None
        for batch, by_block, costs in exact_values(self.problem, rows, pairs) if len(rows) else ():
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

        alive = problem.live[rows].any(axis=1)
        self.predictions[rows[~alive]] = problem.base
        self.done += int((~alive).sum())
        for sampled in for_each_row(sample, rows[alive].tolist(), problem.model):
            self._advance(sampled)
        # A jump that one row's draws met may be what another's missed, so each goes on in the light of them all.
        known = reduce(or_, (sampler.jumps for sampler in samplers.values()), known)
        kept = [row for row in rows[alive].tolist() if row not in given_up]
        for sampled in for_each_row(sample, kept, problem.model):
            self.done -= not sampled

        for row, sampler in samplers.items():
            self.spent[row] += sampler.spent
        self._gather({row: sampler for row, sampler in samplers.items() if row not in given_up}, known)
        if self.pairs:
            self.pairs.sample_lacking([row for row in kept if row not in given_up], known, self.progress)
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

    def _gather(self, samplers: dict[int, Sampler | Interpolator], known: Jumps) -> None:
        for row, sampler in samplers.items():
            live, estimate = sampler.live, sampler.estimate()
            count = int(live.sum())
            self.values[row, live] = estimate.values[:count]
            self.stderr[row, live] = np.where(known.flat, np.inf, estimate.variance[:count] ** 0.5)
            self.by_block[row][:, live] = estimate.by_block[:, :count]
            if self.pairs and len(estimate.values) > count:
                self.pairs.keep(row, estimate, known)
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
