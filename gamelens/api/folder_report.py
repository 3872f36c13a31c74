"""The report of a folder: a run with its explanations, one result of any kind, or a folder of several."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gamelens.analysis.wording import listing
from gamelens.api import credited
from gamelens.api.documents.source import Source
from gamelens.api.documents.writing import DOCUMENTS, write_documents
from gamelens.api.learners import RECORDED_AS
from gamelens.api.reporting import VARIANTS, views_of, write_report
from gamelens.api.run import Run
from gamelens.api.versions import Saved, reasons_to_leave_out
from gamelens.errors import InputError
from gamelens.report.views import PayoffView, Training
from gamelens.runs import first_format
from gamelens.runs.folder import MANIFEST, RunFolder
from gamelens.runs.tables import from_csv
from gamelens.runs.trained import read_trained

COMMANDS = {"evolve": "gamelens evolve --config settings.json", "train": "gamelens train settings.json"}
REPORTED = (*VARIANTS, credited.KIND)


def report_folder(root: Path, file: Path, overwrite: bool) -> tuple[Path, tuple[str, ...]]:
    """Also says what was left out or kept."""
    top = RunFolder(root) if (root / MANIFEST).exists() else None
    if top and top.kind in DOCUMENTS:
        name = root.resolve().name
        return write_documents(file, name, [Source.of_folder(top, name)], overwrite)
    if top and top.kind not in (*COMMANDS, *REPORTED):
        raise InputError(f"Results of `gamelens {top.kind}` have no report.")
    is_run, inner = bool(top and top.kind in COMMANDS), _inner(root)
    explanations = _explanations(root, top if is_run else None)
    others = [own for own in inner if own.kind in DOCUMENTS]
    if others and not explanations:
        return _report_others(root, inner, file, overwrite)
    run = Run(read_trained(root)) if is_run else None
    if not explanations:
        raise _nothing_to_report(root, is_run)
    training = _training(run) if run else None
    saved = [_read(folder, root) for folder in explanations]
    reasons = reasons_to_leave_out(saved, run)
    current = [own for own in saved if own not in reasons]
    left_out = [
        f"{root.name}/{own.folder.path.relative_to(root)} is left out, as {why}." for own, why in reasons.items()
    ]
    if not current:
        raise InputError(f"No explanation in {root} is current. {left_out[0]} Explain it again.")
    left_out += [_has_its_own(own, root) for own in others]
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
    payoffs = _payoffs([own.folder for own in current if own.folder.kind == credited.KIND], root, left_out)
    file, remarks = write_report(file, root.resolve().name, views, training, overwrite, payoffs)
    return file, (*left_out, *remarks)


def _explanations(root: Path, run: RunFolder | None) -> list[RunFolder]:
    patterns = ("", "*/", "*/agent_*/", "*/of-*/")
    paths = run.derived() if run else [found.parent for own in patterns for found in root.glob(own + MANIFEST)]
    found = [own for own in map(RunFolder, paths) if own.kind in REPORTED and own.finished]
    return sorted(found, key=lambda own: (own.kind != "explain", len(own.path.parts), _natural(str(own.path))))


def _nothing_to_report(root: Path, is_run: bool) -> InputError:
    first = (
        f"gamelens surrogate {root}` or `gamelens explain {root}"
        if is_run
        else "gamelens evolve` or `gamelens train`, then `gamelens explain"
    )
    where = root if root.exists() else f"{root}, which does not exist"
    return InputError(f"There is no finished explanation in {where}. Run `{first}` first.")


def _inner(root: Path) -> list[RunFolder]:
    """Folders of results, two levels down at most: as far as runs/studies/NAME is from runs."""
    found = []
    for manifest in (*root.glob(f"*/{MANIFEST}"), *root.glob(f"*/*/{MANIFEST}")):
        with suppress(InputError):  # another program's run.json
            found.append(RunFolder(manifest.parent))
    return sorted(found, key=lambda own: _natural(str(own.path)))


def _report_others(root: Path, inner: list[RunFolder], file: Path, overwrite: bool) -> tuple[Path, tuple[str, ...]]:
    """The tournaments, comparisons and studies below a folder, on one page."""
    sources, refusals = [], []
    for folder in (own for own in inner if own.kind in DOCUMENTS):
        try:
            sources.append(Source.of_folder(folder, folder.path.relative_to(root).as_posix()))
        except InputError as error:
            refusals.append(f"{_named(folder, root)} is left out. {error}")
    if not sources:
        raise InputError(f"There is nothing to report in {root}. {refusals[0]}")
    apart = [_named(own, root) for own in inner if own.kind in (*COMMANDS, *REPORTED)]
    if apart:
        refusals.append(f"Runs and explanations have reports of their own: give `gamelens report` {listing(apart)}.")
    if (root / MANIFEST).exists():
        refusals.append(f"{root.resolve().name} has no finished explanation, so its agents have no page here.")
    return write_documents(file, root.resolve().name, sources, overwrite, refusals)


def _named(folder: RunFolder, root: Path) -> str:
    return f"{root.resolve().name}/{folder.path.relative_to(root).as_posix()}"


def _has_its_own(folder: RunFolder, root: Path) -> str:
    return f"{_named(folder, root)} is left out, as it has a report of its own: give that folder to `gamelens report`."


def _natural(text: str) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", text)]


def _read(folder: RunFolder, root: Path) -> Saved:
    if folder.kind == credited.KIND:
        return Saved(folder, folder.manifest["subject"], [])
    if folder.is_first_format:
        subject, summary = first_format.subject_of(folder, root), first_format.summary_of(folder)
    else:
        subject, summary = folder.manifest["subject"], folder.summary

    def table(name: str) -> pd.DataFrame | None:
        return from_csv(folder.read(name)) if folder.has(name) else None

    return Saved(folder, subject, views_of(folder.kind, subject, folder.settings, summary, table))


def _payoffs(folders: list[RunFolder], root: Path, left_out: list[str]) -> list[PayoffView]:
    """Those of inputs first. Where two have one title, their folders tell them apart."""

    def records(folder: RunFolder, name: str) -> list[dict[str, Any]]:
        return from_csv(folder.read(name)).to_dict("records")

    summaries = [folder.summary for folder in folders]
    titles = [f"{own['subject']} {own['among']}" for own in summaries]
    views = [
        PayoffView(
            title if titles.count(title) == 1 else f"{title} [{folder.path.relative_to(root)}]",
            summary | {"notes": [*summary["notes"], *left_out]},
            records(folder, credited.VALUES),
            records(folder, credited.WELFARE) if folder.has(credited.WELFARE) else None,
        )
        for folder, summary, title in zip(folders, summaries, titles, strict=True)
    ]
    return sorted(views, key=lambda view: view.summary["of"] != "inputs")


def _training(run: Run) -> Training:
    scenario, game, kind = run.scenario, run.settings.get("game"), run.trained.kind
    metrics = scenario.named_metrics(run.metrics, run.names)
    command = f"{COMMANDS[kind]} --game {game}" if game else COMMANDS[kind]
    command += "".join(f" --bidder {label}" for label in run.settings.get(RECORDED_AS) or ())
    return Training(metrics, scenario.step, run.findings, run.settings, command, scenario.scales)
