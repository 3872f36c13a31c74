"""A table as a reader wants it: named columns, rounded numbers, and each interval beside its estimate."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from gamelens.analysis.wording import number_format

MOST_ROWS, MOST_COLUMNS = 200, 60
INTERVAL = ["ci_low", "ci_high"]
EMPTY = "\N{EN DASH}"
LEAST_SHARE = 0.001

Format = Callable[[float], str]


@dataclass(frozen=True)
class Column:
    heading: str  # may refer to the groups of the pattern that names the column
    is_share: bool = False
    has_interval: bool = False
    mixes_scales: bool = False  # each row is rounded by itself


@dataclass(frozen=True)
class Readable:
    headings: list[str]
    are_numbers: list[bool]
    rows: list[tuple[str, ...]]
    all_rows: int
    more_columns: int


def readable(table: pd.DataFrame, columns: Mapping[str, Column]) -> Readable:
    """`columns` go by patterns of their names. One that none matches keeps its name."""
    shown, headings, are_numbers, cells = table.head(MOST_ROWS), [], [], []
    described = {name: _described(name, columns) for name in shown}
    with_interval = [name for name, own in described.items() if own.has_interval and set(INTERVAL) <= set(shown)][:1]
    names = [name for name in shown if not (with_interval and name in INTERVAL)]
    for name in names[:MOST_COLUMNS]:
        column, values = described[name], shown[name]
        headings.append(column.heading)
        are_numbers.append(values.dtype.kind in "fiu")
        if values.dtype.kind != "f":
            cells.append([_text(value) for value in values])
            continue
        numbers = shown[[name, *INTERVAL] if name in with_interval else [name]].to_numpy(float)
        common = _share if column.is_share else number_format(numbers.ravel())
        formats = [number_format(row) if column.mixes_scales else common for row in numbers]
        cells.append([EMPTY if pd.isna(value) else own(value) for own, value in zip(formats, values, strict=True)])
        if name in with_interval:
            headings.append("95% interval")
            are_numbers.append(True)
            cells.append([_interval(own, *row[1:]) for own, row in zip(formats, numbers, strict=True)])
    return Readable(headings, are_numbers, list(zip(*cells, strict=True)), len(table), len(names[MOST_COLUMNS:]))


def _described(name: str, columns: Mapping[str, Column]) -> Column:
    for pattern, column in columns.items():
        if found := re.fullmatch(pattern, name):
            return Column(found.expand(column.heading), column.is_share, column.has_interval, column.mixes_scales)
    return Column(name)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return EMPTY if pd.isna(value) else str(value)


def _share(value: float) -> str:
    """What is rare is not shown as impossible."""
    return f"<{LEAST_SHARE:.1%}" if 0 < value < LEAST_SHARE / 2 else f"{value:z.1%}"


def _interval(shown: Format, low: float, high: float) -> str:
    return EMPTY if pd.isna(low) or pd.isna(high) else f"{shown(low)} to {shown(high)}"
