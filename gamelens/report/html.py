"""The interactive report: explanations packed into one page that opens from disk."""

import base64
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.runs.files import to_json

MOST_CELLS_EACH, MOST_CELLS = 400_000, 1_200_000  # rows x features, for one explanation and for the page
MOST_STEPS, MOST_SERIES = 500, 16
LARGEST_SINGLE, MOST_SIZE_PER_RANGE = 1e6, 1000  # beyond either, single precision blurs numbers
SCRIPTS = ("data.js", "charts.js", "panels.js", "table.js", "payoff.js", "page.js")


@dataclass(frozen=True)
class View:
    """One explanation of one output."""

    agent: str
    variant: str  # such as "Surrogate"
    checkpoint: str
    summary: dict[str, Any]
    settings: dict[str, Any]
    attributions: pd.DataFrame
    stderr: pd.DataFrame
    rows: pd.DataFrame
    labels: pd.DataFrame
    settling: pd.DataFrame | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        """What the page's menus choose it by."""
        return self.agent, self.variant, self.checkpoint


@dataclass(frozen=True)
class Training:
    metrics: pd.DataFrame
    step: str  # the column that counts generations or iterations
    findings: list[str]
    settings: dict[str, Any]
    command: str
    scales: Mapping[str, dict[str, object]]  # for some measures, the settings of their axis in Plotly


@dataclass(frozen=True)
class PayoffView:
    """One result of `gamelens payoff`, with its tables as records."""

    title: str
    summary: dict[str, Any]
    rows: list[dict[str, Any]]
    welfare: list[dict[str, Any]] | None


def report_page(
    title: str, views: Sequence[View], training: Training | None, payoffs: Sequence[PayoffView] = ()
) -> str:
    most = min(MOST_CELLS_EACH, _largest_share([view.stderr.size for view in views], MOST_CELLS))
    data = {"views": [_pack(view, most) for view in views], "training": training and _curves(training)}
    data["payoffs"] = json.loads(to_json([vars(own) for own in payoffs]))  # with null for what is not finite
    page = resources.files(__package__) / "page"
    return (
        jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        .from_string((page / "report.html.j2").read_text("utf-8"))
        .render(
            title=title,
            training=training,
            data=data,
            style=(page / "report.css").read_text("utf-8"),
            script="\n".join((page / name).read_text("utf-8") for name in SCRIPTS),
            plotly=(resources.files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        )
    )


def _largest_share(sizes: list[int], total: int) -> int:
    """The cap on each size that brings their sum within `total`: small ones stay whole."""
    for place, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - place) > total:
            return total // (len(sizes) - place)
        total -= size
    return max(sizes, default=0)


def _pack(view: View, most_cells: int) -> dict[str, object]:
    view = replace(view, rows=view.rows.rename(columns=str))
    names, total = list(view.stderr.columns), len(view.attributions)
    shown = np.sort(np.random.default_rng(0).permutation(total)[: max(1, most_cells // len(names))])
    values, errors, rows, labels = (
        table.iloc[shown] for table in (view.attributions, view.stderr, view.rows, view.labels)
    )
    return {
        "agent": view.agent,
        "variant": view.variant,
        "checkpoint": view.checkpoint,
        "summary": view.summary,
        "settings": view.settings,
        "total": total,
        "rows": _numbers(shown),
        "base": _numbers(values["base_value"], exact=True),
        "prediction": _numbers(values["prediction"], exact=True),
        "outcome": _column(labels["outcome"].dropna().astype(str).reindex(labels.index)),
        "weight": _numbers(labels["weight"]) if "weight" in labels else None,
        "match": _numbers(pd.factorize(labels["match"])[0]),
        "source": _numbers(labels["row"]) if "row" in labels and (labels["row"] != labels.index).any() else None,
        "features": [
            {
                "name": name,
                "contribution": _numbers(values[name], exact=True),
                "stderr": _numbers(errors[name]) if errors[name].any() else None,
                "value": _column(rows[name]) if name in rows else None,  # a group has no one value
            }
            for name in names
        ],
        "settling": None
        if view.settling is None
        else view.settling[["checkpoint", "feature", "importance"]].to_dict("list"),
    }


def _column(column: pd.Series) -> dict[str, object]:
    if column.dtype.kind in "fiu":
        return {"numbers": _numbers(column), "levels": None}
    codes, levels = pd.factorize(column.astype(object).map(str, na_action="ignore"), sort=True)
    return {"numbers": _numbers(np.where(codes < 0, np.nan, codes)), "levels": [str(level) for level in levels]}


def _numbers(numbers: Array | pd.Series, exact: bool = False) -> dict[str, object]:
    """Base 64 of single precision, unless that would blur them."""
    numbers = pd.Series(numbers).to_numpy(float, na_value=np.nan)
    known = numbers[np.isfinite(numbers)]
    size = np.abs(known).max(initial=0)
    wide = exact or size > LARGEST_SINGLE or (size > 0 and size > MOST_SIZE_PER_RANGE * np.ptp(known))
    return {"wide": bool(wide), "bytes": base64.b64encode(numbers.astype("<f8" if wide else "<f4").tobytes()).decode()}


def _curves(training: Training) -> dict[str, object]:
    """For each measure and agent: the steps, and the mean, least and most over replicates."""
    table, measures = training.metrics, {}
    for measure in table.columns.difference(["run", "agent", training.step], sort=False):
        series = []
        for agent, own in list(table.groupby("agent", sort=False))[:MOST_SERIES]:
            by_step = own.groupby(training.step)[measure].agg(["mean", "min", "max"]).dropna().reset_index(names="step")
            by_step = by_step.iloc[:: max(1, math.ceil(len(by_step) / MOST_STEPS))]
            series.append({"name": str(agent)} | {part: _numbers(by_step[part]) for part in by_step})
        measures[measure] = series
    return {"step": training.step, "measures": list(measures.items()), "scales": dict(training.scales)}
