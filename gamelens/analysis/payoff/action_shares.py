"""A quick look at what moves an agent's actions, to set beside what earns its payoff."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array, no_progress
from gamelens.analysis.situations import Situations, as_often_as_met
from gamelens.analysis.subject import Subject
from gamelens.analysis.wording import listing
from gamelens.explain import Attribution, importance
from gamelens.explain.sampler import least_cost
from gamelens.explain.shapley import attribute
from gamelens.settings.commands import ExplanationSettings
from gamelens.surrogate import States

CANDIDATES = 4096  # rows that the others are drawn from
ROWS, BACKGROUND, MOST_DISTINCT = 192, 48, 128
MOST_PLAYERS_FOR_EXACT = 8
MOST_CELLS, LEAST_ROWS = 20_000_000, 16  # in one pass; with many inputs or outputs, fewer rows are explained
PASSES = 2  # over the background. More would hardly narrow the intervals, which come from the draw of the rows.
LOOSE_TOLERANCE = 0.25


@dataclass(frozen=True)
class ActionShares:
    """Each input's part of the mean absolute Shapley value, with a 95% interval. Of several actions, the mean part."""

    action: str  # in words
    mean: Array
    low: Array
    high: Array

    def of(self, inputs: Array) -> "ActionShares":
        """As parts of what these inputs do."""
        total = self.mean[inputs].sum() or 1
        return ActionShares(
            self.action, *(np.minimum(own[inputs] / total, 1) for own in (self.mean, self.low, self.high))
        )


def action_shares(
    subject: Subject, met: Array, background: Array, names: Sequence[str], owners: Array, seed: int
) -> ActionShares:
    rng, settings = np.random.default_rng(seed), ExplanationSettings.load()
    actions = [name for name in subject.outputs if name in {action.name for action in subject.game.actions}]
    actions = actions or [subject.action]
    width = max(len(owners), sum(len(action.choices or ()) or 1 for action in subject.game.actions))
    cells_of_a_row = 2 * len(names) * BACKGROUND * width
    count = int(np.clip(MOST_CELLS // cells_of_a_row, LEAST_ROWS, ROWS))

    def sampled(pool: Array) -> Situations:
        rows = pool[rng.integers(len(pool), size=CANDIDATES)].astype(float)
        outputs = subject.wrapped(actions, rows[:1], rows[:1], settings)[0].on(rows)
        states = States(rows, np.full(len(rows), ""), np.arange(len(rows)))
        return as_often_as_met(states, outputs, count, BACKGROUND, MOST_DISTINCT, "", rng)

    own = sampled(met)
    others = (own if background is met else sampled(background)).background
    is_exact = len(names) <= MOST_PLAYERS_FOR_EXACT
    found = attribute(
        *subject.wrapped(actions, own.rows, others.rows, settings),
        method="exact" if is_exact else "permutation",
        budget=None if is_exact else PASSES * least_cost("permutation", len(names), len(others.rows), False),
        seed=seed,
        tolerance=LOOSE_TOLERANCE,
        weights=others.weights,
        groups={
            name: [subject.agent.policy_columns[j] for j in np.flatnonzero(owners == k)] for k, name in enumerate(names)
        },
        stochastic=False,
        background_is_sample=False,
        progress=no_progress,
    )
    shares = []
    for values in _by_action(found, actions):
        ranking = importance(values, seed=seed, weights=own.weights, together=values.ndim == 3)
        if total := ranking.mean.sum():
            shares.append(np.array([ranking.mean, ranking.low, ranking.high]) / total)
    return ActionShares(listing(actions), *(np.mean(shares, axis=0) if shares else np.zeros((3, len(names)))))


def _by_action(found: Attribution, actions: Sequence[str]) -> list[Array]:
    """(rows, inputs), with a last axis for the alternatives of a choice."""
    if not found.output_names:
        return [found.values]
    return [
        (found.for_outputs(found.choices[name]) if name in found.choices else found.for_output(name)).values
        for name in actions
    ]
