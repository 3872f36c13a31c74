"""A prior over games in which interactions weaken with their order, and whose Shapley values have a closed form.

Coalitions are signs: +1 for a member, -1 for the others. The kernel is the product over places of 1 + a z t, up to a
factor, so the Fourier term of a set of places has the product of their strengths a as its variance. Shapley values read
only a game's odd part, v(z) - v(-z), and pairwise indices only its even part. Both are integrals of the multilinear
extension along the diagonal of the cube (Owen, 1972), here by Gauss-Legendre.
"""

from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array

STEEPNESS, WEAKEST, STRONGEST = 1.3, 0.08, 0.7  # of ranked places
NODES, _weights = np.polynomial.legendre.leggauss(12)  # the integrands are smooth, so few give double precision
WEIGHTS = _weights / 2


@dataclass(frozen=True)
class ProductKernel:
    strengths: Array  # (places,)

    @classmethod
    def for_places(cls, places: int, ranked: bool, total: float) -> "ProductKernel":
        """All alike, or `ranked`: falling off as the order statistics of an exponential distribution do."""
        quantiles = (np.arange(places) + 0.5) / places
        profile = (WEAKEST - np.log(quantiles)) ** STEEPNESS if ranked else np.ones(places)
        return cls(np.minimum(total * profile / profile.sum(), STRONGEST))

    def between(self, signs: Array, others: Array, parity: int) -> Array:
        """The covariance of the odd (parity -1) or even (+1) parts, in the precision of `signs`."""
        grown = (signs * np.arctanh(self.strengths).astype(signs.dtype)) @ others.T
        np.exp(grown, out=grown)
        grown += parity / grown
        grown /= 2
        return grown

    def with_values(self, signs: Array) -> Array:
        """(coalitions, places): the covariance of each coalition's worth with each Shapley value."""
        products, slopes, shifts = self._along_the_diagonal(signs)
        return 2 * (signs * (products @ slopes) - products @ (slopes * shifts))

    def with_pairs(self, signs: Array) -> Array:
        """(coalitions, pairs): likewise with each pair's index, in the order of `np.tril_indices`."""
        products, slopes, shifts = self._along_the_diagonal(signs)
        first, second = np.tril_indices(len(self.strengths), -1)
        both = slopes[:, first] * slopes[:, second]

        def integral(factors: Array | float) -> Array:
            return products @ (both * factors)

        own, other = signs[:, first], signs[:, second]
        with_own = own * (other * integral(1.0) - integral(shifts[:, second]))
        return 4 * (with_own - other * integral(shifts[:, first]) + integral(shifts[:, first] * shifts[:, second]))

    def variances(self) -> tuple[Array, Array]:
        """Of each Shapley value, and of each pair's index."""
        factors = 1 + np.outer(NODES, NODES).reshape(-1, 1) * self.strengths
        masses = self._scale * np.outer(WEIGHTS, WEIGHTS).ravel() * factors.prod(axis=1)
        terms = self.strengths / factors
        return 4 * masses @ terms, 16 * (terms.T * masses @ terms)[np.tril_indices(len(self.strengths), -1)]

    @property
    def _scale(self) -> float:
        return float(1 / np.sqrt(1 - self.strengths**2).prod())

    def _along_the_diagonal(self, signs: Array) -> tuple[Array, Array, Array]:
        """The weighted kernel at each node (coalitions, nodes), and two tables (nodes, places).

        Its derivative by a place is the kernel times slope * (sign - shift).
        """
        shifts = NODES[:, None] * self.strengths
        logs = signs @ np.arctanh(shifts).T + np.log1p(-(shifts**2)).sum(axis=1) / 2
        return np.exp(logs) * WEIGHTS * self._scale, self.strengths / (1 - shifts**2), shifts
