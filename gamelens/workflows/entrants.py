"""Who enters a tournament, and the one game in which they can all meet."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gamelens.agents import Agent
from gamelens.agents.scripted import SCRIPTED, Constant, Random
from gamelens.errors import InputError
from gamelens.games import AdAuction, DivideTheDollar, Game
from gamelens.runs.files import digest
from gamelens.runs.settings import TournamentSettings
from gamelens.runs.user_code import split_reference
from gamelens.workflows.loading import TrainedRun, user_agent, user_game

LEAST_MEMORY = 2  # what a user's agent can count on


@dataclass(frozen=True)
class Entrant:
    table: list[Agent]  # those it was trained with, or copies of itself
    seat: int = 0
    trained: bool = False

    @property
    def agent(self) -> Agent:
        return self.table[self.seat]


def run_labels(runs: Sequence[TrainedRun]) -> list[str]:
    """The shortest endings of the paths that tell the runs apart."""
    paths = [run.path.resolve() for run in runs]
    if len(set(paths)) < len(paths):
        raise InputError("The same run is given twice.")
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [Path(*path.parts[-depth:]).as_posix() for path in paths]


def require_same_kind(runs: Sequence[TrainedRun], to: str) -> None:
    for run in runs[1:]:
        if run.summary["game"] != runs[0].summary["game"]:
            difference = f"they were trained on different games ({runs[0].summary['game']} and {run.summary['game']})"
            raise InputError(f"The agents of {runs[0].path} and {run.path} cannot {to}: {difference}.")


def require_one_game(runs: Sequence[TrainedRun], game: str | Game | None, ignoring: Sequence[str] = ()) -> None:
    require_same_kind(runs, "meet")
    facts = [_facts(run.game(game)) for run in runs]
    for run, own in zip(runs[1:], facts[1:], strict=True):
        for what in [what for what in own if own[what] != facts[0][what] and what not in ignoring]:
            hint = {
                "world": "Train them with one --world-seed, and the same features and items.",
                "subsidy": "Choose the tournament's with --subsidy.",
            }.get(what, f"They have {facts[0][what]} and {own[what]}.")
            raise InputError(f"The agents of {runs[0].path} and {run.path} cannot meet: their {what} differs. {hint}")


def _facts(game: Game) -> dict[str, Any]:
    facts: dict[str, Any] = {"number of players": game.players}
    if isinstance(game, DivideTheDollar):
        facts["subsidy"] = game.subsidy
    if isinstance(game, AdAuction):
        catalogues = b"".join(part.tobytes() for catalogue in game.catalogues for part in vars(catalogue).values())
        facts["world"] = digest(catalogues + repr(game.context).encode())
        facts |= {"payment rule": "first price" if game.first_price else "second price", "reserve price": game.reserve}
    return facts


def common_game(runs: Sequence[TrainedRun], settings: TournamentSettings, game: str | Game | None) -> Game:
    require_one_game(runs, game, ignoring=["subsidy"] * (settings.subsidy is not None))
    first = runs[0].game(game) if runs else DivideTheDollar(settings.players or 3) if game is None else user_game(game)
    if settings.players not in (None, first.players):
        raise InputError(f"These entrants cannot meet with {settings.players} players: their game has {first.players}.")
    if game is not None or not isinstance(first, DivideTheDollar):
        if settings.noise or settings.subsidy is not None:
            raise InputError("--noise and --subsidy apply only to the built-in Divide the Dollar.")
        return first
    memory = max([LEAST_MEMORY, *(run.settings["memory"] for run in runs)])
    rounds = settings.rounds or max((run.settings["rounds"] for run in runs), default=first.rounds)
    subsidy = first.subsidy if settings.subsidy is None else settings.subsidy
    return DivideTheDollar(first.players, subsidy, memory, settings.noise, rounds)


def gather_entrants(runs: Sequence[TrainedRun], named: Sequence[str] | None, game: Game) -> dict[str, Entrant]:
    entrants: dict[str, Entrant] = {}
    for run, label in zip(runs, run_labels(runs), strict=True):
        table = run.agents()
        entrants |= {f"{label}/{name}": Entrant(table, seat, trained=True) for seat, name in enumerate(run.names)}
    offered = list(SCRIPTED) if isinstance(game, DivideTheDollar) else [] if isinstance(game, AdAuction) else ["random"]
    for entry in dict.fromkeys(named or offered):
        if entry == "none":
            continue
        name, agent = _named_entrant(entry, game, offered)
        if name in entrants:
            raise InputError(f"Two entrants are named {name!r}.")
        entrants[name] = Entrant([agent] * game.players)
    if not entrants:
        raise InputError("The tournament has no entrants. Give a RUN, or --entrant.")
    return entrants


def _named_entrant(entry: str, game: Game, offered: list[str]) -> tuple[str, Agent]:
    if ".py:" in entry:
        return split_reference(entry)[1], user_agent(entry, game)
    if entry in offered:
        return entry, SCRIPTED[entry](game) if isinstance(game, DivideTheDollar) else Random(game)
    if isinstance(game, DivideTheDollar):
        kind, _, bid = entry.partition(":")
        if kind == "constant" and bid.replace(".", "", 1).isdecimal() and float(bid) <= 1:
            return entry, Constant(float(bid))
        offered = [*offered, "constant:BID (from 0 to 1)"]
    choices = ", ".join([*offered, "none", "FILE.py:NAME"])
    raise InputError(f"{entry!r} is no entrant for the game {type(game).__name__}. Choose from: {choices}.")
