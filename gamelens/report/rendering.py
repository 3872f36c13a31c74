"""A figure as PNG and PDF."""

import io

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from gamelens.report.layout import lay_out_once
from gamelens.report.style import in_style

DPI = 200


def as_files(name: str, figure: Figure) -> dict[str, bytes]:
    """The figure is used up by this: its ticks and layout no longer follow changes."""
    png, pdf = io.BytesIO(), io.BytesIO()
    with in_style():
        figure.set_dpi(DPI)
        FigureCanvasAgg(figure)
        lay_out_once(figure)
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 1})
        figure.savefig(pdf, format="pdf", dpi=DPI, metadata={"CreationDate": None})
    return {f"{name}.png": png.getvalue(), f"{name}.pdf": pdf.getvalue()}
