"""The rows that stand in for hidden inputs, and the two ways to draw from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel


@dataclass(frozen=True)
class Pool:
    """Rows in blocks, each of which is a background of its own. A row stands once for each time that it was met."""

    rows: Array  # (rows, inputs), block by block
    starts: Array  # (blocks + 1,)

    @classmethod
    def of(cls, rows: Array, blocks: Array) -> Self:
        order = np.argsort(blocks, kind="stable")
        return cls(rows.take(order, axis=0), np.append(0, np.bincount(blocks).cumsum()))

    def drawn(self, blocks: Array, chance: Array) -> Array:
        """(inputs, matches): the row of each match's block that its `chance` picks."""
        return _draw(self.rows, self.starts, blocks, chance)

    def mixed(self, rows: Array, seen: Array, drawn: Array) -> Array:
        """`rows` where `seen` (inputs, matches), and elsewhere what was `drawn`."""
        columns, mixed = self._buffers(rows)
        _mix(columns, seen, drawn.astype(mixed.dtype, copy=False), mixed)
        return mixed.T

    def mixed_with_agreeing(self, rows: Array, seen: Array, blocks: Array, chance: Array) -> tuple[Array, Array]:
        """`mixed` with rows that agree with what is seen. Also says which matches had none, and kept their own."""
        columns, mixed = self._buffers(rows)
        distinct, *index = self._distinct
        table = distinct.astype(mixed.dtype, copy=False)
        return mixed.T, _mix_with_agreeing(columns, seen, table, *index, blocks, chance, mixed)

    def _buffers(self, rows: Array) -> tuple[Array, Array]:
        """The agent keeps its type of number, unless that cannot hold the pool's."""
        kind = rows.dtype if rows.dtype.kind == "f" else np.result_type(rows, self.rows)
        columns = np.ascontiguousarray(rows.T, kind)
        columns.setflags(write=False)  # numba would compile again for a writable array
        return columns, np.empty(columns.shape, kind)

    @cached_property
    def _distinct(self) -> tuple[Array, Array, Array, Array]:
        """Each block's distinct rows, their counts, where the blocks start, and the rows in order of each column."""
        parts = [_counted(own) for own in np.split(self.rows, self.starts[1:-1])]
        starts = np.append(0, np.cumsum([len(counts) for _, counts in parts]))
        orders = [start + own.argsort(axis=0, kind="stable") for (own, _), start in zip(parts, starts, strict=False)]
        rows, counts = (np.concatenate(own) for own in zip(*parts, strict=True))
        return np.asfortranarray(rows), counts, starts, np.ascontiguousarray(np.concatenate(orders).T)

    @property
    def most_distinct(self) -> int:
        return int(np.diff(self._distinct[2]).max())


def _counted(rows: Array) -> tuple[Array, Array]:
    """The distinct rows, and how often each stands."""
    keys = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    return rows[first], counts


@kernel()
def _draw(table: Array, starts: Array, blocks: Array, chance: Array) -> Array:
    drawn = np.empty((table.shape[1], len(blocks)), table.dtype)
    for match in range(len(blocks)):
        first, stop = starts[blocks[match]], starts[blocks[match] + 1]
        pick = first + int(chance[match] * (stop - first))
        for column in range(table.shape[1]):
            drawn[column, match] = table[pick, column]
    return drawn


@kernel()
def _mix(columns: Array, seen: Array, drawn: Array, out: Array) -> None:
    for column in range(out.shape[0]):
        for match in range(out.shape[1]):
            own, other = columns[column, match], drawn[column, match]
            out[column, match] = own if seen[column, match] else other


@kernel()
def _mix_with_agreeing(
    columns: Array,
    seen: Array,
    table: Array,
    counts: Array,
    starts: Array,
    orders: Array,
    blocks: Array,
    chance: Array,
    out: Array,
) -> Array:
    """Only the rows that agree on the rarest seen value are searched."""
    unmatched = np.zeros(len(blocks), np.bool_)
    agreeing = np.empty(len(table), np.intp)
    for match in range(len(blocks)):
        out[:, match] = columns[:, match]
        if seen[:, match].all():
            continue
        first, stop = starts[blocks[match]], starts[blocks[match] + 1]
        candidates = orders[0, first:stop]
        for column in range(len(columns)):
            if seen[column, match]:
                own = _with_value(table[:, column], orders[column, first:stop], columns[column, match])
                candidates = own if len(own) < len(candidates) else candidates
        for column in range(len(columns)):
            if seen[column, match]:
                candidates = _narrowed(candidates, table[:, column], columns[column, match], agreeing)
        unmatched[match] = len(candidates) == 0
        if len(candidates):
            running = counts[candidates].cumsum()
            out[:, match] = table[candidates[np.searchsorted(running, int(chance[match] * running[-1]), side="right")]]
    return unmatched


@kernel()
def _narrowed(rows: Array, column: Array, value: float, out: Array) -> Array:
    """Those of the `rows` in which the `column` has this value. `out` may hold the rows themselves."""
    found = 0
    for row in rows:
        out[found] = row
        found += column[row] == value
    return out[:found]


@kernel()
def _with_value(column: Array, order: Array, value: float) -> Array:
    """The part of `order`, which sorts some of the `column`, in which that equals `value`."""
    return order[_count_below(column, order, value, False) : _count_below(column, order, value, True)]


@kernel()
def _count_below(column: Array, order: Array, value: float, or_equal: bool) -> int:
    low, high = 0, len(order)
    while low < high:
        middle = (low + high) // 2
        own = column[order[middle]]
        low, high = (middle + 1, high) if own < value or (or_equal and own == value) else (low, middle)
    return low
