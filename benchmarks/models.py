"""Batched models for the Shapley benchmarks, each a function of the number of features and a seed."""

import numpy as np


def bidder(features: int, seed: int):
    """The best of 12 items' expected values, shaded; the inputs carry the thesis's weights."""
    rng = np.random.default_rng(seed)
    embeddings = rng.normal(size=(features, 12)) * np.resize([-4, -2, -1, 0, 1, 2, 4, 8], features)[:, None] / 4
    values, intercepts = rng.lognormal(0.1, 0.2, 12), -3 - rng.random(12)

    def model(rows):
        best = (values / (1 + np.exp(-(rows @ embeddings + intercepts)))).max(axis=1)
        return best * (0.6 + 0.2 * np.tanh(best))

    return model


def network(features: int, seed: int, units: int = 32, depth: int = 2):
    rng = np.random.default_rng(seed)
    sizes = [features, *[units] * depth]
    layers = [(rng.normal(0, 1.5 / m**0.5, (m, units)), rng.normal(0, 0.3, units)) for m in sizes[:-1]]
    last = rng.normal(size=units)

    def model(rows):
        for weights, bias in layers:
            rows = np.tanh(rows @ weights + bias)
        return rows @ last

    return model


def bumps(features: int, seed: int):
    """A kernel machine: 30 Gaussian bumps, with a length scale for each feature."""
    rng = np.random.default_rng(seed)
    scales = rng.lognormal(0, 0.6, features) / features**0.5
    centres, heights = rng.normal(size=(30, features)) * scales, rng.normal(size=30)

    def model(rows):
        rows = rows * scales
        return (
            np.exp(rows @ centres.T - ((rows**2).sum(axis=1, keepdims=True) + (centres**2).sum(axis=1)) / 2) @ heights
        )

    return model


def cheap(features: int, seed: int):
    weights = np.random.default_rng(seed).normal(size=features)
    return lambda rows: rows @ weights + rows[:, 0] * rows[:, 1] * rows[:, 2]


def sparse(features: int, seed: int):
    """A network that reads five of the features."""
    inner = network(min(5, features), seed, units=16)
    return lambda rows: inner(rows[:, :5])


def costly(features: int, seed: int):
    return network(features, seed, units=128, depth=3)


def trees(features: int, seed: int):
    import xgboost

    rows = np.random.default_rng(seed).normal(size=(5000, features))
    data = xgboost.DMatrix(rows, bidder(features, seed)(rows))
    booster = xgboost.train({"max_depth": 6, "nthread": 1}, data, 40)
    return lambda rows: booster.inplace_predict(rows).astype(float)
