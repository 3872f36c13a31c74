"""`gamelens tournament`: standings, population dynamics and behaviour."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gamelens.agents import Blueprint
from gamelens.aliases import Progress, no_progress
from gamelens.errors import InputError, require_count
from gamelens.games import AdAuction, DivideTheDollar, Game
from gamelens.games.conformance import fingerprint
from gamelens.runs.files import digest, to_json
from gamelens.runs.output import claim
from gamelens.runs.settings import TournamentSettings
from gamelens.runs.tables import to_csv
from gamelens.runs.user_code import reference_digest
from gamelens.tournament import Tournament, round_robin
from gamelens.workflows import strategic_analysis as analysis
from gamelens.workflows.entrants import common_game, gather_entrants
from gamelens.workflows.loading import TrainedRun
from gamelens.workflows.result import Result

DEFAULT_OUT = Path("runs/tournament")
MATCHES, AUCTIONS = 100, 5000  # for each line-up
MOST_NAMED = 10
SEATS_NOTE = "Every entrant plays every seat. If seats have different roles, read the payoffs by seat in standings.csv."


def tournament(
    runs: Sequence[Path | str] | None = None,
    out: Path | str = DEFAULT_OUT,
    *,
    entrants: Sequence[str] | None = None,
    config: Path | str | dict[str, Any] | None = None,
    game: str | Game | None = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> Result:
    """The agents of `runs` meet `entrants`: scripted players by name, by default all, and agents as FILE.py:NAME."""
    settings = TournamentSettings.load(config, entrants=entrants or None, **flags)
    own_agents = [entry for entry in settings.entrants or () if ".py:" in entry]
    if own_agents and not entrants:
        raise InputError(f"The settings name {own_agents[0]}, but run no code. Pass it with --entrant.")
    trained = [TrainedRun(run) for run in runs or ()]
    rules = common_game(trained, settings, game)
    field = gather_entrants(trained, settings.entrants, rules)
    if unknown := [name for name in settings.simplex or () if name not in field]:
        raise InputError(f"--simplex names {unknown[0]!r}, which is not among the entrants: {', '.join(field)}.")
    require_count("population", settings.population, least=rules.players)
    if settings.exploit and isinstance(rules, AdAuction):
        raise InputError("--exploit evolves neural players. For bidders, see best_response_ratio in metrics.csv.")
    if settings.exploit:
        Blueprint(rules)  # refuses a game that networks cannot play
    if settings.simplex and len(set(settings.simplex)) < 3:
        raise InputError("--simplex takes three different entrants.")

    code = sorted(reference_digest(one) for one in (game, *own_agents) if isinstance(one, str))
    conduct = {name: fingerprint(rules, field[name].agent) for name in sorted(field)}
    digests = {"the entrants or the game": digest(to_json([code, conduct]))}
    identity = settings.model_dump() | {"entrants": settings.entrants and sorted(settings.entrants), "digests": digests}
    with claim(out, "tournament", identity, overwrite) as folder:
        if folder.finished:
            return Result.of(folder, reused=True)
        folder.reserve("standings.csv", "lineups.csv", "cross_play.csv")
        matches = settings.matches or (AUCTIONS if isinstance(rules, AdAuction) else MATCHES)
        agents = {name: entrant.agent for name, entrant in field.items()}
        played = round_robin(rules, agents, matches, settings.rounds, settings.max_lineups, settings.seed, progress)
        scope = (
            f"{'All' if played.complete else 'A random'} {len(played.lineups):,} line-ups, {matches:,} matches each."
        )
        parts = [_standings(played, rules, scope)]
        ranked = list(parts[0].tables["standings"]["entrant"])
        parts.append(analysis.populations(played, settings, ranked))
        if isinstance(rules, DivideTheDollar):
            parts.append(analysis.behaviour(rules, field, settings.seed))
        if settings.exploit:
            parts.append(analysis.exploitation(rules, field, settings.seed, progress))

        files = {f"{name}.csv": to_csv(table) for part in parts for name, table in part.tables.items()}
        if figures:
            from gamelens.report.style import as_files

            files |= as_files({name: images for part in parts for name, images in part.draw().items()})
        folder.write_all(files)
        summary = {
            "game": type(rules).__name__,
            "lineups": len(played.lineups),
            "sampled": not played.complete,
            "matches": matches,
            "standings": parts[0].tables["standings"].to_dict("records"),
            "findings": [line for part in parts for line in part.findings],
            "notes": list(dict.fromkeys(note for run in trained for note in run.notes))
            + [SEATS_NOTE] * (game is not None),
        }
        folder.finish(summary)
        return Result.of(folder)


def _standings(played: Tournament, game: Game, scope: str) -> analysis.Part:
    names, (means, margins) = np.array(played.names), played.standings()
    rates = {f"{outcome}_rate": column for outcome, column in zip(game.outcomes, played.outcome_rates.T, strict=True)}
    table = {"entrant": names, "mean_payoff": means, "ci_low": means - margins, "ci_high": means + margins}
    table |= {name: played.mean_over_seats(column[:, None]) for name, column in rates.items()}
    for seat, (held, payoffs) in enumerate(zip(played.lineups.T, played.payoffs.T, strict=True)):
        table[f"payoff_in_seat_{seat}"] = pd.Series(payoffs).groupby(held).mean().reindex(range(len(names))).to_numpy()
    order = np.argsort(-means, kind="stable")
    standings, cross_play = pd.DataFrame(table).iloc[order], played.cross_play()[np.ix_(order, order)]
    lineups = {f"seat_{seat}": names[held] for seat, held in enumerate(played.lineups.T)}
    lineups |= {f"payoff_{seat}": payoffs for seat, payoffs in enumerate(played.payoffs.T)} | rates

    def draw() -> dict[str, Any]:
        from gamelens.report import tournament_figures as figures

        caption = f"{scope} Any further seats hold every entrant equally often."
        labels = ("Entrant", "Opponent")
        return {
            "standings": figures.standings_plot(
                standings, f"{scope} Bars: 95% intervals, for these entrants as they are."
            ),
            "cross_play": figures.heat_map(
                cross_play, list(names[order]), "Cross-play", labels, "Entrant's mean payoff", caption
            ),
        }

    tables = {
        "standings": standings,
        "lineups": pd.DataFrame(lineups),
        "cross_play": analysis.tidy_square(cross_play, names[order], "entrant", "opponent", "mean_payoff"),
    }
    places = [
        f"{place}. {row.entrant}: {row.mean_payoff:.4f} ({row.ci_low:.4f} to {row.ci_high:.4f})"
        for place, row in enumerate(standings.head(MOST_NAMED).itertuples(), 1)
    ]
    return analysis.Part(
        [f"{len(names)} entrants. {scope} Mean payoff per round, with its 95% interval:", *places], tables, draw
    )
