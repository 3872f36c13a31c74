"""The CSV files that gamelens writes, in which text stays text even in a spreadsheet."""

import io
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import pandas as pd

# A spreadsheet would run such text as a formula. An apostrophe stops that, and is taken off again on reading.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_CODE = r"0\d"  # no number that we write begins like this

# Earlier versions round the last digits unless they are told not to, and later ones deprecate the option.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}

Cell = TypeVar("Cell")


def escape(cell: Cell) -> Cell | str:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape(cell: Cell) -> Cell | str:
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell) else cell


def to_csv(table: object) -> bytes:
    """From a data frame, or anything that makes one."""
    return _map_text(pd.DataFrame(table), escape).to_csv(index=False, lineterminator="\n").encode()


def from_csv(content: bytes, text: Iterable[str] = ()) -> pd.DataFrame:
    """The inverse of `to_csv`. Columns named in `text`, and those with codes such as 01234, stay text."""
    if re.search(rb"[\n,]" + _CODE.encode(), content):
        text = [*text, *(name for name, cells in _parsed(content, str).items() if cells.str.match(_CODE).any())]
    return _map_text(_parsed(content, dict.fromkeys(text, str)), unescape)


def _parsed(content: bytes, types: type | Mapping[str, type]) -> pd.DataFrame:
    only_empty_is_missing = {"keep_default_na": False, "na_values": [""], "skip_blank_lines": False}
    return pd.read_csv(io.BytesIO(content), dtype=types, **only_empty_is_missing, **EXACT_FLOATS)


def _map_text(table: pd.DataFrame, function: Callable[[object], object]) -> pd.DataFrame:
    table = table.rename(columns=function)
    for name in table.columns:
        if not pd.api.types.is_numeric_dtype(table[name]):
            table[name] = table[name].map(function)
    return table
