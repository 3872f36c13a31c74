"""Sampling a game whose draws are cases from an endless supply, such as matches."""

from dataclasses import replace

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.cuts import single_cuts
from gamelens.explain.design import Design
from gamelens.explain.estimate import Estimate
from gamelens.explain.sampler import FEATURES_FOR_CUTS, Sampler
from gamelens.explain.spread import with_spread_of_blocks

MOST_DOUBT = 0.25  # of the variance: beyond that, what walks may have missed is worth more walks
WALK_SHARE = 32  # while cuts leave a player out, one draw in this many is a walk, which may yet find it at work


class CaseSampler(Sampler):
    """Its budget counts draws. Walks come first, and single cuts take over where a trial shows that they are cheaper.

    Only walks give an idle player exactly zero, so cuts leave out those that the first walks did not see at work.
    """

    def _price(self, coalitions: int) -> int:
        return 1

    def _can_refine(self, features: int) -> bool:
        return features in FEATURES_FOR_CUTS

    def _first_stage(self, coalitions: int) -> int:
        return self.game.first_draws(coalitions) if self.tolerance or self.may_refine else self.budget

    def _most_in_a_pass(self, design: Design) -> int:
        """So that every call of the game has all of its blocks."""
        return self.game.draws_at_once(len(design.masks) + 2)

    def _squared_error(self, variance: Array, values: Array) -> float:
        """Of all outputs together, since they have one unit."""
        size = (values**2).sum()
        return float(variance.sum() / size) if size else np.inf

    def _merged(self) -> tuple[Estimate, Array]:
        estimate, unseen = super()._merged()
        return replace(estimate, variance=with_spread_of_blocks(estimate.variance, estimate.by_block)), unseen

    def _refined_counts(self) -> Array:
        return self.refined_on

    def _refine(self, wanted: int) -> bool:
        walks, cuts = self.main, self.refined
        estimate, unseen = self._merged()
        is_in_doubt = unseen.sum() > MOST_DOUBT * estimate.variance.sum()
        are_walks_due = not self.refined_on.all() and WALK_SHARE * walks.draws < self.spent + wanted
        as_many_again = self._with_remainder(min(wanted, walks.draws))
        if cuts is None:
            self.refined_on = walks.moves > 0
            if is_in_doubt or not self._can_refine(int(self.refined_on.sum())):
                return False
            self.refined = self._stage("cuts", as_many_again, self.refined_on, None)
        elif cuts.variance.sum() * cuts.cost > walks.variance.sum() * walks.cost:
            return False
        elif is_in_doubt or are_walks_due:  # doubt falls with the square of the walks, so a few do
            self.main = self._stage(self.method, as_many_again, self.everything, walks)
        else:
            self.refined = self._stage("cuts", wanted, self.refined_on, cuts)
        return True

    def _design(self, method: str, features: int, budget: int) -> Design:
        return single_cuts(features, self.seed) if method == "cuts" else super()._design(method, features, budget)
