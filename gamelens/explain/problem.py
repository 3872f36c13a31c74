"""What all estimators share: the rows, the background, and one memory-bounded way to run the model on mixes."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np

from gamelens.explain.models import Model, require_finite
from gamelens.types import Array


@dataclass
class Problem:
    model: Model
    rows: Array  # (rows, columns)
    background: Array  # (background rows, columns)
    weights: Array  # (background rows,), positive, summing to one
    owners: Array  # (columns,): the feature that each column belongs to
    predictions: Array  # (rows, outputs)
    background_predictions: Array  # (background rows, outputs)
    stochastic: bool

    @property
    def features(self) -> int:
        return int(self.owners.max()) + 1

    @property
    def outputs(self) -> int:
        return self.predictions.shape[1]

    @cached_property
    def base(self) -> Array:
        return self.weights @ self.background_predictions

    @cached_property
    def live(self) -> Array:
        """(rows, features): false where a feature cannot matter, being equal in the row and all of the background."""
        varies = _differ(self.background, self.background[0]).any(axis=0)
        return self._by_feature(varies | _differ(self.rows, self.background[0]))

    def differing(self, row: int) -> Array:
        """(background rows, features): where each background row differs from an explained row."""
        return self._by_feature(_differ(self.background, self.rows[row]))

    def evaluate(self, rows: Array, others: Array, masks: Array, places: Array) -> Array:
        """The model on every mix of some explained rows with some background rows: (rows, others, masks, outputs).

        `masks` is (masks, places) and true for what comes from the explained row. `places` is (others, features), or
        (1, features) for all alike: the place of each feature in the masks, so that background rows can have
        coalitions of their own. Features that cannot matter may have any place.
        """
        batch, columns = self.model.batch, self.rows.shape[1]
        mask_step = min(len(masks), batch)
        other_step = min(len(others), batch // mask_step)
        row_step = batch // (mask_step * other_step)
        result = np.empty((len(rows), len(others), len(masks), self.outputs))
        places = np.ascontiguousarray(places, np.intp)
        for m in range(0, len(masks), mask_step):
            by_place = np.ascontiguousarray(masks[m : m + mask_step].T)
            for o in range(0, len(others), other_step):
                own_places = places[o : o + other_step] if len(places) > 1 else places
                for r in range(0, len(rows), row_step):
                    block = result[r : r + row_step, o : o + other_step, m : m + mask_step]
                    mixed = np.empty((columns, *block.shape[:3]), self.rows.dtype)
                    explained, partners = self.rows[rows[r : r + row_step]], others[o : o + other_step]
                    _mix(explained, self.background, partners, by_place, own_places, self.owners, mixed)
                    block[...] = self.model(mixed.reshape(columns, -1).T).reshape(block.shape)
        return require_finite(result)

    def coalition_means(self, rows: Array, masks: Array) -> Array:
        """The value of each coalition in `masks` (masks, features), for these rows: (rows, masks, outputs)."""
        means = np.zeros((len(rows), len(masks), self.outputs))
        places, others = np.arange(self.features)[None], np.arange(len(self.background))
        other_step = min(len(others), max(1, self.model.batch // len(masks)) * CALLS_PER_BLOCK)
        row_step = max(1, self.model.batch * CALLS_PER_BLOCK // (other_step * len(masks)))
        for r in range(0, len(rows), row_step):
            for o in range(0, len(others), other_step):
                block = self.evaluate(rows[r : r + row_step], others[o : o + other_step], masks, places)
                flat = self.weights[o : o + other_step] @ block.reshape(*block.shape[:2], -1)
                means[r : r + row_step] += flat.reshape(-1, *means.shape[1:])
        return means

    def _by_feature(self, by_column: Array) -> Array:
        if self.model.positions is not None:
            by_column = by_column & np.isin(np.arange(len(self.owners)), self.model.positions)
        order = np.argsort(self.owners, kind="stable")
        starts = np.searchsorted(self.owners[order], np.arange(self.features))
        return np.logical_or.reduceat(by_column[:, order], starts, axis=1)


CALLS_PER_BLOCK = 8  # model calls whose results are held at once


def _differ(table: Array, row: Array) -> Array:
    """Exact comparison, in which NaN equals NaN. A tolerance would lose small changes to large values."""
    return (table != row) & ((table == table) | (row == row))


@numba.njit(cache=True, nogil=True)
def _mix(rows: Array, background: Array, others: Array, masks: Array, places: Array, owners: Array, out: Array) -> None:
    """Fill `out` (columns, rows, others, masks). Each column is contiguous, so the inner loop vectorises."""
    for column in range(out.shape[0]):
        for row in range(out.shape[1]):
            own = rows[row, column]
            for other in range(out.shape[2]):
                theirs = background[others[other], column]
                place = places[other if len(places) > 1 else 0, owners[column]]
                for mask in range(out.shape[3]):
                    out[column, row, other, mask] = own if masks[place, mask] else theirs
