"""A feature's contribution against its value."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gamelens.analysis.correlation import as_numbers
from gamelens.explain import Attribution
from gamelens.report.attribution_figures import MOST_POINTS, Labels, thinned, top
from gamelens.report.style import GREY, LOW_TO_HIGH, axes_for, new_figure, short, styled


@styled
def dependence(attribution: Attribution, labels: Labels, feature: int | None = None, ax: Axes | None = None) -> Figure:
    """Contribution against value, for one `feature`, or else the most important ones that have a value."""
    valued = [j for j in top(labels.importance, 100) if pd.notna(attribution.data[:, j]).any()]
    order = [feature] if feature is not None else valued[: 4 if ax is None else 1] or [0]
    shown, areas, caption = thinned(attribution, MOST_POINTS, labels)
    title = f"{labels.subject}: contribution against feature value"
    if len(order) == 1:
        figure, only = axes_for(2.9, title, caption, ax)
        grid = np.array([[only]])
    else:
        down = -(-len(order) // 2)
        figure = new_figure(6.4, 0.9 + 2 * down, title, caption)
        grid = figure.subplots(down, 2, sharey=True, squeeze=False)
    for axes, j in zip(grid.flat, order, strict=False):
        column = shown.data[:, j]
        places = as_numbers(column[:, None])[:, 0]
        if np.isnan(places).all():
            levels, places = np.unique(column.astype(str), return_inverse=True)
            named = slice(None, None, -(-len(levels) // 12))
            axes.set_xticks(
                range(len(levels))[named], [short(level, 12) for level in levels[named]], rotation=30, ha="right"
            )
        axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
        points = axes.scatter(places, shown.values[:, j], areas, shown.predictions, cmap=LOW_TO_HIGH, linewidths=0)
        missing = int(np.isnan(places).sum())
        axes.set_xlabel(short(shown.feature_names[j]) + (f" ({missing} missing, not drawn)" if missing else ""))
    for axes in grid[:, 0]:
        axes.set_ylabel("Contribution")
    for axes in grid.flat[len(order) :]:
        axes.set_visible(False)
    figure.colorbar(points, ax=grid, aspect=40, label=short(labels.output))
    return figure
