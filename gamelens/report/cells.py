"""A feature's values, as figures write them and place them."""

import datetime

import numpy as np
import pandas as pd
from matplotlib.dates import date2num

from gamelens.aliases import Array
from gamelens.analysis.correlation import as_numbers
from gamelens.analysis.wording import LARGEST_IN_FULL, rounded
from gamelens.report.style import short

LONGEST_TEXT = 14


def written(cell: object) -> str:
    """A whole number keeps every digit, since it may be a year or a code."""
    if isinstance(cell, datetime.date | np.datetime64):
        return f"{pd.Timestamp(cell):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(cell, float | np.floating):
        number = float(cell)
        return f"{number:.0f}" if number.is_integer() and abs(number) < LARGEST_IN_FULL else rounded(number)
    return short(cell, LONGEST_TEXT)


def holds_dates(column: Array) -> bool:
    return pd.api.types.infer_dtype(column[pd.notna(column)]) in ("datetime64", "datetime", "date")


def on_its_scale(column: Array) -> Array:
    """Numbers, and dates as matplotlib's days. NaN for all else."""
    if holds_dates(column):
        return date2num(pd.to_datetime(column, utc=True).tz_localize(None).to_numpy())
    return as_numbers(column[:, None])[:, 0]
