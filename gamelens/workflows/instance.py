"""One row typed on the command line."""

import csv

import numpy as np
import pandas as pd

from gamelens.errors import InputError


def parse_instance(text: str, like: pd.DataFrame) -> pd.DataFrame:
    """Values in the order of the columns of `like`, or NAME=VALUE pairs in any order, between commas."""
    names = list(like.columns)
    cells = [cell.strip() for cell in next(csv.reader([text.strip().strip("[]")], skipinitialspace=True), [])]
    if cells and all("=" in cell for cell in cells):
        named = {name.strip(): value.strip() for name, _, value in (cell.rpartition("=") for cell in cells)}
        if set(named) != set(names):
            raise InputError(f"--instance must name exactly these features: {', '.join(names)}.")
        cells = [named[name] for name in names] if len(named) == len(cells) else cells
    if len(cells) != len(names):
        raise InputError(
            f"--instance has {len(cells)} values, but needs {len(names)}, between commas: {', '.join(names)}."
        )
    return pd.DataFrame({name: [_value(cell, like[name])] for name, cell in zip(names, cells, strict=True)})


def _value(cell: str, column: pd.Series) -> object:
    if not cell:
        return np.nan
    if column.dtype.kind == "b" and cell.casefold() in ("true", "false"):
        return cell.casefold() == "true"
    if column.dtype.kind not in "fiub":
        return cell
    try:
        return int(cell) if column.dtype.kind in "iu" and cell.lstrip("+-").isdecimal() else float(cell)
    except ValueError:
        raise InputError(f"--instance gives {cell!r} for {column.name}, which takes a number.") from None
