"""Choose the coalitions that tell most about the Shapley values, under a `ProductKernel`.

Each is the candidate that most lowers the values' posterior variance (Huszár and Duvenaud, 2012). Left alone, that
would trust the prior and skip whole sizes, where a rule may hide. So every size keeps a quota.
"""

import itertools
import math

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.product_kernel import ProductKernel

LEAST_CANDIDATES, MOST_CANDIDATES, USUAL_POOL = 5, 10, 6000  # for each coalition; and in all
SHORTLISTED = 6  # for each coalition of a block
BLOCK = 32  # coalitions chosen between two updates of the whole pool
LINEAR = 30.0  # the prior variance of all linear terms: large, as the fit leaves those free
NUGGET = 1e-3  # keeps single precision from taking rounding for information


def informative_coalitions(
    kernel: ProductKernel, count: int, singles: bool, central: bool, rng: np.random.Generator
) -> Array:
    """(1 + count, places): the empty coalition first, and then by size. Each stands for its complement too.

    With `singles`, every coalition of one is among them, in the order of the places. With `central`, the quotas grow
    towards the middle sizes, which tell most if the prior is right.
    """
    places = len(kernel.strengths)
    quotas = _quotas(places, count, singles, central)
    each = min(max(USUAL_POOL // count, LEAST_CANDIDATES), MOST_CANDIDATES)
    pool = np.concatenate([_distinct(places, size, each * quota, rng) for size, quota in enumerate(quotas)])
    sizes = pool.sum(axis=1)
    posterior = _Posterior(kernel, (2 * pool - 1).astype(np.float32), 1 + count)
    whole = np.bincount(sizes) == quotas
    posterior.observe(np.flatnonzero(whole[sizes]))
    wanted = rng.permutation(np.repeat(np.arange(len(quotas)), np.where(whole, 0, quotas)))
    edges = np.searchsorted(sizes, np.arange(len(quotas) + 1))
    for first in range(0, len(wanted), BLOCK):
        block, gains = wanted[first : first + BLOCK], posterior.gains()
        shortlist = np.concatenate(
            [
                edges[size] + np.argsort(-gains[edges[size] : edges[size + 1]])[: SHORTLISTED * needed]
                for size, needed in enumerate(np.bincount(block))
            ]
        )
        posterior.observe(posterior.best_of(shortlist, sizes[shortlist] == block[:, None]))
    return pool[posterior.observed]


def available(places: int, size: int) -> int:
    """The coalitions of this size, at most half of the places, that are not each other's complements."""
    return math.comb(places, size) // (2 if 2 * size == places else 1)


def _quotas(places: int, count: int, singles: bool, central: bool) -> Array:
    """For each size up to half: its share, or all that there are."""
    sizes = np.arange(1, places // 2 + 1)
    claims = (sizes * (places - sizes)) ** int(central) * np.where(2 * sizes == places, 1, 2)
    quotas, left = [1], count
    for size in sizes.tolist():
        share = max(1, round(left * claims[size - 1] / claims[size - 1 :].sum()))
        quotas.append(places if singles and size == 1 else min(share, left, available(places, size)))
        left -= quotas[-1]
    return np.array(quotas)


def _distinct(places: int, size: int, wanted: int, rng: np.random.Generator) -> Array:
    """About `wanted` coalitions of this size, or all if there are not many more."""
    if available(places, size) <= 2 * wanted:
        # Of half the places, those that hold the first come first, and the rest are their complements.
        members = itertools.islice(itertools.combinations(range(places), size), available(places, size))
        return np.eye(places, dtype=bool)[np.array(list(members), np.intp)].sum(axis=1) > 0
    masks = rng.permuted(np.broadcast_to(np.arange(places) < size, (wanted, places)), axis=1)
    if 2 * size == places:
        masks = masks ^ masks[:, :1]
    keys = np.packbits(masks, axis=1).copy(order="C")
    return masks[np.unique(keys.view(f"V{keys.shape[1]}"), return_index=True)[1]]


class _Posterior:
    """What is still unknown of each candidate's worth, by a factorisation that grows in blocks."""

    def __init__(self, kernel: ProductKernel, signs: Array, most: int) -> None:
        self.kernel, self.signs, self.linear = kernel, signs, LINEAR / signs.shape[1]
        self.factor, self.rank = np.empty((most, len(signs)), np.float32), 0
        self.with_values = (kernel.with_values(signs) + 2 * self.linear * signs).astype(np.float32)
        self.variance = np.full(len(signs), self._prior(signs[:1], signs[:1])[0, 0] + NUGGET)
        self.observed = np.zeros(len(signs), bool)

    def gains(self) -> Array:
        return np.where(self.observed, -1, _gains(self.with_values, self.variance))

    def observe(self, chosen: Array) -> None:
        known = self.factor[: self.rank]
        covariance = self._prior(self.signs[chosen], self.signs) - known[:, chosen].T @ known
        variances, directions = np.linalg.eigh(covariance[:, chosen].astype(float))
        whitening = (directions / (variances.clip(0) + NUGGET) ** 0.5).T.astype(np.float32)
        new = np.matmul(whitening, covariance, out=self.factor[self.rank : self.rank + len(chosen)])
        self.with_values -= new.T @ (whitening @ self.with_values[chosen])
        self.variance -= np.einsum("ij,ij->j", new, new)
        self.observed[chosen], self.rank = True, self.rank + len(chosen)

    def best_of(self, shortlist: Array, allowed: Array) -> Array:
        """One after another, a candidate from each row of `allowed` (picks, shortlist)."""
        known, signs = self.factor[: self.rank, shortlist], self.signs[shortlist]
        covariance = self._prior(signs, signs) - known.T @ known
        with_values, variance = self.with_values[shortlist], self.variance[shortlist]
        factor, free = np.empty(allowed.shape, np.float32), ~self.observed[shortlist]
        for step, options in enumerate(allowed):
            best = np.where(options & free, _gains(with_values, variance), -1).argmax()
            spread, most = max(variance[best], NUGGET) ** 0.5, np.maximum(variance, NUGGET) ** 0.5
            factor[step] = ((covariance[best] - factor[:step, best] @ factor[:step]) / spread).clip(-most, most)
            with_values -= factor[step, :, None] * (with_values[best] / spread)
            variance -= factor[step] ** 2
            free[best] = False
        return shortlist[~free & ~self.observed[shortlist]]

    def _prior(self, signs: Array, others: Array) -> Array:
        return self.kernel.between(signs, others, -1) + (self.linear * signs) @ others.T


def _gains(with_values: Array, variance: Array) -> Array:
    return np.einsum("ij,ij->i", with_values, with_values) / np.maximum(variance, NUGGET)
