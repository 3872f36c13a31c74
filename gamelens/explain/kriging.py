"""The best linear estimate of some targets from a game's worths, under a `ProductKernel`, and its variance."""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.product_kernel import ProductKernel

NUGGET, SINGULAR = 1e-9, 1e-12


class Kriging:
    """Universal kriging of one part of a game, odd or even, and of some linear targets of it."""

    def __init__(self, kernel: ProductKernel, signs: Array, parity: int, trend: Array) -> None:
        """The columns of `trend` are functions that are fitted without a prior."""
        from scipy.linalg import lapack  # only sampled values wait for SciPy to load

        self.trend = trend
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

    def balancing(self, contrasts: Array, in_size: Array, wanted: Array) -> Array:
        """The change of weights that makes each size count as in the exact formula, at the least cost in variance.

        Shuffling the places leaves of the weights only their sum against `contrasts` (coalitions, targets) within each
        size. `in_size` is (sizes, coalitions), and `wanted` the exact formula's sums.
        """
        gram = in_size @ (self._precision * (contrasts @ contrasts.T)) @ in_size.T
        missing = wanted - in_size @ (self.weights * contrasts).sum(axis=1)
        multipliers = np.linalg.lstsq(gram, missing, rcond=SINGULAR)[0]
        return self._precision @ ((multipliers @ in_size)[:, None] * contrasts)

    def unshrink(self, terms: Array, value: float) -> None:
        """Let each target be exact for a game that is only its own term (coalitions, targets), which has this value."""
        whitened = self._precision @ terms
        self.weights += whitened * (value - (self.weights * terms).sum(axis=0)) / (whitened * terms).sum(axis=0)

    def add_checks(self, weights: Array) -> None:
        """Further targets, whose true value is zero."""
        self.weights = np.hstack([self.weights, weights])
        self._with_targets = np.hstack([self._with_targets, np.zeros_like(weights)])

    def calibrate(self, prior_variances: Array, sampled: Array) -> None:
        """Scale a jackknife over the `sampled` coalitions so that it is right for games drawn from the prior."""
        explained = self.weights * (2 * self._with_targets - self._covariance @ self.weights)
        doubts = (np.pad(prior_variances, (0, explained.shape[1] - len(prior_variances))) - explained.sum(axis=0)).clip(
            0
        )
        own = np.diag(self._precision)[sampled].clip(NUGGET)
        squares = self.weights[sampled] ** 2
        ratios = doubts / (1 / own @ squares).clip(1e-300)
        self.expected_variance = float(doubts[: len(prior_variances)].sum())
        self._spread = squares * ratios
        self._sampled, self._own = sampled, own.astype(np.float32)
        self._precision = self._precision.astype(np.float32)
        del self._covariance, self._with_targets

    @property
    def total_precision(self) -> float:
        return float(np.trace(self._precision))

    def whitened(self, parts: Array) -> Array:
        """(games, coalitions) times the precision matrix, in which the trend counts for nothing."""
        # Without the trend and the scale, single precision is enough.
        rest = parts - parts @ self._coefficients @ self.trend.T
        scale = np.abs(rest).max(axis=1, keepdims=True).clip(1e-300)
        return scale * ((rest / scale).astype(np.float32) @ self._precision)

    def solve(self, parts: Array) -> tuple[Array, Array, Array]:
        """(games, coalitions) -> the targets, their variances, and the most that a worth surprised the others."""
        squares = (self.whitened(parts)[:, self._sampled] / self._own) ** 2
        return parts @ self.weights, squares @ self._spread, squares.max(axis=1, keepdims=True, initial=0) ** 0.5
