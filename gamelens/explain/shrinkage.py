"""Shrink noisy pairs towards zero, by empirical Bayes. Of hundreds of pairs most are weak, and their noise adds up.

A pair's prior has Student's tails, so that a clear one is left as it is. Its scale is the product of a strength for
each of its two features.
"""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.estimate import ratio

ROUNDS = 30
FREEDOM = 3  # of the prior
CLEAR = 2.0  # standard errors: a pair of z times its error moves by at most CLEAR**2 / z of it
FAINTEST = 0.05  # a prior's variance is at least this share of the noise, which could hide as much


def shrunk(pairs: Array, noise: Array, features: int) -> tuple[Array, Array]:
    """One output's pairs, in the order of `np.tril_indices`, and their variances -> the posterior's.

    Each feature's pairs keep their sum, which is exact.
    """
    scale = (pairs**2).mean()
    if not scale or not noise.any():
        return pairs, noise
    first, second = np.tril_indices(features, -1)

    def by_feature(terms: Array) -> Array:
        return np.bincount(first, terms, features) + np.bincount(second, terms, features)

    strengths, prior = np.full(features, scale**0.5), np.full(len(pairs), scale)
    for _ in range(ROUNDS):
        kept = ratio(prior, prior + noise)
        squares, usual = (kept * pairs) ** 2 + kept * noise, strengths[first] * strengths[second]
        prior = np.maximum((FREEDOM * usual + squares) / (FREEDOM + 1), FAINTEST * noise)
        strengths *= (by_feature(ratio(squares, prior)) / (features - 1)) ** 0.5
    kept = np.maximum(ratio(prior, prior + noise), (1 - ratio(CLEAR**2 * noise, pairs**2)) * (pairs != 0))
    means, variances = kept * pairs, kept * noise
    gram = np.diag(by_feature(variances))
    gram[first, second] = gram[second, first] = variances
    pulls = np.linalg.lstsq(gram, by_feature(pairs - means), rcond=None)[0]
    # The prior was fitted to the same pairs, so the posterior's own variance is too small (Morris, 1983).
    return means + variances * (pulls[first] + pulls[second]), kept**0.5 * noise
