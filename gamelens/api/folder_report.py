"""The report of a folder: a run with its explanations, one explanation, or the folder that several went to."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gamelens.api.learners import RECORDED_AS
from gamelens.api.reporting import VARIANTS, views_of, write_report
from gamelens.api.run import Run
from gamelens.api.versions import Saved, reasons_to_leave_out
from gamelens.errors import InputError
from gamelens.report.html import Training
from gamelens.runs import first_format
from gamelens.runs.folder import MANIFEST, RunFolder
from gamelens.runs.tables import from_csv
from gamelens.runs.trained import read_trained

COMMANDS = {"evolve": "gamelens evolve --config settings.json", "train": "gamelens train settings.json"}


def report_folder(root: Path, file: Path, overwrite: bool) -> tuple[Path, tuple[str, ...]]:
    """Also says what was left out or kept."""
    top = RunFolder(root) if (root / MANIFEST).exists() else None
    if top and top.kind not in (*COMMANDS, *VARIANTS):
        raise InputError(
            f"Results of `gamelens {top.kind}` have no report, only the figures in {root}. "
            "Run `gamelens explain` on a run, and report that."
        )
    run = Run(read_trained(root)) if top and top.kind in COMMANDS else None
    training = _training(run) if run else None
    saved = [_read(folder, root) for folder in _explanations(root, top if run else None)]
    reasons = reasons_to_leave_out(saved, run)
    current = [own for own in saved if own not in reasons]
    left_out = [
        f"{root.name}/{own.folder.path.relative_to(root)} is left out, as {why}." for own, why in reasons.items()
    ]
    if not current:
        raise InputError(f"No explanation in {root} is current. {left_out[0]} Explain it again.")
    keys = Counter(view.key for own in current for view in own.views)
    views = [
        replace(
            view,
            variant=view.variant if keys[view.key] == 1 else f"{view.variant} [{own.folder.path.relative_to(root)}]",
            summary=view.summary | {"notes": [*view.summary["notes"], *left_out]},
        )
        for own in current
        for view in own.views
    ]
    file, remarks = write_report(file, root.resolve().name, views, training, overwrite)
    return file, (*left_out, *remarks)


def _explanations(root: Path, run: RunFolder | None) -> list[RunFolder]:
    patterns = ("", "*/", "*/agent_*/")
    paths = run.derived() if run else [found.parent for own in patterns for found in root.glob(own + MANIFEST)]
    found = [own for own in map(RunFolder, paths) if own.kind in VARIANTS and own.finished]
    if not found:
        first = (
            f"gamelens surrogate {root}` or `gamelens explain {root}"
            if run
            else "gamelens evolve` or `gamelens train`, then `gamelens explain"
        )
        where = root if root.exists() else f"{root}, which does not exist"
        raise InputError(f"There is no finished explanation in {where}. Run `{first}` first.")
    return sorted(found, key=lambda own: (own.kind == "explain", len(own.path.parts), _natural(str(own.path))))


def _natural(text: str) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", text)]


def _read(folder: RunFolder, root: Path) -> Saved:
    if folder.is_first_format:
        subject, summary = first_format.subject_of(folder, root), first_format.summary_of(folder)
    else:
        subject, summary = folder.manifest["subject"], folder.summary

    def table(name: str) -> pd.DataFrame | None:
        return from_csv(folder.read(name)) if folder.has(name) else None

    return Saved(folder, subject, views_of(folder.kind, subject, folder.settings, summary, table))


def _training(run: Run) -> Training:
    scenario, game, kind = run.scenario, run.settings.get("game"), run.trained.kind
    metrics = scenario.named_metrics(run.metrics, run.names)
    command = f"{COMMANDS[kind]} --game {game}" if game else COMMANDS[kind]
    command += "".join(f" --bidder {label}" for label in run.settings.get(RECORDED_AS) or ())
    return Training(metrics, scenario.step, run.findings, run.settings, command, scenario.scales)
