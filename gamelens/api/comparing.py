"""Explain several runs on shared rows, and see how far their seeds agree."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from gamelens.aliases import Progress, no_progress
from gamelens.analysis.agreement import SeedValues, agreement, agreement_in_words
from gamelens.analysis.wording import counted
from gamelens.api.compared_seeds import Seed, Seeds
from gamelens.api.run import Run
from gamelens.api.sections import Tabled
from gamelens.api.shared_rows import SharedRows
from gamelens.report.section import Drawings, Section
from gamelens.settings.commands import ExplanationSettings

MOST_CONDITIONS_NAMED, MOST_AGENTS_NAMED = 12, 3


def compare_runs(
    runs: Mapping[str, Run],
    agents: Sequence[int] | None,
    settings: ExplanationSettings,
    unfinished: Mapping[str, str],
    progress: Progress = no_progress,
    every_replicate: bool = False,
) -> Tabled:
    """`runs` by their labels. `unfinished` says why any others are missing."""
    seeds = Seeds(runs, settings, every_replicate)
    shared = SharedRows(seeds.each, agents, settings)
    explained, failed = [], dict(unfinished)
    for done, seed in enumerate(seeds.each, 1):
        own = shared.explain(seed)
        failures = {agent: why for agent, why in seed.failures().items() if agent in own}
        sound = {agent: values for agent, values in own.items() if agent not in failures}
        explained.append(SeedValues(seed.label, seed.condition, seed.run.seed, sound or own, counted=bool(sound)))
        if failures:
            who = _some_of(seed, list(failures)) if sound else seed.label
            failed[who] = "; ".join(list(dict.fromkeys(failures.values()))[:MOST_AGENTS_NAMED])
        progress("Explaining runs", done, len(seeds.each))

    by_run = pd.concat([seed.importance() for seed in explained], ignore_index=True)
    results = [agreement([own for own in explained if own.condition == name]) for name in by_run["condition"].unique()]
    conditions = [facts for _, facts in results]
    tables = shared.tables() | {
        "importance_by_run": by_run,
        "importance": pd.concat(table for table, _ in results),
        "agreement": pd.DataFrame(conditions),
    }
    findings = [
        f"Compared {counted(len(explained), 'run')} in {counted(len(results), 'condition')}. {shared}",
        *seeds.remarks,
        *(agreement_in_words(*result) for result in results[:MOST_CONDITIONS_NAMED]),
        *(f"{label} failed to train, and is left out of the means: {why}." for label, why in failed.items()),
    ]
    section = Section(findings, tables, partial(_drawings, by_run, str(shared)))
    summary = {"conditions": conditions, "failed": failed, "notes": seeds.notes}
    return Tabled("compare", settings.model_dump(), section, summary)


def _some_of(seed: Seed, agents: Sequence[int]) -> str:
    if len(agents) == 1:
        return f"{seed.run.names[agents[0]]} of {seed.label}"
    return f"Each of {len(agents)} agents of {seed.label}"


def _drawings(by_run: pd.DataFrame, note: str) -> Drawings:
    from gamelens.report.study_figures import across_seeds_plot

    drawn = by_run[by_run["counted"]]
    if drawn.empty:
        return {}
    drawn = drawn.assign(value=drawn["importance"], seed=drawn.groupby(["condition", "feature"]).cumcount())
    return {"importance": partial(across_seeds_plot, drawn, "Importance", "Mean absolute contribution", note, least=0)}
