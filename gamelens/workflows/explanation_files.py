"""The tables, figures and summary of one explanation, whichever way it was made."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.errors import RESERVED_NAMES, InputError
from gamelens.explain import Attribution, Importance, importance
from gamelens.report import findings
from gamelens.runs.output import Output
from gamelens.runs.tables import to_csv
from gamelens.workflows.result import Result
from gamelens.workflows.subjects import file_name

TABLES = ("attributions.csv", "stderr.csv", "rows.csv", "labels.csv", "background.csv")
MOST_OUTPUTS_DRAWN = 4
MOST_NOISE = 0.3


@dataclass
class Explanation:
    subject: str
    output: str
    attribution: Attribution
    rows: pd.DataFrame
    background: pd.DataFrame
    background_name: str  # such as "100 rows of self-play"
    outcomes: Array | None = None
    matches: Array | None = None
    source_rows: Array | None = None  # where the rows stand in the user's file, from zero
    weights: Array | None = None  # of the background rows
    constant_below: float = 0.0
    reference: Attribution | None = None  # the agent's own values, where `attribution` is a surrogate's
    trust: str = ""  # a sentence on how far the values may be from the truth, if not by their standard errors
    warning: str = ""  # a sentence that must come before any finding
    notes: list[str] = field(default_factory=list)
    other_outputs: dict[str, Attribution] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)  # for the summary

    @property
    def spread(self) -> float:
        """How much the output varies, over the explained rows and from its base value."""
        own = self.reference or self.attribution
        return float(np.sqrt(np.mean((own.predictions - own.base_values) ** 2) + np.mean(own.values**2)))

    @property
    def constant(self) -> bool:
        rounding = 1e-13 * np.abs(self.attribution.predictions).max()
        return self.spread <= self.constant_below + rounding and len(self.rows) > 1

    @property
    def noise(self) -> float:
        """The norm of the standard errors over that of the values."""
        return float(np.linalg.norm(self.attribution.stderr) / (np.linalg.norm(self.attribution.values) or 1))

    @property
    def caption(self) -> str:
        method = self.attribution.method
        if self.trust:
            how = self.trust
        elif method == "partition":
            how = "Owen values from Partition, without standard errors."
        elif self.noise:
            percent = float(f"{100 * self.noise:.2g}")
            how = f"Shapley values by the {method} method, with standard errors {percent:g}% of their size."
        else:
            how = (
                "Exact Shapley values."
                if method == "exact"
                else f"Shapley values by the {method} method, with no sampling error found."
            )
        return f"{how} Background: {self.background_name}."


def check_feature_names(names: Any) -> None:
    if taken := [name for name in names if name in RESERVED_NAMES]:
        raise InputError(
            f"attributions.csv needs the column name {taken[0]!r}. Rename that feature, or omit it with --features."
        )


def attribution_table(attribution: Attribution) -> bytes:
    table = pd.DataFrame(attribution.values, columns=list(attribution.feature_names))
    return to_csv(table.assign(base_value=attribution.base_values, prediction=attribution.predictions))


def write_explanation(folder: Output, found: Explanation, seed: int, figures: bool, extra: dict[str, bytes]) -> Result:
    attribution, count = found.attribution, len(found.rows)
    if found.noise > MOST_NOISE:
        found.warning += " These values are largely sampling noise, which also inflates importance: raise the budget."
    found.warning = found.warning.strip()
    everything = {found.output: attribution} | found.other_outputs
    rankings = {name: importance(own.values, found.matches, seed) for name, own in everything.items()}
    labels = {
        "outcome": [""] * count if found.outcomes is None else found.outcomes,
        "match": np.arange(count) if found.matches is None else found.matches,
    }
    if found.source_rows is not None:
        labels["row"] = found.source_rows
    files = extra | {
        "rows.csv": to_csv(found.rows),
        "labels.csv": to_csv(labels),
        "background.csv": to_csv(found.background),
    }
    if found.weights is not None:
        files["weights.csv"] = to_csv({"weight": np.asarray(found.weights)})
    outputs: dict[str, Any] = {}
    for name, own in everything.items():
        suffix = "" if own is attribution else f"_{file_name(name)}"
        files[f"attributions{suffix}.csv"] = attribution_table(own)
        files[f"stderr{suffix}.csv"] = to_csv(pd.DataFrame(own.stderr, columns=list(own.feature_names)))
        ranked = [] if found.constant else findings.ranked_features(own, rankings[name])
        outputs[name] = {"file": f"attributions{suffix}.csv", "importance": ranked}
    if figures:
        files |= _figures(found, rankings)
    folder.write_all(files)

    ranked = outputs.pop(found.output)["importance"]
    units = len(np.unique(labels["match"]))
    correlated = [] if found.constant else findings.correlated_features(attribution, units)
    whole = ", keeping those of one match or source together" * (units < count)
    intervals = f"Importance intervals (95%) resample the explained rows{whole}."
    intervals += " They leave out variation between training seeds."
    summary = {
        "subject": found.subject,
        "output": found.output,
        "method": attribution.method,
        "background": found.background_name,
        "explained_rows": count,
        "background_rows": attribution.background_size,
        "model_rows": attribution.model_rows.mean(),
        **found.facts,
        "constant": found.constant,
        "importance": ranked,
        "correlated_features": correlated,
        "other_outputs": outputs,
        "findings": [
            *[found.warning] * bool(found.warning),
            *_in_words(found, ranked, outputs),
            *findings.correlations_in_words(correlated),
            found.caption,
            *attribution.notes,
        ],
        "notes": found.notes + [intervals] * (count > 1 and not found.constant),
    }
    folder.finish(summary)
    return Result.of(folder)


def _in_words(found: Explanation, ranked: list[dict[str, Any]], others: dict[str, Any]) -> list[str]:
    if found.constant:
        level = (found.reference or found.attribution).predictions.mean()
        return [
            f"{found.subject} hardly reacts to its inputs: its {found.output} is nearly constant at {level:.4g}, "
            f"varying by about {found.spread:.1g}. No feature is ranked."
        ]
    if len(found.rows) == 1:
        return findings.one_row_in_words(found.subject, found.output, found.attribution)
    lines = findings.drivers_in_words(found.subject, found.output, ranked)
    for name, own in list(others.items())[: MOST_OUTPUTS_DRAWN - 1]:
        first = own["importance"][0]
        moved = f"moved most by {first['feature']}, by {first['importance']:.3g} on average"
        lines.append(f"Beside it, {name} is {moved if first['importance'] else 'moved by no feature'}.")
    return lines


def _figures(found: Explanation, rankings: dict[str, Importance]) -> dict[str, bytes]:
    from gamelens.report import attribution_figures as draw
    from gamelens.report.style import as_files

    attribution, count = found.attribution, len(found.rows)
    labels = draw.Labels(found.subject, found.output, f"{found.warning} {found.caption}".strip())
    figures = {}
    if found.reference is not None:
        figures["surrogate_vs_agent"] = draw.surrogate_against_agent(attribution, found.reference, labels)
    if found.constant:
        return as_files(figures)
    # The row whose contributions are larger than three quarters of the others': telling, and no outlier.
    row = int(np.argsort(np.abs(attribution.values).sum(axis=1))[count * 3 // 4])
    about = f"explained row {row}" + ("" if found.outcomes is None else f" ({found.outcomes[row]})")
    figures["waterfall"] = draw.waterfall(attribution, row, about if count > 1 else "the given row", labels)
    if count == 1:
        return as_files(figures)
    figures["beeswarm"] = draw.beeswarm(attribution, labels)
    figures["importance"] = draw.importance_bars(attribution, rankings[found.output], labels)
    if found.reference is None:
        figures["dependence"] = draw.dependence(attribution, labels)
    if found.outcomes is None:
        figures["decision"] = draw.decision_plot(attribution, np.arange(count), "the explained rows", labels)
    for outcome in np.unique(found.outcomes) if found.outcomes is not None else ():
        rows = np.flatnonzero(found.outcomes == outcome)
        figures[f"decision_{file_name(outcome)}"] = draw.decision_plot(attribution, rows, f"{outcome} rounds", labels)
    if len(rankings) > 1:
        figures["outputs"] = draw.outputs_side_by_side(
            attribution, dict(list(rankings.items())[:MOST_OUTPUTS_DRAWN]), labels
        )
    return as_files(figures)
