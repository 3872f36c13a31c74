"""What all estimators share: the rows, the background, and one memory-bounded way to run the model on mixes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel
from gamelens.explain.models import Model, require_finite

CALLS_PER_BLOCK = 8  # model calls whose results are held at once
CELLS_PER_BLOCK = 2**23  # of those results
EPSILON = float(np.finfo(float).eps)
# Two kinds of negligible change: in steps of precision of the outputs' size, and at most as a share of their spread.
ROUNDING_STEPS, ROUNDING_OF_SPREAD = 16, 1e-5
DUST_STEPS, DUST_OF_SPREAD = 4, 1e-13


@dataclass
class Problem:
    model: Model
    rows: Array  # (rows, columns)
    background: Array  # (background rows, columns)
    weights: Array  # (background rows,), positive, summing to one unless this is one block
    owners: Array  # (columns,): the feature that each column belongs to
    stochastic: bool
    blocks: int = 1  # of the background, whose rows take turns; values are also kept for each block
    # Filled in by `with_predictions` once the job has been found affordable, so that a refusal never runs the model.
    # All outputs here are less `level`, so that sums lose nothing to a large offset.
    level: Array = field(default_factory=lambda: np.empty(0))  # (outputs,)
    predictions: Array = field(default_factory=lambda: np.empty(0))  # (rows, outputs)
    background_predictions: Array = field(default_factory=lambda: np.empty(0))  # (background rows, outputs)

    def with_predictions(self, outputs: Array) -> Self:
        """From the model's `outputs` for the rows and then the background."""
        level = np.quantile(outputs, 0.5, axis=0, method="lower")
        own, others = np.split(outputs - level, [len(self.rows)])
        return replace(self, level=level, predictions=own, background_predictions=others)

    @property
    def features(self) -> int:
        return int(self.owners.max()) + 1

    @property
    def outputs(self) -> int:
        return self.predictions.shape[1]

    @property
    def columns_read(self) -> list[int] | None:
        """By the model, if not all."""
        return self.model.positions

    @cached_property
    def base(self) -> Array:
        return self.weights @ self.background_predictions

    @cached_property
    def in_block(self) -> Array:
        """(blocks, background rows)."""
        return np.arange(self.blocks)[:, None] == np.arange(len(self.background)) % self.blocks

    def spread_of(self, by_block: Array) -> Array | None:
        """How far each block of the background pulls values that are (rows, blocks, features, outputs)."""
        masses = (self.in_block @ self.weights)[:, None, None]
        return by_block - masses * by_block.sum(axis=1, keepdims=True) if self.blocks > 1 else None

    @cached_property
    def rounding(self) -> Array:
        """(outputs,): a change that says nothing, as the model may round a row differently in another batch."""
        return self._negligible(
            ROUNDING_STEPS * max(self.model.precision, ROUNDING_STEPS * EPSILON), ROUNDING_OF_SPREAD
        )

    @cached_property
    def dust(self) -> Array:
        """(outputs,): what rounding in double precision can leave of a value that is truly zero."""
        return self._negligible(DUST_STEPS * EPSILON, DUST_OF_SPREAD)

    def _negligible(self, of_size: float, of_spread: float) -> Array:
        """A share of the outputs' size, but never more than a share of their spread."""
        spread = np.abs(np.concatenate([self.predictions, self.background_predictions])).mean(axis=0)
        return np.minimum(of_size * (np.abs(self.level) + spread), of_spread * spread)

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
                np.subtract(self.model(mixed.reshape(columns, -1).T).reshape(block.shape), self.level, out=block)
        return require_finite(result)

    def coalition_means(self, rows: Array, masks: Array) -> Array:
        """The value of each coalition in `masks` (masks, features), for these rows: (rows, masks, outputs)."""
        means = np.zeros((len(rows), len(masks), self.outputs))
        places, size = np.arange(self.features)[None], len(self.background)
        pairs = max(1, self.model.batch // len(masks)) * CALLS_PER_BLOCK
        pairs = max(1, min(pairs, CELLS_PER_BLOCK // (len(masks) * self.outputs)))
        row_step = max(1, pairs // size)
        for r in range(0, len(rows), row_step):
            for o in range(0, size, pairs):
                own, others = rows[r : r + row_step], np.arange(o, min(o + pairs, size))
                block = self.evaluate(own.repeat(len(others)), np.tile(others, len(own)), masks, places)
                sums = self.weights[others] @ block.reshape(len(own), len(others), -1)
                means[r : r + row_step] += sums.reshape(-1, *means.shape[1:])
        return means

    @cached_property
    def distinct_parts(self) -> list["Problem"]:
        """A problem for each block, with equal background rows merged. Weights keep their share of the whole."""
        parts = []
        for members in map(np.flatnonzero, self.in_block):
            keys = self.background[members].view(f"V{self.background[0].nbytes}").ravel()
            _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
            kept = members[first]
            known = self.background_predictions[kept] if len(self.level) else self.background_predictions
            weights = np.bincount(merged, self.weights[members])
            parts.append(
                replace(self, background=self.background[kept], background_predictions=known, weights=weights, blocks=1)
            )
        return parts

    def _by_feature(self, by_column: Array) -> Array:
        if self.columns_read is not None:
            by_column = by_column & np.isin(np.arange(len(self.owners)), self.columns_read)
        order = np.argsort(self.owners, kind="stable")
        if self.features == len(order):
            return by_column[:, order]
        starts = np.searchsorted(self.owners[order], np.arange(self.features))
        return np.logical_or.reduceat(by_column[:, order], starts, axis=1)


def _differ(table: Array, row: Array) -> Array:
    """Exact comparison, in which NaN equals NaN. A tolerance would lose small changes to large values."""
    return (table != row) & ((table == table) | (row == row))


@kernel()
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
