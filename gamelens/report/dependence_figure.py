"""A feature's contribution against its value, coloured by the feature that it interacts with most."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gamelens.aliases import Array
from gamelens.analysis.correlation import as_numbers
from gamelens.analysis.pair_strength import PairStrengths
from gamelens.analysis.wording import number_format
from gamelens.explain import Attribution
from gamelens.report.attribution_figures import MOST_POINTS, thinned, top
from gamelens.report.cells import holds_dates, on_its_scale
from gamelens.report.dots import DOT_SHADES, add_dots
from gamelens.report.labels import Labels
from gamelens.report.style import GREY, LOW_TO_HIGH, PALETTE, axes_for, new_figure, short, styled

MOST_PANELS, MOST_TICKS, MOST_DATE_TICKS = 4, 12, 6
MOST_KEYS = 4  # colours that a legend names, besides that of missing values
SCALE_QUANTILES = (0.05, 0.95)
PLAIN, OTHER, MISSING = "#4F6475", "#BBBBBB", "#000000"
LEGEND_HEIGHT = 34  # in points

Key = list[tuple[str, Any]]  # each label of a legend, with its colour


class Colouring(NamedTuple):
    colours: Array  # (rows, 4)
    key: Key


@styled
def dependence(
    attribution: Attribution,
    labels: Labels,
    pairs: PairStrengths | None,
    feature: int | None = None,
    ax: Axes | None = None,
) -> Figure:
    """For one `feature`, or else the most important ones that have a value. With `pairs`, `attribution` has its own."""
    valued = [j for j in top(labels.importance, 100) if pd.notna(attribution.data[:, j]).any()]
    order = [feature] if feature is not None else valued[: MOST_PANELS if ax is None else 1] or [0]
    shown, areas, caption = thinned(attribution, MOST_POINTS, labels)
    partners = [pairs.partner_of(j) if pairs else None for j in order]
    if any(partner is not None for partner in partners):
        caption += " Each panel is coloured by its feature's strongest partner, if it has one."
    grid, figure = _panels(len(order), f"{labels.subject}: contribution against feature value", caption, ax)
    for axes, j, partner in zip(grid.flat, order, partners, strict=False):
        places = _places(shown.data[:, j], axes)
        colours = to_rgba_array(PLAIN)
        if partner is not None and shown.pairs is not None:
            colours, key = _colouring(shown.data[:, partner], shown.pairs[:, j, partner])
            _add_legend(axes, shown.feature_names[partner], key, under_title=ax is not None)
        axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
        add_dots(axes, places, shown.values[:, j], areas, colours)
        missing = int(np.isnan(places).sum())
        axes.set_xlabel(short(shown.feature_names[j]) + (f" ({missing} missing, not drawn)" if missing else ""))
    for axes in grid[:, 0]:
        axes.set_ylabel(f"Contribution to\n{short(labels.output, 28)}")
        axes.locator_params(axis="y", nbins=5)
    for axes in grid.flat[len(order) :]:
        axes.set_visible(False)
    return figure


def _panels(count: int, title: str, caption: str, ax: Axes | None) -> tuple[Array, Figure]:
    if count == 1:
        figure, only = axes_for(3.3, title, caption, ax)
        return np.array([[only]]), figure
    down = -(-count // 2)
    figure = new_figure(6.4, 0.9 + 2.3 * down, title, caption)
    return figure.subplots(down, 2, sharey=True, squeeze=False), figure


def _places(column: Array, axes: Axes) -> Array:
    """Numbers and dates stand for themselves. Categories and flags get a place each, and their names on the axis."""
    places = on_its_scale(column)
    if holds_dates(column):
        axes.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=2, maxticks=MOST_DATE_TICKS))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(ticks))
    elif _has_names(column):
        levels, places = np.unique(np.where(pd.isna(column), "(missing)", column.astype(str)), return_inverse=True)
        named = slice(None, None, -(-len(levels) // MOST_TICKS))
        names = [short(level, 12) for level in levels[named]]
        axes.set_xticks(range(len(levels))[named], names, rotation=30, ha="right")
    else:
        axes.locator_params(axis="x", nbins=5)
    return places


def _has_names(column: Array) -> bool:
    return bool(np.isnan(as_numbers(column[:, None])).all()) or pd.api.types.infer_dtype(column) == "boolean"


def _colouring(column: Array, pair: Array) -> Colouring:
    is_missing, numbers = pd.isna(column), as_numbers(column[:, None])[:, 0]
    if is_missing.all():  # a group has no one value
        return Colouring(to_rgba_array(PLAIN), [("which has no one value", PLAIN)])
    if _has_names(column):
        known = _by_category(column[~is_missing].astype(str), pair[~is_missing])
    else:
        is_missing = ~np.isfinite(numbers)
        known = _by_size(numbers[~is_missing])
    colours = to_rgba_array(MISSING).repeat(len(column), axis=0)
    colours[~is_missing] = known.colours
    return Colouring(colours, [*known.key, ("none", MISSING)] if is_missing.any() else known.key)


def _by_category(values: Array, pair: Array) -> Colouring:
    """Those under which the pair does most get a colour each."""
    levels, codes = np.unique(values, return_inverse=True)
    named = np.sort(top(np.bincount(codes, pair**2), MOST_KEYS if len(levels) <= MOST_KEYS else MOST_KEYS - 1))
    colours = to_rgba_array(OTHER).repeat(len(levels), axis=0)
    colours[named] = to_rgba_array(PALETTE[: len(named)])
    key: Key = [(short(levels[k], 10), colours[k]) for k in named]
    return Colouring(colours[codes], key if len(named) == len(levels) else [*key, ("other", OTHER)])


def _by_size(values: Array) -> Colouring:
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) <= MOST_KEYS:
        colours = LOW_TO_HIGH(np.linspace(0, 1, len(levels)))
        worded = "{:g}".format if len({f"{level:g}" for level in levels}) == len(levels) else number_format(levels)
        return Colouring(colours[codes], list(zip(map(worded, levels), colours, strict=True)))
    low, high = np.quantile(values, SCALE_QUANTILES)
    low, high = (low, high) if high > low else (levels[0], levels[-1])
    worded = number_format([low, high], digits=3)
    names = (f"≤ {worded(low)}", worded((low + high) / 2), f"≥ {worded(high)}")
    key = list(zip(names, LOW_TO_HIGH(np.linspace(0, 1, len(names))), strict=True))
    return Colouring(DOT_SHADES(np.clip((values - low) / (high - low), 0, 1)), key)


def _add_legend(axes: Axes, partner: str, key: Key, under_title: bool) -> None:
    axes.legend(
        [Line2D([], [], marker="o", markersize=4, linestyle="", color=colour) for _, colour in key],
        [label for label, _ in key],
        title=f"Colour: {short(partner, 30)}",
        title_fontsize=8,
        fontsize=7,
        alignment="left",
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=len(key) if len(key) <= MOST_KEYS else MOST_KEYS - 1,
        borderaxespad=0,
        handlelength=0.8,
        handletextpad=0.3,
        columnspacing=0.8,
        labelspacing=0.2,
    )
    if under_title:
        axes.set_title(axes.get_title("left"), loc="left", pad=LEGEND_HEIGHT)
