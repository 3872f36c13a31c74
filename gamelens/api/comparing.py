"""Explain several runs on shared rows, and see how far their seeds agree."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array, Progress, no_progress
from gamelens.analysis.agreement import SeedValues, agreement, agreement_in_words
from gamelens.analysis.conditions import conditions_of
from gamelens.analysis.subject import Subject
from gamelens.analysis.wording import counted
from gamelens.api.of_agents import chosen_background
from gamelens.api.run import Run, require_one_kind
from gamelens.api.sections import Tabled
from gamelens.errors import InputError
from gamelens.explain import shapley_values
from gamelens.explain.drawing import draw
from gamelens.report.section import Drawings, Section
from gamelens.runs.user_code import differ
from gamelens.settings.commands import ExplanationSettings

MOST_NAMED = 12


def compare_runs(
    runs: Mapping[str, Run],
    agents: Sequence[int] | None,
    settings: ExplanationSettings,
    unfinished: Mapping[str, str],
    progress: Progress = no_progress,
) -> Tabled:
    """`runs` by their labels. `unfinished` says why any others are missing."""
    require_one_kind(list(runs.values()), "be compared")
    conditions = dict(zip(runs, conditions_of(_with_sources(list(runs.values()))), strict=True))
    # The same agents twice are one seed, not two that agree.
    first_with: dict[tuple[str, str], str] = {}
    for label, run in runs.items():
        first_with.setdefault((conditions[label], run.digest(settings.run, settings.checkpoint)), label)
    distinct = {label: runs[label] for label in first_with.values()}
    failures = {label: run.scenario.failure(run.summary, run.settings) for label, run in distinct.items()}

    shared = _SharedRows(distinct, agents, settings)
    seeds = []
    for done, (label, run) in enumerate(distinct.items(), 1):
        seeds.append(SeedValues(label, conditions[label], run.seed, *shared.explain(label), not failures[label]))
        progress("Explaining runs", done, len(distinct))
    by_run = pd.concat([seed.importance() for seed in seeds], ignore_index=True)
    results = [
        agreement(name, [seed for seed in seeds if seed.condition == name], by_run)
        for name in by_run["condition"].unique()
    ]
    tables = shared.tables() | {
        "importance_by_run": by_run,
        "importance": pd.concat(table for table, _ in results),
        "agreement": pd.DataFrame([facts for _, facts in results]),
    }
    failed = {**unfinished, **{label: why for label, why in failures.items() if why}}
    findings = [
        f"Compared {counted(len(distinct), 'run')} in {counted(len(results), 'condition')}. {shared}",
        *(
            f"{label} holds the same agents as another run, and is not counted twice."
            for label in runs
            if label not in distinct
        ),
        *(agreement_in_words(*result) for result in results[:MOST_NAMED]),
        *(f"{label} failed to train, and is left out of the means: {why}." for label, why in failed.items()),
    ]
    notes = list(dict.fromkeys(note for run in runs.values() for note in run.notes))
    if len(runs) > 1 and any(run.has_own_code and not run.trained.source for run in runs.values()):
        notes.append(
            "A game or learner given as an object leaves no record of its source, so such runs are taken to share one."
        )
    if any(run.replicates > 1 for run in runs.values()):
        notes.append(
            f"Of runs with several replicates, only replicate {settings.run} is compared; --run picks another."
        )
    summary = {"conditions": [facts for _, facts in results], "failed": failed, "notes": notes}
    return Tabled(
        "compare", settings.model_dump(), Section(findings, tables, partial(_drawings, by_run, str(shared))), summary
    )


def _with_sources(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Each run's settings, with the versions of gamelens and of the user's source: another version is no mere seed."""
    versions: list[dict[str, str]] = []
    settings = []
    for run in runs:
        own = run.settings | {"gamelens": run.trained.written_by}
        if not (source := run.trained.source):
            settings.append(own)
            continue
        number = next((k for k, known in enumerate(versions) if not differ(known, source)), len(versions))
        versions += [{}] if number == len(versions) else []
        versions[number] |= source
        settings.append(own | {"source": f"version {number + 1}"})
    return settings


class _SharedRows:
    """Rows and a background for each set of agents that meet the same kind of rows."""

    def __init__(self, runs: Mapping[str, Run], agents: Sequence[int] | None, settings: ExplanationSettings) -> None:
        self._settings = settings
        self._subjects: dict[str, list[tuple[Hashable, Subject]]] = {}
        alike: dict[Hashable, list[Subject]] = {}
        for label, run in runs.items():
            subjects = [run.subject(k, settings) for k in dict.fromkeys(agents or range(len(run.names)))]
            if len({tuple(subject.agent.policy_columns) for subject in subjects}) > 1:
                raise InputError(f"The agents of {label} read different features. Choose among them with --agent.")
            for subject in subjects:
                kind = (tuple(subject.agent.policy_columns), run.scenario.situation(subject.game, subject.index))
                alike.setdefault(kind, []).append(subject)
                self._subjects.setdefault(label, []).append((kind, subject))
        self._samples = {kind: _pooled(subjects, settings) for kind, subjects in alike.items()}

    def __str__(self) -> str:
        *_, (rows, background) = self._samples.values()
        source = self._settings.background or "what their agents meet, pooled"
        words = f"They share {len(rows)} rows, and a background of {len(background)} from {source}."
        if len(self._samples) > 1:
            words += f" Other features, contexts or seats have rows of their own, in {len(self._samples)} sets."
        return words

    def explain(self, label: str) -> tuple[Sequence[str], list[Array], bool]:
        """A run's features, each agent's values, and whether all its agents are constant."""
        values, constant = [], True
        for kind, subject in self._subjects[label]:
            rows, background = (table.to_numpy() for table in self._samples[kind])
            output = self._settings.output or subject.action
            function, _ = subject.wrapped([output], rows, background, self._settings)
            outputs = function.on(np.concatenate([rows, background]))
            found = shapley_values(function.source, rows, background, seed=self._settings.seed, whole_numbers="amounts")
            if function.choices and not found.choices:
                raise InputError(
                    f"Runs are compared on an action or an amount, and {output} is neither. Omit --output."
                )
            # A choice counts as the chance that moves among its alternatives: half of their values, side by side.
            by_output = np.atleast_3d(found.values)
            values.append(
                np.concatenate(by_output.transpose(2, 0, 1)) * (by_output.shape[2] / 2 if found.choices else 1)
            )
            constant &= bool(outputs.std(axis=0).max() <= subject.constant_below(output) + 1e-12)
        return subject.agent.policy_columns, values, constant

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


def _drawings(by_run: pd.DataFrame, note: str) -> Drawings:
    from gamelens.report.study_figures import across_seeds_plot

    drawn = by_run[by_run["counted"]]
    drawn = drawn.assign(value=drawn["importance"], seed=drawn.groupby(["condition", "feature"]).cumcount())
    return (
        {"importance": partial(across_seeds_plot, drawn, "Importance", "Mean absolute contribution", note)}
        if len(drawn)
        else {}
    )
