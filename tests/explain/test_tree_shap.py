import numpy as np
import pytest
import shap
import xgboost

from gamelens.explain import tree_shap
from gamelens.surrogate.trees import fit_trees
from tests.reference import brute_force_shapley, random_network


@pytest.mark.parametrize("kind", ["xgboost", "random-forest"])
@pytest.mark.parametrize("missing", [0, 0.15])
def test_values_agree_with_brute_force(kind, missing):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(600, 5))
    targets = random_network(5, 0)(table)
    table[rng.random(table.shape) < missing] = np.nan
    booster = fit_trees(kind, table, targets, 0, rounds=25)
    result = tree_shap(booster, table[:6], table[-130:], "abcde")
    truth = brute_force_shapley(lambda rows: booster.inplace_predict(rows).astype(float), table[:6], table[-130:])
    np.testing.assert_allclose(result.values, truth, atol=1e-5)
    np.testing.assert_allclose(result.base_values + result.values.sum(axis=1), result.predictions, atol=1e-5)


def test_path_dependent_values_agree_with_shap():
    table = np.random.default_rng(0).normal(size=(300, 4))
    booster = fit_trees("xgboost", table, random_network(4, 1)(table), 0, rounds=10)
    ours = tree_shap(booster, table[:5], table, "abcd", path_dependent=True)
    np.testing.assert_allclose(ours.values, shap.TreeExplainer(booster).shap_values(table[:5]), atol=1e-5)


def test_a_row_that_rounds_onto_a_threshold_goes_where_xgboost_sends_it():
    table = np.array([[0.0], [1.0]] * 20)
    stump = xgboost.train({"max_depth": 1, "eta": 1, "lambda": 0}, xgboost.DMatrix(table, table[:, 0]), 1)
    for row in (1 - 5e-8, 1 - 1e-8):
        result = tree_shap(stump, np.array([[row]]), table, "a")
        assert result.base_values + result.values[0] == pytest.approx(stump.inplace_predict(np.array([[row]])))
