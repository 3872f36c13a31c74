"""Explanations and training curves as the page's scripts read them."""

import base64
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.findings import DISTINCT_ROWS
from gamelens.report.views import Choice, Training, View

MOST_STEPS, MOST_SERIES = 500, 16
LARGEST_SINGLE, MOST_SIZE_PER_RANGE = 1e6, 1000  # beyond either, single precision blurs numbers
RESPONSE_PARTS = ("mean", "low", "high", "stderr")  # the columns of each output in response.csv
RESPONSE_ENDING = ("met", "share")
DATE, MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d"), " 00:00:00"
SHARED_MEASURE = "The same for every agent"


def width_of(view: View) -> int:
    """Grouped inputs are more than their features."""
    return max(view.stderr.shape[1], view.rows.shape[1])


def pack_view(view: View, most_cells: int) -> dict[str, object]:
    names, total = list(view.stderr.columns), len(view.attributions)
    shown = np.sort(np.random.default_rng(0).permutation(total)[: max(1, most_cells // width_of(view))])
    values, errors, rows, labels = (
        table.iloc[shown] for table in (view.attributions, view.stderr, view.rows.rename(columns=str), view.labels)
    )
    groups = {name for name, members in (view.settings.get("groups") or {}).items() if len(members) > 1}
    inputs = {name: place for place, name in enumerate(rows) if name not in groups}
    in_choice = None if view.choice is None else _moved(view.choice, names).iloc[shown]
    return {
        "agent": view.agent,
        "values": view.variant,
        "checkpoint": view.checkpoint,
        "output": view.summary["output"],
        "summary": {name: own for name, own in view.summary.items() if name not in ("other_outputs", "choice")},
        "settings": view.settings,
        "total": total,
        "noise": _noise(view),
        "distinct": DISTINCT_ROWS in view.summary["caption"],
        "rows": _numbers(shown),
        "base": _numbers(values["base_value"], exact=True),
        "prediction": _numbers(values["prediction"], exact=True),
        "outcome": _levels(labels["outcome"]),
        "weight": _numbers(labels["weight"]) if "weight" in labels else None,
        "match": _numbers(pd.factorize(labels["match"])[0]),
        "source": _numbers(labels["row"]) if "row" in labels and (labels["row"] != labels.index).any() else None,
        "inputs": [_column(column) for _, column in rows.items()],
        "features": [
            {
                "name": name,
                "contribution": _numbers(values[name], exact=True),
                "stderr": _numbers(errors[name]) if errors[name].any() else None,
                "inChoice": None if in_choice is None else _numbers(in_choice[name]),
                "input": inputs.get(name),  # a group has no one value
            }
            for name in names
        ],
        "choice": view.choice and _choice(view.choice, view.labels.get("weight")),
        "response": None if view.response is None else _response(view, view.response),
        "settling": None if view.settling is None else _settling(view.settling),
    }


def _noise(view: View) -> float | None:
    """The norm of the standard errors over that of the values, or None if it is unbounded."""
    errors, values = view.stderr.fillna(0), view.attributions[view.stderr.columns]
    noise = float(np.linalg.norm(errors) / (np.linalg.norm(values) or 1))
    return noise if math.isfinite(noise) else None


def _moved(choice: Choice, names: list[str]) -> pd.DataFrame:
    """The chance that each feature moves among the alternatives: what one loses, another gains."""
    return sum(own[names].abs() for own in choice.attributions.values()) / 2


def _choice(choice: Choice, weights: pd.Series | None) -> dict[str, object]:
    means = {name: np.average(own["prediction"], weights=weights) for name, own in choice.attributions.items()}
    return choice.summary | {"alternatives": [{"name": name, "mean": mean} for name, mean in means.items()]}


def _settling(table: pd.DataFrame) -> dict[str, object]:
    return table[["checkpoint", "feature", "importance"]].to_dict("list") | {"rows": int(table["rows"].iloc[0])}


def _response(view: View, table: pd.DataFrame) -> dict[str, object] | None:
    """Over one input, each alternative of a choice has a line. Columns go by place, as an input may have any name."""
    last, step = table.shape[1] - len(RESPONSE_ENDING), len(RESPONSE_PARTS)
    axes = last % step
    starts = {table.columns[k + 1].rpartition(" low")[0]: k for k in range(axes, last, step)}
    if view.summary["output"] not in starts:
        return None
    names = list(view.choice.attributions) if view.choice and axes == 1 else [view.summary["output"]]
    return {
        "axes": [_column(table.iloc[:, k]) for k in range(axes)],
        "share": _numbers(table.iloc[:, -1]),
        "outputs": [
            {"name": name} | {part: _numbers(table.iloc[:, starts[name] + k]) for k, part in enumerate(RESPONSE_PARTS)}
            for name in names
            if name in starts
        ],
    }


def _column(column: pd.Series) -> dict[str, object]:
    if column.dtype.kind in "fiu":
        return {"name": str(column.name), "numbers": _numbers(column), "levels": None}
    return _levels(column)


def _levels(column: pd.Series) -> dict[str, object]:
    codes, levels = pd.factorize(column.astype(object).map(str, na_action="ignore"), sort=True)
    numbers = _numbers(np.where(codes < 0, np.nan, codes))
    names, times = [str(level) for level in levels], _milliseconds(levels)
    if times and all(name.endswith(MIDNIGHT) for name in names):
        names = [name.removesuffix(MIDNIGHT) for name in names]
    return {"name": str(column.name), "numbers": numbers, "levels": names, "times": times}


def _milliseconds(levels: pd.Index) -> list[float] | None:
    """Since 1970, if all are dates as pandas writes them."""
    if not len(levels) or not all(DATE.match(str(level)) for level in levels):
        return None
    times = pd.to_datetime(levels, format="ISO8601", utc=True, errors="coerce")
    return None if times.hasnans else [1000 * time.timestamp() for time in times]


def _numbers(numbers: Array | pd.Series, exact: bool = False) -> dict[str, object]:
    """Base 64 of single precision, unless that would blur them."""
    numbers = pd.Series(numbers).to_numpy(float, na_value=np.nan)
    known = numbers[np.isfinite(numbers)]
    size = np.abs(known).max(initial=0)
    wide = exact or size > LARGEST_SINGLE or (size > 0 and size > MOST_SIZE_PER_RANGE * np.ptp(known))
    return {"wide": bool(wide), "bytes": base64.b64encode(numbers.astype("<f8" if wide else "<f4").tobytes()).decode()}


def pack_training(training: Training) -> dict[str, object]:
    measures = training.metrics.columns.difference(["run", "agent", training.step], sort=False)
    return {"step": training.step, "measures": [_measure(training, name) for name in measures]}


def _measure(training: Training, measure: str) -> dict[str, Any]:
    """For each agent: the steps, and the mean, least and most over replicates. One line stands for identical ones."""
    by_agent = {
        str(agent): own.groupby(training.step)[measure].agg(["mean", "min", "max"]).dropna().reset_index(names="step")
        for agent, own in training.metrics.groupby("agent", sort=False)
    }
    first, *others = by_agent.values()
    if others and all(map(first.equals, others)):
        by_agent = {SHARED_MEASURE: first}
    series = []
    for name, by_step in list(by_agent.items())[:MOST_SERIES]:
        drawn = by_step.iloc[:: max(1, math.ceil(len(by_step) / MOST_STEPS))]
        series.append({"name": name} | {part: _numbers(drawn[part]) for part in drawn})
    left_out = len(by_agent) - len(series)
    return {"name": measure, "series": series, "scale": training.scales.get(measure), "leftOut": left_out}
