"""What a study's finished jobs come to: its tables, verdicts and figures."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from gamelens.api.comparing import compare_runs
from gamelens.api.run import Run
from gamelens.report.second_core import begin_figures
from gamelens.report.section import Drawings
from gamelens.runs.store import Contents
from gamelens.runs.tables import to_csv
from gamelens.settings.commands import ExplanationSettings
from gamelens.studies.declaration import Study
from gamelens.studies.execution import Workshop
from gamelens.studies.jobs import TrainingJob
from gamelens.studies.planning import Plan

COLUMNS = ["condition", "seed", "measure", "feature", "step", "value"]
POINTERS = ("runs.csv", "runs")  # to the folders of its jobs, whose names depend on the version of gamelens


def study_contents(plan: Plan, workshop: Workshop, folder: Path, figures: bool) -> Contents:
    """Unfinished while any job has failed, so that a repeat tries it again."""
    study, failures = plan.study, workshop.failures
    rows = [
        (label, job.training.seed, *reading) for label, job in plan.jobs for reading in workshop.readings(job) or ()
    ]
    trained = [(label, job.training) for label, job in plan.jobs if job.training.key not in failures]
    if study.compares:
        rows += _shared_importance(trained, workshop)
    results = pd.DataFrame(rows, columns=COLUMNS).astype({"step": "Int64", "value": float})
    verdicts = [claim.judge(results) for claim in study.claims]
    places = [
        (label, job.seed, Path(os.path.relpath(workshop.folder(job), folder)).as_posix()) for label, job in trained
    ]
    runs = pd.DataFrame(places, columns=["condition", "seed", "folder"])
    files = {"results.csv": to_csv(results), "runs.csv": to_csv(runs)}
    if verdicts:
        files["verdicts.csv"] = to_csv(verdicts)
    if figures:
        files |= begin_figures(_drawings(study, results))()

    failed = {
        f"{label}, seed {job.training.seed}": reason
        for label, job in plan.jobs
        if (reason := failures.get(job.training.key) or failures.get(job.key))
    }
    findings = [
        f"{study.name}: {study.about}, {len(study.conditions)} x {len(plan.seeds)} runs.",
        *map(_in_words, verdicts),
        *(f"Failed, and left out: {name}: {reason}" for name, reason in failed.items()),
    ]
    summary = {
        "seeds": plan.seeds,
        "runs": list(dict.fromkeys(runs["folder"])),
        "measures": study.figures,
        "verdicts": verdicts,
        "failed": failed,
        "findings": findings,
        "notes": study.notes,
    }
    return Contents(files, summary, finished=not failed)


def _shared_importance(trained: list[tuple[str, TrainingJob]], workshop: Workshop) -> list[tuple]:
    rows = []
    for label in dict.fromkeys(label for label, _ in trained):
        runs = {job.key: Run(run) for own, job in trained if own == label and (run := workshop.trained(job))}
        table = compare_runs(runs, None, ExplanationSettings.load(), {}).tables["importance_by_run"]
        rows += [
            (label, row.seed, "importance", row.feature, None, row.importance)
            for row in table.itertuples()
            if not row.constant
        ]
    return rows


def _drawings(study: Study, results: pd.DataFrame) -> Drawings:
    from gamelens.report.study_figures import across_seeds_plot

    tables = {measure: results[results["measure"] == measure].dropna(subset="value") for measure in study.figures}
    return {
        measure: partial(
            across_seeds_plot,
            table,
            study.name,
            study.figures[measure],
            " ".join(study.notes),
            least=0 if measure.endswith("importance") else None,
        )
        for measure, table in tables.items()
        if len(table)
    }


def _in_words(verdict: dict[str, Any]) -> str:
    interval = f"{verdict['ci_low']:.3g} to {verdict['ci_high']:.3g}" if verdict["seeds"] > 1 else "too few seeds"
    evidence = f"{interval}; needs {verdict['rule']}"
    return f"{verdict['statement']}: {verdict['verdict']} ({evidence}). The paper: {verdict['paper_verdict']}."
