"""Shapley values, and pairs, of the Gaussian process that passes through a game's worths on chosen coalitions.

A regression reads every interaction as noise. This learns the strong ones. It is linear in the worths, so one
factorisation serves every draw of every row.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from threadpoolctl import threadpool_limits

from gamelens.aliases import Array
from gamelens.explain.design import Design, Solution, highest
from gamelens.explain.informative import available, informative_coalitions
from gamelens.explain.product_kernel import ProductKernel

LEAST_FOR_A_FEATURE = 3  # coalitions in a design, each with its complement
MOST_COALITIONS, MOST_IN_A_STAGE = 2048, 512  # the set-up grows with their cube
NUGGET = 1e-9
STRENGTH, PAIRS_STRENGTH = 2.4, 1.8
ROOM_FOR_FREE_PAIRS = 3  # coalitions for each pair, from which the pairs' own terms are fitted without a prior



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
        self._fits = [_fit_values(kernel, signs, sizes, sampled, balanced)]
        self._fits += [_fit_pairs(kernel, signs, sizes, sampled)] if pairs else []
        self.expected_variance = self._fits[-1].expected_variance
        squares = self._fits[-1].weights[sampled] ** 2
        self.steps = 2 * (squares.sum() / (squares**2).sum()) ** 0.5  # from the weight that the noise mostly lies in

    def solve(self, worth: Array, empty: Array, full: Array) -> Solution:
        inside, outside = (
            np.concatenate([end[:, None], half], axis=1).transpose(0, 2, 1).reshape(end.size, -1)
            for end, half in zip((empty, full), np.split(worth, 2, axis=1), strict=True)
        )
        solved = [fit.solve((inside + fit.parity * outside) / 2) for fit in self._fits]
        values, variance, surprise = (
            np.concatenate(parts, axis=1).reshape(*empty.shape, -1).transpose(0, 2, 1)
            for parts in zip(*solved, strict=True)
        )
        # A jump on one coalition is half as high in the odd part.
        return Solution(values, variance, np.maximum(highest(values), 2 * highest(surprise)))


class _Fit:
    """Universal kriging of one part of a game, odd or even, and of some linear targets of it."""

    def __init__(self, kernel: ProductKernel, signs: Array, parity: int, trend: Array) -> None:
        """The columns of `trend` are functions that are fitted without a prior."""
        self.parity, self.trend = parity, trend
        self._covariance = kernel.between(signs, signs, parity)
        self._covariance[np.diag_indices(len(signs))] += NUGGET
        lower = lapack.dpotri(lapack.dpotrf(self._covariance, lower=True)[0], lower=True)[0]
        inverse = lower + np.tril(lower, -1).T
        whitened = inverse @ trend
        self._coefficients = np.linalg.solve(trend.T @ whitened, whitened.T).T
        self._precision = inverse - whitened @ self._coefficients.T

    def aim_at(self, covariances: Array, of_trend: Array) -> None:
        """Targets with these `covariances` (coalitions, targets), and these values for the trend's functions."""
        self._with_targets = covariances
        self.weights = self._precision @ covariances + self._coefficients @ of_trend

    def remove_bias(self, contrasts: Array, in_size: Array, wanted: Array) -> None:
        """Make each size count as it does in the exact formula, at the least cost in variance.

        Shuffling the places leaves of the weights only their sum against `contrasts` (coalitions, targets) within each
        size. `in_size` is (sizes, coalitions), and `wanted` the exact formula's sums.
        """
        gram = in_size @ (self._precision * (contrasts @ contrasts.T)) @ in_size.T
        missing = wanted - in_size @ (self.weights * contrasts).sum(axis=1)
        multipliers = np.linalg.lstsq(gram, missing, rcond=1e-12)[0]
        self.weights += self._precision @ ((multipliers @ in_size)[:, None] * contrasts)

    def calibrate(self, prior_variances: Array, sampled: Array) -> None:
        """Scale a jackknife over the `sampled` coalitions so that it is right for games drawn from the prior."""
        explained = self.weights * (2 * self._with_targets - self._covariance @ self.weights)
        doubts = (prior_variances - explained.sum(axis=0)).clip(0)
        own = np.diag(self._precision)[sampled].clip(NUGGET)
        squares = self.weights[sampled] ** 2
        ratios = doubts / (1 / own @ squares).clip(1e-300)
        self.expected_variance = float(doubts.sum())
        self._spread = (squares * ratios).astype(np.float32)
        self._left_out = (self._precision[:, sampled] / own).astype(np.float32)
        del self._covariance, self._precision, self._with_targets

    def solve(self, parts: Array) -> tuple[Array, Array, Array]:
        """(games, coalitions) -> the targets, their variances, and the most that any worth surprised the others."""
        # Without the trend and the scale, single precision is enough for the residuals.
        rest = parts - parts @ self._coefficients @ self.trend.T
        scale = np.abs(rest).max(axis=1, keepdims=True).clip(1e-300)
        squares = ((rest / scale).astype(np.float32) @ self._left_out) ** 2
        surprise = scale * squares.max(axis=1, keepdims=True, initial=0) ** 0.5
        return parts @ self.weights, scale**2 * (squares @ self._spread), surprise


def _fit_values(kernel: ProductKernel, signs: Array, sizes: Array, sampled: Array, balanced: bool) -> _Fit:
    features = signs.shape[1]
    fit = _Fit(kernel, signs, -1, signs)
    fit.aim_at(kernel.with_values(signs), 2 * np.eye(features))
    if balanced:
        in_size, halves = _by_size(sizes, features, 1)
        fit.remove_bias(signs - signs.mean(axis=1, keepdims=True), in_size, 2 * halves)
    # The values add up to twice the odd part of the full coalition, whatever was rounded above.
    fit.weights += (-2 * (sizes == 0) - fit.weights.sum(axis=1))[:, None] / features
    fit.calibrate(kernel.variances()[0], sampled)
    return fit


def _fit_pairs(kernel: ProductKernel, signs: Array, sizes: Array, sampled: Array) -> _Fit:
    """A feature's pairs add up to its step at the full coalition less that at the empty one, which is known."""
    features = signs.shape[1]
    first, second = np.tril_indices(features, -1)
    products = signs[:, first] * signs[:, second]
    free = len(first) if len(signs) >= ROOM_FOR_FREE_PAIRS * len(first) else 0
    fit = _Fit(kernel, signs, 1, np.column_stack([np.ones(len(signs)), products[:, :free]]))
    fit.aim_at(kernel.with_pairs(signs), 4 * np.eye(1 + free, len(first), -1))
    sums = signs * signs.sum(axis=1, keepdims=True) - 1
    common = sums.sum(axis=1, keepdims=True) / (features - 1)
    contrasts = products - (sums[:, first] + sums[:, second] - common) / (features - 2)
    in_size, halves = _by_size(sizes, features, 2)
    # Of all pairs' terms, this many dimensions are left once each feature's sum is taken out.
    fit.remove_bias(contrasts, in_size, 4 * halves * (len(first) - features) / (features - 3))
    fit.calibrate(kernel.variances()[1], sampled)
    return fit


def _by_size(sizes: Array, features: int, least: int) -> tuple[Array, Array]:
    """Which coalitions have each size from `least` up, and how many sizes that is with the complements'."""
    each = np.arange(least, features // 2 + 1)
    return (each[:, None] == sizes) * 1.0, np.where(2 * each == features, 1, 2)


def coalitions_at_most(features: int, in_stages: bool) -> int:
    """In one design. Whoever gives a budget has dear model rows; sampling to a tolerance is to be quick."""
    most = max(LEAST_FOR_A_FEATURE * features, MOST_IN_A_STAGE) if in_stages else MOST_COALITIONS
    return min(most, 2 ** (features - 1) - 2)


@lru_cache(maxsize=8)
def interpolant(features: int, count: int, style: Style, seed: int) -> Interpolant:
    return Interpolant(features, count, style, np.random.default_rng(seed))
