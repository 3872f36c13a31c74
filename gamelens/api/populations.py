"""Population dynamics of a tournament, as tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.api import population_findings as words
from gamelens.report.section import Drawings, Section
from gamelens.settings.commands import TournamentSettings
from gamelens.tournament import Tournament
from gamelens.tournament.evidence import interval
from gamelens.tournament.long_run import Path
from gamelens.tournament.outlook import outlook, triangle
from gamelens.tournament.populations import Populations
from gamelens.tournament.takeovers import selection_for, takeovers
from gamelens.tournament.ties import equal_rows, without_noise_between_twins

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_TIMES = 400  # in replicator.csv


@dataclass(frozen=True)
class Layout:
    """Turns arrays by population and entrant into rows, in the order of the standings."""

    names: Array
    order: Array
    populations: int

    def rows(self, keys: Sequence[str], **columns: Array) -> pd.DataFrame:
        """Each column is (populations, entrants, ...), with an axis of entrants for each key."""
        seat, *places = np.indices((self.populations, *[len(self.names)] * len(keys))).reshape(len(keys) + 1, -1)
        entrants = [self.order[place] for place in places]
        table = {key: self.names[own] for key, own in zip(keys, entrants, strict=True)}
        table |= {name: column[seat, *entrants] for name, column in columns.items()}
        return pd.DataFrame(table | ({"seat": seat} if self.populations > 1 else {}))

    def estimates(self, keys: Sequence[str], name: str, estimate: Array, resampled: Array) -> pd.DataFrame:
        low, high = interval(estimate, resampled)
        return self.rows(keys, **{name: estimate}, ci_low=low, ci_high=high)

    def path(self, path: Path) -> pd.DataFrame:
        """A cycle is cut short, as thinning would blur it."""
        last = min(len(path.times), MOST_TIMES) - 1 if path.ending == "cycle" else len(path.times) - 1
        kept = np.unique(np.linspace(0, last, MOST_TIMES).round().astype(int))
        one = self.rows(["entrant"], share=path.shares[0])
        table = one.iloc[np.tile(one.index, len(kept))].reset_index(drop=True)
        table.insert(0, "time", path.times[kept].repeat(len(one)))
        return table.assign(share=path.shares[kept][..., self.order].ravel())


def populations(
    played: Tournament, settings: TournamentSettings, ranked: Sequence[str], known_alike: bool, selection: float | None
) -> tuple[Section, dict[str, object] | None]:
    """The section, and what the summary records of it. Without a `selection`, it follows the payoffs' scale."""
    if not played.complete:
        return Section(["Population dynamics need every line-up: enter fewer, or raise max_lineups."]), None
    if len(ranked) < 2:
        return Section(), None
    measured = Populations.of(played, known_alike)
    pooled, by_seat = without_noise_between_twins(measured), measured.count > 1
    strength = selection_for(pooled) if selection is None else selection
    future = outlook(measured, pooled, settings.seed)
    moran = takeovers(measured, pooled, settings.population, strength, settings.seed)
    twins = [equal_rows(table, pooled.rounding) for table in pooled.tables]

    path = future.path
    layout = Layout(np.array(played.names), np.array([played.names.index(name) for name in ranked]), measured.count)
    long_run = path.long_run if path.has_long_run else np.full_like(path.long_run, np.nan)
    swings = layout.rows(["entrant"], lowest=path.late.min(axis=0), highest=path.late.max(axis=0))
    tables = {
        "replicator": layout.path(path),
        "long_run": layout.estimates(["entrant"], "share", long_run, future.resampled).join(
            swings[["lowest", "highest"]]
        ),
        "fixation": layout.estimates(["mutant", "resident"], "probability", moran.fixation, moran.resampled_fixation),
    }
    if moran.masses is not None:
        tables["alpha_rank"] = layout.estimates(["entrant"], "mass", moran.masses, moran.resampled_masses)
    process = f"{settings.population} members and fitness exp({strength:.3g} x payoff per {played.per})"
    findings = [
        *words.seating(measured, known_alike),
        *words.twins(layout.names, twins),
        *words.replicator(layout.names, future, twins),
        *words.alpha_rank(layout.names, moran, twins, process),
    ]
    if by_seat and settings.simplex:
        findings.append("No simplex is drawn: it shows a single population.")

    def drawings() -> Drawings:
        from gamelens.report.tournament_figures import fixation_plot, intervals_plot, shares_plot

        tied = "Entrants that the matches cannot tell apart are treated as equal."
        is_cut_short = tables["replicator"]["time"].max() < path.times[-1]
        drawn = " Only the start is drawn." if is_cut_short else ""
        course = f"{words.course(future)}{drawn} {tied} long_run.csv has the intervals."
        about = f"Moran process with {process}. A neutral mutant has {1 / settings.population:.3g}. {tied}"
        in_order = moran.fixation[:, layout.order][:, :, layout.order]
        figures: Drawings = {
            "replicator": partial(
                shares_plot, tables["replicator"], path.ending != "cycle" or not path.has_long_run, course
            ),
            "fixation": partial(fixation_plot, in_order, ranked, about),
        }
        if "alpha_rank" in tables:
            caption = f"With {process}. Lines: 95% intervals from resampled matches. {tied}"
            labels = "Alpha-rank", "Share of the time as the resident"
            figures["alpha_rank"] = partial(intervals_plot, tables["alpha_rank"], "mass", *labels, caption)
        if len(three := list(settings.simplex or ranked[:3])) == 3 and not by_seat:
            figures["simplex"] = partial(_simplex, pooled, [played.names.index(name) for name in three], three)
        return figures

    summary: dict[str, object] = {
        "populations": measured.count,
        "seats_alike": "declared" if known_alike else "no" if by_seat else "measured",
        "replicator": words.ending(future),
        "selection": strength,
        "tied": [[layout.names[group].tolist() for group in own] for own in twins],
    }
    return Section(findings, tables, drawings), summary


def _simplex(pooled: Populations, corners: list[int], names: list[str]) -> "Figure":
    from gamelens.report.tournament_figures import simplex

    return simplex(triangle(pooled, corners), names)
