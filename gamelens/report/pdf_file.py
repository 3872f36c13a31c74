"""The objects of a PDF file of one page: its fonts, images, patterns and degrees of transparency."""

import zlib
from functools import cache

import numpy as np
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Transform

from gamelens.aliases import Array
from gamelens.report.lettering import EM, Glyph

FONT_TYPE = 3  # each glyph is a small drawing
GLYPHS_IN_A_FONT = 100  # the most that one block of a ToUnicode map may hold
GLYPH_UNITS = 1000  # to the em, as viewers expect
STOP, MOVE, LINE, QUADRATIC, CUBIC = map(int, (Path.STOP, Path.MOVETO, Path.LINETO, Path.CURVE3, Path.CURVE4))
TEMPLATES = {MOVE: "%.2f %.2f m", LINE: "%.2f %.2f l", CUBIC: "%.2f %.2f %.2f %.2f %.2f %.2f c"}
TO_UNICODE = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def /CMapName /Adobe-Identity-UCS def
/CMapType 2 def 1 begincodespacerange <00> <ff> endcodespacerange
{count} beginbfchar {pairs} endbfchar
endcmap CMapName currentdict /CMap defineresource pop end end"""


def path_operators(path: Path, transform: Transform) -> str:
    cleaned = path.cleaned(transform, remove_nans=True, curves=True)
    points, codes = iter(np.asarray(cleaned.vertices).tolist()), iter(np.asarray(cleaned.codes).tolist())
    words, last = [], [0.0, 0.0]
    for code, point in zip(codes, points, strict=True):
        if code in (MOVE, LINE):
            words.append(TEMPLATES[code] % tuple(point))
            last = point
        elif code == CUBIC:
            second, last, _, _ = next(points), next(points), next(codes), next(codes)
            words.append(TEMPLATES[CUBIC] % (*point, *second, *last))
        elif code == QUADRATIC:  # which PDF lacks
            end, _ = next(points), next(codes)
            handles = [(anchor[k] + 2 * point[k]) / 3 for anchor in (last, end) for k in (0, 1)]
            words.append(TEMPLATES[CUBIC] % (*handles, *end))
            last = end
        elif code != STOP:
            words.append("h")
    return " ".join(words)


def stream(content: bytes, entries: str = "") -> bytes:
    packed = zlib.compress(content, 1)
    return f"<< {entries} /Filter /FlateDecode /Length {len(packed)} >>\nstream\n".encode() + packed + b"\nendstream"


@cache
def _procedure(glyph: Glyph) -> bytes:
    scale, start = GLYPH_UNITS / EM, f"{glyph.advance * GLYPH_UNITS / EM:.2f} 0"
    if not len(glyph.outline):
        return stream(f"{start} 0 0 0 0 d1".encode())
    points = np.asarray(glyph.outline.vertices) * scale
    box = " ".join(f"{edge:.0f}" for edge in (*points.min(axis=0) - 1, *points.max(axis=0) + 1))
    return stream(f"{start} {box} d1 {path_operators(glyph.outline, Affine2D().scale(scale))} f".encode())


class PdfFile:
    def __init__(self) -> None:
        self._objects: list[bytes] = []
        self._resources: dict[str, dict[bytes, str]] = {}  # by kind, then content: its name and reference
        self._codes: dict[Glyph, tuple[int, int]] = {}

    def _add(self, content: str | bytes) -> str:
        self._objects.append(content.encode() if isinstance(content, str) else content)
        return f"{len(self._objects)} 0 R"

    def _resource(self, kind: str, content: bytes) -> str:
        """Its name on the page."""
        known = self._resources.setdefault(kind, {})
        if content not in known:
            known[content] = f"/R{len(self._objects)} {self._add(content)}"
        return known[content].split()[0]

    def transparency(self, fill: float, stroke: float) -> str:
        return self._resource("ExtGState", b"<< /ca %.3f /CA %.3f >>" % (fill, stroke))

    def pattern(self, operators: str, side: float) -> str:
        """A square tile, in points."""
        tile = f"/BBox [0 0 {side} {side}] /XStep {side} /YStep {side} /Resources << >>"
        return self._resource(
            "Pattern", stream(operators.encode(), f"/PatternType 1 /PaintType 1 /TilingType 1 {tile}")
        )

    def image(self, pixels: Array) -> str:
        """From RGBA bytes, the top row first."""
        about = f"/Subtype /Image /Width {pixels.shape[1]} /Height {len(pixels)} /BitsPerComponent 8 /ColorSpace"
        mask = self._add(stream(pixels[..., 3].tobytes(), f"{about} /DeviceGray"))
        return self._resource("XObject", stream(pixels[..., :3].tobytes(), f"{about} /DeviceRGB /SMask {mask}"))

    def code(self, glyph: Glyph) -> tuple[int, int]:
        """The number of its font, which the page calls /F0 and so on, and its code there."""
        return self._codes.setdefault(glyph, divmod(len(self._codes), GLYPHS_IN_A_FONT))

    def _font(self, glyphs: list[Glyph]) -> str:
        names = " ".join(f"/g{code}" for code in range(len(glyphs)))
        procedures = " ".join(f"/g{code} {self._add(_procedure(glyph))}" for code, glyph in enumerate(glyphs))
        widths = " ".join(f"{glyph.advance * GLYPH_UNITS / EM:.2f}" for glyph in glyphs)
        texts = [(glyph.text or "\ufffd").encode("utf-16-be", "replace").hex() for glyph in glyphs]
        pairs = " ".join(f"<{code:02x}> <{text}>" for code, text in enumerate(texts))
        to_unicode = self._add(stream(TO_UNICODE.format(count=len(glyphs), pairs=pairs).encode()))
        unit = 1 / GLYPH_UNITS
        return self._add(
            f"<< /Type /Font /Subtype /Type{FONT_TYPE} /FontMatrix [{unit} 0 0 {unit} 0 0] /FontBBox [0 0 0 0] "
            f"/FirstChar 0 /LastChar {len(glyphs) - 1} /Widths [{widths}] /CharProcs << {procedures} >> "
            f"/Encoding << /Type /Encoding /Differences [0 {names}] >> /ToUnicode {to_unicode} >>"
        )

    def with_page(self, operators: str, width: float, height: float) -> bytes:
        """The whole file. Sizes are in points."""
        glyphs = list(self._codes)
        fonts = [
            f"/F{start // GLYPHS_IN_A_FONT} {self._font(glyphs[start : start + GLYPHS_IN_A_FONT])}"
            for start in range(0, len(glyphs), GLYPHS_IN_A_FONT)
        ]
        named = {kind: list(known.values()) for kind, known in self._resources.items()} | {"Font": fonts}
        resources = " ".join(f"/{kind} << {' '.join(entries)} >>" for kind, entries in named.items())
        contents = self._add(stream(operators.encode()))
        pages = f"{len(self._objects) + 2} 0 R"  # follows the page
        page = self._add(
            f"<< /Type /Page /Parent {pages} /MediaBox [0 0 {width:.2f} {height:.2f}] "
            f"/Resources << {resources} >> /Contents {contents} >>"
        )
        self._add(f"<< /Type /Pages /Kids [{page}] /Count 1 >>")
        root = self._add(f"<< /Type /Catalog /Pages {pages} >>")

        file, table = bytearray(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"), ["0000000000 65535 f \n"]
        for number, content in enumerate(self._objects, 1):
            table.append(f"{len(file):010} 00000 n \n")
            file += b"%d 0 obj\n%b\nendobj\n" % (number, content)
        trailer = f"trailer\n<< /Size {len(table)} /Root {root} >>\nstartxref\n{len(file)}\n%%EOF\n"
        return bytes(file + f"xref\n0 {len(table)}\n{''.join(table)}{trailer}".encode())
