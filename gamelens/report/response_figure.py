"""The figure of a response: lines over one input, or a map over two."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from gamelens.aliases import Array
from gamelens.analysis.asked import MISSING, Axis
from gamelens.analysis.response import SPREAD, Response
from gamelens.report.dots import add_dots
from gamelens.report.style import PALETTE, axes_for, new_figure, short, styled

MOST_LINES = 4  # values of a second input; more make a map
MOST_TICKS, MOST_TIME_TICKS = 12, 4
LETTERS_ACROSS = 32  # of all the labels of an axis, before they are slanted
MOST_CELL_SHAPES = 150  # in a PDF; more cells are quicker as an image
LEAST_DOT, LARGEST_DOT = 9.0, 110.0  # areas
RANGE = "{:.0%} to {:.0%}".format(*SPREAD)


@styled
def response_figure(response: Response, outputs: Sequence[str], subject: str, ax: Axes | None = None) -> Figure:
    """Over one input each of `outputs` has a line. Over two, the first is drawn."""
    places, shape = [response.outputs.index(name) for name in outputs], response.shape
    results = np.array([response.mean, response.low, response.high])[..., places].reshape(3, *shape, -1)
    share, title = response.share.reshape(shape), f"{subject}: what it would do"
    caption = f"Asked of the agent or model itself, with the other inputs as in {response.rows_name}."
    if error := response.stderr[:, places].max():
        caption += f" Standard error of a mean: at most {error:.2g}."
    for axis in response.axes:
        caption += f" {axis.left_out:,} more values of {short(axis.name)} are not drawn." if axis.left_out else ""

    if len(shape) == 1:
        names = [short(name) for name in outputs]
        lines = [(name, results[..., k], share) for k, name in enumerate(names)]
        return _lines(response.axes[0], lines, None, names[0] if len(names) == 1 else "Chance", title, caption, ax)
    across, other, results, output = response.axes[0], response.axes[1], results[..., 0], short(outputs[0])
    if min(shape) > MOST_LINES:
        return _map(across, other, results, share, output, title, caption, ax)
    if shape[1] > MOST_LINES:
        across, other, results, share = other, across, results.swapaxes(1, 2), share.T
    lines = [(short(label), results[..., k], share[:, k]) for k, label in enumerate(other.labels)]
    return _lines(across, lines, short(other.name), output, title, caption, ax)


def _lines(
    across: Axis,
    lines: list[tuple[str, Array, Array]],
    legend: str | None,
    output: str,
    title: str,
    caption: str,
    ax: Axes | None,
) -> Figure:
    """Each line has a label, (mean, low, high) and the shares."""
    has_spread = any(_has_spread(results) for _, results, _ in lines)
    caption += f" Dots are means, and bands or bars span {RANGE} of the rows." if has_spread else " Dots are means."
    caption += " Larger dots are met more often, and hollow ones never."
    figure, axes = axes_for(3.2, title, caption, ax)
    places, commonest = _positions(across), max(share.max() for _, _, share in lines)
    joined = np.zeros(len(places), bool) if across.places is None else ~np.isnan(across.places)
    banded = joined & across.is_continuous
    width = 0.0 if across.is_continuous else 0.08 * (np.diff(places).min() if len(places) > 1 else 1)
    for k, (label, (mean, low, high), share) in enumerate(lines):
        x, colour = places + width * (k - (len(lines) - 1) / 2), PALETTE[k % len(PALETTE)]
        if has_spread and banded.any():
            axes.fill_between(x[banded], low[banded], high[banded], color=colour, alpha=0.15, linewidth=0)
        if has_spread:
            axes.vlines(x[~banded], low[~banded], high[~banded], colour, alpha=0.35, linewidth=3)
        axes.plot(x[joined], mean[joined], color=colour, linewidth=1.2, label=label)
        faces = np.where(share > 0, colour, "#FFFFFF")
        axes.scatter(x, mean, LEAST_DOT * 1.5 + _areas(share, commonest), faces, edgecolors=colour, zorder=3)
    if len(lines) > 1 or legend:  # labels are passed, or one that begins with an underscore would be dropped
        handles, labels = axes.lines[-len(lines) :], [label for label, _, _ in lines]
        axes.legend(handles, labels, title=legend, loc="upper left", bbox_to_anchor=(1, 1), title_fontsize=8)
    _label(axes, "x", across, places)
    axes.set_ylabel(output)
    return figure


def _map(
    across: Axis, up: Axis, results: Array, share: Array, output: str, title: str, caption: str, ax: Axes | None
) -> Figure:
    """The user's own axes have room for the mean alone, so its colour bar states the spread."""
    caption += " Larger dots are met more often, and hatched cells never."
    mean, spread = results[0], results[2] - results[1]
    panels = [(mean, "viridis", f"Mean {output}")]
    if ax is None and _has_spread(results):
        panels.append((spread, "Oranges", f"Spread over the other inputs ({RANGE})"))
        figure = new_figure(8.4, 4.0, title, caption)
        grid = list(figure.subplots(1, 2))
    else:
        figure, only = axes_for(4.4, title, caption, ax)
        grid = [only]
    x, y = _positions(across), _positions(up)
    x_edges, y_edges = _edges(x), _edges(y)
    cells = [
        [(x_edges[i + a], y_edges[j + b]) for a, b in ((0, 0), (1, 0), (1, 1), (0, 1))]
        for i, j in np.argwhere(share == 0)
    ]
    # One path for all, since the hatching is painted anew for each.
    never = [Path.make_compound_path_from_polys(np.array(cells))] if cells else []
    for axes, (values, colours, name) in zip(grid, panels, strict=True):
        mesh = axes.pcolormesh(x_edges, y_edges, values.T, cmap=colours, vmin=0 if values is spread else None)
        mesh.set_rasterized(values.size > MOST_CELL_SHAPES)
        bar = figure.colorbar(mesh, ax=axes, aspect=30, ticks=MaxNLocator(5, steps=[1, 2, 5, 10]))
        if len(panels) > 1:
            axes.set_title(name)
        else:
            bar.set_label(name + (f"\n({RANGE}: up to {spread.max():.2g} apart)" if _has_spread(results) else ""))
        axes.add_collection(PathCollection(never, facecolors="none", edgecolors="#BBBBBB", linewidths=0, hatch="///"))
        _label(axes, "x", across, x)
        _label(axes, "y", up, y)
    i, j = np.nonzero(share)
    add_dots(grid[0], x[i], y[j], 0.6 * _areas(share[i, j], share.max()), "white", edge_width=0.3)
    return figure


def _has_spread(results: Array) -> bool:
    """Where each row gives 0 or 1, as for a choice, the mean already says how they divide."""
    _, low, high = results
    return bool((low != high).any() and not np.isin([low, high], (0, 1)).all())


def _areas(share: Array, commonest: float) -> Array:
    return LARGEST_DOT * share / (commonest or 1)


def _positions(axis: Axis) -> Array:
    """A missing value stands past the end of the scale."""
    if axis.places is None or np.isnan(axis.places).all():
        return np.arange(len(axis.labels), dtype=float)
    known = axis.places[~np.isnan(axis.places)]
    return np.where(np.isnan(axis.places), known.max() + (np.ptp(known) or 1) / min(len(known), 7), axis.places)


def _edges(places: Array) -> Array:
    middles = (places[1:] + places[:-1]) / 2
    return np.concatenate([[2 * places[0] - middles[0]], middles, [2 * places[-1] - middles[-1]]])


def _label(axes: Axes, side: str, axis: Axis, places: Array) -> None:
    own = axes.xaxis if side == "x" else axes.yaxis
    own.set_label_text(short(axis.name))
    gaps = np.zeros(len(places), bool) if axis.places is None else np.isnan(axis.places)
    if axis.is_time or (not axis.is_continuous and len(places) <= MOST_TICKS):
        every = -(-len(places) // MOST_TIME_TICKS) if axis.is_time else 1
        named = np.flatnonzero(gaps | (np.arange(len(places)) % every == 0))
        ticks, labels = places[named], [short(axis.labels[k], 20) for k in named]
    elif gaps.any():
        known = places[~gaps]
        ticks = np.array(
            [tick for tick in MaxNLocator(4).tick_values(known[0], known[-1]) if known[0] <= tick <= known[-1]]
        )
        ticks, labels = np.append(ticks, places[gaps]), [*(f"{tick:z.10g}" for tick in ticks), MISSING]
    else:
        axes.locator_params(axis="x" if side == "x" else "y", nbins=6)
        return
    own.set_ticks(ticks, labels)
    if side == "x" and max(map(len, labels)) * len(labels) > LETTERS_ACROSS:
        own.set_ticklabels(labels, rotation=30, ha="right")
