"""An experiment as a coalition game, played in batches on common random numbers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array, Progress
from gamelens.analysis.payoff.effort import Effort, plan_effort, require_affordable
from gamelens.analysis.payoff.experiment import Experiment
from gamelens.explain.coalition_game import Draws
from gamelens.explain.sampled_game import LEAST_DRAWS, Measured, SampledGame, Shares
from gamelens.settings.commands import PayoffSettings

PILOT_MATCHES = 256


@dataclass(frozen=True)
class Outcome:
    values: Measured  # (players, outputs)
    ends: Measured  # (3, outputs): with none, with all, and the difference
    losses: Measured | None
    moved: Array  # (players,): whether it changed a payoff in any match
    matches: int
    per: str
    missed_tolerance: float  # the tolerance, if the matches ran out first; otherwise zero
    cut_off: float
    in_bundles: bool


def run_experiment(experiment: Experiment, settings: PayoffSettings, task: str, progress: Progress) -> Outcome:
    rng = np.random.default_rng([settings.seed, 1])  # apart from the sampler's streams
    effort = _effort(experiment, settings, rng)

    def shares_of(bundle: int) -> Shares:
        draws = effort.matches // bundle
        total = draws * bundle
        game = Matches(experiment, effort, bundle, rng, lambda done: progress(task, min(int(done), total - 1), total))
        shares = game.shares(draws, effort.tolerance, settings.seed)
        progress(task, total, total)
        return shares

    try:
        bundle, shares = 1, shares_of(1)
    except _EntangledError:
        bundle, shares = effort.bundle, shares_of(effort.bundle)
    return Outcome(
        experiment.in_its_unit(shares.values),
        experiment.in_its_unit(shares.ends),
        shares.losses and experiment.in_its_unit(shares.losses),
        shares.moved,
        shares.draws * bundle,
        experiment.per,
        0.0 if shares.is_precise else effort.tolerance,
        experiment.cut_off,
        bundle > 1,
    )


def _effort(experiment: Experiment, settings: PayoffSettings, rng: np.random.Generator) -> Effort:
    """A batch lasts as long as its longest match, which in a game that can end only a pilot can tell."""
    game, rounds = experiment.company.game, experiment.company.game.rounds
    if require_affordable(game, experiment.players, settings) or experiment.slows_with_background:
        count = max(PILOT_MATCHES // game.slowness, LEAST_DRAWS)
        experiment.prepare(count, rng)
        pilot = experiment.batch(np.arange(count) % experiment.blocks, rng)
        experiment.payoffs(rng.random((count, experiment.players)) < rng.random((count, 1)), pilot)
        rounds = int(experiment.lengths.max())
    return plan_effort(game, experiment.players, experiment.outputs, rounds, experiment.slowdown(), settings)


class _EntangledError(Exception):
    """A match's chance depends on the coalitions of other matches in its batch."""


class Matches(SampledGame):
    """Each coalition of the draws is one call of `play`, with the same seed, in which each match has its own members.

    So a match meets the same chance under every coalition, unless the number of random draws depends on the actions:
    then one match shifts the chance of those after it. That is checked in every batch. In such a game a draw is a
    `bundle` of matches with a seed of their own and one coalition, which makes draws independent again.
    """

    def __init__(
        self,
        experiment: Experiment,
        effort: Effort,
        bundle: int,
        rng: np.random.Generator,
        report: Callable[[float], None],
    ) -> None:
        super().__init__(experiment.players, experiment.outputs, experiment.blocks, experiment.measures_losses)
        self.experiment, self.effort, self.bundle, self.rng, self.report = experiment, effort, bundle, rng, report
        self.played = 0.0  # matches that have met all of their coalitions

    def draws_at_once(self, masks: int) -> int:
        return max(2 * LEAST_DRAWS, self.effort.batch // self.bundle)

    def first_draws(self, draw_cost: int) -> int:
        return self.effort.first // self.bundle

    def worth(self, masks: Array, draws: Draws) -> Array:
        self.experiment.prepare(min(len(draws.sources) * self.bundle, self.effort.batch), self.rng)
        return self._side_by_side(masks, draws) if self.bundle == 1 else self._in_bundles(masks, draws)

    def _side_by_side(self, masks: Array, draws: Draws) -> Array:
        count = len(draws.sources)
        order = self.rng.permutation(count)  # a match's place in its batch may decide its company
        draws = Draws(draws.sources[order], draws.places[order])
        batch, worth = self.experiment.batch(draws.sources, self.rng), np.empty((len(masks), count, self.outputs))
        for own, mask in zip(worth, masks, strict=True):
            own[:] = self.experiment.payoffs(draws.members(mask), batch)
            self._advance(count, masks)
        again = self.rng.integers(len(masks), size=count)
        mixed = self.experiment.payoffs(np.take_along_axis(masks[again], draws.places, axis=1), batch)
        if not np.array_equal(mixed, worth[again, np.arange(count)]):
            raise _EntangledError
        return worth.transpose(1, 0, 2)[np.argsort(order)]

    def _in_bundles(self, masks: Array, draws: Draws) -> Array:
        worth = np.empty((len(draws.sources), len(masks), self.outputs))
        for own, source, places in zip(worth, *draws, strict=True):
            batch = self.experiment.batch(np.full(self.bundle, source), self.rng)
            for number, mask in enumerate(masks):
                own[number] = self.experiment.payoffs(np.tile(mask[places], (self.bundle, 1)), batch).mean(axis=0)
                self._advance(self.bundle, masks)
        return worth

    def _advance(self, matches: int, masks: Array) -> None:
        self.played += matches / len(masks)
        self.report(self.played)
