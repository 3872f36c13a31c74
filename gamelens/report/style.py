"""The look that all figures share."""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import ParamSpec, cast

import matplotlib as mpl
from matplotlib import font_manager, rcsetup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from gamelens.errors import InputError

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, PINK, YELLOW, SKY, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777"
PALETTE = (BLUE, RED, GREEN, PINK, YELLOW, SKY, "#000000", GREY)
LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [BLUE, "#A79FAE", RED])
WIDE_SCRIPT_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS")

P = ParamSpec("P")


@cache
def _style() -> dict:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *[name for name in WIDE_SCRIPT_FONTS if name in installed][:1]],
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": rcsetup.cycler(color=PALETTE),
        "legend.frameon": False,
        "legend.fontsize": 8,
        "text.parse_math": False,  # a feature named $a_$ is text
        "text.usetex": False,
        "pdf.use14corefonts": False,  # texts are measured in our own font
        "axes.formatter.use_mathtext": False,
    }


class ShownFigure(Figure):
    """Shows in a notebook, although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        with in_style():
            self.savefig(png, format="png", dpi=110)
        return png.getvalue()


@contextmanager
def in_style() -> Iterator[None]:
    with mpl.rc_context(_style()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in the shared style."""
    return in_style()(draw)


def new_figure(width: float, height: float, title: str, caption: str = "") -> Figure:
    """Sizes are in inches. The caption says what a reader needs to trust the figure on its own."""
    lines = textwrap.wrap(caption, int(width * 18))
    figure = ShownFigure(figsize=(width, height + 0.14 * len(lines)), layout="constrained")
    figure.suptitle(textwrap.fill(title, int(width * 11)), x=0.01, ha="left", fontsize=11, fontweight="bold")
    if lines:
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7, color="#444444")
    return figure


def axes_for(height: float, title: str, caption: str, given: Axes | None) -> tuple[Figure, Axes]:
    """A new figure with its caption, or the user's own axes."""
    if given is None:
        figure = new_figure(6.4, height, title, caption)
        return figure, figure.add_subplot()
    if not isinstance(given, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not {type(given).__name__}.")
    given.set_title(title, loc="left")
    return cast(Figure, given.get_figure(root=True)), given


def short(label: object, width: int = 34) -> str:
    text = str(label)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"
