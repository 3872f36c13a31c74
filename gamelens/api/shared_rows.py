"""Explain the agents of several seeds on the same rows."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.agreement import AgentAttributions
from gamelens.analysis.subject import Subject
from gamelens.api.compared_seeds import Seed
from gamelens.api.of_agents import chosen_background
from gamelens.errors import InputError
from gamelens.explain import shapley_values
from gamelens.explain.drawing import draw
from gamelens.settings.commands import ExplanationSettings

ROUNDING = 1e-12


class SharedRows:
    """Rows and a background for each set of agents that meet the same kind of rows."""

    def __init__(self, seeds: Sequence[Seed], agents: Sequence[int] | None, settings: ExplanationSettings) -> None:
        self._settings = settings
        self._subjects: dict[str, dict[int, tuple[Hashable, Subject]]] = {}
        alike: dict[Hashable, list[Subject]] = {}
        for seed in seeds:
            run, place = seed.run, settings.model_copy(update={"run": seed.replicate})
            subjects = [run.subject(k, place) for k in dict.fromkeys(agents or range(len(run.names)))]
            if len({tuple(subject.agent.policy_columns) for subject in subjects}) > 1:
                raise InputError(f"The agents of {seed.label} read different features. Choose among them with --agent.")
            for subject in subjects:
                kind = (tuple(subject.agent.policy_columns), run.scenario.situation(subject.game, subject.index))
                alike.setdefault(kind, []).append(subject)
                self._subjects.setdefault(seed.label, {})[subject.index] = (kind, subject)
        self._samples = {kind: _pooled(subjects, settings) for kind, subjects in alike.items()}

    def __str__(self) -> str:
        *_, (rows, background) = self._samples.values()
        source = self._settings.background or "what their agents meet, pooled"
        words = f"They share {len(rows)} rows, and a background of {len(background)} from {source}."
        if len(self._samples) > 1:
            words += f" Other features, contexts or seats have rows of their own, in {len(self._samples)} sets."
        return words

    def explain(self, seed: Seed) -> Mapping[int, AgentAttributions]:
        return {agent: self._explain(*own) for agent, own in self._subjects[seed.label].items()}

    def _explain(self, kind: Hashable, subject: Subject) -> AgentAttributions:
        rows, background = (table.to_numpy() for table in self._samples[kind])
        output = self._settings.output or subject.action
        function, _ = subject.wrapped([output], rows, background, self._settings)
        spread = function.on(np.concatenate([rows, background])).std(axis=0).max()
        found = shapley_values(function.source, rows, background, seed=self._settings.seed, whole_numbers="amounts")
        if function.choices and not found.choices:
            raise InputError(f"Runs are compared on an action or an amount, and {output} is neither. Omit --output.")
        # A choice counts as the chance that moves among its alternatives: half of their values, side by side.
        by_output = np.atleast_3d(found.values).transpose(2, 0, 1)
        values = np.concatenate(by_output) * (len(by_output) / 2 if found.choices else 1)
        is_constant = bool(spread <= subject.constant_below(output) + ROUNDING)
        return AgentAttributions(subject.agent.policy_columns, values, is_constant)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            name if len(self._samples) == 1 else f"{name}_{number}": table
            for number, sample in enumerate(self._samples.values(), 1)
            for name, table in zip(("rows", "background"), sample, strict=True)
        }


def _pooled(subjects: list[Subject], settings: ExplanationSettings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An equal part from each agent, so that the rows favour none."""
    rows: list[Array] = []
    backgrounds: list[Array] = []
    for k, subject in enumerate(subjects):
        own = settings.model_copy(update={"seed": settings.seed + k})
        met = subject.situations(own)
        background, rng = chosen_background(subject, None, own) or met.background, np.random.default_rng(own.seed)
        sizes = subject.sizes(own)
        for pool, table, weights, size in (
            (rows, met.rows, met.weights, sizes[0]),
            (backgrounds, background.rows, background.weights, sizes[1]),
        ):
            if weights is not None:  # as often as they occur, so that the pooled rows weigh alike
                table = rng.permutation(table[draw(np.ones(len(table)), size, rng, weights, repeats=True).positions])
            pool.append(np.array_split(table, len(subjects))[k])
    names = list(subjects[0].agent.policy_columns)
    return pd.DataFrame(np.concatenate(rows), columns=names), pd.DataFrame(np.concatenate(backgrounds), columns=names)
