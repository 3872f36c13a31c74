"""The variance of a weighted mean of draws, from how they spread."""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.estimate import ratio


def within_sources(values: Array, counts: Array, weights: Array) -> tuple[Array, Array]:
    """The variance that each source with several draws adds, and its degrees of freedom.

    `values` is (draws, players, outputs), in the order of the sources.
    """
    repeated = counts > 1
    draws, sizes = values[np.repeat(repeated, counts)], counts[repeated]
    starts = np.cumsum(sizes) - sizes
    means = np.add.reduceat(draws, starts) / sizes[:, None, None]
    squares = np.add.reduceat((draws - np.repeat(means, sizes, axis=0)) ** 2, starts)
    return (weights[repeated] ** 2 / (sizes * (sizes - 1)))[:, None, None] * squares, sizes - 1


def widened_sum(parts: Array, freedom: Array) -> Array:
    """Widened as by Student's t, so that 1.96 standard errors keep their coverage when few parts carry the sum."""
    total = parts.sum(axis=0)
    inverse_freedom = ratio(np.tensordot(1 / (freedom + 2), parts**2, 1), total**2)  # Satterthwaite
    return total * _widening(inverse_freedom)


def with_spread_of_blocks(variance: Array, by_block: Array) -> Array:
    """For equal blocks that are a sample themselves: add how much more they differ than their draws explain."""
    blocks = len(by_block)
    if blocks == 1:
        return variance
    between = blocks * by_block.var(axis=0, ddof=1)
    return variance + np.maximum(between - variance, 0) * _widening(1 / (blocks + 1))


def _widening(inverse_freedom: Array | float) -> Array | float:
    return (1 + 2 * inverse_freedom) ** 2
