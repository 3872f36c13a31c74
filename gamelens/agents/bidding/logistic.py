"""Logistic regression with a Gaussian prior, by Newton's method."""

import numpy as np

from gamelens.aliases import Array
from gamelens.games.ad_world import sigmoid


def fit_logistic(inputs: Array, targets: Array, mean: Array, precision: Array) -> Array:
    """The posterior mode, for `inputs` (n, k), binary `targets` (n,) and a prior `mean` (k,) and `precision` (k, k)."""

    def loss(weights: Array) -> float:
        logits = inputs @ weights
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        return softplus.sum() - targets @ logits + (weights - mean) @ precision @ (weights - mean) / 2

    weights, current = mean, loss(mean)
    for _ in range(100):
        rates = sigmoid(inputs @ weights)
        gradient = (rates - targets) @ inputs + precision @ (weights - mean)
        step = np.linalg.solve((inputs.T * (rates * (1 - rates))) @ inputs + precision, gradient)
        if gradient @ step < 1e-8:
            return weights - step
        for _ in range(60):  # a full step overshoots where logits are large
            if (tried := loss(weights - step)) < current:
                break
            step /= 2
        else:
            break
        weights, current = weights - step, tried
    return weights
