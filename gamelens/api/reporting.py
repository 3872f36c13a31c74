"""Explanations, from memory or from folders, as one HTML file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gamelens.errors import InputError
from gamelens.report.html import report_page
from gamelens.report.views import Choice, PayoffView, Training, View
from gamelens.runs import keeping
from gamelens.runs.files import write_whole

VARIANTS = {"surrogate": "Surrogate", "explain": "Direct"}


def views_of(
    kind: str,
    subject: Mapping[str, Any],
    settings: dict[str, Any],
    summary: dict[str, Any],
    table: Callable[[str], pd.DataFrame | None],
) -> list[View]:
    """One for each output. `table` gives those of the explanation by the name of their file."""
    variant = f"{VARIANTS[kind]} ({subject['choices']})" if subject["choices"] else VARIANTS[kind]
    checkpoint = "final" if settings.get("checkpoint") is None else str(settings["checkpoint"])
    rows, labels, response = table("rows.csv"), table("labels.csv"), table("response.csv")

    def view(summary: dict[str, Any], file: str) -> View:
        values, errors = table(file), table(file.replace("attributions", "stderr", 1))
        own = View(subject["agent"], variant, checkpoint, summary, settings, values, errors, rows, labels)
        return replace(own, response=response)

    leading = replace(view(summary, "attributions.csv"), settling=table("settling.csv"))
    others = [view(summary | {"output": name} | own, own["file"]) for name, own in summary["other_outputs"].items()]
    if choice := summary.get("choice"):
        by_output = {own.summary["output"]: own.attributions for own in (leading, *others)}
        leading = replace(leading, choice=Choice(choice, {name: by_output[name] for name in choice["outputs"]}))
    return [leading, *others]


def write_report(
    file: Path,
    title: str,
    views: Sequence[View],
    training: Training | None,
    overwrite: bool,
    payoffs: Sequence[PayoffView] = (),
) -> tuple[Path, tuple[str, ...]]:
    return write_page(file, report_page(title, views, training, payoffs), overwrite)


def write_page(file: Path, html: str, overwrite: bool) -> tuple[Path, tuple[str, ...]]:
    """An earlier report is replaced, and another file only with `overwrite`. Also says where any edited one is kept."""
    file = file / keeping.REPORT if file.is_dir() or not file.suffix else file
    if file.exists() and not overwrite and not keeping.is_report(file):
        raise InputError(f"{file} exists and is no gamelens report. Choose another --out, or pass --overwrite.")
    page = keeping.sealed(html.encode())
    kept = keeping.clear_report(file) if file.exists() else []
    write_whole(file, page)
    return file, tuple(f"Kept the earlier {file.name} as {path}." for path in kept)
