"""The parts of a tournament's result that go beyond its standings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array, Progress
from gamelens.evolution import best_response_gap
from gamelens.games import DivideTheDollar, Game
from gamelens.runs.settings import TournamentSettings
from gamelens.tournament import (
    Tournament,
    fixation_probabilities,
    greed_and_altruism,
    replicator_dynamics,
    shock_response,
)
from gamelens.workflows.entrants import Entrant

HORIZON = 300  # of the replicator dynamics, over the range of the payoffs
SHOCK = 0.45  # of the equal share
MOST_LINES = 8


@dataclass(frozen=True)
class Part:
    findings: list[str]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    draw: Callable[[], dict[str, Any]] = dict


def tidy_square(table: Array, names: Array, down: str, across: str, value: str) -> pd.DataFrame:
    return pd.DataFrame({down: names.repeat(len(names)), across: np.tile(names, len(names)), value: table.ravel()})


def populations(played: Tournament, settings: TournamentSettings, ranked: Sequence[str]) -> Part:
    if not played.complete:
        return Part(["Population dynamics need every line-up: enter fewer, or raise max_lineups."])
    if len(ranked) < 2:
        return Part([])
    order, names = [played.names.index(name) for name in ranked], np.array(ranked)
    payoffs = played.payoff_tensor()
    payoffs = payoffs[np.ix_(*[order] * payoffs.ndim)]
    times = HORIZON / (np.ptp(payoffs) or 1) * np.linspace(0, 1, 201) ** 2
    shares = replicator_dynamics(payoffs, np.full(len(names), 1 / len(names)), times)
    path = pd.DataFrame(
        {"time": times.repeat(len(names)), "entrant": np.tile(names, len(times)), "share": shares.ravel()}
    )
    fixation = fixation_probabilities(payoffs, settings.population, settings.selection)

    def draw() -> dict[str, Any]:
        from gamelens.report import tournament_figures, training_figures

        leading = path[path["entrant"].isin(names[np.argsort(-shares.max(axis=0))[:MOST_LINES]])]
        caption = f"From equal shares; at most the {MOST_LINES} entrants that peak highest are drawn."
        about = f"Moran process with {settings.population} members and fitness exp({settings.selection:g} x payoff)."
        about += f" A neutral mutant has {1 / settings.population:.3g}."
        figures = {
            "replicator": training_figures.curves(
                leading, "time", "entrant", ["share"], "Replicator dynamics", caption
            ),
            "fixation": tournament_figures.heat_map(
                fixation, ranked, "Fixation", ("Mutant", "Resident"), "Chance of taking over", about
            ),
        }
        if len(three := list(settings.simplex or ranked[:3])) == 3:
            among = payoffs[np.ix_(*[[ranked.index(name) for name in three]] * payoffs.ndim)]
            starts = [np.array([a, b, 8 - a - b]) / 8 for a in range(1, 7) for b in range(1, 8 - a)]
            figures["simplex"] = tournament_figures.simplex(
                [replicator_dynamics(among, s, times) for s in starts], three
            )
        return figures

    survivors = ", ".join(
        f"{names[k]} {shares[-1, k]:.0%}" for k in np.argsort(-shares[-1])[:5] if shares[-1, k] >= 0.01
    )
    tables = {"replicator": path, "fixation": tidy_square(fixation, names, "mutant", "resident", "probability")}
    return Part(
        [f"From equal shares, the replicator dynamics reach at time {times[-1]:,.0f}: {survivors}."], tables, draw
    )


def behaviour(game: DivideTheDollar, entrants: Mapping[str, Entrant], seed: int) -> Part:
    measures = [(name, *greed_and_altruism(game, entrant.agent, seed)) for name, entrant in entrants.items()]
    shocks = pd.concat(
        pd.DataFrame({"entrant": name, "shock": size} | shock_response(game, entrant.table, entrant.seat, size, seed))
        for name, entrant in entrants.items()
        for size in (-SHOCK / game.players, SHOCK / game.players)
    )

    def draw() -> dict[str, Any]:
        from gamelens.report.tournament_figures import shock_panels

        return {"shock_response": shock_panels(shocks)}

    findings = [
        f"{name} takes {greed:.0%} of the room that opponents leave, and yields {altruism:.0%} of their overreach."
        for name, greed, altruism in measures
        if entrants[name].trained
    ]
    table = pd.DataFrame(measures, columns=["entrant", "greed", "altruism"])
    return Part(findings[:MOST_LINES], {"behaviour": table, "shock_response": shocks}, draw)


def exploitation(game: Game, entrants: Mapping[str, Entrant], seed: int, progress: Progress) -> Part:
    """For the trained players, or for all entrants if none is trained."""
    chosen = [name for name, entrant in entrants.items() if entrant.trained] or list(entrants)
    rows, findings = [], []
    for done, name in enumerate(chosen, 1):
        gap = best_response_gap(game, entrants[name].table, entrants[name].seat, seed=seed)
        rows.append((name, gap.payoff, gap.exploiter_payoff, gap.lower_bound, gap.stderr))
        findings.append(
            f"The best-response gap of {name} is at least {gap.lower_bound:.4f} a round (standard error "
            f"{gap.stderr:.1g}), a lower bound: a better exploiter may exist."
        )
        progress("Evolving exploiters", done, len(chosen))
    columns = ["entrant", "payoff", "exploiter_payoff", "gap_lower_bound", "stderr"]
    return Part(findings, {"best_response_gap": pd.DataFrame(rows, columns=columns)})
