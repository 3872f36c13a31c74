"""A matplotlib renderer that writes a PDF page. Unlike matplotlib's own, it writes dots, cells and text in bulk."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, cast

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Transform

from gamelens.aliases import Array
from gamelens.report.lettering import EM, Line
from gamelens.report.pdf_file import GLYPH_UNITS, PdfFile, path_operators

POINTS_PER_INCH = 72
CAPS, JOINS = ("butt", "round", "projecting"), ("miter", "round", "bevel")  # as PDF numbers them
COLOUR = "%.3f %.3f %.3f"
PAINT = {(True, True): "B", (True, False): "f", (False, True): "S", (False, False): "n"}  # by filled, stroked
DOT_UNITS = 100  # to a marker's width, so that two decimals describe it well

Colour = Sequence[float]


class PdfPage(RendererBase):
    """Its unit is the pixel, so that it can follow the drawing of an image."""

    def __init__(self, width: float, height: float, dpi: float) -> None:
        super().__init__()
        self._pixels_per_point = dpi / POINTS_PER_INCH
        self._size = width / self._pixels_per_point, height / self._pixels_per_point
        self._file = PdfFile()
        self._operators = [f"{POINTS_PER_INCH / dpi} 0 0 {POINTS_PER_INCH / dpi} 0 0 cm"]

    def as_file(self) -> bytes:
        return self._file.with_page("\n".join(self._operators), *self._size)

    def points_to_pixels(self, points: Any) -> Any:
        return points * self._pixels_per_point

    def _write(self, gc: GraphicsContextBase, operators: str, fill_alpha: float = 1, stroke_alpha: float = 1) -> None:
        state = []
        if (box := gc.get_clip_rectangle()) is not None:
            state.append("{:.2f} {:.2f} {:.2f} {:.2f} re W n".format(*box.bounds))
        path, transform = gc.get_clip_path()
        if path is not None and transform is not None:
            state.append(f"{path_operators(cast(Path, path), transform)} W n")
        if (fill_alpha, stroke_alpha) != (1, 1):
            state.append(f"{self._file.transparency(fill_alpha, stroke_alpha)} gs")
        self._operators.append(" ".join(["q", *state, operators, "Q"]))

    def _pen(self, gc: GraphicsContextBase) -> str:
        offset, dashes = gc.get_dashes()
        lengths = "" if dashes is None else " ".join(f"{self.points_to_pixels(own):.2f}" for own in np.asarray(dashes))
        return (
            f"{COLOUR % gc.get_rgb()[:3]} RG {self.points_to_pixels(gc.get_linewidth()):.2f} w "
            f"{CAPS.index(gc.get_capstyle())} J {JOINS.index(gc.get_joinstyle())} j "
            f"[{lengths}] {self.points_to_pixels(offset or 0):.2f} d"
        )

    def draw_path(self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: Any = None) -> None:
        if not (outline := path_operators(path, transform)):
            return
        fill_alpha, stroke_alpha = _alpha(gc, rgbFace), _alpha(gc, gc.get_rgb()) if gc.get_linewidth() else 0
        fill = f"{COLOUR % tuple(rgbFace[:3])} rg" if fill_alpha else ""
        paint = PAINT[bool(fill_alpha), bool(stroke_alpha)]
        self._write(gc, f"{fill} {self._pen(gc)} {outline} {paint}", fill_alpha or 1, stroke_alpha or 1)
        if gc.get_hatch():
            lines = path_operators(gc.get_hatch_path(), Affine2D().scale(POINTS_PER_INCH))
            colour = COLOUR % tuple(np.asarray(gc.get_hatch_color())[:3])
            tile = self._file.pattern(f"{colour} RG {gc.get_hatch_linewidth():.2f} w {lines} S", POINTS_PER_INCH)
            self._write(gc, f"/Pattern cs {tile} scn {outline} f")

    def draw_image(self, gc: GraphicsContextBase, x: float, y: float, im: Any, transform: Any = None) -> None:
        if im.size:
            self._write(gc, f"{im.shape[1]} 0 0 {len(im)} {x:.2f} {y:.2f} cm {self._file.image(im[::-1])} Do")

    def draw_line_of_text(self, gc: GraphicsContextBase, line: Line, placing: Affine2D) -> None:
        words = ["{:.5f} {:.5f} {:.5f} {:.5f} {:.2f} {:.2f} cm BT".format(*placing.to_values())]
        coded = [(*self._file.code(glyph), glyph.advance, x, y) for glyph, x, y in line.glyphs]
        for (font, y), run in groupby(coded, lambda own: (own[0], own[-1])):
            reached = 0.0
            words.append(f"/F{font} {EM} Tf 1 0 0 1 0 {y:.2f} Tm [")
            for _, code, advance, x, _ in run:
                gap = round((reached - x) * GLYPH_UNITS / EM)
                words.append(f"{gap}<{code:02x}>" if gap else f"<{code:02x}>")
                reached += advance - gap * EM / GLYPH_UNITS
            words.append("] TJ")
        self._write(gc, f"{COLOUR % gc.get_rgb()[:3]} rg {' '.join(words)} ET", _alpha(gc, gc.get_rgb()))

    def draw_path_collection(self, gc: GraphicsContextBase, *collection: Any, **more: Any) -> None:
        master, paths, sizes, offsets, placing, faces, edges, widths, dashes, *_ = collection
        is_scatter = len(paths) == 1 and len(sizes) and len(offsets) > 1 and len(faces) and len(widths) == 1
        is_plain = not gc.get_hatch() and all(pattern is None for _, pattern in dashes)
        if not (is_scatter and is_plain and _is_even(faces) and _is_even(edges)):
            super().draw_path_collection(gc, *collection, **more)
            return
        places, width = placing.transform(offsets), self.points_to_pixels(widths[0]) if len(edges) else 0
        faces, edges, shapes = (
            np.resize(part, (len(places), *part.shape[1:]))
            for part in (faces, edges if width else faces, master.get_matrix() @ sizes)
        )
        scales = shapes[:, 0, 0] / DOT_UNITS  # a scatter's are the same across and up
        shown = np.isfinite(places).all(axis=1) & (scales > 0)
        columns = [faces[shown, :3], scales[shown], scales[shown], (places + shapes[:, :2, 2])[shown]]
        dot = f"q {COLOUR} rg %.5f 0 0 %.5f %.2f %.2f cm"
        if width:
            columns += [edges[shown, :3], width / scales[shown]]
            dot += f" {COLOUR} RG %.2f w"
        outline = path_operators(paths[0], Affine2D().scale(DOT_UNITS))
        self._write(gc, _each(f"{dot} {outline} {PAINT[True, bool(width)]} Q", columns), faces[0, 3], edges[0, 3])

    def draw_quad_mesh(self, gc: GraphicsContextBase, *mesh: Any) -> None:
        master, across, up, corners, _, _, faces, _, edges = mesh
        is_upright = (corners[..., 0] == corners[:1, :, 0]).all() and (corners[..., 1] == corners[:, :1, 1]).all()
        if len(edges) or not is_upright or len(faces) != across * up or (faces[:, 3] < 1).any():
            super().draw_quad_mesh(gc, *mesh)
            return
        corners = master.transform(corners.reshape(-1, 2)).reshape(corners.shape)
        # Each cell reaches under its later neighbours, so that a viewer shows no seams.
        far = corners[np.ix_(np.arange(2, up + 2).clip(max=up), np.arange(2, across + 2).clip(max=across))]
        near = corners[:-1, :-1]
        cells = [faces[:, :3], near.reshape(-1, 2), (far - near).reshape(-1, 2)]
        self._write(gc, _each(f"{COLOUR} rg %.2f %.2f %.2f %.2f re f", cells))


def _alpha(gc: GraphicsContextBase, colour: Colour | None) -> float:
    if colour is None:
        return 0
    return gc.get_alpha() if gc.get_forced_alpha() else colour[3] if len(colour) > 3 else 1


def _is_even(colours: Array) -> bool:
    """Whether all are as opaque as the first."""
    return not len(colours) or bool((colours[:, 3] == colours[0, 3]).all())


def _each(template: str, columns: list[Array]) -> str:
    return "\n".join(template % tuple(row) for row in np.column_stack(columns).tolist())
