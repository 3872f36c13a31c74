"""Saved figures, against what matplotlib lays out and paints unaided."""

import io
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pypdfium2
import pytest
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Circle
from PIL import Image
from scipy.ndimage import uniform_filter

from gamelens.report.dots import DOT_SHADES, add_dots
from gamelens.report.rendering import DPI, as_files
from gamelens.report.style import in_style, new_figure, styled

RNG = np.random.default_rng(0)
X, Y, TABLE = RNG.random(40), RNG.random(40), RNG.random((5, 7))
DRAWINGS = {
    "dots": lambda axes: axes.scatter(X, np.where(X < 0.1, np.nan, Y), 900 * X, Y, alpha=0.5, linewidths=0),
    "faint dots": lambda axes: axes.scatter(X, Y, 900 * X, Y, alpha=0.3, linewidths=0),
    "rings": lambda axes: axes.scatter(X, Y, 900 * X, "white", edgecolors="red", linewidths=4),
    "uneven dots": lambda axes: axes.scatter(X, Y, 600, np.column_stack([X, Y, X, Y])),
    "many dots": lambda axes: axes.scatter(X, Y, 600, rasterized=True),
    "lines": lambda axes: (axes.plot(np.where(X < 0.1, np.nan, Y), "o--", linewidth=5), axes.set_xlim(5, 30)),
    "band": lambda axes: (axes.fill_between(np.sort(X), Y, Y + 1, alpha=0.5), axes.set_yticks([0, 1, 2])),
    "bars": lambda axes: axes.bar_label(axes.barh(["one", "two"], [1, 2], edgecolor="black", linewidth=5)),
    "long labels": lambda axes: (
        axes.bar_label(axes.barh(["a very long name for one feature"], [1]), ["+0.00123 ± 0.0002"]),
        axes.set_xlim(0, 1.6),
    ),
    "hatching": lambda axes: axes.bar([0], [1], fill=False, hatch="/////", hatch_linewidth=2),
    "mesh": lambda axes: axes.figure.colorbar(axes.pcolormesh(np.arange(8) ** 2, -np.arange(6), TABLE)),
    "mesh with gaps": lambda axes: axes.pcolormesh(np.where(TABLE < 0.3, np.nan, TABLE)),
    "image": lambda axes: axes.imshow(np.where(TABLE < 0.2, np.nan, TABLE)),
    "clipped": lambda axes: axes.axvspan(0, 1).set_clip_path(Circle((0.5, 0.5), 0.3, transform=axes.transAxes)),
    "slanted text": lambda axes: axes.text(-0.04, -0.02, "Wavy øffice\n$x_1$ Ж", size=20, rotation=20, color="blue"),
}


@styled
def figure_of(draw, title="A title"):
    figure = new_figure(4, 3, title, "A caption.")
    axes = figure.add_subplot(xlabel="across", ylabel="up")
    draw(axes)
    axes.locator_params(axis="x", nbins=4)
    return figure


def page_of(pdf):
    return pypdfium2.PdfDocument(pdf)[0]


def largest_gap(first, second):
    """Between mean colours nearby, as two renderers never agree on an edge."""
    first, second = (np.asarray(image.convert("RGB").resize(first.size), float) for image in (first, second))
    return np.abs(uniform_filter(first - second, (25, 25, 1))).max() / 255


def painted(figure):
    png = io.BytesIO()
    with in_style(), mpl.rc_context({"text.hinting": "no_hinting"}):
        figure.savefig(png, format="png", dpi=DPI)
    return Image.open(png)


def saved(figure):
    return Image.open(io.BytesIO(as_files("own", figure)["own.png"]))


@pytest.mark.parametrize("kind", DRAWINGS)
def test_the_png_shows_what_matplotlib_would(kind):
    figure = figure_of(DRAWINGS[kind])
    png = saved(figure)
    assert png.size == (4 * DPI, pytest.approx(figure.get_figheight() * DPI, abs=1))
    assert png.info["dpi"] == pytest.approx((DPI, DPI), abs=0.01)
    assert largest_gap(png, painted(figure_of(DRAWINGS[kind]))) < 0.2


@pytest.mark.parametrize("paint", [painted, saved])
@pytest.mark.parametrize("edge", [0, 2])
@pytest.mark.parametrize("rasterized", [False, True])
def test_dots_look_as_a_scatter_does(paint, edge, rasterized):
    x, y = (own.ravel() for own in np.mgrid[:8.0, :5.0])
    y[3], areas, colours = np.nan, 300 * X, to_rgba_array(["red", "blue", "green"])[(3 * Y).astype(int)]
    ours = figure_of(lambda axes: add_dots(axes, x, y, areas, colours, edge).set_rasterized(rasterized))
    theirs = figure_of(lambda axes: axes.scatter(x, y, areas, colours, linewidths=edge, edgecolors="black"))
    assert largest_gap(paint(ours), paint(theirs)) < 0.1


@pytest.mark.parametrize("share", [0.2, 0.8])
def test_in_a_crowd_of_dots_each_colour_shows_about_its_share(share):
    x, y, chances = np.random.default_rng(1).random((3, 3000))
    colours = to_rgba_array(np.where(chances < share, "red", "blue"))
    colours[:33] = DOT_SHADES(np.arange(33))  # as beside a feature with many values
    pixels = np.asarray(saved(figure_of(lambda axes: add_dots(axes, x, y, np.full(len(x), 100), colours))))
    red, blue = ((pixels == colour).all(axis=-1).sum() for colour in ([255, 0, 0], [0, 0, 255]))
    assert red / (red + blue) == pytest.approx(share, abs=0.1)


@pytest.mark.parametrize("kind", ["bars", "long labels", "mesh", "image"])
def test_the_layout_is_matplotlibs(kind):
    ours, theirs = figure_of(DRAWINGS[kind]), figure_of(DRAWINGS[kind])
    as_files("own", ours)
    with in_style():
        theirs.set_dpi(DPI)
        theirs.draw_without_rendering()
    for own, other in zip(ours.axes, theirs.axes, strict=True):
        np.testing.assert_allclose(own.get_position().extents, other.get_position().extents, atol=0.01)


def test_a_pdfs_text_can_be_searched():
    title = "Coefficient (a) \\ first"
    alphabets = ["".join(map(chr, range(start, start + 32))) for start in (0xC0, 0xE0)]  # others need matplotlib 3.11
    figure = figure_of(lambda axes: axes.text(0, 0, "\n".join(alphabets)), title)
    text = page_of(as_files("own", figure)["own.pdf"]).get_textpage().get_text_range()
    assert [line for line in [title, *alphabets] if line not in text] == []


def test_listing_an_explanations_figures_needs_no_matplotlib():
    program = "import sys, gamelens.report.plots; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_the_users_choice_of_font_type_holds():
    with mpl.rc_context({"pdf.fonttype": 42}):
        assert b"Type3" not in as_files("own", figure_of(DRAWINGS["bars"]))["own.pdf"]
