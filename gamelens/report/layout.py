"""Constrained layout for a figure that will not change again, with each of its parts measured once.

Left alone, matplotlib chooses the ticks and measures their labels a dozen times, which takes longer than the drawing.
"""

from functools import cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

POINTS_PER_INCH = 72
_RULER = RendererBase()  # one for all figures, as matplotlib keeps the sizes of texts for each renderer


class _MeasuringCanvas(FigureCanvasPdf):
    def get_renderer(self) -> RendererBase:
        return _RULER


def lay_out_once(figure: Figure) -> None:
    """For a PDF, whose unit is the point."""
    figure.set_dpi(POINTS_PER_INCH)
    _MeasuringCanvas(figure)
    for axes in figure.axes:
        _remember_margins(axes)
        for axis in (axes.xaxis, axes.yaxis):
            _remember_ticks(axis)
    for text in figure.findobj(Text):
        _remember_size(text)
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    figure.set_layout_engine("none")
    figure.set_layout_engine(None)  # or saving would begin with a drawing, for the layout's sake


def _remember_ticks(axis: Any) -> None:
    """The method is private, as is the next. If matplotlib drops one, nothing calls ours either."""
    axis._update_ticks = cache(lambda: type(axis)._update_ticks(axis))


def _remember_size(text: Any) -> None:
    measured = cache(lambda _words: type(text)._get_layout(text, _RULER))
    text._get_layout = lambda _renderer: measured(text.get_text())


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
