"""A model's outputs on mixed rows, from its own trees: one walk serves all mixes of a row and a background row."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel
from gamelens.explain.forests.kernel import depth_of, lowest_bit
from gamelens.explain.forests.links import Link
from gamelens.explain.forests.own_trees import OwnTrees
from gamelens.explain.forests.tree import Tree, below, unlisted
from gamelens.explain.problem import Problem

WORD = 64  # masks, as the bits of one integer


class Packed(NamedTuple):
    nodes: Tree  # of all trees, one after another
    roots: Array
    outputs: Array  # the sum that each tree adds to
    depth: int


@dataclass
class MixedByTrees(Problem):
    """Its rows and background are the columns that the trees compare, so a feature that none reads cannot matter."""

    forest: Packed = field(kw_only=True)
    intercept: Array = field(kw_only=True)
    link: Link = field(kw_only=True)

    @property
    def columns_read(self) -> None:
        return None

    def evaluate(self, rows: Array, others: Array, masks: Array, places: Array) -> Array:
        # A last place holds every mask.
        by_place = np.zeros((masks.shape[1] + 1, -(-len(masks) // WORD) * WORD), bool)
        by_place[:-1, : len(masks)], by_place[-1, : len(masks)] = masks.T, True
        bits = np.packbits(by_place, axis=1, bitorder="little").view(np.int64)
        sums = np.zeros((len(rows), len(self.intercept), len(masks)))
        by_column = np.ascontiguousarray(places[:, self.owners], np.intp)
        _add_mixes(self.forest, self.rows[rows], self.background[others], bits, by_column, sums)
        return self.link.outputs(sums.swapaxes(1, 2) + self.intercept) - self.level


def mixed_by_trees(problem: Problem, own: OwnTrees, link: Link) -> MixedByTrees:
    """With the trees' own predictions, so that the model's rounding never looks like the effect of a feature."""
    idle = np.setdiff1d(np.arange(problem.features), own.owners)  # each feature must own a column
    rows, background = np.split(np.pad(own.table.astype(float), ((0, 0), (0, len(idle)))), [len(problem.rows)])
    mixed = MixedByTrees(
        problem.model,
        np.ascontiguousarray(rows),
        np.ascontiguousarray(background),
        problem.weights,
        np.append(own.owners, idle),
        stochastic=False,
        blocks=problem.blocks,
        forest=_packed(own),
        intercept=own.intercept,
        link=link,
    )
    return mixed.with_predictions(link.outputs(own.margins))


def _packed(own: OwnTrees) -> Packed:
    trees = own.trees
    roots = np.cumsum([0, *(len(tree.left) for tree in trees[:-1])])

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree, name) for tree in trees])

    offsets = roots.repeat([len(tree.left) for tree in trees])
    category_counts = np.concatenate([[0], *(np.diff(tree.category_starts) for tree in trees)])
    nodes = Tree(
        left=np.where(joined("left") < 0, -1, joined("left") + offsets),
        right=joined("right") + offsets,
        feature=joined("feature"),
        threshold=joined("threshold").astype(float),
        missing_goes_left=joined("missing_goes_left"),
        is_categorical=joined("is_categorical"),
        categories=joined("categories").astype(float),
        category_starts=category_counts.cumsum(),
        cover=np.empty(0),
        leaves=joined("leaves"),
    )
    return Packed(nodes, roots, np.array([tree.first_output for tree in trees]), max(map(depth_of, trees)))


@kernel()
def _add_mixes(forest: Packed, rows: Array, others: Array, bits: Array, places: Array, sums: Array) -> None:
    """Add to `sums` (pairs, outputs, masks). Where the two rows of a pair part ways, so do its masks.

    `bits` (places, words) has a bit for each mask that takes that place from the explained row.
    """
    tree, words = forest.nodes, bits.shape[1]
    # The branches that wait for their turn, and the masks that took each. The walk goes on with the last.
    waiting, taken = np.empty(forest.depth + 1, np.int64), np.empty((forest.depth + 1, words), np.int64)
    for pair in range(len(rows)):
        shuffle = pair if len(places) > 1 else 0
        for k in range(len(forest.roots)):
            output, last = forest.outputs[k], 0
            waiting[0] = forest.roots[k]
            for word in range(words):
                taken[0, word] = bits[-1, word]
            while last >= 0:
                node = waiting[last]
                while tree.left[node] >= 0:
                    column = tree.feature[node]
                    value, other, by_default = rows[pair, column], others[pair, column], tree.missing_goes_left[node]
                    if tree.is_categorical[node]:
                        start, stop = tree.category_starts[node], tree.category_starts[node + 1]
                        own_is_left = unlisted(tree.categories, start, stop, by_default, value)
                        other_is_left = unlisted(tree.categories, start, stop, by_default, other)
                    else:
                        own_is_left = below(tree.threshold[node], by_default, value)
                        other_is_left = below(tree.threshold[node], by_default, other)
                    left, right = tree.left[node], tree.right[node]
                    own, node = left if own_is_left else right, left if other_is_left else right
                    if own == node:
                        continue
                    place, with_own, with_other = places[shuffle, column], 0, 0
                    for word in range(words):
                        with_own |= taken[last, word] & bits[place, word]
                        with_other |= taken[last, word] & ~bits[place, word]
                    if not with_other:
                        node = own
                    elif with_own:
                        for word in range(words):
                            taken[last + 1, word] = taken[last, word] & ~bits[place, word]
                            taken[last, word] &= bits[place, word]
                        waiting[last] = own
                        last += 1
                leaf = tree.leaves[node, 0]
                for word in range(words):
                    masks = taken[last, word]
                    while masks:
                        sums[pair, output, np.uint64(word * WORD + lowest_bit(masks))] += leaf
                        masks &= masks - 1
                last -= 1
