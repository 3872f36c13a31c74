"""What a model does over a grid of some of its inputs, as plain data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.asked import Axis

SPREAD = (0.05, 0.95)  # the quantiles, over the other inputs


@dataclass(frozen=True)
class Response:
    """Its points are all combinations of the axes' values, with the last axis changing fastest."""

    axes: list[Axis]
    outputs: list[str]
    mean: Array  # (points, outputs)
    low: Array  # the same shape: the quantiles of SPREAD
    high: Array
    stderr: Array  # of the mean, from drawing the rows; zero if all were used
    share: Array  # (points,): of the rows that are met, those at or near the point
    rows_name: str  # such as "256 rows drawn from those that it meets in play"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.cells) for axis in self.axes)

    def to_frame(self) -> pd.DataFrame:
        places = np.unravel_index(np.arange(len(self.share)), self.shape)
        columns = {
            axis.name: axis.cells.iloc[own].reset_index(drop=True) for axis, own in zip(self.axes, places, strict=True)
        }
        parts = {"": self.mean, " low": self.low, " high": self.high, " stderr": self.stderr}
        results = [(name + part, own[:, k]) for k, name in enumerate(self.outputs) for part, own in parts.items()]
        for name, values in [*results, ("met", self.share > 0), ("share", self.share)]:
            while name in columns:
                name += " (result)"
            columns[name] = values
        return pd.DataFrame(columns)


def summed_up(outputs: Array, weights: Array) -> Array:
    """From (points, rows, outputs): the mean, the low and high quantile, and the standard error of a drawn mean."""
    order = np.argsort(outputs, axis=1)
    ascending, below = np.take_along_axis(outputs, order, axis=1), weights[order].cumsum(axis=1)
    low, high = (
        np.take_along_axis(ascending, (below >= level - 1e-9).argmax(axis=1, keepdims=True), axis=1)[:, 0]
        for level in SPREAD
    )
    mean = low + weights @ (outputs - low[:, None])  # exact where all rows agree
    return np.array([mean, low, high, np.sqrt(weights**2 @ (outputs - mean[:, None]) ** 2)])
