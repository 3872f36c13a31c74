"""`gamelens study`: run the papers' studies, or a user's sweep, over several seeds."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gamelens.aliases import Progress, no_progress
from gamelens.errors import InputError, require_count
from gamelens.runs.files import digest, to_json
from gamelens.runs.folder import SUMMARY
from gamelens.runs.output import Output, claim, locked
from gamelens.runs.settings import EvolveSettings
from gamelens.runs.sweep_settings import MAX_SEEDS
from gamelens.runs.tables import from_csv, to_csv
from gamelens.runs.user_code import split_reference
from gamelens.workflows.compare import compare
from gamelens.workflows.evolve import prepare
from gamelens.workflows.execution import Workshop, backend
from gamelens.workflows.jobs import Measurement, Training
from gamelens.workflows.result import Result
from gamelens.workflows.studies import STUDIES
from gamelens.workflows.studies.declaration import Condition, Study
from gamelens.workflows.studies.sweep import read_sweep
from gamelens.workflows.train import train_settings

DEFAULT_OUT = Path("runs/studies")
DEFAULT_SEEDS = 10
WORK = "work"
MAX_JOBS = 100_000
SHORTHANDS = {"estimator": None, "auction": "allocation", "iterations": "num_iter", "rounds": "rounds_per_iter"}
COLUMNS = ["condition", "seed", "measure", "feature", "step", "value"]


@dataclass(frozen=True)
class _Plan:
    study: Study
    seeds: list[int]
    jobs: list[tuple[str, Measurement]]  # each with its condition


def study(
    names: Sequence[str | Path],
    out: Path | str = DEFAULT_OUT,
    *,
    seeds: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    game: str | None = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
) -> list[Result]:
    """`names` are studies, "all", or sweep files. Each writes `out`/NAME, on `seeds` seeds that count up from `seed`.

    A study with failed jobs lists them under "failed" in its summary, and a repeat tries them again.
    """
    for name, value, least, most in (
        ("seeds", seeds, 1, MAX_SEEDS),
        ("seed", seed, 0, 2**31),
        ("workers", workers, 1, 1024),
    ):
        if value is not None:
            require_count(name, value, least, most)
    plans = [_plan(own, seeds, seed, game) for own in _chosen(names, game)]
    workshop = Workshop(Path(out) / WORK)
    with ExitStack() as stack:
        stack.enter_context(backend(workers, scheduler))
        folders = [
            stack.enter_context(claim(Path(out) / plan.study.name, "study", _identity(plan), overwrite))
            for plan in plans
        ]
        reused = [folder.finished for folder in folders]
        jobs = [job for plan, done in zip(plans, reused, strict=True) if not done for _, job in plan.jobs]
        stack.enter_context(locked(workshop.path))
        workshop.complete([job.training for job in jobs], jobs, progress)
        return [
            Result.of(folder, reused=True) if done else _write(folder, plan, workshop, figures)
            for folder, plan, done in zip(folders, plans, reused, strict=True)
        ]


def _chosen(names: Sequence[str | Path], game: str | None) -> list[Study]:
    chosen: dict[str, Study] = {}
    for name in dict.fromkeys(map(str, names)):
        if name == "all" or name in STUDIES:
            if game:
                raise InputError("--game goes with a sweep file, not with the papers' studies.")
            chosen |= STUDIES if name == "all" else {name: STUDIES[name]}
        elif Path(name).suffix.lower() in (".json", ".toml"):
            sweep = read_sweep(Path(name))
            if sweep.name in (*chosen, *STUDIES, WORK):
                raise InputError(f"The folder name {sweep.name!r} is taken. Rename {name}.")
            chosen[sweep.name] = sweep
        else:
            raise InputError(f"Unknown study {name!r}. Give all, a .json or .toml sweep, or: {', '.join(STUDIES)}.")
    if not chosen:
        raise InputError("Name a study, all, or a sweep file. --list shows the studies.")
    return list(chosen.values())


def _plan(own: Study, count: int | None, first: int | None, game: str | None) -> _Plan:
    if own.seeds and count is None and first is None:
        seeds = list(dict.fromkeys(own.seeds))
    else:
        seeds = list(range(first or 0, (first or 0) + (count or len(own.seeds or ()) or DEFAULT_SEEDS)))
    require_count("The number of runs", len(seeds) * len(own.conditions), most=MAX_JOBS)
    jobs = []
    for label, condition in own.conditions.items():
        settings, source = _full_settings(condition, game)
        for seed in seeds:
            seeded = settings | {"seed" if condition.command == "evolve" else "random_seed": seed}
            jobs.append(
                (
                    label,
                    Measurement(Training(condition.command, seeded, source), condition.measure, condition.arguments),
                )
            )
    labels: dict[str, str] = {}
    for label, job in jobs:
        if (first_label := labels.setdefault(job.key, label)) != label:
            raise InputError(f"The conditions '{first_label}' and '{label}' come to the same settings.")
    return _Plan(own, seeds, jobs)


def _full_settings(condition: Condition, game: str | None) -> tuple[dict[str, Any], Any]:
    """Checked, and with every default written out, so that equal runs are known for equal."""
    if condition.command == "train":
        if game:
            raise InputError("--game goes with a sweep of `evolve`.")
        flags = {name: condition.settings[name] for name in SHORTHANDS if name in condition.settings}
        if twice := [name for name in flags if SHORTHANDS[name] in condition.settings]:
            raise InputError(f"The sweep gives both {twice[0]} and {SHORTHANDS[twice[0]]}, which are one setting.")
        keys = {name: value for name, value in condition.settings.items() if name not in flags}
        return train_settings(keys, **flags).model_dump(mode="json"), None
    settings = prepare(EvolveSettings.load(condition.settings), game)[2]
    digests = settings.pop("digests", None)
    return settings, (settings["game"], split_reference(game)[0].read_bytes(), digests) if game else None


def _identity(plan: _Plan) -> dict[str, Any]:
    conditions = {label: condition.settings | condition.arguments for label, condition in plan.study.conditions.items()}
    keys = [job.key for _, job in plan.jobs]
    return {
        "study": plan.study.name,
        "seeds": plan.seeds,
        "conditions": conditions,
        "digests": {"the jobs": digest(to_json(keys))},
    }


def _write(folder: Output, plan: _Plan, workshop: Workshop, figures: bool) -> Result:
    own = plan.study
    rows = [
        (label, job.training.seed, *reading) for label, job in plan.jobs for reading in workshop.readings(job) or ()
    ]
    trained = [(label, job.training) for label, job in plan.jobs if job.training.key not in workshop.failures]
    if own.compares:
        rows += _shared_importance(trained, workshop)
    results = pd.DataFrame(rows, columns=COLUMNS).astype({"step": "Int64", "value": float})
    verdicts = [claim.judge(results) for claim in own.claims]
    paths = [Path(os.path.relpath(workshop.folder(training), folder.path)).as_posix() for _, training in trained]
    runs = pd.DataFrame(
        [(label, t.seed, path) for (label, t), path in zip(trained, paths, strict=True)],
        columns=["condition", "seed", "folder"],
    )
    files = {"results.csv": to_csv(results), "runs.csv": to_csv(runs)} | (
        {"verdicts.csv": to_csv(verdicts)} if verdicts else {}
    )
    folder.write_all(files | (_figures(own, results) if figures else {}))

    reasons = (
        (label, job, workshop.failures.get(job.training.key) or workshop.failures.get(job.key))
        for label, job in plan.jobs
    )
    failed = {f"{label}, seed {job.training.seed}": reason for label, job, reason in reasons if reason}
    findings = [f"{own.name}: {own.about}, {len(own.conditions)} x {len(plan.seeds)} runs.", *map(_in_words, verdicts)]
    findings += [f"Failed, and left out: {name}: {reason}" for name, reason in failed.items()]
    summary = {
        "seeds": plan.seeds,
        "runs": list(dict.fromkeys(paths)),
        "verdicts": verdicts,
        "failed": failed,
        "findings": findings,
        "notes": own.notes,
    }
    if failed:
        folder.write(SUMMARY, to_json(summary))
    else:
        folder.finish(summary)
    return Result.of(folder)


def _shared_importance(trained: list[tuple[str, Training]], workshop: Workshop) -> list[tuple]:
    rows = []
    for label in dict.fromkeys(label for label, _ in trained):
        trainings = [training for own, training in trained if own == label]
        out = workshop.path / "compare" / f"{trainings[0].key}-of-{len(trainings)}"
        compare([workshop.folder(training) for training in trainings], out, overwrite=True, figures=False)
        table = from_csv((out / "importance_by_run.csv").read_bytes())
        rows += [
            (label, r.seed, "importance", r.feature, None, r.importance) for r in table.itertuples() if not r.constant
        ]
    return rows


def _figures(own: Study, results: pd.DataFrame) -> dict[str, bytes]:
    from gamelens.report.study_figures import across_seeds_plot
    from gamelens.report.style import as_files

    tables = {measure: results[results["measure"] == measure].dropna(subset="value") for measure in own.figures}
    note = " ".join(own.notes)
    return as_files(
        {m: across_seeds_plot(table, own.name, own.figures[m], note) for m, table in tables.items() if len(table)}
    )


def _in_words(verdict: dict[str, Any]) -> str:
    interval = f"{verdict['ci_low']:.3g} to {verdict['ci_high']:.3g}" if verdict["seeds"] > 1 else "too few seeds"
    evidence = f"{interval}; needs {verdict['rule']}"
    return f"{verdict['statement']}: {verdict['verdict']} ({evidence}). The paper: {verdict['paper_verdict']}."
