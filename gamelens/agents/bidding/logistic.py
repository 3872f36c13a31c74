"""Logistic regression with a Gaussian prior, by Newton's method."""

import numpy as np
from scipy.sparse import csr_array

from gamelens.aliases import Array
from gamelens.compiling import kernel
from gamelens.games.ad_world import sigmoid

MOST_STEPS, MOST_HALVINGS = 100, 60
SETTLED = 1e-8  # twice the fall in the loss that a further step promises


def fit_logistic(inputs: Array | csr_array, targets: Array, mean: Array, precision: Array) -> Array:
    """The posterior mode, for `inputs` (n, k), binary `targets` (n,) and a prior `mean` (k,) and `precision` (k, k)."""

    def loss(weights: Array) -> float:
        logits = inputs @ weights
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        return softplus.sum() - targets @ logits + (weights - mean) @ precision @ (weights - mean) / 2

    weights, current = mean, loss(mean)
    for _ in range(MOST_STEPS):
        rates = sigmoid(inputs @ weights)
        gradient = (rates - targets) @ inputs + precision @ (weights - mean)
        step = np.linalg.solve(_curvature(inputs, rates * (1 - rates)) + precision, gradient)
        if gradient @ step < SETTLED:
            return weights - step
        for _ in range(MOST_HALVINGS):  # a full step overshoots where logits are large
            if (tried := loss(weights - step)) < current:
                break
            step /= 2
        else:
            break
        weights, current = weights - step, tried
    return weights


def _curvature(inputs: Array | csr_array, variances: Array) -> Array:
    if isinstance(inputs, csr_array):
        return _sparse_curvature(inputs.indptr, inputs.indices, inputs.data, variances, inputs.shape[1])
    return (inputs.T * variances) @ inputs


@kernel()
def _sparse_curvature(starts: Array, columns: Array, entries: Array, variances: Array, width: int) -> Array:
    curvature = np.zeros((width, width))
    for row, variance in enumerate(variances):
        for one in range(starts[row], starts[row + 1]):
            line, scaled = curvature[columns[one]], variance * entries[one]
            for other in range(starts[row], starts[row + 1]):
                line[columns[other]] += scaled * entries[other]
    return curvature
