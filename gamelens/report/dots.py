"""Many dots, each with a colour and a size."""

import numpy as np
from matplotlib.artist import allow_rasterization
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, IdentityTransform
from numpy.typing import ArrayLike

from gamelens.aliases import Array
from gamelens.report.style import LOW_TO_HIGH

DOT_SHADES = LOW_TO_HIGH.resampled(33)  # the eye tells no more apart in a dot, and one of them is the middle
DOTS_IN_A_SHAPE = 16
CIRCLE = Path.arc(0, 360, n=4).transformed(Affine2D().scale(0.5))  # of diameter 1


class Dots(PathCollection):
    """Several of a colour are drawn as one shape, since a PDF is slow to take each shape."""

    @allow_rasterization
    def draw(self, renderer: RendererBase) -> None:
        if not self.get_visible():
            return
        self.update_scalarmappable()
        centres = self.get_offset_transform().transform(self.get_offsets())
        widths = np.sqrt(self.get_sizes())[:, None, None] * renderer.points_to_pixels(1)
        has_place = np.isfinite(centres).all(axis=1)
        outlines = (centres[:, None] + widths * CIRCLE.vertices)[has_place]
        faces = np.broadcast_to(self.get_facecolor(), (len(centres), 4))[has_place]

        pen = renderer.new_gc()
        pen.set_clip_rectangle(self.get_clip_box() if self.get_clip_on() else None)
        pen.set_linewidth(np.max(self.get_linewidth()))
        for members in _shapes(faces):
            shape = Path(outlines[members].reshape(-1, 2), np.tile(np.asarray(CIRCLE.codes), len(members)))
            renderer.draw_path(pen, shape, IdentityTransform(), tuple(faces[members[0]]))
        pen.restore()


def _shapes(faces: Array) -> list[Array]:
    """Which dots make each shape, first the lowest. Each colour is spread over all depths, so none hides another."""
    colours, colour_of = np.unique(faces, axis=0, return_inverse=True)
    shapes, depths = [], []
    for place in range(len(colours)):
        own = np.flatnonzero(colour_of.ravel() == place)
        count = -(-len(own) // DOTS_IN_A_SHAPE)
        shapes += [own[start::count] for start in range(count)]
        depths += [(start + 0.5) / count for start in range(count)]
    ties = np.random.default_rng(0).random(len(shapes))  # or one end of the scale would lie on top
    return [shapes[place] for place in np.lexsort([ties, np.array(depths)])]


def add_dots(axes: Axes, x: Array, y: Array, areas: Array, colours: ArrayLike, edge_width: float = 0) -> Dots:
    """As `Axes.scatter`, with black edges."""
    dots = Dots(
        [CIRCLE],
        areas,
        facecolors=colours,
        linewidths=edge_width,
        offsets=np.column_stack([x, y]),
        offset_transform=axes.transData,
        transform=IdentityTransform(),
    )
    axes.add_collection(dots)
    axes.autoscale_view()
    return dots
