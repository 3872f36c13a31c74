"""Figures of how training went."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gamelens.aliases import Array
from gamelens.report.style import BLUE, GREEN, GREY, PALETTE, RED, new_figure, rendered, short

OUTCOME_STYLES = (("coordinated", BLUE, "o"), ("subsidised", GREEN, "^"), ("uncoordinated", RED, "x"))


@rendered
def curves(table: pd.DataFrame, step: str, series: str, measures: Sequence[str], title: str, caption: str) -> Figure:
    """A panel for each measure, a line for each series. Where steps repeat, a band spans the repeats."""
    across = min(len(measures), 2 if len(measures) == 4 else 3)
    down = -(-len(measures) // across)
    figure = new_figure(max(1.4 + 2.8 * across, 6.4), max(0.7 + 2.0 * down, 3.2), title, caption)
    grid = figure.subplots(down, across, squeeze=False).ravel()
    lines = {}
    for axes, measure in zip(grid, measures, strict=False):
        for k, (name, own) in enumerate(table.groupby(series, sort=False)):
            by_step = own.groupby(step)[measure].agg(["mean", "min", "max"]).dropna()
            style = {"color": PALETTE[k % len(PALETTE)], "linestyle": ("-", "--", ":")[k // len(PALETTE) % 3]}
            (lines[name],) = axes.plot(by_step["mean"], linewidth=1.2, marker="o" if len(by_step) < 4 else "", **style)
            if (by_step["max"] > by_step["min"]).any():
                axes.fill_between(
                    by_step.index, by_step["min"], by_step["max"], color=style["color"], alpha=0.18, linewidth=0
                )
        axes.set(
            title=short(
                measure.replace("_", " ").replace("ctr", "click-rate").capitalize().replace("rmse", "RMSE"), 44
            ),
            xlabel=step.capitalize(),
        )
        if measure == "ctr_bias" and table[measure].max() > 10:  # an untrained model is out by powers of ten
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:.0e}")
        if measure == "best_response_ratio" and table[measure].min() < 0:
            axes.set_ylim(0, 1.1)
        axes.locator_params(axis="x", integer=True, nbins=5)
    for axes in grid[len(measures) :]:
        axes.set_visible(False)
    if 1 < len(lines) <= 16:
        figure.legend(lines.values(), [short(name, 24) for name in lines], loc="outside right center")
    return figure


@rendered
def bid_space(bids: Array, outcomes: Array, subsidy: float, title: str) -> Figure:
    """Self-play `bids` (rounds, matches, players) and their `outcomes`, beside the plane and the hemisphere.

    The section is exact for any number of players; three players also get the view in space.
    """
    players = bids.shape[-1]
    caption = "Points are rounds of self-play from fresh openings, and stars last rounds. On the plane, bids total 1."
    caption += " Rounds far outside these axes are left out."
    figure = new_figure(8.6 if players == 3 else 5.4, 4.2, title, caption)
    radius, root = subsidy / players**0.5, players**0.5
    totals, unevenness = bids.sum(axis=-1), np.linalg.norm(bids - bids.mean(axis=-1, keepdims=True), axis=-1)

    section = figure.add_subplot(1, 1 + (players == 3), 1 + (players == 3))
    arc = np.linspace(0, np.pi / 2, 60)
    section.fill_between(
        radius * np.sin(arc), 1, 1 + root * radius * np.cos(arc), color=GREEN, alpha=0.15, label="hemisphere"
    )
    section.axhline(1, color=GREY, linewidth=1, label="plane")
    for k, (name, colour, marker) in enumerate(OUTCOME_STYLES):
        section.scatter(
            unevenness[outcomes == k],
            totals[outcomes == k],
            10,
            colour,
            marker=marker,
            linewidths=0.6,
            alpha=0.6,
            label=name,
        )
    section.scatter(unevenness[-1], totals[-1], 70, "black", marker="*", linewidths=0)
    section.set(xlabel="Distance from equal bids", ylabel="Total of the bids")
    reach = max(2.5 * subsidy, 0.1, 1.2 * float(np.abs(totals[-1] - 1).max()))
    section.set(xlim=(-0.02 * reach, max(reach / root, 1.2 * unevenness[-1].max())), ylim=(1 - reach, 1 + reach))
    figure.legend(loc="outside right center")
    figure.get_layout_engine().set(wspace=0.15)  # type: ignore[union-attr, call-arg]
    if players == 3:
        _in_space(figure, bids, outcomes, radius)
    return figure


def _in_space(figure: Figure, bids: Array, outcomes: Array, radius: float) -> None:
    axes = figure.add_subplot(1, 2, 1, projection="3d", computed_zorder=False)
    reach = max(2.2 * radius, 0.1, 1.2 * float(np.abs(bids[-1] - 1 / 3).max()))
    frame = np.array([[1, -1, 0], [1, 1, -2], [1, 1, 1]]) / np.sqrt([[2], [6], [3]])  # two in the plane, one across
    around, up = np.meshgrid(np.linspace(0, 2 * np.pi, 25), np.linspace(0, np.pi / 2, 7))
    dome = np.stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)], axis=-1)
    corners = reach * np.array([[1, -1, 0], [1, 0, -1], [0, 1, -1], [-1, 1, 0], [-1, 0, 1], [0, -1, 1]]) + 1 / 3
    axes.plot_trisurf(*corners.T, color=GREY, alpha=0.15, shade=False)
    axes.plot_wireframe(*(1 / 3 + radius * dome @ frame).transpose(2, 0, 1), color=GREEN, linewidth=0.4, alpha=0.7)
    near = (np.abs(bids - 1 / 3) <= reach).all(axis=-1)
    for k, (_, colour, marker) in enumerate(OUTCOME_STYLES):
        axes.scatter(
            *bids[near & (outcomes == k)].T, s=7, c=colour, marker=marker, linewidths=0.5, depthshade=False, alpha=0.6
        )
    axes.scatter(*bids[-1].T, s=70, c="black", marker="*", linewidths=0, depthshade=False)
    limits = (1 / 3 - reach, 1 / 3 + reach)
    axes.set(
        xlim=limits,
        ylim=limits,
        zlim=limits,
        xlabel="Bid of player 0",
        ylabel="Bid of player 1",
        zlabel="Bid of player 2",
    )
    axes.set_box_aspect((1, 1, 1), zoom=0.85)
    axes.view_init(12, -32)
    axes.locator_params(nbins=4)
