"""The pairs of a job's rows as they are gathered: exact, sampled with the values, or from a pass of their own."""

import numpy as np

from gamelens.aliases import Array, Progress
from gamelens.explain.estimate import Estimate
from gamelens.explain.interpolator import Interpolator, one_stage
from gamelens.explain.mixed_row import MixedRow
from gamelens.explain.pairs import add_pairs, empty_pairs, lay_out
from gamelens.explain.plan import PAIRS_TOLERANCE, Plan, can_sample_pairs
from gamelens.explain.probing import Probe
from gamelens.explain.problem import Problem
from gamelens.explain.threads import for_each_row
from gamelens.explain.unseen import Jumps


class PairTable:
    def __init__(self, problem: Problem, plans: list[Plan], seed: int) -> None:
        self.problem, self.plans, self.seed = problem, plans, seed
        self.indices = empty_pairs(problem)  # which exact values add to
        self.spent = np.zeros(len(plans), np.int64)  # on passes of their own
        self._variances: dict[int, Array] = {}  # of the rows whose pairs were sampled
        self._is_whole = all(plan.method != "partition" for plan in plans)

    def keep(self, row: int, estimate: Estimate, known: Jumps) -> None:
        """The pairs follow the features in `estimate`."""
        members = np.flatnonzero(self.problem.live[row])
        add_pairs(self.indices, np.array([row]), members[None], estimate.values[None, len(members) :])
        self._variances[row] = np.where(known.flat, np.inf, estimate.variance[len(members) :])

    def sample_lacking(self, sampled: list[int], known: Jumps, progress: Progress) -> None:
        """One stage for each of these rows whose values came without pairs. A budget leaves no room for it."""
        problem, size = self.problem, len(self.problem.background)
        rows = [row for row in sampled if row not in self._variances and problem.live[row].sum() > 1]
        most = int(problem.live[rows].sum(axis=1).max(initial=0))
        if rows and (any(self.plans[row].is_capped for row in rows) or not can_sample_pairs(most, size)):
            self._is_whole = False
            return

        def sample(row: int) -> None:
            game = MixedRow(problem, row)
            budget = one_stage(int(game.live.sum()), size, game.stochastic, pairs=True)
            probe = None if game.stochastic else Probe(game, True)
            sampler = Interpolator(game, probe, budget, PAIRS_TOLERANCE, True, self.seed, row)
            sampler.jumps |= known
            self.keep(row, sampler.unshrunk(), known)
            self.spent[row] = sampler.spent

        for done, _ in enumerate(for_each_row(sample, rows, problem.model), 1):
            progress("Sampling the pairs of rows", done, len(rows))

    def finished(self, values: Array, stderr: Array) -> tuple[Array | None, Array | None]:
        """The pairs around these Shapley values, with their standard errors; none unless every row has them."""
        if not self._is_whole:
            return None, None
        variance, diagonal = np.zeros(self.indices.shape), np.arange(self.problem.features)
        for row, own in self._variances.items():
            members = np.flatnonzero(self.problem.live[row])
            first, second = (members[side] for side in np.tril_indices(len(members), -1))
            variance[row, first, second] = variance[row, second, first] = own / 4
            # But for a stochastic model's noise, the sum of a feature's pairs is exact.
            of_sums = variance[row].sum(axis=1) if self.problem.stochastic else 0
            variance[row, diagonal, diagonal] = stderr[row] ** 2 + of_sums
        return lay_out(self.indices, values, self.problem.dust), np.sqrt(variance, out=variance)
