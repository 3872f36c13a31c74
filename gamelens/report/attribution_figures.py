"""Figures of one explanation."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from gamelens.aliases import Array
from gamelens.analysis.wording import Z_95, counted, rounded
from gamelens.explain import Attribution, Importance
from gamelens.report.cells import on_its_scale, written
from gamelens.report.dots import DOT_SHADES, add_dots
from gamelens.report.labels import Labels
from gamelens.report.style import BLUE, GREY, LOW_TO_HIGH, RED, axes_for, new_figure, short, styled

MOST_FEATURES = 15
MOST_POINTS = 1000
MOST_PATHS = 200
LEAST_DOT, DOT, LARGEST_DOT = 4.0, 9.0, 120.0  # areas
LEGEND_HEIGHT = 20  # in points


def top(sizes: Array, most: int = MOST_FEATURES) -> Array:
    """The most important features, first the greatest."""
    return np.argsort(-sizes, kind="stable")[:most]


def thinned(attribution: Attribution, most: int, labels: Labels) -> tuple[Attribution, Array, str]:
    """The rows that are drawn, the areas of their dots, and the caption."""
    rows, caption = len(attribution.values), labels.caption
    areas = np.full(rows, DOT)
    if labels.weights is not None:
        areas = np.maximum(LEAST_DOT, labels.weights / labels.weights.max() * np.clip(1500 / rows, DOT, LARGEST_DOT))
        caption += " Larger dots weigh more."
    if rows <= most:
        return attribution, areas, caption
    keys = np.random.default_rng(0).random(rows)
    keys[np.abs(attribution.values).argmax(axis=0)[top(labels.importance)]] = -1  # so that no large effect is lost
    note, kept = (
        f"{most} of {rows} rows are drawn: each feature's largest, and others at random.",
        np.argsort(keys)[:most],
    )
    return attribution.for_rows(kept), areas[kept], f"{caption} {note}"


def _feature_figure(names: list[str], total: int, title: str, caption: str, ax: Axes | None) -> tuple[Figure, Axes]:
    """Axes with a row for each name, the first on top."""
    if total > len(names):
        caption += f" The {len(names)} most important of {total} features are drawn."
    figure, axes = axes_for(1.5 + 0.3 * max(len(names), 5), title, caption, ax)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=6)
    return figure, axes


def _names(attribution: Attribution, order: Array) -> list[str]:
    return [short(attribution.feature_names[j]) for j in order]


def _with_rest(attribution: Attribution, order: Array) -> tuple[Array, list[str]]:
    """The values of these features, then the sum of all others, so that they still add up."""
    values, names = attribution.values[:, order], _names(attribution, order)
    if rest := len(attribution.feature_names) - len(order):
        values = np.column_stack([values, attribution.values.sum(axis=1) - values.sum(axis=1)])
        names.append(counted(rest, "other feature"))
    return values, names


@styled
def importance_bars(attribution: Attribution, ranking: Importance, labels: Labels, ax: Axes | None = None) -> Figure:
    order = top(labels.importance)
    caption = f"{labels.caption} Bars: 95% intervals over the explained rows, not over training seeds."
    figure, axes = _feature_figure(
        _names(attribution, order), len(ranking.mean), f"{labels.subject}: importance", caption, ax
    )
    axes.barh(range(len(order)), ranking.mean[order], 0.6, color=BLUE)
    axes.hlines(range(len(order)), ranking.low[order], ranking.high[order], "black", linewidth=1.2)
    axes.set_xlabel(f"Mean absolute contribution to {short(labels.output)}")
    return figure


@styled
def beeswarm(attribution: Attribution, labels: Labels, ax: Axes | None = None) -> Figure:
    order = top(labels.importance)
    shown, areas, caption = thinned(attribution, MOST_POINTS, labels)
    title = f"{labels.subject}: contributions in every explained row"
    figure, axes = _feature_figure(_names(shown, order), len(shown.feature_names), title, caption, ax)
    values, features = shown.values[:, order].T, np.array([on_its_scale(shown.data[:, j]) for j in order])
    heights = np.array([place + _swarm(row, np.ptp(values) / 80) for place, row in enumerate(values)])
    colours = DOT_SHADES.with_extremes(bad="#333333")(np.array([_low_to_high(row) for row in features]).ravel())
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    dots = add_dots(axes, values.ravel(), heights.ravel(), np.tile(areas, len(order)), colours)
    dots.set_rasterized(values.size > 3000)
    axes.set_xlabel(f"Contribution to {short(labels.output)}")
    legend = "Feature value" + (" (black: none, or not a number)" if np.isnan(features).any() else "")
    bar = figure.colorbar(ScalarMappable(cmap=LOW_TO_HIGH), ax=axes, aspect=40, label=legend)
    bar.set_ticks([0, 1], labels=["low", "high"])
    return figure


def _swarm(values: Array, bin_width: float) -> Array:
    """Vertical offsets that pile up points with nearly the same value."""
    bins = np.round(values / (bin_width or 1))
    order = np.argsort(bins, kind="stable")
    layers = np.empty(len(values))
    layers[order] = np.arange(len(values)) - np.searchsorted(bins[order], bins[order])
    return np.ceil(layers / 2) * (-1) ** layers * 0.38 / max(layers.max() / 2 + 1, 5)


def _low_to_high(values: Array) -> Array:
    known = values[np.isfinite(values)]
    if not len(known):
        return np.full(len(values), np.nan)
    low, high = np.quantile(known, [0.05, 0.95])
    low, high = (low, high) if high > low else (known.min(), known.max())
    return np.clip((values - low) / (high - low), 0, 1) if high > low else values * 0 + 0.5


@styled
def decision_plot(attribution: Attribution, rows: Array, about: str, labels: Labels, ax: Axes | None = None) -> Figure:
    """Each of `rows` as a path from the base value to its prediction. Order and scale come from all rows."""
    order = top(labels.importance)

    def paths(part: Attribution) -> Array:
        return np.column_stack([part.base_values, _with_rest(part, order)[0][:, ::-1]]).cumsum(axis=1)

    shown, _, caption = thinned(attribution.for_rows(rows), MOST_PATHS, replace(labels, weights=None))
    names = _with_rest(shown, order)[1]
    figure, axes = _feature_figure(names, 0, f"{labels.subject}: decisions in {about}", caption, ax)
    heights = len(names) - 0.5 - np.arange(len(names) + 1)
    scale = Normalize(attribution.predictions.min(), attribution.predictions.max())
    lines = np.stack(np.broadcast_arrays(paths(shown), heights), axis=-1)
    axes.add_collection(
        LineCollection(list(lines), colors=LOW_TO_HIGH(scale(shown.predictions)), linewidths=0.8, alpha=0.8)
    )
    axes.hlines(heights, 0, 1, "#DDDDDD", linewidth=0.5, transform=axes.get_yaxis_transform(), zorder=0)
    axes.axvline(attribution.base_values.mean(), color="black", linewidth=0.7, linestyle="--")
    everything = paths(attribution)
    margin = 0.03 * np.ptp(everything) or 1
    axes.set(xlim=(everything.min() - margin, everything.max() + margin), ylim=(heights[0], heights[-1]))
    axes.set_xlabel(f"{short(labels.output)},\nfrom the base value (dashed) up to the prediction")
    return figure


@styled
def waterfall(attribution: Attribution, row: int, about: str, labels: Labels, ax: Axes | None = None) -> Figure:
    one = attribution.for_rows(np.array([row]))
    order = top(np.abs(one.values[0]), 12)
    (values,), names = _with_rest(one, order)
    for place, j in enumerate(order):
        if pd.notna(value := one.data[0, j]) is True:
            names[place] += f" = {written(value)}"
    figure, axes = _feature_figure(names, 0, f"{labels.subject}: {about}", labels.caption, ax)
    base, prediction = one.base_values[0], one.predictions[0]
    ends = base + values[::-1].cumsum()[::-1]
    bars = axes.barh(
        range(len(values)), np.abs(values), 0.6, np.minimum(ends, ends - values), color=np.where(values > 0, RED, BLUE)
    )
    errors = np.append(one.stderr[0, order], 0)
    texts = [
        rounded(value, sign="+") + (f" ± {rounded(Z_95 * error, 1)}" if error > 0 else "")
        for value, error in zip(values, errors, strict=False)
    ]
    axes.bar_label(bars, texts, padding=3, fontsize=8, bbox={"color": "white", "pad": 0.5})
    axes.vlines(ends[1:], np.arange(len(values) - 1) + 0.3, np.arange(1, len(values)) - 0.3, GREY, linewidth=0.6)
    axes.axvline(base, color=GREY, linestyle="--", linewidth=0.8, label=f"base value {rounded(base, 4)}", zorder=0)
    axes.axvline(prediction, color="black", linewidth=0.8, label=f"prediction {rounded(prediction, 4)}", zorder=0)
    low, high = min(ends.min(), base), max(ends.max(), base)
    axes.set_xlim(low - 0.05 * (high - low or 1), high + 0.3 * (high - low or 1))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    if ax is not None:  # its title is then the axes' own, where the legend is
        axes.set_title(axes.get_title("left"), loc="left", pad=LEGEND_HEIGHT)
    axes.set_xlabel(short(labels.output) + (" (± is a 95% interval)" if (errors > 0).any() else ""))
    return figure


@styled
def surrogate_against_agent(surrogate: Attribution, agent: Attribution, labels: Labels) -> Figure:
    figure = new_figure(6.4, 3.5, f"{labels.subject}: surrogate against the agent", labels.caption)
    panels = ((short(labels.output), "predictions"), ("contribution", "values"))
    for axes, (what, part) in zip(figure.subplots(1, 2), panels, strict=True):
        own, fitted = getattr(agent, part).ravel(), getattr(surrogate, part).ravel()
        axes.axline((own.mean(), own.mean()), slope=1, color=GREY, linewidth=0.7, zorder=0)
        axes.scatter(own, fitted, 7, BLUE, alpha=0.6, linewidths=0, rasterized=len(own) > 3000)
        axes.set(xlabel=f"Agent's {what}", ylabel=f"Surrogate's {what}")
        axes.locator_params(nbins=5)
    return figure


@styled
def outputs_side_by_side(attribution: Attribution, rankings: dict[str, Importance], labels: Labels) -> Figure:
    order = top(np.sum([ranking.mean / (ranking.mean.sum() or 1) for ranking in rankings.values()], axis=0))
    caption = f"{labels.caption} Bars: 95% intervals over the explained rows."
    figure = new_figure(
        1.6 + 2 * len(rankings),
        1.5 + 0.3 * max(len(order), 5),
        f"{labels.subject}: importance for each output",
        caption,
    )
    for axes, (name, ranking) in zip(figure.subplots(1, len(rankings), sharey=True), rankings.items(), strict=True):
        axes.barh(range(len(order)), ranking.mean[order], 0.6, color=BLUE)
        axes.hlines(range(len(order)), ranking.low[order], ranking.high[order], "black", linewidth=1.2)
        axes.set(title=short(name), xlabel="Mean absolute contribution", ylim=(len(order) - 0.4, -0.6))
        axes.set_yticks(range(len(order)), _names(attribution, order))
        axes.locator_params(axis="x", nbins=4)
    return figure
