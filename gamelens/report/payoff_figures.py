"""Figures of what earns a payoff."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from gamelens.aliases import Array
from gamelens.analysis.payoff.credit import Amounts, Credit, is_clear, part
from gamelens.analysis.payoff.input_findings import INTERVAL
from gamelens.analysis.wording import number_format
from gamelens.report.style import BLUE, GREY, RED, YELLOW, axes_for, short, styled

MOST_BARS = 14
MOST_IN_FULL_SIZE, MOST_LABELLED, MOST_LEGIBLE = 5, 10, 25  # agents in the heat map: for its numbers, and their names
DARK = 0.7  # of the colour scale: beyond it, numbers are white
LEAST_ROWS = 3  # of height for the heat map, so that its key has room for a label
COLUMN_WIDTH = 56  # points
UNCLEAR = "#BBBBBB"
LOSS_TO_GAIN = LinearSegmentedColormap.from_list("loss to gain", [BLUE, "white", RED])


@styled
def waterfall(credit: Credit, ax: Axes | None = None) -> Figure:
    """From the payoff without any of them to that with all."""
    has_losses = "loss_alone" in credit.table
    table = _leading(credit.table, credit.table["value"].abs()) if has_losses else credit.table
    if hidden := len(credit.table) - len(table):
        rest = credit.table["value"].drop(table.index).sum()
        table = pd.concat([table, pd.DataFrame({"value": [rest], "told_from_zero": False}, [f"{hidden} others"])])
    title = f"What earns the payoff of {credit.subject}" if has_losses else f"The lead of {credit.subject}"
    caption = f"{credit.caption} Whiskers are 95% intervals of each step. Grey steps cannot be told from zero"
    caption += ", or are sums." if hidden else "."
    figure, axes = axes_for(1.9 + 0.3 * len(table), f"{title} {credit.among}", caption, ax)

    base, full = float(credit.base.mean), float(credit.full.mean)
    shown = Amounts(credit.values, credit.base, credit.full)
    values, places = table["value"].to_numpy(), np.arange(1, len(table) + 1)
    ends, errors = base + values.cumsum(), _whiskers(table["stderr"])
    colours = np.where(table["told_from_zero"].astype(bool), np.where(values > 0, RED, BLUE), UNCLEAR)
    axes.barh(places, values, 0.6, ends - values, color=colours)
    axes.errorbar(ends, places, xerr=errors, fmt="none", ecolor="black", elinewidth=0.8, capsize=2)
    axes.vlines([base, *ends], np.arange(len(table) + 1), np.arange(1, len(table) + 2), GREY, linewidth=0.5, zorder=0)
    axes.plot([base, full], [0, len(table) + 1], "o", color="black", markersize=4)
    first, last = credit.end_names
    axes.set_yticks(range(len(table) + 2), [short(name) for name in (first, *table.index, last)])
    axes.set(xlabel=f"Payoff per {credit.per}", ylim=(len(table) + 1.6, -0.6))
    axes.use_sticky_edges = False
    axes.locator_params(axis="x", nbins=5)
    _column(axes, 1, "Value", [shown.level(base), *(_signed(shown, value) for value in values), shown.level(full)])
    if has_losses:
        losses = ["" if np.isnan(loss) else shown.plain(loss) for loss in table["loss_alone"]]
        _column(axes, 2, "Loss if it\nalone is\nhidden", ["", *losses, ""])
    return figure


@styled
def shares(credit: Credit, ax: Axes | None = None) -> Figure:
    """Each input's share of the action beside its share of the payoff."""
    whole, action = credit.table, credit.facts["action"]
    table = _leading(whole, whole[["payoff_share", "action_share"]].abs().max(axis=1))
    caption = (
        f"{credit.caption} A share is of the sum of absolute Shapley values, and negative for an input that costs. "
        "Whiskers are 95% intervals."
    )
    if len(table) < len(whole):
        caption += f" {len(table)} of the {len(whole)} inputs are drawn."
    title = f"What moves {credit.subject}, and what earns its payoff, {credit.among}"
    figure, axes = axes_for(1.5 + 0.36 * len(table), title, caption, ax)
    places = np.arange(len(table))
    style: dict[str, Any] = {"height": 0.36, "error_kw": {"elinewidth": 0.8}}
    moved = table["action_share"]
    interval = np.nan_to_num([moved - table["action_share_low"], table["action_share_high"] - moved]).clip(0)
    axes.barh(places - 0.19, moved, xerr=interval, color=YELLOW, label=f"share of the {short(action)}", **style)
    if whole["told_from_zero"].any():
        errors = _whiskers(table["stderr"]) / whole["value"].abs().sum()
        axes.barh(places + 0.19, table["payoff_share"], xerr=errors, color=BLUE, label="share of the payoff", **style)
    else:
        axes.set_xlabel("No input earns anything that can be told from zero, so the payoff has no shares.")
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_yticks(places, [short(name) for name in table.index])
    axes.set_ylim(len(table) - 0.4, -0.6)
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:z.3g}%")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    return figure


@styled
def gifts(credit: Credit, ax: Axes | None = None) -> Figure:
    """Who gives what to whom, and each giver's effect on welfare."""
    values, count = credit.values.mean, len(credit.names)
    labelled = count <= MOST_LABELLED
    caption = credit.caption + (" Values in brackets cannot be told from zero." if labelled else "")
    title = f"Who gives what to whom {credit.among}, with {credit.facts['stand_in']} as the stand-in"
    figure, axes = axes_for(2.4 + 0.3 * min(max(count, LEAST_ROWS), MOST_LABELLED), title, caption, ax)
    reach = np.abs(values).max() or 1.0
    image = axes.imshow(values, cmap=LOSS_TO_GAIN, vmin=-reach, vmax=reach, aspect="auto")
    labels, size = [short(name, 20) for name in credit.names], 8 if count <= MOST_LEGIBLE else 3
    axes.set_xticks(range(count + 1), [*labels, "Welfare"], rotation=45, ha="right", fontsize=size)
    axes.set_yticks(range(count), labels, fontsize=size)
    axes.set(xlabel="Receiver", ylabel="Giver")
    axes.axvline(count - 0.5, color="black", linewidth=1)
    clear = np.column_stack([is_clear(part(credit.values, columns)) for columns in (np.s_[:, :-1], np.s_[:, -1])])
    shown = number_format([reach], digits=3)
    for (giver, receiver), value in np.ndenumerate(values) if labelled else ():
        text = shown(value) if clear[giver, receiver] else f"({shown(value)})"
        colour = "white" if abs(value) > DARK * reach else "black"
        axes.text(
            receiver,
            giver,
            text,
            ha="center",
            va="center",
            fontsize=8 if count <= MOST_IN_FULL_SIZE else 5,
            color=colour,
        )
    figure.colorbar(image, ax=axes, label=f"Effect on the\npayoff per {credit.per}")
    return figure


def _leading(table: pd.DataFrame, sizes: pd.Series) -> pd.DataFrame:
    """The largest first, unless none can be told from zero: then nothing is ranked."""
    ranked = (
        table.loc[sizes.sort_values(ascending=False, kind="stable").index] if table["told_from_zero"].any() else table
    )
    return ranked if len(table) <= MOST_BARS else ranked.head(MOST_BARS - 1)


def _whiskers(stderr: pd.Series) -> Array:
    return np.where(np.isfinite(stderr), INTERVAL * stderr, np.nan)


def _signed(shown: Amounts, value: float) -> str:
    return f"+{shown.plain(value)}" if float(shown.plain(value)) > 0 else shown.plain(value)


def _column(axes: Axes, number: int, heading: str, cells: list[str]) -> None:
    """Numbers to the right of the axes."""
    style: dict[str, Any] = {"xycoords": axes.get_yaxis_transform(), "ha": "right", "fontsize": 8}
    style |= {"xytext": (number * COLUMN_WIDTH, 0), "textcoords": "offset points", "annotation_clip": False}
    axes.annotate(heading, (1, -0.5), va="bottom", color=GREY, **style)
    for place, cell in enumerate(cells):
        axes.annotate(cell, (1, place), va="center", **style)
