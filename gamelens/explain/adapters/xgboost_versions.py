"""What XGBoost saves of categories, and how its versions differ."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

# How a saved model numbers the types of integer categories. It predicts only on categories of the same type.
INTEGER_TYPES = {9: "i1", 10: "u1", 11: "i2", 12: "u2", 13: "i4", 14: "u4", 15: "i8", 16: "u8"}


def _is_at_least(major: int, minor: int) -> bool:
    return tuple(map(int, sys.modules["xgboost"].__version__.split(".")[:2])) >= (major, minor)


def sorts_quantiles() -> bool:
    """If so, several quantiles are not the sums of their trees wherever those cross."""
    return _is_at_least(3, 4)


def keeps_whole_labels() -> bool:
    """Earlier versions measure labels in characters and cut them in bytes, which damages all but ASCII."""
    return _is_at_least(3, 4)


class DamagedLabels(NamedTuple):
    """They can be recognised, but not read."""

    text: bytes
    offsets: list[int]


def saved_categories(record: Mapping[str, Any]) -> pd.Index | DamagedLabels | None:
    """Of one column of a saved model, in the order of their codes. None if it has none."""
    import pandas as pd

    if "type" in record:
        return pd.Index(record["values"], dtype=INTEGER_TYPES[record["type"]]) if record["values"] else None
    if not record["offsets"]:
        return None
    text = bytes(byte % 256 for byte in record["utf8_bytes" if "utf8_bytes" in record else "values"])
    if text.isascii() or keeps_whole_labels():
        with suppress(UnicodeDecodeError):  # a model that an earlier version fitted
            return pd.Index([text[start:end].decode() for start, end in pairwise(record["offsets"])])
    return DamagedLabels(text, record["offsets"])
