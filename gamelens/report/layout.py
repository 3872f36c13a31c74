"""Constrained layout for a figure that will not change again, with each of its parts measured once.

Left alone, matplotlib chooses the ticks and measures their labels a dozen times, which takes longer than the drawing.
"""

from functools import cache
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox


def lay_out_once(figure: Figure) -> None:
    for axes in figure.axes:
        _remember_margins(axes)
        for axis in (axes.xaxis, axes.yaxis):
            _remember(axis, "_update_ticks")
            for label in [axis.label, *(tick.label1 for tick in axis.get_major_ticks())]:
                _remember(label, "_get_layout")
    for text in [*figure.texts, *(text for axes in figure.axes for text in axes.texts)]:
        _remember(text, "_get_layout")
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine("none")
    figure.set_layout_engine(None)  # or saving would begin with a drawing, for the layout's sake


def _remember(artist: Artist, method: str) -> None:
    """The method is private. If matplotlib drops it, nothing calls this either."""
    setattr(artist, method, cache(lambda *arguments: getattr(type(artist), method)(artist, *arguments)))


def _remember_margins(axes: Axes) -> None:
    """With its ticks settled, what stands around the axes takes the same room wherever they move."""
    margins = None

    def tight_box(renderer: Any, **options: Any) -> Bbox | None:
        nonlocal margins
        if margins is None:
            if (box := type(axes).get_tightbbox(axes, renderer, **options)) is not None:
                margins = box.get_points() - axes.bbox.get_points()
            return box
        locator = axes.get_axes_locator()
        axes.apply_aspect(locator(axes, renderer) if locator else None)
        # These stick out further from axes that have shrunk.
        loose = [own for own in (axes.get_legend(), *axes.texts) if own and own.get_visible() and own.get_in_layout()]
        boxes = [own.get_tightbbox(renderer) for own in loose]
        return Bbox.union([Bbox(axes.bbox.get_points() + margins), *(box for box in boxes if box and box.width > 0)])

    axes.get_tightbbox = tight_box  # type: ignore[method-assign,assignment]
