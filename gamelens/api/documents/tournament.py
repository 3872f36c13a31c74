"""What the report of a tournament holds."""

import re
import shlex
from contextlib import suppress

from gamelens.api.documents.source import SETTINGS, Source, taken
from gamelens.api.run import Run
from gamelens.api.versions import entry_digest
from gamelens.errors import InputError
from gamelens.report.document import Document, Part
from gamelens.report.readable import Column
from gamelens.runs.trained import read_trained
from gamelens.runs.user_code import is_reference

SCOPE = re.compile(r"(.*) Mean payoff per (.+), with its 95% interval:")
PLACE = re.compile(r"\d+\. (.*): (\S+ \(\S+ to \S+\))", re.DOTALL)


def tournament_document(source: Source) -> Document:
    findings = list(source.summary["findings"])
    [scope] = [found for line in findings if (found := SCOPE.fullmatch(line))]
    places = [found for line in findings if (found := PLACE.fullmatch(line))]  # the standings hold them all
    findings = [line for line in findings if line not in {found.string for found in (scope, *places)}]
    per, (first, payoff) = scope[2], places[0].groups()
    is_ahead = len(places) > 1 and source.summary.get("leaders") == [first]
    headline = f"{first} {'earns most' if is_ahead else 'heads the standings'}, with {payoff} per {per}."
    ties = taken(findings, "The matches do not establish")
    followers = [f"Next: {'; '.join(' with '.join(place.groups()) for place in places[1:3])}."] if places[1:] else []
    warnings = taken(findings, "cut off after", "need every line-up") + _retrained(source)
    if "replicator.csv" in source.files and "dynamics" not in source.summary:
        warnings.append("Its replicator shares were read at a fixed time, and may name a winner among equal entrants.")
    columns = _columns(per)

    def part(title: str, phrases: list[str], pictures: dict[str, str], tables: dict[str, str]) -> Part:
        return Part(title, taken(findings, *phrases), source.pictures(pictures), source.tables(tables, columns))

    parts = [
        part(
            "Standings",
            [],
            {"standings": f"Each entrant's mean payoff per {per}, with its 95% interval."},
            {"standings": "The best first: means over the line-ups and seats held, and how often each outcome came."},
        ),
        part(
            "Cross-play",
            [],
            {"cross_play": "What the entrant of each row earns where the opponent of each column holds another seat."},
            {"cross_play": "Each entrant's payoff beside each opponent."},
        ),
        part(
            "Population dynamics",
            ["one population fills", "a population of its own", "Treated as equal", "No simplex"],
            {
                "replicator": "Each entrant's share of a population in which those that earn more spread.",
                "simplex": "Where populations of three of the entrants go from different starts.",
            },
            {
                "long_run": "Where the shares end, or their mean over a cycle. The lowest and highest span its swings.",
                "replicator": "The shares over time, from equal shares.",
            },
        ),
        part(
            "Takeovers",
            ["Alpha-rank"],
            {
                "alpha_rank": "Each entrant's share of the time as the resident, when mutants are rare.",
                "fixation": "The chance that one mutant of each row takes over the residents of each column.",
            },
            {"alpha_rank": "The masses of alpha-rank.", "fixation": "The chance that one mutant takes over."},
        ),
        part(
            "Behaviour",
            ["of the room that opponents leave"],
            {"shock_response": "How each entrant answers one raised or lowered bid of the next seat."},
            {
                "behaviour": "Greed is the share of the opponents' room that an entrant takes, and altruism the share "
                "of their overreach that it yields: 0 is no reaction, 1 a full match, and less than 0 the opposite.",
                "shock_response": "Bids and payoffs with and without the shock.",
            },
        ),
        part(
            "Exploitability",
            ["The best-response gap"],
            {},
            {"best_response_gap": "What a newly evolved network gains in an entrant's seat. A better one may exist."},
        ),
        part("Line-ups", [], {}, {"lineups": "Every line-up that played."}),
    ]
    game = f"{source.summary['game']}: {scope[1]} Brackets hold 95% intervals."
    opening = [" ".join([headline, *ties]), *followers, *findings, game]
    return source.document("tournament", warnings, opening, parts, _command(source))


def _retrained(source: Source) -> list[str]:
    """Only a run's name is recorded, so it is looked for around the tournament's folder and beside it."""
    if not (source.folder and source.inputs):
        return []
    parent, changed = source.folder.path.resolve().parent, []
    for label, entered in source.inputs.get("the runs", {}).items():
        with suppress(InputError):  # it is elsewhere
            if entry_digest(Run(read_trained(parent if parent.name == label else parent / label))) != entered:
                changed.append(f"The run {label} now holds other agents than those that played here.")
    return changed


def _columns(per: str) -> dict[str, Column]:
    plain = ("entrant", "opponent", "mutant", "resident", "seat", "time", "greed", "altruism", "shock")
    return {name: Column(name.capitalize()) for name in plain} | {
        "mean_payoff": Column(f"Mean payoff per {per}", has_interval=True),
        "(.*)_rate": Column(r"Outcome: \1", is_share=True),
        r"payoff_(?:in_seat_)?(\d+)": Column(r"Payoff in seat \1"),
        r"seat_(\d+)": Column(r"Seat \1"),
        "share": Column("Share", is_share=True, has_interval=True),
        "lowest": Column("Lowest", is_share=True),
        "highest": Column("Highest", is_share=True),
        "mass": Column("Time as the resident", is_share=True, has_interval=True),
        "probability": Column("Chance of taking over", is_share=True, has_interval=True),
        "altruism_(first|second)": Column(r"Altruism to the \1 opponent"),
        "round": Column("Rounds since the shock"),
        "shocked_(.*)": Column(r"Shocked \1"),
        "unshocked_(.*)": Column(r"Unshocked \1"),
        "payoff": Column(f"Payoff per {per}"),
        "exploiter_payoff": Column("Exploiter's payoff"),
        "gap_lower_bound": Column("Gap, at least"),
        "stderr": Column("Standard error"),
    }


def _command(source: Source) -> tuple[str, str]:
    if source.inputs is None:
        return f'gamelens.run_tournament(game, entrants, config="{SETTINGS}")', "Played from Python."
    entrants = [word for name in source.settings["entrants"] or () for word in ("--entrant", name)]
    if "the runs" not in source.inputs:
        command = shlex.join(["gamelens", "tournament", *entrants, "--config", SETTINGS])
        return command, "Add any runs and --game that it was given: this folder does not record them."
    runs, game = list(source.inputs["the runs"]), source.inputs["the game's name"]
    chosen = ["--game", game] if is_reference(game) or not runs else []  # runs name a built-in game themselves
    command = shlex.join(["gamelens", "tournament", *runs, *chosen, *entrants, "--config", SETTINGS])
    return command, "Runs are named by the ends of their paths, and entered as they were then." if runs else ""
