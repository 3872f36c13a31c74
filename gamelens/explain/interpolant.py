"""Shapley values, and pairs, of the Gaussian process that passes through a game's worths on chosen coalitions.

A regression reads every interaction as noise. This learns the strong ones. It is linear in the worths, so one
factorisation serves every draw of every row.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from gamelens.aliases import Array
from gamelens.explain.design import Design, Solution, highest
from gamelens.explain.estimate import ratio
from gamelens.explain.informative import available, informative_coalitions
from gamelens.explain.kriging import Kriging
from gamelens.explain.product_kernel import ProductKernel
from gamelens.explain.stages import coalitions_for_each
from gamelens.explain.triples import Triples

LEAST_FOR_A_FEATURE = 3  # coalitions in a design, each with its complement
MOST_COALITIONS, MOST_IN_A_STAGE = 2048, 256  # the set-up grows with their cube
SIZE_CURVES = 4
STRENGTH, PAIRS_STRENGTH = 2.4, 1.8
# Coalitions for each pair from which the pairs' own terms may be fitted without a prior, and from which they are.
ROOM_FOR_FREE_PAIRS, AMPLE_ROOM = 1.15, 3


class Style(NamedTuple):
    ranked: bool = False  # the strongest features take the first places
    balanced: bool = True  # each size counts as in the exact formula. With shuffled places, that leaves no bias.
    pairs: bool = False  # these are always balanced


class Interpolant(Design):
    """`count` coalitions and their complements. If ranked or for pairs, the first masks are those of one place."""

    knows_its_variance = True

    def __init__(self, features: int, count: int, style: Style, rng: np.random.Generator) -> None:
        ranked, balanced, pairs = style
        kernel = ProductKernel.for_places(features, ranked, PAIRS_STRENGTH if pairs else STRENGTH)
        with threadpool_limits(1, "blas"):  # so that the number of threads changes no choice
            chosen = informative_coalitions(kernel, count, ranked or pairs, not balanced, rng)
        self.masks, self.pairs = np.concatenate([chosen[1:], ~chosen[1:]]), pairs
        signs, sizes = 2.0 * chosen - 1, chosen.sum(axis=1)
        sampled = np.array([held < available(features, size) for size, held in enumerate(np.bincount(sizes))])[sizes]
        of_values = _fit_values(kernel, signs, sizes, sampled, style)
        has_triples = ranked and not pairs and count > MOST_IN_A_STAGE
        self._odd = Triples(kernel, signs, of_values) if has_triples else of_values
        room = len(signs) / math.comb(features, 2)
        # A choice between two fits would bias shuffled draws.
        freedoms = [False, True] if ranked and ROOM_FOR_FREE_PAIRS <= room < AMPLE_ROOM else [room >= AMPLE_ROOM]
        self._even = [_fit_pairs(kernel, signs, sizes, sampled, ranked, free) for free in freedoms if pairs]
        self.expected_variance = [*self._even, of_values][0].expected_variance
        squares = of_values.weights[sampled, :features] ** 2
        # From the weight that the noise mostly lies in. A jump moves a pair about twice as far as a value.
        self.steps = (1 if pairs else 2) * (squares.sum() / (squares**2).sum()) ** 0.5

    def solve(self, worth: Array, empty: Array, full: Array) -> Solution:
        inside, outside = (
            np.concatenate([end[:, None], half], axis=1).transpose(0, 2, 1).reshape(end.size, -1)
            for end, half in zip((empty, full), np.split(worth, 2, axis=1), strict=True)
        )
        targets, variances, surprises = self._odd.solve((inside - outside) / 2)
        if targets.shape[1] > self.masks.shape[1]:
            targets, variances = _balanced_if_needed(targets, variances)
        solved = [(targets, variances, surprises)]
        if self._even:
            solved.append(_most_precise([fit.solve((inside + outside) / 2) for fit in self._even]))
        values, variance, surprise = (
            np.concatenate(parts, axis=1).reshape(*empty.shape, -1).transpose(0, 2, 1)
            for parts in zip(*solved, strict=True)
        )
        # A jump on one coalition is half as high in the odd part.
        return Solution(values, variance, np.maximum(highest(values), 2 * highest(surprise)))


def _most_precise(solutions: list[tuple[Array, Array, Array]]) -> tuple[Array, Array, Array]:
    """For each game. One that has little beyond its pairs is best fitted without a prior for them."""
    targets, variances, surprises = map(np.array, zip(*solutions, strict=True))
    best = variances.sum(axis=2).argmin(axis=0), np.arange(targets.shape[1])
    return targets[best], variances[best], surprises[best]


def _balanced_if_needed(targets: Array, variances: Array) -> tuple[Array, Array]:
    """From the values, and what balancing would add. As far as that exceeds its own noise, it shows a bias."""
    (values, change), (variance, noise) = np.split(targets, 2, axis=1), np.split(variances, 2, axis=1)
    squares = (change**2).sum(axis=1, keepdims=True)
    share = ratio(squares - noise.sum(axis=1, keepdims=True), squares).clip(0)
    # Balancing mends it only on the whole, so any place may be off by as much as the mean one was.
    return values + share * change, variance + share * np.maximum(change**2, squares / change.shape[1])


def _fit_values(kernel: ProductKernel, signs: Array, sizes: Array, sampled: Array, style: Style) -> Kriging:
    features = signs.shape[1]
    # What depends on a coalition's size alone is owed to all places alike, however they are ranked.
    curves = min(SIZE_CURVES, (features - 3) // 2) * style.ranked
    of_size = np.polynomial.chebyshev.chebvander(signs.mean(axis=1), 2 * curves + 1)[:, 3::2]
    fit = Kriging(kernel, signs, -1, np.hstack([signs, of_size]))
    fit.aim_at(kernel.with_values(signs), 2 * np.vstack([np.eye(features), np.full((curves, features), 1 / features)]))
    in_size, halves = _by_size(sizes, features, 1)
    balancing = fit.balancing(signs - signs.mean(axis=1, keepdims=True), in_size, 2 * halves)
    fit.weights += balancing * style.balanced
    # The values add up to twice the odd part of the full coalition, whatever was rounded above.
    fit.weights += (-2 * (sizes == 0) - fit.weights.sum(axis=1))[:, None] / features
    if not style.balanced:
        fit.add_checks(balancing - balancing.mean(axis=1, keepdims=True))
    fit.calibrate(kernel.variances()[0], sampled)
    return fit


def _fit_pairs(
    kernel: ProductKernel, signs: Array, sizes: Array, sampled: Array, ranked: bool, is_free: bool
) -> Kriging:
    """A feature's pairs add up to its step at the full coalition less that at the empty one, which is known."""
    features = signs.shape[1]
    first, second = np.tril_indices(features, -1)
    products = signs[:, first] * signs[:, second]
    free = len(first) * is_free
    fit = Kriging(kernel, signs, 1, np.column_stack([np.ones(len(signs)), products[:, :free]]))
    fit.aim_at(kernel.with_pairs(signs), 4 * np.eye(1 + free, len(first), -1))
    sums = signs * signs.sum(axis=1, keepdims=True) - 1
    common = sums.sum(axis=1, keepdims=True) / (features - 1)
    contrasts = products - (sums[:, first] + sums[:, second] - common) / (features - 2)
    in_size, halves = _by_size(sizes, features, 2)
    # Of all pairs' terms, this many dimensions are left once each feature's sum is taken out.
    fit.weights += fit.balancing(contrasts, in_size, 4 * halves * (len(first) - features) / (features - 3))
    if ranked and not free:  # balancing is right on the whole, and overdoes it for the first places
        fit.unshrink(products, 4)
    fit.calibrate(kernel.variances()[1], sampled)
    return fit


def _by_size(sizes: Array, features: int, least: int) -> tuple[Array, Array]:
    """Which coalitions have each size from `least` up, and how many sizes that is with the complements'."""
    each = np.arange(least, features // 2 + 1)
    return (each[:, None] == sizes) * 1.0, np.where(2 * each == features, 1, 2)


def coalitions_at_most(features: int, tolerance: float) -> int:
    """In one design. Whoever gives a budget has dear model rows; sampling to a tolerance is to be quick."""
    most = max(LEAST_FOR_A_FEATURE * features, MOST_IN_A_STAGE) if tolerance else MOST_COALITIONS
    return min(most, 2 ** (features - 1) - 2)


def design_size(features: int, affordable: int, weights: Array, tolerance: float) -> int:
    """If each of the sources, which have these weights, can afford this many coalitions."""
    most = coalitions_at_most(features, tolerance)
    return coalitions_for_each(affordable, weights, min(LEAST_FOR_A_FEATURE * features, most), most, not tolerance)


def interpolant(features: int, count: int, style: Style, seed: int) -> Interpolant:
    """Rows share their designs. A large one takes some 30 MB."""
    return (_large if count > 2 * MOST_IN_A_STAGE else _small)(features, count, style, seed)


def _made(features: int, count: int, style: Style, seed: int) -> Interpolant:
    return Interpolant(features, count, style, np.random.default_rng(seed))


_small, _large = lru_cache(64)(_made), lru_cache(4)(_made)


def forget_designs() -> None:
    _small.cache_clear()
    _large.cache_clear()
