"""An input that a what-if question sets: its values as the model's matrix holds them, and the rows near each."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.wording import listing
from gamelens.errors import InputError
from gamelens.explain.adapters.tables import to_numpy
from gamelens.explain.inputs import Inputs

MOST_VALUES = 1_000  # that one input may be given
STEPS = 21  # of a figure's grid. An input with no more values than this is discrete.
MOST_CATEGORIES = 12  # in a figure
TAIL = 0.01  # of the rows, at either end: a figure's range is at most twice that of the rest
ROUNDING = 1e-6  # of an input's range
NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
TIMES = ("datetime64", "datetime", "date", "timedelta64", "timedelta")
MISSING = "missing"


@dataclass(frozen=True)
class Axis:
    """The values that one input, or one group, was given."""

    name: str
    cells: pd.Series  # as the user's table would hold them; a group's are tuples
    labels: list[str]
    places: Array | None  # on a scale, with NaN for a missing value; None for categories and groups
    is_continuous: bool = False
    is_time: bool = False
    left_out: int = 0  # rarer values that are met


@dataclass(frozen=True)
class Column:
    inputs: Inputs
    position: int
    seen: Array  # in every row that is met

    @property
    def name(self) -> str:
        return str(self.inputs.columns[self.position])

    @property
    def content(self) -> str:
        """As pandas infers it."""
        if self.position in self.inputs.levels:
            return pd.api.types.infer_dtype(self._levels.dropna())
        return {"b": "boolean", "f": "floating"}.get(self.inputs.dtypes[self.position].kind, "integer")

    @property
    def has_scale(self) -> bool:
        return self.content in (*NUMBERS, *TIMES)

    @property
    def _levels(self) -> pd.Series:
        return pd.Series(self.inputs.levels[self.position], dtype=self.inputs.dtypes[self.position])

    def cells(self, numbers: Array) -> pd.Series:
        return pd.Series(self.inputs.column(numbers, self.position), dtype=self.inputs.dtypes[self.position])

    def places(self, numbers: Array) -> Array:
        """On the column's scale, or else codes. Every kind of gap is NaN."""
        if self.position not in self.inputs.levels:
            return numbers.astype(float)
        gaps, known = self._levels.isna().to_numpy(), self._levels.dropna()
        scale = np.where(gaps, np.nan, np.arange(len(gaps)))
        if self.content in TIMES:
            times = pd.to_timedelta(known) if "delta" in self.content else pd.to_datetime(known, utc=True)
            scale[~gaps] = (times - times.iloc[0]).dt.total_seconds()
        elif self.has_scale:
            scale[~gaps] = known.to_numpy(float)
        return scale[numbers.astype(np.intp)]

    def span(self) -> tuple[float, float] | None:
        """The range of a continuous input, without values that lie far out."""
        known = self.places(self.seen)
        known = known[np.isfinite(known)]
        if not self.has_scale or len(pd.unique(known)) <= STEPS:
            return None
        low, high = np.quantile(known, [TAIL, 1 - TAIL])
        margin = (high - low) / 2 or np.inf
        return max(known.min(), low - margin), min(known.max(), high + margin)

    def grid(self) -> Array:
        """For a column with a scale. Only fractions take values that never occur: whole numbers may be codes."""
        distinct = np.unique(self.seen)
        places = self.places(distinct)
        order = np.argsort(places)[: np.count_nonzero(~np.isnan(places))]
        order = order[np.isfinite(places[order])]
        gap, distinct, places = distinct[np.isnan(places)][:1], distinct[order], places[order]
        if (span := self.span()) is not None:
            even = np.linspace(*span, STEPS)
            if self.position in self.inputs.levels or (places == places.round()).all():
                distinct = distinct[np.unique(np.interp(even, places, np.arange(len(places))).round().astype(int))]
            else:
                distinct = even.astype(self.inputs.dtypes[self.position])
        return np.concatenate([distinct, gap]).astype(self.seen.dtype)

    def intervals(self, numbers: Array) -> Array:
        """(values, 2): the places that count as each value. Outside the range that is met there are none."""
        places, seen = self.places(numbers), self.places(self.seen)
        known = seen[np.isfinite(seen)]
        if not self.has_scale or not len(known):
            return np.column_stack([places, places])
        span, rounding = self.span(), ROUNDING * (np.ptp(known) or abs(known[0]))
        if span is None:
            rounding = min(rounding, np.diff(np.unique(known)).min(initial=np.inf) / 4)
        reach = rounding if span is None else (span[1] - span[0]) / (STEPS - 1) / 2
        beyond = (places < known.min() - rounding) | (places > known.max() + rounding)
        return places[:, None] + np.where(beyond[:, None], [np.inf, -np.inf], [-reach, reach])

    def encoded(self, values: Sequence[object], takes_gaps: bool) -> tuple[Array, Inputs]:
        """Their numbers, and an encoding that has a code for each."""
        for value in values:
            if _is_gap(value) and not takes_gaps:
                raise InputError(f"{self.name} cannot be missing: an agent observes numbers.")
        if self.position not in self.inputs.levels:
            return np.array([self._number(value) for value in values], self.seen.dtype), self.inputs
        levels, codes = self._levels, []
        for value in values:
            cell = self._cell(value)
            same = levels.isna() if _is_gap(value) else levels.isin(cell)
            if not same.any():
                levels = pd.concat([levels, cell], ignore_index=True)
            codes.append(int(np.argmax(same)) if same.any() else len(levels) - 1)
        return np.array(codes, float), replace(self.inputs, levels=self.inputs.levels | {self.position: levels.array})

    def _number(self, value: object) -> float:
        dtype = np.dtype(self.inputs.dtypes[self.position])
        if _is_gap(value) and dtype.kind == "f":
            return np.nan
        if _is_number(value):
            with np.errstate(all="ignore"):
                held = np.array(value, float).astype(dtype)
            if np.isfinite(held) and (dtype.kind == "f" or held == value):
                return held.item()
        kind = {"f": "finite numbers", "b": "True or False"}.get(dtype.kind, f"whole numbers of type {dtype}")
        raise InputError(f"{self.name} takes {kind}, not {value!r}.")

    def _cell(self, value: object) -> pd.Series:
        """Text that never occurs is most likely misspelt, and many models would silently ignore it."""
        dtype, content = self.inputs.dtypes[self.position], self.content
        if _is_gap(value):
            value = None if content in ("string", "categorical") else np.nan
        elif not self.has_scale:
            known = dtype.categories if isinstance(dtype, pd.CategoricalDtype) else self._levels.dropna()
            known = [False, True] if content == "boolean" else list(known)
            if not isinstance(value, Hashable) or value not in known:
                raise InputError(
                    f"{self.name} is never {value!r}. It takes {listing([*map(repr, known)] or ['none'])}."
                )
            value = known[known.index(value)]
        elif _is_number(value) != (content in NUMBERS):
            raise InputError(f"{self.name} takes {'finite numbers' if content in NUMBERS else 'times'}, not {value!r}.")
        try:
            if content in ("date", "datetime") and isinstance(value, str):  # objects, which pandas would not parse
                value = pd.Timestamp(value).date() if content == "date" else pd.Timestamp(value)
            return pd.Series([value], dtype=dtype)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{self.name} takes values of type {dtype}, not {value!r}.") from None


@dataclass(frozen=True)
class Asked:
    name: str
    columns: list[Column]  # several, for a group
    numbers: Array  # (values, columns)
    left_out: int = 0

    @classmethod
    def over_its_range(cls, name: str, columns: list[Column]) -> "Asked":
        """Categories and groups take the commonest values that are met."""
        if len(columns) == 1 and columns[0].has_scale:
            return cls(name, columns, columns[0].grid()[:, None])
        seen = np.column_stack([column.seen for column in columns])
        places = pd.DataFrame(np.column_stack([column.places(column.seen) for column in columns]))
        kinds = places.groupby(list(places), dropna=False).ngroup().to_numpy()
        _, first, counts = np.unique(kinds, return_index=True, return_counts=True)
        # Among equals the earliest rows, since sorted ones would all lie at one end.
        commonest = np.sort(np.lexsort([first, -counts])[:MOST_CATEGORIES])
        return cls(name, columns, seen[first[commonest]], len(first) - len(commonest))

    @classmethod
    def at(cls, name: str, columns: list[Column], values: Sequence[object], takes_gaps: bool) -> "Asked":
        members = [values] if len(columns) == 1 else zip(*(_members(name, own, columns) for own in values), strict=True)
        numbers, inputs = zip(
            *(column.encoded(own, takes_gaps) for column, own in zip(columns, members, strict=True)), strict=True
        )
        widened = [replace(column, inputs=own) for column, own in zip(columns, inputs, strict=True)]
        return cls(name, widened, np.column_stack(numbers))

    def axis(self) -> Axis:
        cells = [column.cells(own) for column, own in zip(self.columns, self.numbers.T, strict=True)]
        if len(cells) > 1:
            tuples = list(zip(*(own.tolist() for own in cells), strict=True))
            return Axis(self.name, pd.Series(tuples), [*map(self._label, tuples)], None, left_out=self.left_out)
        (column,), labels = self.columns, [*map(_text, cells[0])]
        places = column.places(self.numbers[:, 0]) if column.has_scale else None
        is_continuous = column.span() is not None
        return Axis(self.name, cells[0], labels, places, is_continuous, column.content in TIMES, self.left_out)

    def _label(self, members: tuple[object, ...]) -> str:
        texts = [_text(member) for member in members]
        ones = [column.name for column, text in zip(self.columns, texts, strict=True) if text in ("1", "True")]
        is_one_hot = len(ones) == 1 and set(texts) <= {"0", "1", "False", "True"}
        return ones[0] if is_one_hot else ", ".join(texts)


def shares_near(asked: Sequence[Asked], weights: Array) -> Array:
    """For each combination of the values, the weight of the rows that lie at or near all of them."""
    prepared = [
        [
            (column.places(column.seen), column.intervals(own))
            for column, own in zip(a.columns, a.numbers.T, strict=True)
        ]
        for a in asked
    ]

    def among(rows: Array, depth: int) -> list[float]:
        if depth == len(asked):
            return [weights[rows].sum()]
        shares, parts = [], [(seen[rows], intervals) for seen, intervals in prepared[depth]]
        for k in range(len(asked[depth].numbers)):
            near = np.ones(len(rows), bool)
            for seen, intervals in parts:
                low, high = intervals[k]
                near &= np.isnan(seen) if np.isnan(low) else (seen >= low) & (seen <= high)
            shares += among(rows[near], depth + 1)
        return shares

    return np.array(among(np.arange(len(weights)), 0))


def listed(name: str, values: Any, is_group: bool) -> list[object]:
    """One value stands for a list of it."""
    values = to_numpy(values) if hasattr(values, "detach") else values
    if isinstance(values, np.ndarray) and not values.ndim:
        return [values[()]]
    is_single = isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable)
    if is_single or (is_group and isinstance(values, tuple) and _is_flat(values)):
        return [values]
    several = list(islice(values, MOST_VALUES + 1))
    if not 0 < len(several) <= MOST_VALUES:
        raise InputError(f"Give from 1 to {MOST_VALUES:,} values for {name}.")
    return several


def _is_flat(values: tuple[object, ...]) -> bool:
    return all(map(pd.api.types.is_scalar, values))


def _members(name: str, value: object, columns: list[Column]) -> list[object]:
    names = [column.name for column in columns]
    if isinstance(value, Mapping) and sorted(map(str, value)) == sorted(names):
        by_name = {str(key): member for key, member in value.items()}
        return [by_name[own] for own in names]
    if isinstance(value, tuple | list | np.ndarray) and len(value) == len(names):
        return list(value)
    raise InputError(f"{name} is a group, so each value is a tuple or a dict of {listing(names)}, not {value!r}.")


def _is_number(value: Any) -> bool:
    try:
        return isinstance(value, Real | Decimal | np.bool_) and math.isfinite(value)
    except OverflowError:
        return False


def _is_gap(value: object) -> bool:
    return pd.isna(value) is True  # for a list, pandas answers with an array


def _text(cell: object) -> str:
    if _is_gap(cell):
        return MISSING
    return f"{cell:.6g}" if isinstance(cell, float | np.floating) else str(cell).removesuffix(" 00:00:00")
