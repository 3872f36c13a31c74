"""CSV files as people and spreadsheets save them. What is ambiguous is refused, with the line and the value."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gamelens.errors import InputError
from gamelens.runs.tables import unescape

MAX_BYTES = 500_000_000
MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
INDEX_NAMES = re.compile(r"|unnamed: ?\d+")
COUNTER_NAMES = {"index", "id", "#", "row", "no", "no."}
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
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    try:
        records = [
            (reader.line_num, record)
            for record in reader
            if reader.line_num >= header_line and any(map(str.strip, record))
        ]
    except csv.Error as error:
        raise InputError(f"{file}, line {reader.line_num}: {error}") from None
    (_, header), *records = records
    if not records:
        raise InputError(f"{file} has a header but no rows.")
    width = _width(header)
    for line, record in records:
        if len(record) < width or (len(record) > width and _width(record) > width):
            raise InputError(f"{file}, line {line} has {len(record)} cells, but the header has {width}.")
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
        raise InputError(f"{file} is not UTF-8 text. Save it as CSV UTF-8.")
    return text


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


def _width(record: Sequence[str]) -> int:
    """The number of cells, less empty ones at the end."""
    return max((j + 1 for j, cell in enumerate(record) if cell.strip()), default=0)


def _find_header(text: str, file: Path, expected: Sequence[str]) -> tuple[str, int]:
    """The separator, and the header's line: the first that is as wide as the table, below any title."""
    candidates = []
    for preference, separator in enumerate(",|\t;"):
        reader = csv.reader(io.StringIO(text[:1_000_000]), delimiter=separator)
        try:
            head = [(reader.line_num, record) for record in islice(reader, 200) if _width(record)]
        except csv.Error:
            continue
        if not head:
            raise InputError(f"{file} is empty.")
        length = Counter(len(record) for _, record in head[::-1]).most_common(1)[0][0]
        alike = [(line, record) for line, record in head if len(record) == length]
        width = max(_width(record) for _, record in alike)
        line, header = next((line, record) for line, record in alike if _width(record) == width)
        named = [(line, record) for line, record in head if {_key(n) for n in expected} <= {_key(c) for c in record}]
        if expected and named:
            line, header = named[0]
        is_header = not all(_is_number(cell.strip()) or not cell.strip() for cell in header)
        candidates.append(
            (
                bool(expected and named),
                is_header and length > 1,
                len(alike),
                preference,
                separator,
                line,
                is_header,
                length,
            )
        )
    if not candidates:
        raise InputError(f"{file} is not a CSV file.")
    best = max(candidates)
    *_, separator, line, is_header, length = best
    if not is_header or (
        length == 1 and not best[0] and any(c[-1] > 1 and not c[-2] and c[-3] == line for c in candidates)
    ):
        raise InputError(f"{file} needs a header row that names each column, but line {line} holds numbers.")
    return separator, line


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
    counts = all(cell.isdecimal() for cell in column) and len(set(column)) == len(column)
    return position == 0 and name.casefold() in COUNTER_NAMES and counts


def _parse_column(column: list[str], comma: bool, where: str, lines: list[int]) -> pd.Series:
    distinct = {cell for cell in set(column) if cell.casefold() not in MISSING}
    if distinct and {cell.casefold() for cell in distinct} <= {"true", "false"}:
        flags = pd.Series([{"true": 1.0, "false": 0.0}.get(cell.casefold(), np.nan) for cell in column])
        return flags if flags.hasnans else flags.astype(bool)
    numbers = {}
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
