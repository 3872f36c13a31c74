"""Which way each feature moves an output. That is a claim about the model, so it is tested there, in real rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.explain.inputs import Inputs

ONE_WAY = 0.9  # of the movement
STEPS, TREND_STEPS, MOST_CATEGORIES = 64, 6, 256
FENCE = 3  # interquartile ranges beyond a quartile: Tukey's, for values far out
MOST_PARTNERS = 8  # features that are tried as the cause of a changing direction
MOST_TIES = 3
CELLS_AT_ONCE = 2**22

Predict = Callable[[Array], Array]  # a matrix of `Inputs` -> (rows, outputs)
Shape = Literal[
    "raises", "lowers", "valley", "peak", "zigzag", "depends", "category", "trends up", "trends down", "unknown"
]


@dataclass(frozen=True)
class Direction:
    shape: Shape = "unknown"
    upward: float = 0.5  # the share of the movement that goes up as the feature rises; a half for a category
    lowest: str = ""  # the feature's values at which the output is lowest and highest, on average
    highest: str = ""
    partner: str = ""  # the feature that most often turns the direction round
    if_missing: float = 0.0  # the mean change from leaving the value out, if rows do
    missing_share: float = 0.0
    is_partial: bool = False  # only the commonest categories were tried


@dataclass(frozen=True)
class Probe:
    """Moves one column at a time through its range, in each of `rows`."""

    predict: Predict
    inputs: Inputs
    rows: Array
    weights: Array
    noisy: bool = False  # wiggles may be noise, so only a direction or a trend is reported

    def directions(self, column: int, partners: Sequence[int] = ()) -> list[Direction]:
        """One for each output. `partners` are columns on which the direction might depend."""
        seen = np.concatenate([self.inputs.rows[:, column], self.inputs.background[:, column]])
        gaps = np.asarray(self._cells(seen, column).isna())
        known = seen[~gaps & np.isfinite(seen)]
        if not len(known):
            return []
        grid = self._grid(known, column)
        curves = self._curves(self.rows, column, grid)
        if_missing = np.zeros(curves.shape[2])
        if gaps.any() and not self.noisy:
            present = self._curves(self.rows, column, np.resize(np.sort(known)[:: -(-len(known) // STEPS)], STEPS))
            if_missing = self.weights @ (self._curves(self.rows, column, seen[gaps][:1])[:, 0] - present.mean(axis=1))
        low, high = np.quantile(known, [0.25, 0.75])
        usual = np.abs(grid - (low + high) / 2) <= (FENCE + 0.5) * (high - low)
        shapes = [self._shape(curves[..., k], column, usual) for k in range(curves.shape[2])]
        turners = self._partners(curves, column, grid, partners) if "depends" in shapes else [""] * len(shapes)
        means, names = np.tensordot(self.weights, curves, 1).T, self._names(grid, column)
        steps = np.diff(curves, axis=1)
        up, total = (self.weights @ part.sum(axis=1) for part in (steps.clip(0), np.abs(steps)))
        upward = np.divide(up, total, out=np.full(len(up), 0.5), where=(total > 0) & (not self._is_category(column)))
        return [
            Direction(
                shape,
                float(share),
                _named(names, mean == mean.min(), shape),
                _named(names, mean == mean.max(), shape),
                partner,
                float(change),
                float(gaps.mean()),
                len(grid) < len(np.unique(known)) and shape == "category",
            )
            for shape, share, mean, partner, change in zip(shapes, upward, means, turners, if_missing, strict=True)
        ]

    def _cells(self, numbers: Array, column: int) -> pd.Series:
        return pd.Series(self.inputs.column(numbers, column))

    def _is_category(self, column: int) -> bool:
        dtype = self.inputs.dtypes[column]
        if isinstance(dtype, pd.CategoricalDtype) or dtype.kind == "b":
            return True
        content = pd.api.types.infer_dtype(self.inputs.levels[column]) if dtype.kind not in "fiumM" else "floating"
        return content not in ("integer", "floating", "decimal", "date", "datetime")

    def _grid(self, known: Array, column: int) -> Array:
        """Ascending values that occur: all of them, or some spread evenly by rank and some by size."""
        distinct, counts = np.unique(known, return_counts=True)
        if self._is_category(column):
            return np.sort(distinct[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])
        if len(distinct) <= STEPS:
            return distinct
        by_size = distinct.searchsorted(np.linspace(distinct[0], distinct[-1], STEPS // 2)).clip(max=len(distinct) - 1)
        return np.union1d(np.quantile(known, np.linspace(0, 1, STEPS // 2), method="nearest"), distinct[by_size])

    def _curves(self, rows: Array, column: int, grid: Array) -> Array:
        """(rows, grid, outputs). A row in which the model gives no number somewhere stays flat."""
        parts = []
        for some in np.array_split(rows, -(-rows.size * len(grid) // CELLS_AT_ONCE)):
            moved = some.repeat(len(grid), axis=0)
            moved[:, column] = np.tile(grid, len(some))
            parts.append(np.array(self.predict(moved), float).reshape(len(some), len(grid), -1))
        curves = np.concatenate(parts)
        return np.where(np.isfinite(curves).all(axis=1, keepdims=True), curves, 0)

    def _one_way(self, curves: Array) -> int | None:
        """1 or -1 if the movement goes up or down, 0 if it goes both ways, and None if there is none."""
        steps = np.diff(curves, axis=1)
        net, total = (self.weights @ steps).sum(), (self.weights @ np.abs(steps)).sum()
        return int(np.sign(net) * (abs(net) >= (2 * ONE_WAY - 1) * total)) if total else None

    def _shape(self, curves: Array, column: int, usual: Array) -> Shape:
        """`usual` marks the values that are not far out."""
        if (way := self._one_way(curves)) is None:
            return "unknown"
        if self._is_category(column):
            apart = curves - curves.mean(axis=1, keepdims=True)
            # Where the rows disagree, the mean names no value that holds.
            holds = np.abs(self.weights @ apart).sum() >= (2 * ONE_WAY - 1) * (self.weights @ np.abs(apart)).sum()
            return "category" if holds else "unknown" if self.noisy else "depends"
        # One long step to an outlier must not overrule what happens among all the other values.
        if way and self._one_way(curves[:, usual]) != -way:
            return "raises" if way > 0 else "lowers"
        if self.noisy:
            places = np.flatnonzero(usual)[1:-1]
            trend = self._one_way(curves[:, places[:: -(-len(places) // TREND_STEPS)]]) if len(places) else 0
            return "unknown" if not trend else "trends up" if trend > 0 else "trends down"
        steps = np.diff(curves, axis=1)
        up, down = self.weights @ steps.clip(0), -self.weights @ steps.clip(max=0)
        enough = ONE_WAY * (up.sum() + down.sum())
        # The movement that fits a rise and then a fall, or the reverse, at the best place to turn.
        peak, valley = down.sum() + np.cumsum(up - down).max(), up.sum() + np.cumsum(down - up).max()
        if max(peak, valley) >= enough:
            return "peak" if peak >= valley else "valley"
        return "zigzag" if np.maximum(up, down).sum() >= enough else "depends"

    def _partners(self, curves: Array, column: int, grid: Array, partners: Sequence[int]) -> list[str]:
        """For each output, the column whose change alone reverses the most movement."""
        others = [j for j in partners if j != column][:MOST_PARTNERS]
        steps, reversed_by = np.diff(curves, axis=1), [np.zeros(curves.shape[2])]
        for other in others:
            swapped = self.rows.copy()
            swapped[:, other] = np.roll(swapped[:, other], len(swapped) // 2)
            against = np.diff(self._curves(swapped, column, grid), axis=1) * steps < 0
            reversed_by.append(self.weights @ (np.abs(steps) * against).sum(axis=1))
        names = ["", *(str(self.inputs.columns[j]) for j in others)]
        return [names[k] for k in np.argmax(reversed_by, axis=0)]

    def _names(self, grid: Array, column: int) -> list[str]:
        cells = self._cells(grid, column)
        if cells.dtype.kind == "M":
            return cells.astype(str).tolist()  # which leaves out the time of day if none has one
        if cells.dtype.kind != "f" or len(cells) < 2:
            return [str(cell) for cell in cells]
        # Enough digits to tell places in the range apart, however far from zero it lies.
        digits = 3 + max(0, int(np.log10(cells.abs().max() / (cells.max() - cells.min()))))
        return [f"{float(f'{cell:.{digits}g}'):.12g}" for cell in cells]


def _named(names: list[str], flags: Array, shape: Shape) -> str:
    """The categories that tie, or the centre of the first plateau."""
    if shape == "category":
        tied = [name for name, flag in zip(names, flags, strict=True) if flag]
        return " or ".join(tied if len(tied) <= MOST_TIES else [*tied[: MOST_TIES - 1], "others"])
    start = int(flags.argmax())
    return names[start + (int(np.append(flags[start:], False).argmin()) - 1) // 2]
