"""The layout of saved figures, against the one that matplotlib finds unaided."""

import numpy as np
import pytest

from gamelens.report.rendering import DPI, as_files
from gamelens.report.style import in_style, new_figure, styled

TABLE = np.random.default_rng(0).random((5, 7))
DRAWINGS = {
    "bars": lambda axes: axes.bar_label(axes.barh(["one", "two"], [1, 2], edgecolor="black", linewidth=5)),
    "long labels": lambda axes: (
        axes.bar_label(axes.barh(["a very long name for one feature"], [1]), ["+0.00123 ± 0.0002"]),
        axes.set_xlim(0, 1.6),
    ),
    "mesh": lambda axes: axes.figure.colorbar(axes.pcolormesh(np.arange(8) ** 2, -np.arange(6), TABLE)),
    "image": lambda axes: axes.imshow(np.where(TABLE < 0.2, np.nan, TABLE)),
}


@styled
def figure_of(draw):
    figure = new_figure(4, 3, "A title", "A caption.")
    axes = figure.add_subplot(xlabel="across", ylabel="up")
    draw(axes)
    axes.locator_params(axis="x", nbins=4)
    return figure


@pytest.mark.parametrize("kind", DRAWINGS)
def test_the_layout_is_matplotlibs(kind):
    ours, theirs = figure_of(DRAWINGS[kind]), figure_of(DRAWINGS[kind])
    as_files("own", ours)
    with in_style():
        theirs.set_dpi(DPI)
        theirs.draw_without_rendering()
    for own, other in zip(ours.axes, theirs.axes, strict=True):
        np.testing.assert_allclose(own.get_position().extents, other.get_position().extents, atol=0.01)
