"""What the report of a study or a sweep holds."""

import shlex
from collections import Counter
from typing import Any

import pandas as pd

from gamelens.analysis.intervals import across_seeds
from gamelens.analysis.wording import counted, listing, number_format
from gamelens.api.documents.source import Source, taken
from gamelens.report.document import Document, Download, Part, Table
from gamelens.report.readable import Column, readable
from gamelens.runs.tables import to_csv

MOST_MEASURES, MOST_CLAIMS, MOST_FAILURES = 4, 8, 5  # in the opening
VERDICTS = ("not supported", "undecided", "supported")  # what a reader must not miss comes first
VERDICT_COLUMNS = [
    "statement",
    "verdict",
    "estimate",
    "ci_low",
    "ci_high",
    "rule",
    "seeds",
    "statistic",
    "paper_verdict",
]
PLAIN = ("condition", "feature", "seed", "seeds", "measure", "verdict", "statistic", "folder")
COLUMNS = {name: Column(name.capitalize()) for name in PLAIN} | {
    "statement": Column("Claim"),
    "estimate": Column("Estimate", has_interval=True, mixes_scales=True),
    "rule": Column("Needs"),
    "paper_verdict": Column("The paper"),
    "mean": Column("Mean", has_interval=True),
    "step": Column("Iteration"),
    "value": Column("Value", mixes_scales=True),
}


def study_document(source: Source) -> Document:
    scope, *findings = source.summary["findings"]
    verdicts, seeds = source.summary["verdicts"], source.summary["seeds"]
    failures = taken(findings, "Failed, and left out")
    warnings = failures[:MOST_FAILURES]
    if len(failures) > MOST_FAILURES:
        warnings.append(f"{len(failures)} jobs failed in all. They are listed under Failed jobs.")
    if len(seeds) == 1:
        warnings.append("With one seed there are no intervals, and a difference may be chance.")

    results = source.frame("results")
    means = {} if results is None else {name: _means(own) for name, own in results.groupby("measure", sort=False)}
    named = source.summary.get("measures", {})
    drawn = [file.removesuffix(".png") for file in source.files if file.endswith(".png")]
    measures = dict.fromkeys([*(name for name in named if name in means), *drawn, *means])
    labels = {name: named.get(name, name.replace("_", " ").capitalize()) for name in measures}
    ranges = [line for name, label in labels.items() if name in means for line in _range(label, means[name])]
    opening = [*_tally(verdicts), scope] if verdicts else [scope, *ranges[:MOST_MEASURES]]

    readings = {"results": "Each seed's readings.", "runs": "Where the runs are kept, seen from the study's folder."}
    parts = [
        Part("Claims", tables=_verdicts(source)),
        *(_measure(source, name, label, means.get(name)) for name, label in labels.items()),
        Part("Failed jobs", failures if len(failures) > MOST_FAILURES else ()),
        Part("Each seed", tables=source.tables(readings, COLUMNS, _with_whole_steps)),
    ]
    return source.document("study" if verdicts else "sweep", warnings, opening, parts, _command(source))


def _with_whole_steps(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype({"step": "Int64"}) if "step" in table else table


def _means(readings: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in ("condition", "feature", "step") if readings[key].notna().any()]
    return across_seeds(_with_whole_steps(readings), keys)[[*keys, "mean", "ci_low", "ci_high", "seeds"]]


def _measure(source: Source, name: str, label: str, means: pd.DataFrame | None) -> Part:
    caption = f"{label}: means across seeds, with 95% intervals where there are several."
    if means is None:
        return Part(label, pictures=source.pictures({name: caption}))
    table = Table("The mean in each condition.", readable(means, COLUMNS), Download(f"{name}_means.csv", to_csv(means)))
    return Part(label, (), source.pictures({name: caption}), [table])


def _range(label: str, means: pd.DataFrame) -> list[str]:
    """Of a measure that is one number for each condition."""
    known = means.dropna(subset="mean").sort_values("mean", kind="stable")
    if known.empty or "feature" in known or "step" in known:
        return []
    shown = number_format(known[["mean", "ci_low", "ci_high"]].to_numpy().ravel(), digits=3)
    least, most = known.iloc[0], known.iloc[-1]

    def estimate(row: pd.Series) -> str:
        interval = f" (95% interval {shown(row['ci_low'])} to {shown(row['ci_high'])})" if row["seeds"] > 1 else ""
        return shown(row["mean"]) + interval

    if len(means) == 1:
        return [f"{label}: {estimate(least)}."]
    if least["mean"] == most["mean"]:
        return [f"{label}: a mean of {shown(least['mean'])} wherever it was measured."]
    overlap = " These intervals overlap." if least["ci_high"] >= most["ci_low"] else ""
    ends = f"highest with {most['condition']}, at {estimate(most)}, and lowest with {least['condition']}"
    return [f"{label} is {ends}, at {estimate(least)}.{overlap}"]


def _tally(verdicts: list[dict[str, Any]]) -> list[str]:
    counts = Counter(own["verdict"] for own in verdicts)
    tally = listing([f"{counts[verdict]} {verdict}" for verdict in reversed(VERDICTS) if counts[verdict]])
    ordered = sorted(verdicts, key=lambda own: VERDICTS.index(own["verdict"]))
    lines = [f"{own['verdict'].capitalize()}: {own['statement']}." for own in ordered[:MOST_CLAIMS]]
    more = [f"All {len(verdicts)} are under Claims."] if len(verdicts) > MOST_CLAIMS else []
    return [f"Of {counted(len(verdicts), 'claim')}: {tally}.", *lines, *more]


def _verdicts(source: Source) -> list[Table]:
    caption = (
        "A claim is supported if the whole 95% interval across seeds lies on the side that it needs, "
        "not supported if it lies on the other, and otherwise undecided."
    )
    return source.tables({"verdicts": caption}, COLUMNS, lambda table: table[VERDICT_COLUMNS])


def _command(source: Source) -> tuple[str, str]:
    name, seeds = source.settings["study"], source.settings["seeds"]
    count_up = seeds == list(range(seeds[0], seeds[0] + len(seeds)))
    flags = f" --seeds {len(seeds)} --seed {seeds[0]}" if count_up else ""
    if source.summary["verdicts"]:
        return f"gamelens study {shlex.quote(name)}{flags}", ""
    remark = "The sweep's file may also be JSON. A sweep of your own game needs its --game."
    return f"gamelens study {shlex.quote(f'{name}.toml')}{flags}", remark
