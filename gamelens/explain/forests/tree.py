"""Trees as plain arrays, whichever library grew them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel
from gamelens.explain.adapters.tables import Batch
from gamelens.explain.forests.links import Link


class Tree(NamedTuple):
    """The arrays have an entry for each node. Node 0 is the root, and nodes that it does not lead to are ignored."""

    left: Array  # negative at a leaf
    right: Array
    feature: Array
    threshold: Array  # smaller values go left
    missing_goes_left: Array
    is_categorical: Array
    categories: Array  # the codes that go right at a categorical split, node after node, each node's ascending
    category_starts: Array  # (nodes + 1,): where each node's codes begin
    cover: Array  # the weight of the training rows that reached the node; empty if the model did not keep it
    leaves: Array  # (nodes, outputs of this tree): what a leaf adds to the prediction
    first_output: int = 0  # of the model's outputs, the first that this tree adds to

    @property
    def outputs(self) -> slice:
        return slice(self.first_output, self.first_output + self.leaves.shape[1])


@dataclass(frozen=True)
class Forest:
    """Outputs that are sums of trees and a constant, or a `link` of those."""

    trees: Sequence[Tree]
    compared: Callable[[Batch], Array]  # the model's input -> (rows, features) as its trees read it; NaN is missing
    precision: float = float(np.finfo(float).eps)  # in which the model adds up
    link: Link | None = None


def at_most_tree(
    left: Array,
    right: Array,
    feature: Array,
    threshold: Array,
    missing_goes_left: Array,
    leaves: Array,
    first_output: int = 0,
    categories: dict[int, Array] | None = None,
) -> Tree:
    """A tree in which values up to and including the threshold go left. `categories` go right at their nodes."""
    listed, counts = dict(sorted((categories or {}).items())), np.zeros(len(left) + 1, np.int64)
    counts[1:][list(listed)] = [len(codes) for codes in listed.values()]
    return Tree(
        left=np.array(left, np.int64),
        right=np.array(right, np.int64),
        feature=np.array(feature, np.int64),
        threshold=np.nextafter(threshold, np.inf),
        missing_goes_left=np.array(missing_goes_left, bool),
        is_categorical=np.isin(np.arange(len(left)), list(listed)),
        categories=np.concatenate([[], *listed.values()]),
        category_starts=counts.cumsum(),
        cover=np.empty(0),
        leaves=np.array(leaves, float, order="C").reshape(len(left), -1),
        first_output=first_output,
    )


@dataclass(frozen=True)
class Totals:
    """The sum of a model's trees, without its intercept."""

    sums: Array  # (rows, outputs)
    partial_sums: Array  # likewise, the sizes of all terms and running sums, added up: rounding is in step with it
    terms: Array  # (outputs,): the number of trees
    reach: Array  # (outputs,): no row's sum can be larger


def add_up(trees: Sequence[Tree], table: Array, outputs: int) -> Totals:
    sums, partial_sums = np.zeros((2, len(table), outputs))
    terms, reach = np.zeros((2, outputs))
    table = np.ascontiguousarray(table)
    for tree in trees:
        leaves, own = tree.leaves[_leaves_reached(tree, table)], tree.outputs
        sums[:, own] += leaves
        partial_sums[:, own] += np.abs(leaves) + np.abs(sums[:, own])
        terms[own] += 1
        reach[own] += np.abs(tree.leaves[tree.left < 0]).max(axis=0)
    return Totals(sums, partial_sums, terms, reach)


@kernel()
def _leaves_reached(tree: Tree, table: Array) -> Array:
    reached = np.zeros(len(table), np.int64)
    for row in range(len(table)):
        node = 0
        while tree.left[node] >= 0:
            value, by_default = table[row, tree.feature[node]], tree.missing_goes_left[node]
            if tree.is_categorical[node]:
                start, stop = tree.category_starts[node], tree.category_starts[node + 1]
                is_left = unlisted(tree.categories, start, stop, by_default, value)
            else:
                is_left = below(tree.threshold[node], by_default, value)
            node = tree.left[node] if is_left else tree.right[node]
        reached[row] = node
    return reached


@kernel()
def split(tree: Tree, node: int, column: Array, goes_left: Array) -> None:
    threshold, by_default = tree.threshold[node], tree.missing_goes_left[node]
    if tree.is_categorical[node]:
        start, stop = tree.category_starts[node], tree.category_starts[node + 1]
        for row in range(len(column)):
            goes_left[row] = unlisted(tree.categories, start, stop, by_default, column[row])
    else:
        for row in range(len(column)):
            goes_left[row] = below(threshold, by_default, column[row])


@numba.njit(inline="always")
def below(threshold: float, by_default: bool, value: float) -> bool:
    return (value < threshold) | (by_default & np.isnan(value))


@numba.njit(inline="always")
def unlisted(codes: Array, start: int, stop: int, by_default: bool, value: float) -> bool:
    """By bisection of `codes[start:stop]`. A slice would cost more than the search."""
    code, end = np.floor(value), stop
    while start < stop:
        middle = (start + stop) // 2
        start, stop = (middle + 1, stop) if codes[middle] < code else (start, middle)
    return by_default if np.isnan(code) else start == end or codes[start] != code
