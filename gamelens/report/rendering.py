"""A figure as PDF and PNG. Matplotlib draws the PDF, and PDFium paints that page, which is quicker than drawing it."""

import io
from threading import Lock

import pypdfium2
from matplotlib.figure import Figure

from gamelens.report.layout import POINTS_PER_INCH, lay_out_once
from gamelens.report.style import in_style

DPI = 200
_pdfium = Lock()  # it is not thread-safe


def as_files(name: str, figure: Figure) -> dict[str, bytes]:
    """The figure is used up by this: its ticks and layout no longer follow changes."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with in_style():
        lay_out_once(figure)
        figure.savefig(pdf, format="pdf", dpi=DPI, metadata={"CreationDate": None})
    with _pdfium, pypdfium2.PdfDocument(pdf.getvalue()) as document:
        pixels = document[0].render(DPI / POINTS_PER_INCH, rev_byteorder=True).to_pil()
    pixels.save(png, "png", dpi=(DPI, DPI), compress_level=1)
    return {f"{name}.png": png.getvalue(), f"{name}.pdf": pdf.getvalue()}
