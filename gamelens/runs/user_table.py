"""CSV files as people and spreadsheets save them. What is ambiguous is refused, with the line and the value."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gamelens.errors import InputError
from gamelens.runs.tables import unescape

MAX_BYTES = 500_000_000
SEPARATORS = ",|\t;"
MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
INDEX_NAMES = re.compile(r"|unnamed: ?\d+")
COUNTER_NAMES = {"index", "id", "#", "no."}
_EXPONENT = r"(?:[eE][+-]?\d+)?"
POINT_NUMBER = re.compile(rf"[+-]?(?:(?:\d+\.?\d*|\.\d+){_EXPONENT}|[iI]nf(?:inity)?)")
COMMA_NUMBER = re.compile(rf"[+-]?\d*,\d+{_EXPONENT}")
MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
NUMBER_LIKE = re.compile(r"[-+(\s$€£]*\d[\d.,'\s]*[-)%$€£\s]*")
DATE_LIKE = re.compile(r"\d{1,4}\.\d{1,2}\.\d{2,4}")


def read_table(file: Path, expected: Sequence[str] = ()) -> pd.DataFrame:
    """Numbers become numbers and other columns stay text. Columns are renamed to `expected` ones in another case."""
    text = _read_text(file)
    separator, header_line = _find_header(text, file, expected)
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=separator != "\t")
    try:
        records = [
            (reader.line_num, record)
            for record in reader
            if reader.line_num >= header_line and any(map(str.strip, record))
        ]
    except csv.Error as error:
        raise InputError(f"{file}, line {reader.line_num}: {error}. Look for a stray quotation mark.") from None
    (_, header), *records = records
    if not records:
        raise InputError(f"{file} has a header but no rows.")
    width = _width(header)
    for line, record in records:
        if len(record) < width or (len(record) > width and _width(record) > width):
            raise InputError(f"{file}, line {line} has {len(record)} cells, but the header names {width}.")
        if record[:width] == header[:width]:
            raise InputError(f"{file}, line {line} repeats the header. Remove it.")

    lines = [line for line, _ in records]
    cells = [[record[j].strip() for _, record in records] for j in range(width)]
    comma = _uses_decimal_comma(cells, separator, file, lines)
    spelling = {_key(name): name for name in expected}
    table = {}
    for j, (name, column) in enumerate(zip(header, cells, strict=False)):
        name = unescape(name.strip())
        name = name if name in expected else spelling.get(_key(name), name)
        if name not in expected and _is_index(name, column, j):
            continue
        if not name or name in table:
            raise InputError(f"{file} has {f'two columns named {name!r}' if name else 'a column without a name'}.")
        table[name] = _parse_column(column, comma, f"{file}, column {name!r}", lines)
    return pd.DataFrame(table)


def require_columns(table: pd.DataFrame, names: Sequence[str], file: Path) -> pd.DataFrame:
    if missing := [name for name in names if name not in table.columns]:
        raise InputError(f"{file} lacks the columns {missing}. It has {list(table.columns)}.")
    return table[list(names)]


def _read_text(file: Path) -> str:
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is over the limit of {MAX_BYTES // 10**6} MB. Explain a sample of its rows.")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{file} is not plain UTF-8 text. Save it as CSV UTF-8.")
    return unicodedata.normalize("NFC", text)  # or é could be two categories


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


def _width(record: Sequence[str]) -> int:
    """The number of cells, less empty ones at the end."""
    return max((j + 1 for j, cell in enumerate(record) if cell.strip()), default=0)


class _Layout(NamedTuple):
    """One reading of a file's first lines. Of two, the greater is the likelier."""

    has_expected_names: bool
    has_named_columns: bool
    lines_alike: int
    preference: int
    separator: str
    line: int
    header: list[str]


def _find_header(text: str, file: Path, expected: Sequence[str]) -> tuple[str, int]:
    """The separator, and the header's line: the first that is as wide as the table, below any title."""
    if not text.strip():
        raise InputError(f"{file} is empty.")
    layouts = [layout for separator in SEPARATORS if (layout := _layout(text, separator, expected))]
    if not layouts:
        raise InputError(f"{file} is not a CSV file.")
    best = max(layouts)
    if not best.has_named_columns:  # perhaps the header 0,1,2 of a bare data frame
        best = next(
            (layout for layout in layouts if layout.header[-2:] == [str(len(layout.header) - k) for k in (2, 1)]), best
        )
    # Read as one column, any line of numbers looks like a name.
    readings = [best] if len(best.header) > 1 else [layout for layout in layouts if layout.line == best.line]
    numbers = [cell for layout in readings for cell in layout.header if _is_number(cell.strip())]
    if (
        numbers
        and not best.has_expected_names
        and [cell for cell in best.header if cell] != [str(j) for j in range(len(numbers))]
    ):
        raise InputError(
            f"{file} needs a header that names every column, but line {best.line} holds the number {numbers[0]!r}."
        )
    return best.separator, best.line


def _layout(text: str, separator: str, expected: Sequence[str]) -> _Layout | None:
    reader = csv.reader(io.StringIO(text[:1_000_000]), delimiter=separator)
    try:
        head = [(reader.line_num, record) for record in islice(reader, 200) if _width(record)]
    except csv.Error:
        return None
    if not head:
        return None
    length, width = (
        Counter(measure(record) for _, record in head[::-1]).most_common(1)[0][0] for measure in (len, _width)
    )
    alike = [(line, record) for line, record in head if len(record) == length or _width(record) == width]
    named = [(line, record) for line, record in head if expected and set(map(_key, expected)) <= set(map(_key, record))]
    line, header = (named or [(line, record) for line, record in alike if _width(record) >= width])[0]
    several = _width(header) > 1 and not all(_is_number(cell.strip()) or not cell.strip() for cell in header)
    return _Layout(bool(named), several, len(alike), SEPARATORS.index(separator), separator, line, header)


def _is_number(cell: str) -> bool:
    return bool(POINT_NUMBER.fullmatch(cell) or COMMA_NUMBER.fullmatch(cell))


def _uses_decimal_comma(cells: list[list[str]], separator: str, file: Path, lines: list[int]) -> bool:
    """One cell such as 0,5 or 2.25 settles it for the file; 1,234 or 1.234 alone may be in thousands."""
    commas = [
        (cell, line)
        for column in cells
        for cell, line in zip(column, lines, strict=True)
        if "," in cell and COMMA_NUMBER.fullmatch(cell)
    ]
    if any(not MAY_BE_THOUSANDS.fullmatch(cell) for cell, _ in commas):
        return True
    doubtful = commas
    if not commas and separator == ";":
        points = [
            (c, line)
            for column in cells
            for c, line in zip(column, lines, strict=True)
            if "." in c and POINT_NUMBER.fullmatch(c)
        ]
        doubtful = points if all(MAY_BE_THOUSANDS.fullmatch(cell) for cell, _ in points) else []
    if doubtful:
        cell, line = doubtful[0]
        raise InputError(
            f"{file}, line {line}: {cell!r} may be a decimal or a number in thousands. "
            "Save the file with commas between cells, decimal points, and no thousands separators."
        )
    return False


def _is_index(name: str, column: list[str], position: int) -> bool:
    """An unnamed or counting first column, as data frames and spreadsheets add, or an unnamed empty one."""
    if INDEX_NAMES.fullmatch(name.casefold()):
        return position == 0 or bool(name) or not any(column)
    counts = any(column == [str(first + k) for k in range(len(column))] for first in (0, 1))
    return position == 0 and name.casefold() in COUNTER_NAMES and counts


def _parse_column(column: list[str], comma: bool, where: str, lines: list[int]) -> pd.Series:
    distinct = {cell for cell in set(column) if cell.casefold() not in MISSING}
    if distinct and {cell.casefold() for cell in distinct} <= {"true", "false"}:
        flags = pd.Series([{"true": 1.0, "false": 0.0}.get(cell.casefold(), np.nan) for cell in column])
        return flags if flags.hasnans else flags.astype(bool)
    numbers = {}
    codes = all(cell.isdecimal() for cell in distinct) and any(
        len(cell) > 15 or (cell[0] == "0" and cell != "0") for cell in distinct
    )
    if codes:  # such as 01234, which as a number would lose digits
        return pd.Series([cell or np.nan for cell in column])
    for cell in distinct:
        plain = cell.replace("\N{MINUS SIGN}", "-")
        plain = plain.translate({ord(","): ".", ord("."): ","}) if comma else plain
        if POINT_NUMBER.fullmatch(plain):
            numbers[cell] = float(plain)
    if len(numbers) == len(distinct):
        values = pd.Series([numbers.get(cell, np.nan) for cell in column], dtype=float)
        whole = all(cell.lstrip("+-").isdecimal() and len(cell) < 16 for cell in column)
        return values.astype(np.int64) if whole else values
    numeric = {
        cell for cell in distinct if cell in numbers or (NUMBER_LIKE.fullmatch(cell) and not DATE_LIKE.fullmatch(cell))
    }
    if 2 * len(numeric) >= len(distinct):
        line, cell = next(
            (line, cell) for line, cell in zip(lines, column, strict=True) if cell in distinct and cell not in numbers
        )
        raise InputError(
            f"{where} holds numbers, but line {line} has {cell!r}. Use plain numbers with one kind of decimal mark, "
            "no units and no thousands separators, and leave missing values empty."
        )
    # In a column of text only an empty cell is missing: NA may be a category.
    return pd.Series([unescape(cell) if cell else np.nan for cell in column])
