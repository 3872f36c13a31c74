"""A heat map of how strongly each pair of features interacts."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from gamelens.aliases import Array
from gamelens.analysis.pair_strength import CLEAR_OF_NOISE, PairStrengths
from gamelens.report.attribution_figures import top
from gamelens.report.labels import Labels
from gamelens.report.style import BLUE, axes_for, short, styled

MOST_FEATURES = 12
LEAST_PAIRS = 3  # whose features are drawn, however weak
MOST_NUMBERED = 12  # pairs; text is what takes the time to draw
WEAK_TO_STRONG = LinearSegmentedColormap.from_list("weak to strong", ["#F3F7FA", BLUE])
MAIN_EFFECT = (0.85, 0.85, 0.85, 1.0)
DARK = 0.6  # of the scale, from where numbers are white
PLAIN_POWERS = range(-1, 4)  # of ten, of a largest number that fits its cell as it is


@styled
def heat_map(pairs: PairStrengths, names: Sequence[str], labels: Labels, ax: Axes | None = None) -> Figure:
    order = _drawn_features(pairs)
    count, cells = len(order), np.ix_(order, order)
    is_main, is_real = np.eye(count, dtype=bool), np.tril(pairs.is_real[cells])
    sizes = np.where(is_real | is_main, pairs.sizes[cells], 0)
    # The scale reaches at least to a strong pair, so that weak ones look weak even where there is no other.
    shades = sizes / (max(sizes[is_real].max(initial=0), pairs.least_strong) or 1)
    colours = WEAK_TO_STRONG(shades)
    colours[is_main], colours[np.triu_indices(count, 1)] = MAIN_EFFECT, 0

    title, caption = f"{labels.subject}: interactions", _caption(pairs, count, labels)
    figure, axes = axes_for(2.4 + 0.27 * max(count, 4), title, caption, ax)
    edges = np.arange(count + 1) - 0.5
    axes.pcolormesh(edges, edges, colours, edgecolors="white", linewidth=1)
    power, decimals = _notation(sizes.max())
    strongest = top(np.where(is_real, sizes, 0).ravel(), min(MOST_NUMBERED, int(is_real.sum())))
    clear_mains = np.flatnonzero(is_main & (sizes >= CLEAR_OF_NOISE * pairs.stderr[cells]))
    for row, column in zip(*np.divmod([*strongest, *clear_mains], count), strict=True):
        ink = "white" if row != column and shades[row, column] > DARK else "black"
        number = f"{sizes[row, column] / 10**power:.{decimals}f}"
        axes.text(column, row, number, color=ink, fontsize=7, ha="center", va="center", in_layout=False)

    # Numbers name the columns, so that long names stand once and upright.
    axes.set_yticks(range(count), [f"{short(names[j])} [{place}]" for place, j in enumerate(order, 1)])
    axes.set_xticks(range(count), [f"[{place}]" for place in range(1, count + 1)])
    axes.set_ylim(edges[-1], edges[0])
    axes.tick_params(length=0)
    axes.tick_params(axis="x", labelsize=8)
    axes.spines[:].set_visible(False)
    unit = f", in units of {10.0**power:g}" if power else ""
    axes.set_xlabel(f"Mean absolute contribution to {short(labels.output)}{unit}:\npairs in blue, main effects in grey")
    return figure


def _drawn_features(pairs: PairStrengths) -> Array:
    """Those of the strongest pairs, and then the most important, in the order of importance."""
    strongest = pairs.ranked(LEAST_PAIRS) + pairs.strong(MOST_FEATURES)
    wanted = [j for pair in strongest for j in pair] + top(pairs.importance, MOST_FEATURES).tolist()
    chosen = np.array(list(dict.fromkeys(wanted))[:MOST_FEATURES])
    return chosen[top(pairs.importance[chosen], MOST_FEATURES)]


def _caption(pairs: PairStrengths, drawn: int, labels: Labels) -> str:
    parts = [labels.caption, "Pairs are k-SII of order 2, each counted whole."]
    if np.triu(pairs.is_real).sum() > MOST_NUMBERED:
        parts.append("The strongest have their number, and paler ones are weaker.")
    if pairs.stderr.any():
        parts.append(f"A cell within {CLEAR_OF_NOISE} standard errors of zero is left blank.")
    elif not pairs.is_real.any():
        parts.append("No pair interacts in these rows.")
    if drawn < (total := len(pairs.importance)):
        parts.append(f"{drawn} of {total} features are drawn: those of the strongest pairs, and the most important.")
    return " ".join(parts)


def _notation(largest: float) -> tuple[int, int]:
    """The power of ten that numbers are given in, and their decimals: three digits of the largest."""
    power = math.floor(math.log10(largest)) if largest else 0
    return (0, max(2 - power, 0)) if power in PLAIN_POWERS else (power, 2)
