"""Small XGBoost models, and their Shapley values by brute force."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import xgboost

X = np.random.default_rng(0).normal(size=(400, 3))
Y = 2 * X[:, 0] + X[:, 1] * X[:, 2]
SEVERAL = np.c_[Y, 10 - Y, X[:, 1]]
CLASSES = np.digitize(Y, [-1, 1])
ROWS, BACKGROUND = X[:3], X[10:40]
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
TOWNS = ["Oslo", "Bern", "Rome", "Lima", "Kyiv", "Doha"]

both_variants = pytest.mark.parametrize("path_dependent", [False, True])


def regressor(rows=X, targets=Y, kind=xgboost.XGBRegressor, **options):
    return kind(**{"n_estimators": 10, "max_depth": 4, "n_jobs": 1, "random_state": 0} | options).fit(rows, targets)


def brute_force(predict, rows, background):
    """From every coalition, for any number of outputs, and for data frames as well as arrays."""
    count, values = rows.shape[1], 0
    own, other = np.divmod(np.arange(len(rows) * len(background)), len(background))
    for mask in itertools.product([False, True], repeat=count):
        if isinstance(rows, pd.DataFrame):
            mixed = background.iloc[other].assign(**{c: rows[c].array[own] for c in rows.columns[list(mask)]})
        else:
            mixed = np.where(mask, rows[own], background[other])
        outputs = np.asarray(predict(mixed), float)
        worth = outputs.reshape(len(rows), len(background), *outputs.shape[1:]).mean(axis=1)
        signed = [(1 if present else -1) / (count * math.comb(count - 1, sum(mask) - present)) for present in mask]
        values = values + np.stack([share * worth for share in signed], axis=1)
    return values


def assert_explains(result, predict, rows=ROWS, background=BACKGROUND):
    truth = brute_force(predict, rows, background)
    assert np.abs(truth).max() > 1e-3
    np.testing.assert_allclose(result.values, truth, atol=1e-5, strict=True)
    np.testing.assert_array_equal(result.predictions, predict(rows))
    np.testing.assert_allclose(result.base_values + result.values.sum(axis=1), result.predictions, atol=2e-5)


def margin_of(estimator):
    return lambda rows: estimator.predict(rows, output_margin=True)
