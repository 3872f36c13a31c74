"""A renderer that paints pixels and a PDF page at once, so that a figure is walked and measured only one time."""

from collections.abc import Callable
from typing import Any

from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Affine2D

from gamelens.report.lettering import EM, set_line
from gamelens.report.pdf_page import PdfPage

SHAPES = ("draw_path", "draw_markers", "draw_path_collection", "draw_quad_mesh", "draw_image")


class TwinRenderer(RendererAgg):
    """Text is taken as it stands, never as mathematics."""

    def __init__(self, width: int, height: int, dpi: float) -> None:
        super().__init__(width, height, dpi)
        self.page = PdfPage(width, height, dpi)
        for name in SHAPES:
            setattr(self, name, _both(getattr(self, name), getattr(self.page, name)))

    def _scale(self, font: FontProperties) -> float:
        return float(self.points_to_pixels(font.get_size_in_points())) / EM

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        line, scale = set_line(s, prop), self._scale(prop)
        return line.width * scale, line.height * scale, line.descent * scale

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        line = set_line(s, prop)
        # A baseline on the edge of a pixel is sharper.
        placing = Affine2D().scale(self._scale(prop)).rotate_deg(angle).translate(round(x), round(self.height - y))
        self.page.draw_line_of_text(gc, line, placing)
        gc.set_linewidth(0)
        gc.set_snap(False)
        RendererAgg.draw_path(self, gc, line.outline, placing, gc.get_rgb())


def _both(first: Callable[..., None], second: Callable[..., None]) -> Callable[..., None]:
    def draw(*arguments: Any, **options: Any) -> None:
        first(*arguments, **options)
        second(*arguments, **options)

    return draw
