"""Text as the outlines of its letters. Figures repeat most of their words, so each line is set only once."""

import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import FT2Font, LoadFlags
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

EM = text_to_path.FONT_SCALE  # the font's size, in the units of its outlines
LIGATURES = "ﬀﬁﬂﬃﬄ"
LINES_KEPT = 4096

Face = tuple[str, ...]  # font files, each filling the gaps of those before it


@dataclass(frozen=True, eq=False)
class Glyph:
    outline: Path
    text: str  # for a reader who searches or copies; empty for a form that no character has by itself
    advance: float


@dataclass(frozen=True)
class Line:
    glyphs: list[tuple[Glyph, float, float]]  # each with its place
    outline: Path
    width: float
    height: float
    descent: float


_outlines: dict[str, tuple] = {}
_glyphs: dict[str, Glyph] = {}


def set_line(text: str, font: FontProperties) -> Line:
    return _line(text, _face(tuple(font.get_family()), font.get_style(), font.get_weight()))


@cache
def _face(families: tuple[str, ...], style: str, weight: str | int) -> Face:
    return tuple(findfont(FontProperties(family=[family], style=style, weight=weight)) for family in families)  # type: ignore[arg-type]


def _font(face: Face) -> FT2Font:
    font = get_font(face)
    font.set_size(EM, text_to_path.DPI)
    return font


def _places(text: str, face: Face) -> list[tuple[str, float, float, float]]:
    """Each glyph's name and place. This also fills `_outlines`."""
    return text_to_path.get_glyphs_with_font(_font(face), text, _outlines)[0]


@cache
def _learn(character: str, face: Face) -> None:
    for name, *_ in _places(character, face)[:1]:
        advance = _font(face).load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16
        text = unicodedata.normalize("NFKC", character) if character in LIGATURES else character
        _glyphs.setdefault(name, Glyph(_path(name), text, advance))


def _path(name: str) -> Path:
    vertices, codes = _outlines[name]
    return Path(np.reshape(vertices, (-1, 2)), codes)


@lru_cache(LINES_KEPT)
def _line(text: str, face: Face) -> Line:
    for character in text + LIGATURES:
        _learn(character, face)
    glyphs = []
    for name, x, y, _ in _places(text, face):
        if name not in _glyphs:
            _glyphs[name] = Glyph(_path(name), "", 0)
        glyphs.append((_glyphs[name], x, y))
    inked = [(glyph.outline, np.array([x, y])) for glyph, x, y in glyphs if len(glyph.outline)]
    if not inked:
        return Line(glyphs, Path(np.empty((0, 2))), 0, 0, 0)
    vertices = np.concatenate([place + outline.vertices for outline, place in inked])
    codes = np.concatenate([outline.codes for outline, _ in inked])
    points = vertices[codes != Path.CLOSEPOLY]
    (_, bottom), (right, top) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return Line(glyphs, Path(vertices, codes), right, top - bottom, -bottom)
