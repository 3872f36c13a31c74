"""Delimited text as people save it. We find where the table is, pandas reads it, and what is ambiguous is refused."""

from __future__ import annotations

import csv
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import numpy as np
import pandas as pd

from gamelens.errors import InputError
from gamelens.runs.tables import EXACT_FLOATS, unescape
from gamelens.runs.total_rows import count_data_rows

if TYPE_CHECKING:
    from _csv import Reader

HEAD_LINES, HEAD_CHARACTERS = 1_000, 2_000_000  # the sample that settles the layout
PLAIN_ROWS = 20  # of numbers alone, after which pandas is tried on the file as it is
# The share of a column's distinct cells that must be words to make it text. Labels such as 3+ need fewer.
WORDS_FOR_TEXT, WORDS_FOR_LABELS = 0.5, 0.1
MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
NUMBER = re.compile(r"\s*[+\-\u2212]?(\d+\.?\d*|\d*[.,]\d+)([eE][+-]?\d+)?\s*")
MAY_BE_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*")
NUMBER_LIKE = re.compile(r"(?!\d{1,4}\.\d{1,2}\.\d)[-+(\s$€£]*\d[\d.,'\s]*[-)%$€£\s]*")  # but not a date
CODE = r"0\d+"
NOTE = re.compile(r"#\s|\*|(sources?|notes?)\s*:", re.IGNORECASE)


class _Layout(NamedTuple):
    likelihood: tuple[int, ...]
    separator: str
    line: int  # on which the header ends
    header: list[str]
    rows: list[tuple[int, list[str]]]  # the first few, with their lines


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def name_key(name: object) -> str:
    return _plain(str(name)).casefold()


def holds_names(cells: Iterable[object], names: Sequence[str]) -> bool:
    return bool(names) and set(map(name_key, names)) <= set(map(name_key, cells))


def read_delimited(
    open_text: Callable[[], AbstractContextManager[TextIO]],
    source: str,
    expected: Sequence[str],
    verbatim: bool,
    separators: str = ";\t|, ",
) -> pd.DataFrame:
    """With `verbatim`, NA among text and 01234 stay as typed. The table's `attrs` say where that would matter."""
    with open_text() as text:
        layout = _find_layout(text.readlines(HEAD_CHARACTERS)[:HEAD_LINES], separators, source, expected)
    width, decimal = len(layout.header), _decimal_mark(layout, source)
    # Spaces around names show that the cells are padded too, unless the model knows the names with their spaces.
    padded = any(name != name.strip() and name not in expected for name in layout.header)
    dialect: dict[str, Any] = {"delimiter": layout.separator, "skipinitialspace": padded or layout.separator == " "}

    @contextmanager
    def body() -> Iterator[TextIO]:
        with open_text() as text:
            for _ in range(layout.line):
                text.readline()
            yield text

    def parse(**options: object) -> pd.DataFrame:
        with body() as text, warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            options |= dialect | EXACT_FLOATS
            return pd.read_csv(text, names=range(width), decimal=decimal, skip_blank_lines=False, **options)

    # pandas pads short and blank lines with gaps. Numbers with none in the last column show that no line needs a look.
    table, options = None, {}
    if all(len(cells) == width and all(map(NUMBER.fullmatch, cells)) for _, cells in layout.rows[:PLAIN_ROWS]):
        with suppress(pd.errors.ParserError):
            table = parse()
    if table is not None and table.select_dtypes("number").shape[1] == width and not table[width - 1].hasnans:
        lines: Sequence[int] = range(layout.line + 1, layout.line + 1 + len(table))
    else:
        with body() as text:
            lines, blanks = _check_lines(csv.reader(text, strict=True, **dialect), layout, source)
        options = {"skiprows": blanks, "usecols": range(width)}
        table = parse(nrows=len(lines), **options)
    notes, doubts = [], []
    if (rows := count_data_rows(table, f"{source}, line", lines)) < len(table):
        notes.append(f"{source}, line {lines[rows]} sums up the rows above it, and is left out.")
        table = parse(nrows=rows, **options)  # the summary may have changed the columns' types

    names = [name if name in expected else unescape(name.strip()) for name in layout.header]
    places = [f"{source}, column {name!r}" for name in names]
    doubtful = []
    for j, name in enumerate(names):
        if name and pd.api.types.infer_dtype(table[j]).startswith(("string", "mixed")):
            table[j] = _check_text(table[j], decimal, padded, places[j], lines)
        if name and (not expected or holds_names(expected, [name])):
            notes += _lookalikes(table[j], places[j])
            if _may_be_text(table[j], [cells[j] for _, cells in layout.rows[:rows] if j < len(cells)]):
                doubtful.append(j)
    if doubtful:
        as_text = {"dtype": str, "keep_default_na": False, "na_values": [""]}
        typed = parse(nrows=rows, **options | as_text)
        for j in doubtful:
            as_typed, doubt = _as_typed(table[j], typed[j].str.strip())
            if doubt:
                doubts.append(f"{places[j]}: {doubt}")
                table[j] = as_typed if verbatim else table[j]
    table.columns, table.attrs = names, {"notes": notes, "doubts": doubts}
    return table


def _as_typed(column: pd.Series, typed: pd.Series) -> tuple[pd.Series, str]:
    """The column with its codes, or its words for gaps, as they were `typed`; and the first such cell, in words."""
    is_code = column.dtype.kind in "iuf"
    changed = typed[typed.str.fullmatch(CODE, na=False) if is_code else column.isna() & (typed > "")]
    if changed.empty:
        return column, ""
    doubt = f"{changed.iloc[0]!r} may be {'a number' if is_code else 'a gap'}, or text."
    return typed if is_code else column.fillna(changed), doubt


def _trim(cells: list[str]) -> list[str]:
    """Less the empty cells at the end."""
    return cells[: next((j for j in range(len(cells), 0, -1) if cells[j - 1].strip()), 0)]


def _find_layout(head: list[str], separators: str, source: str, expected: Sequence[str]) -> _Layout:
    if any("\0" in line for line in head):
        raise UnicodeError
    layouts: list[_Layout] = []
    for separator in separators:
        with suppress(csv.Error):
            layouts += filter(None, [_layout(head, separator, expected)])
    if not layouts:
        raise InputError(f"{source} is empty, or has no header.")
    best = max(layouts, key=lambda layout: layout.likelihood)
    names = [name for name in best.header if name]
    # Read as one column, any line of numbers looks like a name.
    numbers = list(filter(NUMBER.fullmatch, names if len(names) > 1 else re.split(r"[,;|\s]+", names[0].strip())[:1]))
    if numbers and not holds_names(names, expected) and not _is_numbered(names):
        raise InputError(
            f"{source} needs a header that names every column, but line {best.line} holds the number {numbers[0]!r}."
        )
    if not best.rows:
        raise InputError(f"{source} has a header but no rows.")
    return best


def _layout(head: list[str], separator: str, expected: Sequence[str]) -> _Layout | None:
    """The header is the line with the expected names, or else the first as wide as the table that is no comment."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=separator == " ")
    records = [(reader.line_num, cells) for cells in reader if _trim(cells)]
    if not records:
        return None
    plain = [cells for _, cells in records if not cells[0].startswith("#")] or [cells for _, cells in records]
    length = Counter(map(len, plain[::-1])).most_common(1)[0][0]
    width = Counter(len(_trim(cells)) for cells in plain[::-1]).most_common(1)[0][0]
    names_are_found = any(holds_names(cells, expected) for _, cells in records)
    has_numbers = any(NUMBER.fullmatch(cell) for cells in plain for cell in cells)
    layouts: list[_Layout] = []
    for k, ((line, header), (_, below)) in enumerate(pairwise([*records, (0, [])])):
        above_data = any(map(NUMBER.fullmatch, below)) or bool(MISSING & set(map(name_key, _trim(below)[1:])))
        comment, quoted = header[0].startswith("#"), head[line - 1].startswith('"')
        if comment and header[0] not in expected:  # np.savetxt puts "# " before the first name
            header = header[1:] if separator == " " and header[0] == "#" else header
            header = [re.sub(r"^# +(?!of )", "", name) for name in header[:1]] + header[1:]
        if above_data and len(header) == width - 1 and (quoted or width > 2) and _has_row_names(records[k + 1 :]):
            header = ["", *header]  # R's write.table
        named, header = holds_names(header, expected), _trim(header)
        if comment and not named and (any(map(NUMBER.fullmatch, header)) or (has_numbers and not above_data)):
            continue
        if comment and (len(header) > length or (not has_numbers and not named and head[line - 1].startswith("# "))):
            continue
        if named or (len(header) >= width and not layouts):
            names = list(filter(None, header))
            several = len(header) > 1 and (_is_numbered(names) or not all(map(NUMBER.fullmatch, names)))
            alike = sum(len(cells) == length or len(_trim(cells)) == width for cells in plain)
            spaced = separator == " " and not quoted  # spaces are also found inside cells, so they come last
            if spaced and not (width > 1 and above_data and not any(map(NUMBER.fullmatch, header))):
                return None
            if len(header) == 1 and not quoted and set(",;|\t") & set(header[0]) & set("".join(below)):
                return None  # another separator divides these lines
            likelihood = (named, several and not spaced, several, alike)
            layouts.append(_Layout(likelihood, separator, line, header, records[k + 1 :]))
        if named or (layouts and not names_are_found and (above_data or not expected)):
            break
    return layouts[-1] if layouts else None


def _is_numbered(names: list[str]) -> bool:
    """As a bare data frame's columns are."""
    return names == [str(j) for j in range(len(names))]


def _has_row_names(rows: list[tuple[int, list[str]]]) -> bool:
    names = {cells[0] for _, cells in rows}
    return len(names) == len(rows) and all(name.isdecimal() or not NUMBER.fullmatch(name) for name in names)


def _decimal_mark(layout: _Layout, source: str) -> str:
    """One cell such as 0,5 or 2.25 settles it for the file; 1,234 or 1.234 alone may be in thousands."""
    for mark in ",." if layout.separator == ";" else ",":
        found = [(n, cell) for n, cells in layout.rows for cell in cells if mark in cell and NUMBER.fullmatch(cell)]
        if any(not MAY_BE_THOUSANDS.fullmatch(cell) for _, cell in found):
            return mark
        if found:
            raise InputError(
                f"{source}, line {found[0][0]}: {found[0][1]!r} may be a decimal or a number in thousands. "
                "Save the file with commas between cells, decimal points, and no thousands separators."
            )
    return "," if layout.separator == ";" else "."


def _check_lines(reader: Reader, layout: _Layout, source: str) -> tuple[list[int], list[int]]:
    """The line of each row above any footnotes, and the positions of blank rows. Other lines must fit the header."""
    header, width = layout.header, len(layout.header)
    lines, blanks, odd = [], [], {}
    try:
        for position, cells in enumerate(reader):
            line = layout.line + reader.line_num
            if len(cells) != width or cells == header or not cells[-1].strip() or ":" in cells[0]:
                if not "".join(cells).strip():
                    blanks.append(position)
                    continue
                if len(cells) != width or cells == header or _is_note(cells, layout):
                    odd[line] = cells
            lines.append(line)
    except csv.Error as error:
        line = lines[-1] + 1 if lines else layout.line + 1
        raise InputError(f"{source}, line {line}: {error}. Look for a stray quotation mark.") from None
    while len(lines) > 1 and lines[-1] in odd and _is_note(odd[lines[-1]], layout):
        del odd[lines.pop()]
    for line, cells in odd.items():
        if len(cells) < width or len(_trim(cells)) > width:
            raise InputError(f"{source}, line {line} has {len(cells)} cells, but the header names {width}.")
        if cells[:width] == header:
            raise InputError(f"{source}, line {line} repeats the header. Remove it.")
    return lines, blanks


def _is_note(cells: list[str], layout: _Layout) -> bool:
    """Text under the table. In a column of text, a name with gaps beside it is a row, but a sentence is a note."""
    text, top = cells[0].strip(), layout.rows[0][1][0]
    marked, alone = bool(NOTE.match(text)) and not NOTE.match(top), not any(cells[1:])
    if marked and (alone or ":" in text or len(cells) != len(layout.header)):
        return True
    if len(layout.header) == 1 or not alone or NUMBER.fullmatch(text) or text.casefold() in MISSING:
        return False
    return len(cells) == 1 or bool(NUMBER.fullmatch(top)) or len(text.split()) > len(top.split()) + 1


def _check_text(column: pd.Series, decimal: str, padded: bool, where: str, lines: Sequence[int]) -> pd.Series:
    """Text stays as it is, but numbers that pandas took for text are mended or refused."""
    distinct = column.dropna().unique()
    sample = [str(cell).strip() for cell in distinct[:HEAD_LINES] if name_key(cell) not in MISSING]
    words = [cell for cell in sample if not (NUMBER.fullmatch(cell) or NUMBER_LIKE.fullmatch(cell))]
    labels = any(re.search(r"\d", word) for word in words)  # 0, 1, 2, 3+
    if len(words) > len(sample) * (WORDS_FOR_LABELS if labels else WORDS_FOR_TEXT) or not sample:
        tidy = {cell: unescape(cell.strip() if padded else cell) for cell in distinct if isinstance(cell, str)}
        if padded:  # pandas takes spaces off the front only
            flags = {"true": True, "false": False} if set(map(name_key, sample)) <= {"true", "false"} else {}
            values = dict.fromkeys(MISSING, np.nan) | flags
            return column.map(lambda cell: values.get(name_key(cell), tidy.get(cell, cell)))
        return column.replace({cell: text for cell, text in tidy.items() if text != cell})
    marks = str.maketrans("\N{MINUS SIGN}" + (",." if decimal == "," else ".,"), "-.,")
    plain = column.map(lambda cell: cell.strip().translate(marks) if isinstance(cell, str) else cell)
    numbers = pd.to_numeric(plain, errors="coerce")
    for row, cell in column[numbers.isna()].items():
        if name_key(cell) not in MISSING:
            raise InputError(
                f"{where} holds numbers, but line {lines[row]} has {cell!r}. Use plain numbers with one kind of "
                "decimal mark, no units and no thousands separators, and leave missing values empty."
            )
    return numbers


def _may_be_text(column: pd.Series, cells: list[str]) -> bool:
    """Whether pandas may have taken a code for a number, or a word for a gap."""
    if column.dtype.kind in "iuf":
        return any(re.fullmatch(CODE, cell.strip()) for cell in cells)
    return column.hasnans and pd.api.types.infer_dtype(column) == "string"


def _lookalikes(column: pd.Series, where: str) -> Iterator[str]:
    spellings: dict[str, str] = {}
    for text in column.dropna().astype(str).unique()[:HEAD_LINES] if column.dtype.kind == "O" else ():
        if (twin := spellings.setdefault(_plain(text), text)) != text:
            yield f"{where}: {twin!a} and {text!a} look alike, but are read as two values."
            break
