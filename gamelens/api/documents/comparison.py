"""What the report of a comparison across seeds holds."""

import re

from gamelens.api.documents.source import SETTINGS, Source, taken
from gamelens.report.document import Document, Part
from gamelens.report.readable import Column

MOST_IN_OPENING = 4
SHARED = {"rows": "The rows on which the runs are explained", "background": "The background of those rows"}
GAP = {"gap": "The first bidder's lead and its parts, with intervals between seeds."}
EACH_RUN = {"importance_by_run": "A run's mean over its agents.", "gap_by_run": "Each run's own gap."}
COLUMNS = {name: Column(name.capitalize()) for name in ("condition", "feature", "seeds", "seed", "run", "part")} | {
    "value": Column("Lead per auction", has_interval=True),
    "stderr": Column("Standard error"),
    "told_from_zero": Column("Told from zero"),
    "ahead": Column("Seeds clearly ahead"),
    "behind": Column("Seeds clearly behind"),
    "importance": Column("Importance (mean absolute contribution)", has_interval=True),
    "sign_agreement": Column("Signs that agree", is_share=True),
    "rank_agreement": Column("Rank correlation"),
    "constant_seeds": Column("Seeds that hardly react"),
    "constant": Column("Hardly reacts"),
    "counted": Column("Counted in the means"),
}


def comparison_document(source: Source) -> Document:
    scope, *findings = source.summary["findings"]
    warnings = taken(findings, "failed to train", "is not counted twice")
    conditions, of_gap = len(source.summary["conditions"]), source.settings.get("of") == "gap"
    if conditions == 1 or of_gap:
        opening, further = [line.replace("all (", "All runs (", line.startswith("all (")) for line in findings], []
        opening.append(scope)
    else:
        opening, further = [scope, *findings[:MOST_IN_OPENING]], findings[MOST_IN_OPENING:]
        if conditions > MOST_IN_OPENING:
            opening.append(f"The other {conditions - MOST_IN_OPENING} conditions are under Importance.")
    shared = {
        found[1]: f"{SHARED[found[2]]}{f', set {found[3]}' if found[3] else ''}."
        for file in source.files
        if (found := re.fullmatch(r"((rows|background)(?:_(\d+))?)\.csv", file))
    }
    importance = (
        "Each feature's mean importance, in the units of the explained output, with its interval between seeds."
    )
    agreement = (
        "The mean rank correlation of importance between pairs of seeds, and the share of attributions with the same "
        "sign, weighted by size: 50% is chance."
    )
    parts = [
        Part("The gap", (), source.pictures(GAP), source.tables(GAP, COLUMNS)),
        Part(
            "Importance",
            further,
            source.pictures({"importance": importance}),
            source.tables({"importance": "The same in numbers. Intervals are cut at 0 here."}, COLUMNS),
        ),
        Part("Agreement between seeds", tables=source.tables({"agreement": agreement}, COLUMNS)),
        Part("Each run", tables=source.tables(EACH_RUN, COLUMNS)),
        Part("Shared rows", tables=source.tables(shared, {})),
    ]
    agents = next((own for name, own in (source.inputs or {}).items() if name.endswith("choice of agents")), None)
    command = f"gamelens compare RUN...{''.join(f' --agent {agent}' for agent in agents or ())} --config {SETTINGS}"
    remark = "The runs are listed under Each run. Those of your own game need its --game."
    return source.document("comparison across seeds", warnings, opening, parts, (command, remark))
