"""`gamelens tournament`: standings, population dynamics and behaviour."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gamelens.aliases import Progress, no_progress
from gamelens.api.learners import LearnerSources
from gamelens.api.loading import open_run
from gamelens.api.own import GameSource, checked_agent, choose_game
from gamelens.api.run import Run, run_labels
from gamelens.api.tournaments import check_tournament, common_game, hold_tournament
from gamelens.api.versions import entry_digest
from gamelens.errors import InputError
from gamelens.games import Game
from gamelens.runs.store import Earlier, Request, Result, store
from gamelens.runs.user_code import UserCode, is_reference, split_reference
from gamelens.scenarios import scenario_named
from gamelens.scenarios.scenario import NO_ONE, Entrant
from gamelens.settings.base import Config
from gamelens.settings.commands import TournamentSettings

DEFAULT_OUT = Path("runs/tournament")
TABLES = ("standings.csv", "lineups.csv", "cross_play.csv")


def tournament(
    runs: Sequence[Path | str] | None = None,
    out: Path | str = DEFAULT_OUT,
    *,
    entrants: Sequence[str] | None = None,
    config: Config = None,
    game: GameSource = None,
    bidder: LearnerSources = None,
    edited_game: bool = False,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> Result:
    """The agents of `runs` meet `entrants`: scripted players by name, by default all, and agents as FILE.py:NAME."""
    settings = TournamentSettings.load(config, entrants=entrants or None, **flags)
    own_agents = list(filter(is_reference, settings.entrants or ()))
    if own_agents and not entrants:
        raise InputError(f"The settings name {own_agents[0]}, but run no code. Pass it with --entrant.")
    with UserCode() as code:
        chosen = choose_game(game, code)
        opened = [open_run(run, chosen, edited_game, bidder) for run in runs or ()]
        trained, rules = dict(zip(run_labels(opened), opened, strict=True)), common_game(chosen, opened, settings)
        field = _field(trained, settings.entrants, rules, code)
        check_tournament(rules, field, settings)
        digests = {
            "the runs": {label: entry_digest(run) for label, run in trained.items()},
            "the game's name": chosen.name or rules.scenario,
        }
        identity = settings.model_dump() | {"entrants": settings.entrants and sorted(settings.entrants)}
        has_own_code = chosen.own or own_agents or any(run.has_own_code for run in opened)
        earlier = Earlier.REPLACED if has_own_code else Earlier.REUSED
        request = Request("tournament", identity | {"digests": digests}, earlier, overwrite, reserved=TABLES)
        notes = [f"{label}: {alarm}" for label, run in trained.items() for alarm in run.alarms]
        notes += dict.fromkeys(note for run in opened for note in run.notes)
        return store(out, request, lambda _: hold_tournament(rules, field, settings, notes, progress).contents(figures))


def _field(runs: dict[str, Run], named: Sequence[str] | None, game: Game, code: UserCode) -> dict[str, Entrant]:
    field: dict[str, Entrant] = {}
    scenario = scenario_named(game.scenario)
    for label, run in runs.items():
        table = run.agents
        field |= {f"{label}/{name}": Entrant(table, seat, trained=True) for seat, name in enumerate(run.names)}
    for entry in dict.fromkeys(named or scenario.entrants(game)):
        if entry == NO_ONE:
            continue
        if is_reference(entry):
            name, agent = split_reference(entry)[1], checked_agent(code.load(entry), game)
        else:
            name, agent = entry, scenario.entrant(entry, game)
        if name in field:
            raise InputError(f"Two entrants are named {name!r}.")
        field[name] = Entrant([agent] * game.players)
    return field
