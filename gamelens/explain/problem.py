"""What all estimators share: the rows, the background, and one memory-bounded way to run the model on mixes."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numba
import numpy as np

from gamelens.aliases import Array
from gamelens.explain.models import Model, require_finite

CALLS_PER_BLOCK = 8  # model calls whose results are held at once


@dataclass
class Problem:
    model: Model
    rows: Array  # (rows, columns)
    background: Array  # (background rows, columns)
    weights: Array  # (background rows,), positive, summing to one
    owners: Array  # (columns,): the feature that each column belongs to
    stochastic: bool
    # Filled in once the job has been found affordable, so that a refusal never runs the model.
    predictions: Array = field(default_factory=lambda: np.empty(0))  # (rows, outputs)
    background_predictions: Array = field(default_factory=lambda: np.empty(0))  # (background rows, outputs)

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
    def dust(self) -> Array:
        """(rows, outputs): what rounding, in the model or in our sums, can leave of a value that is truly zero."""
        sizes = np.maximum(np.abs(self.predictions), self.weights @ np.abs(self.background_predictions))
        return max(4 * float(np.finfo(float).eps), self.model.precision / 16) * sizes

    @cached_property
    def live(self) -> Array:
        """(rows, features): false where a feature cannot matter, being equal in the row and all of the background."""
        varies = _differ(self.background, self.background[0]).any(axis=0)
        return self._by_feature(varies | _differ(self.rows, self.background[0]))

    def differing(self, rows: Array, others: Array) -> Array:
        """(pairs, features): where each of some explained rows differs from the background row paired with it."""
        return self._by_feature(_differ(self.background.take(others, axis=0), self.rows.take(rows, axis=0)))

    def evaluate(self, rows: Array, others: Array, masks: Array, places: Array) -> Array:
        """The model on mixes of explained rows with the background rows paired with them: (pairs, masks, outputs).

        `masks` is (masks, places) and true for what comes from the explained row. `places` is (pairs, features), or
        (1, features) for all alike: the place of each feature in the masks, so that pairs can have coalitions of
        their own. Features that cannot matter may have any place.
        """
        columns, mask_step = self.rows.shape[1], min(len(masks), self.model.batch)
        step = self.model.batch // mask_step
        result = np.empty((len(rows), len(masks), self.outputs))
        places = np.ascontiguousarray(places, np.intp)
        for m in range(0, len(masks), mask_step):
            by_place = np.ascontiguousarray(masks[m : m + mask_step].T)
            for p in range(0, len(rows), step):
                part = slice(p, p + step)
                block, own_places = result[part, m : m + mask_step], places[part] if len(places) > 1 else places
                mixed = np.empty((columns, *block.shape[:2]), self.rows.dtype)
                _mix(self.rows, rows[part], self.background, others[part], by_place, own_places, self.owners, mixed)
                block[...] = self.model(mixed.reshape(columns, -1).T).reshape(block.shape)
        return require_finite(result)

    def coalition_means(self, rows: Array, masks: Array) -> Array:
        """The value of each coalition in `masks` (masks, features), for these rows: (rows, masks, outputs)."""
        means = np.zeros((len(rows), len(masks), self.outputs))
        places, size = np.arange(self.features)[None], len(self.background)
        pairs = max(1, self.model.batch // len(masks)) * CALLS_PER_BLOCK
        row_step = max(1, pairs // size)
        for r in range(0, len(rows), row_step):
            for o in range(0, size, pairs):
                own, others = rows[r : r + row_step], np.arange(o, min(o + pairs, size))
                block = self.evaluate(own.repeat(len(others)), np.tile(others, len(own)), masks, places)
                sums = self.weights[others] @ block.reshape(len(own), len(others), -1)
                means[r : r + row_step] += sums.reshape(-1, *means.shape[1:])
        return means

    def without_repeats(self) -> "Problem":
        """The same problem, with equal background rows merged into one of their total weight."""
        keys = self.background.view(f"V{self.background[0].nbytes}").ravel()
        _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) == len(keys):
            return self
        kept = {name: getattr(self, name)[first] for name in ("background", "background_predictions")}
        return replace(self, weights=np.bincount(merged, self.weights), **kept)

    def _by_feature(self, by_column: Array) -> Array:
        if self.model.positions is not None:
            by_column = by_column & np.isin(np.arange(len(self.owners)), self.model.positions)
        order = np.argsort(self.owners, kind="stable")
        if self.features == len(order):
            return by_column[:, order]
        starts = np.searchsorted(self.owners[order], np.arange(self.features))
        return np.logical_or.reduceat(by_column[:, order], starts, axis=1)


def _differ(table: Array, row: Array) -> Array:
    """Exact comparison, in which NaN equals NaN. A tolerance would lose small changes to large values."""
    return (table != row) & ((table == table) | (row == row))


@numba.njit(cache=True, nogil=True)
def _mix(
    table: Array, rows: Array, background: Array, others: Array, masks: Array, places: Array, owners: Array, out: Array
) -> None:
    """Fill `out` (columns, pairs, masks). Each column is contiguous, so the inner loop vectorises."""
    for column in range(out.shape[0]):
        for pair in range(out.shape[1]):
            own, theirs = table[rows[pair], column], background[others[pair], column]
            place = places[pair if len(places) > 1 else 0, owners[column]]
            for mask in range(out.shape[2]):
                out[column, pair, mask] = own if masks[place, mask] else theirs
