"""Which saved explanations may share a report: none of another run, and none of an earlier version."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gamelens.api.run import Run
from gamelens.report.views import View
from gamelens.runs.files import digest, to_json
from gamelens.runs.folder import RunFolder
from gamelens.runs.tables import from_csv
from gamelens.runs.user_code import differ

SAME_OUTPUT = 1e-5  # of the outputs' size, as single precision may round them


@dataclass(frozen=True, eq=False)
class Saved:
    folder: RunFolder
    subject: dict[str, Any]
    views: list[View]

    @property
    def made_at(self) -> float:
        """Format 1 has no time, and came before all that do. A file's own would change when it is copied."""
        return self.folder.manifest.get("made_at", 0)

    @property
    def is_of_run(self) -> bool:
        return "agents" in self.folder.manifest["settings"].get("digests", ())


def entry_digest(run: Run) -> str:
    """What a tournament records of a run that entered it."""
    return digest(to_json([run.digest(), run.settings]))


def reasons_to_leave_out(saved: list[Saved], run: Run | None) -> dict[Saved, str]:
    """`run` is the one whose report it is, if any."""
    checked = [own for own in saved if own.is_of_run and not own.folder.is_first_format]
    agents = run.digest() if run and checked else None
    reasons = {
        own: "it explains another run's agent" for own in checked if agents not in (None, own.subject["version"])
    }
    newest_first = sorted((own for own in saved if own not in reasons), key=lambda own: -own.made_at)
    for own in newest_first:
        name = own.subject["agent"]
        newer = [other for other in newest_first if other.made_at > own.made_at and other not in reasons]
        unordered = [other for other in newest_first if other.made_at == own.made_at and other is not own]
        if any(_are_two_versions(own, other) for other in newer):
            reasons[own] = f"{name} has changed since"
        elif any(_are_two_versions(own, other) for other in unordered):
            reasons[own] = f"{name} has changed, and nothing records whether before or after it"
    return {own: reasons[own] for own in saved if own in reasons}


def _are_two_versions(own: Saved, other: Saved) -> bool:
    first, second = own.subject, other.subject
    same_name = first["agent"] == second["agent"]
    if own.folder.is_first_format != other.folder.is_first_format:  # their origins cannot be compared
        later = second if own.folder.is_first_format else first
        return same_name and later["origin"] is not None and _disagree(own, other)
    same_place = first["origin"] is not None and first["origin"] == second["origin"]
    same_agents = first["version"] is not None and first["version"] == second["version"]
    if not same_place and not same_agents:  # objects in memory have neither: each is a model of its own
        return False
    sources = own.folder.manifest.get("source", {}), other.folder.manifest.get("source", {})
    return first["version"] != second["version"] or differ(*sources) or (same_name and _disagree(own, other))


def _disagree(first: Saved, second: Saved) -> bool:
    """Whether the agent gave other outputs for the same rows, as when its weights came from beyond our sight."""
    if not (first.views and second.views):  # one explains a payoff
        return False
    views = first.views[0], second.views[0]
    if len({(view.summary["subject"], view.summary["output"], tuple(view.rows)) for view in views}) > 1:
        return False
    tables = []
    for own, view in zip((first, second), views, strict=True):
        if view.settings.get("stochastic") or (own.folder.kind == "surrogate" and not own.folder.has("reference.csv")):
            return False
        ends = from_csv(own.folder.read("reference.csv")) if own.folder.kind == "surrogate" else view.attributions
        tables.append(ends["prediction"].groupby(pd.util.hash_pandas_object(view.rows, index=False)).first())
    shared = pd.concat(tables, axis=1, join="inner").to_numpy()
    return bool(len(shared)) and np.abs(shared[:, 0] - shared[:, 1]).max() > SAME_OUTPUT * np.abs(shared).max()
