"""Means across seeds, with their intervals."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gamelens.analysis.intervals import across_seeds
from gamelens.report.style import BLUE, PALETTE, new_figure, short, styled

MOST_FEATURES = 16
MARKERS = "os^Dv<>p"
WIDTH, CURVES_HEIGHT, MARGINS, ROW_HEIGHT, SERIES_HEIGHT = 6.8, 3.4, 1.3, 0.2, 0.05  # inches
LEAST_ROWS = 4
FILLED_SHARE = 0.7  # of a row, by its series


@styled
def across_seeds_plot(table: pd.DataFrame, title: str, unit: str, note: str = "", least: float | None = None) -> Figure:
    """`table` has condition, seed and value, and may have a feature or a step: a row of dots for each, or curves.

    Intervals end at the `least` value that there can be.
    """
    seeds = table["seed"].nunique()
    caption = (f"Means of {seeds} seeds, with 95% intervals. " if seeds > 1 else "One seed, so no intervals. ") + note
    by_feature, by_step = (name in table and table[name].notna().any() for name in ("feature", "step"))
    series = "feature" if by_feature else "condition"
    means = across_seeds(table, [series, "step"] if by_step else list(dict.fromkeys(["condition", series])))
    means["ci_low"] = means["ci_low"].clip(lower=least)
    return (_curves if by_step else _dots)(means, title, unit, caption)


def _dots(means: pd.DataFrame, title: str, unit: str, caption: str) -> Figure:
    by_feature = "feature" in means
    down = "feature" if by_feature else "condition"
    names = list(means[down].unique())
    if by_feature and len(names) > MOST_FEATURES:
        largest = means.groupby("feature")["mean"].max().nlargest(MOST_FEATURES).index
        caption += f" The {MOST_FEATURES} largest of {len(names)} features are drawn."
        names = [name for name in names if name in largest]
    series = list(means.groupby("condition", sort=False)) if by_feature else [("", means)]
    row_height = ROW_HEIGHT + SERIES_HEIGHT * min(len(series), len(MARKERS))
    figure = new_figure(WIDTH, MARGINS + max(len(names), LEAST_ROWS) * row_height, title, caption)
    axes = figure.add_subplot()
    for k, (condition, all_rows) in enumerate(series):
        own = all_rows[all_rows[down].isin(names)]
        offset = FILLED_SHARE * ((k + 0.5) / len(series) - 0.5)
        places = np.array([names.index(name) for name in own[down]]) + offset
        colour = PALETTE[k % len(PALETTE)] if by_feature else BLUE
        axes.hlines(places, own["ci_low"], own["ci_high"], colour, linewidth=1.2)
        marker = MARKERS[(k + k // len(MARKERS)) % len(MARKERS)]
        axes.plot(own["mean"], places, marker, color=colour, markersize=4, label=textwrap.fill(condition, 30))
    axes.hlines(np.arange(1, len(names)) - 0.5, 0, 1, "#E4E4E4", linewidth=0.5, transform=axes.get_yaxis_transform())
    if means["ci_low"].min() < 0 < means["ci_high"].max():
        axes.axvline(0, color="grey", linewidth=0.6, zorder=0)
    axes.set_yticks(range(len(names)), [textwrap.fill(name, 48) for name in names])
    axes.set(xlabel=unit, ylim=(len(names) - 0.5, -0.5))
    axes.locator_params(axis="x", nbins=5)
    if len(series) > 1:
        figure.legend(loc="outside right center")
    return figure


def _curves(means: pd.DataFrame, title: str, unit: str, caption: str) -> Figure:
    figure = new_figure(WIDTH, CURVES_HEIGHT, title, caption)
    axes = figure.add_subplot(xlabel="Iteration", ylabel=unit)
    for name, own in means.groupby(means.columns[0], sort=False):
        (line,) = axes.plot(own["step"], own["mean"], linewidth=1.2, label=short(name, 30))
        axes.fill_between(own["step"], own["ci_low"], own["ci_high"], color=line.get_color(), alpha=0.15, linewidth=0)
    figure.legend(loc="outside right center")
    return figure
