"""TreeSHAP (Lundberg and others, 2020) over trees as plain arrays, whichever library grew them."""

import math
from collections.abc import Iterable
from functools import cache

import numba
import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel
from gamelens.errors import InputError
from gamelens.explain.forests.tree import Tree, split

MAX_PATH_FEATURES = 63  # each is a bit of a signed 64-bit integer
WORD = 62  # bits that one such integer holds with room to spare
MAX_INDEXED_FEATURES = 16  # up to here, a table has a slot for every pattern of bits


def explain_trees(
    trees: Iterable[Tree],
    rows: Array,
    background: Array,
    weights: Array,
    outputs: int,
    owners: Array | None = None,
    path_dependent: bool = False,
    pairs: Array | None = None,
) -> tuple[Array, Array]:
    """Values (rows, features, outputs), and with `path_dependent` the mean sum over the training rows. NaN is missing.

    `owners` gives the feature that each column belongs to. Given a table of `pairs` for these rows, adds those against
    the background to it.
    """
    columns = np.ascontiguousarray(np.concatenate([rows, background]).T)
    owners = np.arange(len(columns)) if owners is None else np.ascontiguousarray(owners, np.int64)
    values, expected = np.zeros((outputs, owners.max() + 1, len(rows))), np.zeros(outputs)
    first, second = np.tril_indices(0 if pairs is None else values.shape[1], -1)
    by_pair = np.zeros((outputs, len(first), len(rows)))
    slots = np.full(1 << min(len(columns), MAX_INDEXED_FEATURES), -1, np.int32)
    for tree in trees:
        if path_dependent and tree.left[0] >= 0 and not tree.cover.any():
            raise InputError(
                "Path-dependent TreeSHAP needs each tree's counts of its training rows, which this model lacks. "
                "Leave out path_dependent to measure against the background."
            )
        arguments = (tree, columns, owners, weights, path_dependent, *_weights(), slots)
        if not _add_tree(*arguments, values[tree.outputs], by_pair[tree.outputs], expected[tree.outputs]):
            raise InputError(
                f"A path through one of the model's trees reads more than {MAX_PATH_FEATURES} different features, "
                "which is the limit of tree_shap. Use shapley_values."
            )
    if pairs is not None:
        for pair in np.flatnonzero(by_pair.any(axis=(0, 2))):
            pairs[:, first[pair], second[pair]] += by_pair[:, pair].T
    return values.T, expected


@cache
def _weights() -> tuple[Array, Array]:
    """`shares[a, b]` is the Shapley value of each of `a` players who win if all are present and `b` others are not.

    `rules[n]` holds the points and weights of the n-point Gauss-Legendre rule on [0, 1].
    """
    sizes = range(MAX_PATH_FEATURES + 1)
    shares = np.array([[1 / (a * math.comb(a + b, a)) if a else 0 for b in sizes] for a in sizes])
    most_points = (MAX_PATH_FEATURES + 1) // 2
    rules = np.zeros((most_points + 1, 2, most_points))
    for count in range(1, most_points + 1):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[count, :, :count] = (points + 1) / 2, weights / 2
    return shares, rules


@kernel(error_model="numpy")
def _add_tree(
    tree: Tree,
    columns: Array,
    owners: Array,
    weights: Array,
    path_dependent: bool,
    shares: Array,
    rules: Array,
    slots: Array,
    values: Array,
    by_pair: Array,
    expected: Array,
) -> bool:
    """Walk the tree, keeping for each row a bit for each feature on the path: set if the row turns off there.

    Adds to `values`, `expected` and any `by_pair`. False if a path has too many features.
    """
    levels, explained = depth_of(tree) + 1, values.shape[2]
    misses = np.zeros((levels, columns.shape[1]), np.int64)
    goes_left = np.zeros((levels, columns.shape[1]), np.bool_)
    path, path_sizes = np.zeros(MAX_PATH_FEATURES, np.int64), np.zeros(levels, np.int64)
    followed = np.ones((levels, MAX_PATH_FEATURES))  # the share of training rows that each feature keeps on the path
    stack = [(0, 0, 0)]
    while stack:
        node, parent, depth = stack.pop()
        if depth:
            feature, size, bit = owners[tree.feature[parent]], path_sizes[depth - 1], 0
            while bit < size and path[bit] != feature:
                bit += 1
            if bit == MAX_PATH_FEATURES:
                return False
            path[bit], path_sizes[depth] = feature, max(size, bit + 1)
            _turn(misses[depth - 1], goes_left[depth - 1], node == tree.left[parent], bit, misses[depth])
            if path_dependent:
                for other in range(MAX_PATH_FEATURES):
                    followed[depth, other] = followed[depth - 1, other]
                both = tree.cover[tree.left[parent]] + tree.cover[tree.right[parent]]
                followed[depth, bit] *= tree.cover[node] / both
        if tree.left[node] >= 0:
            split(tree, node, columns[tree.feature[node]], goes_left[depth])
            stack.append((tree.right[node], node, depth + 1))
            stack.append((tree.left[node], node, depth + 1))
            continue

        size, here = path_sizes[depth], misses[depth]
        own, slot_of = _distinct(here[:explained], size, slots)
        if path_dependent:
            credit = _credit_against_cover(own, followed[depth, :size], rules)
        else:
            theirs, their_slots = _distinct(here[explained:], size, slots)
            masses = np.zeros(len(theirs))
            for row in range(len(weights)):
                masses[their_slots[row]] += weights[row]
            credit, joint = _credit_against_rows(own, theirs, masses, size, shares, by_pair.size > 0)
            if by_pair.size:
                _add_joint_credit(joint, path[:size], slot_of, tree.leaves[node], by_pair)
        for output in range(len(values)):
            leaf = tree.leaves[node, output]
            expected[output] += leaf * followed[depth, :size].prod()
            for bit in range(size):
                target, source = values[output, path[bit]], credit[bit]
                for row in range(explained):
                    target[row] += leaf * source[slot_of[row]]
    return True


@kernel()
def depth_of(tree: Tree) -> int:
    deepest, stack = 0, [(0, 0)]
    while stack:
        node, depth = stack.pop()
        deepest = max(deepest, depth)
        if tree.left[node] >= 0:
            stack.append((tree.left[node], depth + 1))
            stack.append((tree.right[node], depth + 1))
    return deepest


@kernel()
def _turn(before: Array, goes_left: Array, is_left: bool, bit: int, after: Array) -> None:
    for row in range(len(before)):
        after[row] = before[row] | (goes_left[row] != is_left) << bit


@kernel()
def _credit_against_rows(
    own: Array, theirs: Array, masses: Array, size: int, shares: Array, with_pairs: bool
) -> tuple[Array, Array]:
    """Values and pairs for a leaf worth one. A mix of two rows reaches it if it takes from each what the other misses.

    Given one of a pair, the other is a player in a game of the same kind, so `shares` holds the pair's index too.
    """
    joint, against = np.zeros((_pair(size, 0) if with_pairs else 0, len(own))), np.zeros(size)
    credit, missing = np.zeros((size, len(own))), np.empty(size, np.int64)
    for first in range(0, len(theirs), WORD):
        # For each feature, a bit for each of these background patterns that misses it. Few pairs pass in a deep tree.
        count, missing[:] = min(WORD, len(theirs) - first), 0
        for bit in range(size):
            for k in range(count):
                missing[bit] |= (theirs[first + k] >> bit & 1) << k
        for i in range(len(own)):
            partners, withheld, loss = (1 << count) - 1, _bits(own[i]), 0.0
            both_withheld = 0.0
            for bit in range(size):
                partners &= ~(missing[bit] & -(own[i] >> bit & 1))
            while partners:
                k, partners = first + lowest_bit(partners), partners & (partners - 1)
                pattern, needed = theirs[k], _bits(theirs[k])
                gain, loss = shares[needed, withheld] * masses[k], loss + shares[withheld, needed] * masses[k]
                while pattern:
                    credit[lowest_bit(pattern), i] += gain
                    pattern &= pattern - 1
                if with_pairs:
                    if needed > 1:
                        _add_within(theirs[k], shares[needed - 1, withheld] * masses[k], joint, i)
                    if withheld:
                        both_withheld += shares[withheld - 1, needed] * masses[k]
                        pattern, one_of_each = theirs[k], shares[needed, withheld - 1] * masses[k]
                        while pattern:
                            against[lowest_bit(pattern)] += one_of_each
                            pattern &= pattern - 1
            if with_pairs and loss:
                _add_within(own[i], both_withheld, joint, i)
                _subtract_across(own[i], against, joint, i)
            pattern = own[i] if loss else 0
            while pattern:
                credit[lowest_bit(pattern), i] -= loss
                pattern &= pattern - 1
    return credit, joint


@numba.njit(inline="always")
def _pair(higher: int, lower: int) -> int:
    """Its place in the order of `np.tril_indices`."""
    return higher * (higher - 1) // 2 + lower


@numba.njit(inline="always")
def _add_within(pattern: int, amount: float, joint: Array, column: int) -> None:
    """To every pair of the pattern's bits."""
    while pattern:
        lower, pattern = lowest_bit(pattern), pattern & (pattern - 1)
        others = pattern
        while others:
            joint[_pair(lowest_bit(others), lower), column] += amount
            others &= others - 1


@numba.njit(inline="always")
def _subtract_across(pattern: int, amounts: Array, joint: Array, column: int) -> None:
    """Each bit's amount, from its pair with each of the pattern's bits. Leaves `amounts` at zero."""
    for bit in range(len(amounts)):
        others = pattern if amounts[bit] else 0
        while others:
            other, others = lowest_bit(others), others & (others - 1)
            joint[_pair(max(bit, other), min(bit, other)), column] -= amounts[bit]
        amounts[bit] = 0


@kernel()
def _add_joint_credit(joint: Array, path: Array, slot_of: Array, leaf: Array, by_pair: Array) -> None:
    for higher in range(len(path)):
        for lower in range(higher):
            source = joint[_pair(higher, lower)]
            pair = _pair(max(path[higher], path[lower]), min(path[higher], path[lower]))
            for output in range(len(leaf)):
                target, worth = by_pair[output, pair], leaf[output]
                for row in range(len(slot_of)):
                    target[row] += worth * source[slot_of[row]]


@kernel()
def _credit_against_cover(own: Array, followed: Array, rules: Array) -> Array:
    """Values for a leaf worth one, which is reached with a product of one factor for each feature on its path.

    Owen's (1972) integral of such a game is of a polynomial, for which the quadrature is exact.
    """
    size = len(followed)
    credit, change, count = np.zeros((size, len(own))), np.empty(size), (size + 1) // 2
    for i in range(len(own)):
        for bit in range(size):
            change[bit] = 1 - (own[i] >> bit & 1) - followed[bit]
        for k in range(count):
            point, product = rules[count, 0, k], rules[count, 1, k]
            for bit in range(size):
                product *= followed[bit] + point * change[bit]
            if product:
                for bit in range(size):
                    credit[bit, i] += product * change[bit] / (followed[bit] + point * change[bit])
    return credit


@kernel()
def _distinct(patterns: Array, size: int, slots: Array) -> tuple[Array, Array]:
    """Rows that miss alike share the work: the patterns of `size` bits, and each row's place among them.

    `slots` is all -1 before and after. Patterns too long for it are left as they are, one for each row.
    """
    found, slot_of = np.empty_like(patterns), np.empty(len(patterns), np.uint32)
    if size > MAX_INDEXED_FEATURES:
        for row in range(len(patterns)):
            found[row], slot_of[row] = patterns[row], row
        return found, slot_of
    total = 0
    for row in range(len(patterns)):
        pattern = np.uint32(patterns[row])  # unsigned indices need no test for counting from the end
        if slots[pattern] < 0:
            slots[pattern], found[total] = total, pattern
            total += 1
        slot_of[row] = slots[pattern]
    for slot in range(total):
        slots[found[slot]] = -1
    return found[:total], slot_of


@kernel()
def _bits(pattern: int) -> int:
    count = 0
    while pattern:
        pattern &= pattern - 1
        count += 1
    return count


@kernel()
def lowest_bit(pattern: int) -> int:
    """The place of the lowest bit that is set."""
    return _bits((pattern & -pattern) - 1)
