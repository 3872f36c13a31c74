"""Tournaments of any agents in any game."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from gamelens.aliases import Progress, no_progress
from gamelens.analysis.wording import cut_off_in_words, listing
from gamelens.api.exploitation import exploitation
from gamelens.api.own import ChosenGame, Entries, by_name, choose_game, field_of
from gamelens.api.populations import populations
from gamelens.api.run import Run, require_one_kind
from gamelens.api.sections import Tabled
from gamelens.api.standings import standings_of
from gamelens.errors import InputError, require_count
from gamelens.games import Game
from gamelens.report.section import Section
from gamelens.runs.user_code import UserCode
from gamelens.scenarios import scenario_named
from gamelens.scenarios.scenario import Entrant, Scenario
from gamelens.settings.base import Config
from gamelens.settings.commands import TournamentSettings
from gamelens.tournament import round_robin

SEATS_NOTE = "Every entrant plays every seat. If seats have different roles, read the payoffs by seat in standings.csv."


class TournamentResult(Tabled):
    def __repr__(self) -> str:
        return f"TournamentResult({len(self.standings)} entrants, led by {listing(self.summary['leaders'])})"

    @property
    def standings(self) -> pd.DataFrame:
        """A row for each entrant, the best first."""
        return self.tables["standings"]

    @property
    def cross_play(self) -> pd.DataFrame:
        """The row's mean payoff where the column holds another seat."""
        if "cross_play" not in self.tables:
            raise InputError("A game with a single seat has no cross-play.")
        order = self.standings["entrant"]
        return (
            self.tables["cross_play"].pivot(index="entrant", columns="opponent", values="mean_payoff").loc[order, order]
        )

    def _overview(self) -> pd.DataFrame:
        return self.standings


def run_tournament(
    game: Game | str,
    entrants: Entries,
    *,
    config: Config = None,
    out: Path | str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> TournamentResult:
    """Play every line-up of `entrants`: agents, functions of the visible features, or names of scripted players.

    They come in a list, or in a dict by name. `settings` are those of `gamelens tournament`, such as `matches`.
    """
    chosen = TournamentSettings.load(config, **settings)
    with UserCode() as code:
        given = choose_game(game, code)
        rules = common_game(given, [], chosen)
        agents = field_of(by_name(entrants, scenario_named(rules.scenario), rules), rules, code)
        field = {name: Entrant([agent] * rules.players) for name, agent in agents.items()}
        result = hold_tournament(rules, field, chosen, [], progress)
    return result.saved_to(out, overwrite)


def common_game(game: ChosenGame, runs: Sequence[Run], settings: TournamentSettings) -> Game:
    """The one game in which the agents of these runs can all meet."""
    require_one_kind(runs, "meet")
    games = [run.game for run in runs]
    if game.own:  # its rules are its own to set
        return Scenario[Game]().tournament_game([game.own], settings)
    scenario = runs[0].scenario if runs else game.scenario_for("evolve")
    facts = [scenario.facts(scenario.tournament_game([own], settings)) for own in games]
    for run, own in zip(runs[1:], facts[1:], strict=True):
        if differing := [name for name in own if own[name] != facts[0][name]]:
            name = differing[0]
            advice = scenario.advice.get(name, f"They have {facts[0][name]} and {own[name]}.")
            raise InputError(f"The agents of {runs[0]} and {run} cannot meet: their {name} differs. {advice}")
    return scenario.tournament_game(games, settings)


def check_tournament(game: Game, field: Mapping[str, Entrant], settings: TournamentSettings) -> None:
    if not field:
        raise InputError("The tournament has no entrants. Give a RUN, or --entrant.")
    if settings.players not in (None, game.players):
        raise InputError(f"These entrants cannot meet with {settings.players} players: their game has {game.players}.")
    if unknown := [name for name in settings.simplex or () if name not in field]:
        raise InputError(f"--simplex names {unknown[0]!r}, which is not among the entrants: {', '.join(field)}.")
    if settings.simplex and len(set(settings.simplex)) < 3:
        raise InputError("--simplex takes three different entrants.")
    if "population" in settings.model_fields_set:  # a game with more seats than the default has no dynamics
        require_count("population", settings.population, least=game.players)
    if settings.exploit:
        scenario_named(game.scenario).require_exploitable(game)


def hold_tournament(
    game: Game, field: Mapping[str, Entrant], settings: TournamentSettings, notes: Sequence[str], progress: Progress
) -> TournamentResult:
    check_tournament(game, field, settings)
    scenario = scenario_named(game.scenario)
    matches, agents = settings.matches or scenario.tournament_matches, {name: own.agent for name, own in field.items()}
    played = round_robin(game, agents, matches, settings.rounds, settings.max_lineups, settings.seed, progress)
    scope = f"{'All' if played.complete else 'A random'} {len(played.lineups):,} line-ups, {matches:,} matches each."
    standings = standings_of(played, game, scope)
    table = standings.tables["standings"]
    known_alike = len({scenario.situation(game, seat) for seat in range(game.players)}) == 1
    selection = scenario.selection if settings.selection is None else settings.selection
    dynamics, about_dynamics = populations(played, settings, list(table["entrant"]), known_alike, selection)
    leading = dict(zip(played.names, played.leaders(), strict=True))
    sections = [
        Section(cut_off_in_words(played.cut_off, settings.rounds or game.rounds)),
        standings,
        dynamics,
        scenario.tournament_section(game, field, settings.seed),
        exploitation(game, field, played.per, settings.seed, progress) if settings.exploit else Section(),
    ]
    summary = {
        "game": type(game).__name__,
        "lineups": len(played.lineups),
        "sampled": not played.complete,
        "matches": matches,
        "standings": table.to_dict("records"),
        "leaders": [name for name in table["entrant"] if leading[name]],
        "dynamics": about_dynamics,
        "notes": notes if known_alike else [*notes, SEATS_NOTE],
    }
    return TournamentResult("tournament", settings.model_dump(), Section.joined(sections), summary)
