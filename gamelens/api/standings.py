"""What a tournament's line-ups come to: standings and cross-play."""

from functools import partial

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.wording import counted, listing, number_format
from gamelens.games import Game
from gamelens.report.section import Drawings, Section
from gamelens.tournament import Tournament

MOST_NAMED = 10


def standings_of(played: Tournament, game: Game, scope: str) -> Section:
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

    tables = {"standings": standings.reset_index(drop=True), "lineups": pd.DataFrame(lineups)}
    if game.players > 1:
        tables["cross_play"] = _tidy_square(cross_play, names[order], "entrant", "opponent", "mean_payoff")
    leading, unit = played.leaders(), f"Mean payoff per {played.per}"
    lead = means.max() - means[~leading].max() if not leading.all() else 0.0
    named = standings.head(MOST_NAMED)
    shown = number_format(named[["mean_payoff", "ci_low", "ci_high"]].to_numpy().ravel(), apart=lead)

    def drawings() -> Drawings:
        from gamelens.report.tournament_figures import cross_play_plot, intervals_plot

        lines = f"{scope} Lines: 95% intervals, for these entrants as they are."
        figures: Drawings = {"standings": partial(intervals_plot, standings, "mean_payoff", "Standings", unit, lines)}
        if "cross_play" in tables:
            seats = f"{scope} Each cell is a mean over the seats that the two can hold."
            seats += " The further seats hold every entrant equally often." if game.players > 2 else ""
            figures["cross_play"] = partial(cross_play_plot, cross_play, list(names[order]), played.per, seats)
        return figures

    findings = [f"{counted(len(names), 'entrant')}. {scope} {unit}, with its 95% interval:"]
    findings += [
        f"{place}. {row.entrant}: {shown(row.mean_payoff)} ({shown(row.ci_low)} to {shown(row.ci_high)})"
        for place, row in enumerate(named.itertuples(), 1)
    ]
    if leading.sum() > 1:
        findings.append(
            f"The matches do not establish which of {listing(names[order][leading[order]].tolist())} earns most."
        )
    return Section(findings, tables, drawings)


def _tidy_square(table: Array, names: Array, down: str, across: str, value: str) -> pd.DataFrame:
    return pd.DataFrame({down: names.repeat(len(names)), across: np.tile(names, len(names)), value: table.ravel()})
