"""Users' tables: delimited text, Excel, Parquet and NumPy. A clean file gives what pandas reads from it."""

import codecs
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from gamelens.errors import InputError, require_packages
from gamelens.runs.delimited import holds_names, name_key, read_delimited
from gamelens.runs.total_rows import count_data_rows

MAX_BYTES = 500_000_000
EXCEL_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
HEADER_SEARCH_ROWS = 100  # of each sheet
COUNTER_NAMES = {"index", "id", "#", "no."}


class UserTable(NamedTuple):
    frame: pd.DataFrame
    notes: list[str]  # on readings that the user may not expect
    doubts: list[str]  # the cells that `verbatim` reads otherwise


def read_table(
    file: Path, expected: Sequence[str] = (), encoding: str | None = None, verbatim: bool = False
) -> UserTable:
    """The file's columns, less any that only numbers the rows. Those `expected` in another case take that spelling."""
    codec, suffix = _codec(encoding or "utf-8"), file.suffix.lower()
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    try:
        if _is_too_large(file):
            raise InputError(f"{file} holds over the limit of {MAX_BYTES // 10**6} MB. Explain a sample of its rows.")
        if suffix in (".parquet", ".pq"):
            table = _read_parquet(file, expected)
        elif suffix == ".npy":
            table = _read_array(file, expected)
        elif suffix in EXCEL_SUFFIXES:
            table = _read_excel(file, expected, verbatim)
        else:
            table = read_delimited(lambda: _open_text(file, codec), str(file), expected, verbatim)
    except (InputError, MemoryError):
        raise
    except UnicodeError:
        raise InputError(
            f"{file} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None
    except Exception as error:  # each format and compression has errors of its own for a damaged file
        raise InputError(f"{file} cannot be read: {error}") from error
    if table.empty:
        raise InputError(f"{file} has no rows.")
    notes, doubts = (table.attrs.pop(kind, []) for kind in ("notes", "doubts"))
    return UserTable(_name_features(table, file, expected), notes, doubts)


def require_columns(table: pd.DataFrame, names: Sequence[str], file: Path | str) -> pd.DataFrame:
    if missing := [name for name in names if name not in table.columns]:
        raise InputError(f"{file} lacks the columns {missing}. It has {list(table.columns)}.")
    return table[list(names)]


def _codec(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise InputError(f"--encoding {encoding!r} is unknown. Examples are utf-8, cp1252 and utf-16.") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _is_too_large(file: Path) -> bool:
    if zipfile.is_zipfile(file):  # workbooks too
        with zipfile.ZipFile(file) as archive:
            return sum(member.file_size for member in archive.infolist()) > MAX_BYTES
    with get_handle(file, "rb", compression="infer", is_text=False) as unpacked:
        unpacked.handle.seek(MAX_BYTES)
        return bool(unpacked.handle.read(1))


@contextmanager
def _open_text(file: Path, codec: str) -> Iterator[TextIO]:
    with get_handle(file, "rb", compression="infer", is_text=False) as unpacked:
        yield io.TextIOWrapper(unpacked.handle, codec)


def _read_parquet(file: Path, expected: Sequence[str]) -> pd.DataFrame:
    require_packages(f"Reading {file}", "pyarrow")
    table = _without_totals(pd.read_parquet(file), file)
    wanted = set(map(name_key, expected)) - set(map(name_key, table.columns))
    levels = [name for name in table.index.names if name_key(name) in wanted]
    return (table.reset_index(levels) if levels else table).reset_index(drop=True)


def _read_array(file: Path, expected: Sequence[str]) -> pd.DataFrame:
    array = np.load(file, allow_pickle=False)
    names = array.dtype.names
    if array.ndim != (1 if names else 2):
        raise InputError(f"{file} holds an array of shape {array.shape}, not a table of rows and columns.")
    if not names and expected and len(expected) != array.shape[1]:
        raise InputError(f"{file} has {array.shape[1]} unnamed columns, which do not fit the names {list(expected)}.")
    table = pd.DataFrame(array, columns=names or list(expected) or [f"feature {j}" for j in range(array.shape[1])])
    return _without_totals(table, file)


def _without_totals(table: pd.DataFrame, file: Path) -> pd.DataFrame:
    return table.iloc[: count_data_rows(table, f"{file}, row", range(1, len(table) + 1))]


def _read_excel(file: Path, expected: Sequence[str], verbatim: bool) -> pd.DataFrame:
    require_packages(f"Reading {file}", "python-calamine")
    sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    filled = {name: sheet.loc[:, sheet.ne("").any()] for name, sheet in sheets.items() if not sheet.empty}
    named = [
        name
        for name, sheet in filled.items()
        if any(holds_names(row, expected) for row in sheet.values[:HEADER_SEARCH_ROWS])
    ]
    # A lone column of text beside a table is a sheet of notes.
    tables = [
        name for name, sheet in filled.items() if sheet.shape[1] > 1 or not sheet.map(type).eq(str).all(axis=None)
    ]
    if len(candidates := named or tables or list(filled)) != 1:
        raise InputError(f"{file} needs one sheet with data, but has {candidates or 'none'}. Save that sheet alone.")
    # As text, a sheet meets the same rules for titles and totals, and its rows keep their numbers as lines.
    text = filled[candidates[0]].to_csv(header=False, index=False, lineterminator="\n")
    text = re.sub(r"(?<=\d{4}-\d\d-\d\d) 00:00:00\b", "", text)  # Excel gives every date a time
    return read_delimited(lambda: io.StringIO(text), f"{file}, sheet {candidates[0]!r}", expected, verbatim, ",")


def _name_features(table: pd.DataFrame, file: Path, expected: Sequence[str]) -> pd.DataFrame:
    spelling, features = {name_key(name): name for name in expected}, {}
    present = set(map(str, table.columns))
    for position, (label, column) in enumerate(table.items()):
        name = str(label) or f"Unnamed: {position}"
        if name not in expected and (respelled := spelling.get(name_key(name), name)) not in present:
            name = respelled
        if name not in expected and _is_index(str(label), column, position):
            continue
        if name in features or (label == "" and name not in expected):
            raise InputError(f"{file} has {f'two columns named {name!r}' if label else 'a column without a name'}.")
        features[name] = column
    return pd.DataFrame(features, copy=False)


def _is_index(name: str, column: pd.Series, position: int) -> bool:
    """An unnamed or counting first column, as data frames and spreadsheets add, or an unnamed empty one."""
    if not name:
        return position == 0 or column.isna().all()
    if position == 0 and name.casefold() in COUNTER_NAMES and column.dtype.kind in "iu" and not column.hasnans:
        return any(np.array_equal(column, np.arange(len(column)) + first) for first in (0, 1))
    return bool(re.fullmatch(r"unnamed: ?\d+", name.casefold()))
