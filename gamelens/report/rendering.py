"""A figure as PNG and PDF."""

import io
import struct
import zlib

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from gamelens.aliases import Array
from gamelens.report.layout import lay_out_once
from gamelens.report.pdf_file import FONT_TYPE
from gamelens.report.style import in_style
from gamelens.report.twin_renderer import TwinRenderer

DPI = 200
METRES_PER_INCH = 0.0254
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
BITS, RGBA, IN_METRES = 8, 6, 1  # as the PNG format numbers them


def as_files(name: str, figure: Figure) -> dict[str, bytes]:
    """The figure is used up by this: its ticks and layout no longer follow changes."""
    with in_style():
        figure.set_dpi(DPI)
        renderer = TwinRenderer(round(figure.bbox.width), round(figure.bbox.height), DPI)
        FigureCanvasAgg(figure).get_renderer = lambda: renderer  # type: ignore[method-assign]
        lay_out_once(figure)
        figure.draw(renderer)
        png = _png(np.asarray(renderer.buffer_rgba()))
        pdf = renderer.page.as_file() if _suits_our_page(figure) else _matplotlibs_pdf(figure)
    return {f"{name}.png": png, f"{name}.pdf": pdf}


def _suits_our_page(figure: Figure) -> bool:
    """It keeps every dot a shape, and has only matplotlib's default type of font, which some journals refuse."""
    dots = [own for axes in figure.axes for own in axes.collections if isinstance(own, PathCollection)]
    return mpl.rcParams["pdf.fonttype"] == FONT_TYPE and not any(own.get_rasterized() for own in dots)


def _matplotlibs_pdf(figure: Figure) -> bytes:
    pdf = io.BytesIO()
    figure.savefig(pdf, format="pdf", dpi=DPI, metadata={"CreationDate": None})
    return pdf.getvalue()


def _png(pixels: Array) -> bytes:
    """Figures are mostly flat colour, on which the filters that Pillow always tries cost more than they save."""
    height, width, _ = pixels.shape
    rows = np.zeros((height, 1 + pixels[0].size), np.uint8)  # each begins with its filter: none
    rows[:, 1:] = pixels.reshape(height, -1)
    density = round(DPI / METRES_PER_INCH)
    chunks = {
        b"IHDR": struct.pack(">IIBBxxx", width, height, BITS, RGBA),
        b"pHYs": struct.pack(">IIB", density, density, IN_METRES),
        b"IDAT": zlib.compress(rows.data, 1),
        b"IEND": b"",
    }
    return PNG_SIGNATURE + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks.items()
    )
