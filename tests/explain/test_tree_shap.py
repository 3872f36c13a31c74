"""`tree_shap` gives the values of any sum of XGBoost's trees."""

import json
from functools import partial

import numpy as np
import pytest
import scipy.sparse
import shap
import xgboost

from gamelens import InputError
from gamelens.explain import tree_shap
from gamelens.surrogate.trees import fit_trees
from tests.reference import brute_force_shapley, product_game_shapley, random_network
from tests.small_boosters import BACKGROUND, ROWS, SEVERAL, X, Y, assert_explains, both_variants, regressor


def edited(booster, edit):
    saved = json.loads(booster.save_raw("json"))
    edit(saved["learner"]["gradient_booster"]["model"]["trees"][0])
    return xgboost.Booster(model_file=bytearray(json.dumps(saved), "utf-8"))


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
    assert (result.feature_names, result.output_names, result.notes) == (tuple("abcde"), (), ())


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


OPTIONS = {
    "plain": {},
    "dart": {"booster": "dart", "rate_drop": 0.3, "n_estimators": 20},
    "dart forest": {"booster": "dart", "rate_drop": 0.3, "normalize_type": "forest", "num_parallel_tree": 2},
    "dart, several outputs": {"booster": "dart", "rate_drop": 0.3, "targets": SEVERAL},
    "opposite outputs": {"targets": np.c_[Y, -Y]},
    "an intercept for each output": {"targets": SEVERAL, "base_score": [1.0, -5.0, 3.0]},
    "parallel trees": {"num_parallel_tree": 3, "subsample": 0.6, "targets": SEVERAL},
    "random forest": {"kind": xgboost.XGBRFRegressor},
    "a quantile": {"objective": "reg:quantileerror", "quantile_alpha": 0.9},
    "absolute error": {"objective": "reg:absoluteerror"},
    "huber": {"objective": "reg:pseudohubererror", "huber_slope": 5},
    "squared log": {"objective": "reg:squaredlogerror", "targets": np.abs(Y)},
    "raw logits": {"objective": "binary:logitraw", "targets": Y > 0},
    "custom objective": {"objective": lambda truth, guess: (guess - truth, np.ones_like(guess))},
    "pruned": {"tree_method": "exact", "gamma": 20, "max_depth": 6},
    "best leaf first": {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 20},
    "some trees of one leaf": {"gamma": 300},
}


@pytest.mark.parametrize("option", OPTIONS)
def test_estimators_and_their_boosters_are_explained_as_they_predict(option):
    model = regressor(**OPTIONS[option])
    assert_explains(tree_shap(model, ROWS, BACKGROUND), model.predict)
    assert_explains(tree_shap(model.get_booster(), ROWS, BACKGROUND, "abc"), model.predict)


@pytest.mark.parametrize("option", OPTIONS)
def test_path_dependent_values_agree_with_xgboost(option):
    model = regressor(**OPTIONS[option])
    result = tree_shap(model, ROWS, BACKGROUND, path_dependent=True)
    theirs = np.moveaxis(model.get_booster().predict(xgboost.DMatrix(ROWS), pred_contribs=True), -1, 1)
    np.testing.assert_allclose(result.values, theirs[:, :-1], atol=1e-5)
    np.testing.assert_allclose(result.base_values + result.values.sum(axis=1), model.predict(ROWS), atol=2e-5)


def test_quantiles_that_may_cross_are_explained_as_they_are_predicted():
    """Later versions of XGBoost sort them, so that they are not the sums of their trees."""
    model = regressor(objective="reg:quantileerror", quantile_alpha=[0.45, 0.5, 0.55])
    margins = partial(model.predict, output_margin=True)
    assert_explains(tree_shap(model, ROWS, BACKGROUND, margin=True), margins)
    many = np.random.default_rng(0).normal(size=(500, 3))
    assert (np.diff(margins(many)) < 0).any()
    if np.array_equal(model.predict(many), margins(many)):
        assert_explains(tree_shap(model, ROWS, BACKGROUND), model.predict)
    else:
        with pytest.raises(InputError, match="not the sum of its trees"):
            tree_shap(model, ROWS, BACKGROUND)


def test_vector_leaves():
    model = regressor(targets=SEVERAL, multi_strategy="multi_output_tree")
    result = tree_shap(model, ROWS, BACKGROUND)
    assert_explains(result, model.predict)
    assert result.output_names == ("output 0", "output 1", "output 2")


def test_path_dependent_values_of_vector_leaves_are_those_of_the_same_trees_for_one_output():
    model = regressor(targets=np.c_[Y, -Y], multi_strategy="multi_output_tree", min_child_weight=0)
    alone = tree_shap(regressor(min_child_weight=0), ROWS, BACKGROUND, path_dependent=True).values
    result = tree_shap(model, ROWS, BACKGROUND, path_dependent=True)
    np.testing.assert_allclose(result.values, np.stack([alone, -alone], axis=2), atol=1e-5)


def test_path_dependent_values_are_refused_without_counts_of_training_rows():
    booster = edited(regressor().get_booster(), lambda tree: tree.update(sum_hessian=[0.0] * len(tree["parents"])))
    assert_explains(tree_shap(booster, ROWS, BACKGROUND), booster.inplace_predict)
    with pytest.raises(InputError, match=r"counts of its training rows.*Leave out path_dependent"):
        tree_shap(booster, ROWS, BACKGROUND, path_dependent=True)


@pytest.mark.parametrize("objective", ["rank:ndcg", "rank:pairwise", "rank:map"])
def test_rankers(objective):
    model = xgboost.XGBRanker(n_estimators=5, objective=objective).fit(X, Y > 0, qid=np.arange(400) // 20)
    assert_explains(tree_shap(model, ROWS, BACKGROUND), model.predict)


def test_a_base_margin_in_training_is_no_part_of_the_model():
    model = xgboost.XGBRegressor(n_estimators=5).fit(X, Y, base_margin=X[:, 0])
    assert_explains(tree_shap(model, ROWS, BACKGROUND), model.predict)


@both_variants
def test_a_model_of_no_trees_gives_zeros(path_dependent):
    result = tree_shap(regressor(n_estimators=0), ROWS, BACKGROUND, path_dependent=path_dependent)
    assert not result.values.any()
    np.testing.assert_array_equal(result.base_values, result.predictions)


@pytest.mark.parametrize("marker", [-999.0, 0, 0.1, np.inf])
def test_the_estimators_missing_marker(marker):
    gone = np.arange(400) % 3 == 0
    table = X.copy()
    table[gone, 0] = marker
    model = regressor(table, np.where(gone, 5, Y), missing=marker)
    table[1, 1] = np.nan  # missing whatever the marker
    result = tree_shap(model, table[:3], table[10:40])
    assert_explains(result, model.predict, table[:3], table[10:40])
    assert result.data[0, 0] == marker


@pytest.mark.parametrize("options", [{}, {"num_parallel_tree": 2}, {"booster": "dart", "rate_drop": 0.1}])
def test_after_early_stopping_the_estimator_uses_its_best_rounds_and_the_booster_all(options):
    model = xgboost.XGBRegressor(n_estimators=50, early_stopping_rounds=4, **options)
    model.fit(X, np.c_[Y, -Y], eval_set=[(X, np.c_[Y, -Y] * 0.7)], verbose=False)
    booster = model.get_booster()
    assert model.best_iteration + 1 < booster.num_boosted_rounds()
    best, whole = tree_shap(model, ROWS, BACKGROUND), tree_shap(booster, ROWS, BACKGROUND)
    assert_explains(best, model.predict)
    assert_explains(whole, booster.inplace_predict)
    assert not best.notes
    assert f"Early stopping chose the first {model.best_iteration + 1}," in whole.notes[0]


@both_variants
def test_infinities_and_numbers_beyond_single_precision(path_dependent):
    model, rows = regressor(), np.array([[np.inf, -np.inf, 1e300], [-1e300, np.inf, np.nan]])
    result = tree_shap(model, rows, BACKGROUND, path_dependent=path_dependent)
    large = tree_shap(model, rows.clip(-100, 100), BACKGROUND, path_dependent=path_dependent)
    np.testing.assert_array_equal(result.values, large.values)
    np.testing.assert_array_equal(result.predictions, model.predict(rows))


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.csc_array])
def test_what_a_sparse_matrix_leaves_out_is_missing(kind):
    table = np.where(np.abs(X) < 1, X, 0)
    model = regressor(scipy.sparse.csr_matrix(table))
    result = tree_shap(model, kind(table[:5]), kind(table[10:40]))
    assert_explains(result, lambda rows: model.predict(scipy.sparse.csr_matrix(rows)), table[:5], table[10:40])


def chain(features, count):
    """A booster of one tree that is worth 1 where the features of a path all reach their thresholds, else 0."""
    depth = len(features)
    splits = np.arange(2 * depth + 1) % 2 == 0
    splits[-1] = False

    def edit(tree):
        def at_splits(entries, otherwise):
            filled = np.full(len(splits), otherwise)
            filled[splits] = entries
            return filled.tolist()

        tree["left_children"] = at_splits(2 * np.arange(depth) + 1, -1)
        tree["right_children"] = at_splits(2 * np.arange(depth) + 2, -1)
        tree["parents"] = [2**31 - 1, *(np.arange(2 * depth) // 2 * 2).tolist()]
        tree["split_indices"] = at_splits(features, 0)
        tree["split_conditions"] = [*at_splits(np.linspace(0.1, 0.5, depth), 0.0)[:-1], 1.0]
        tree["default_left"] = tree["split_type"] = [0] * len(splits)
        tree["base_weights"] = tree["loss_changes"] = [0.0] * len(splits)
        tree["sum_hessian"] = [0.99 ** (node // 2) * (0.01 if node % 2 else 1) for node in range(len(splits))]
        tree["tree_param"]["num_nodes"] = str(len(splits))

    return edited(xgboost.train({"base_score": 0}, xgboost.DMatrix(np.eye(count), np.zeros(count)), 1), edit)


def test_a_deep_tree_on_few_features():
    booster, table = chain(np.arange(200) % 3, 3), np.random.default_rng(0).random((40, 3)) + 0.2
    assert_explains(tree_shap(booster, table[:5], table[5:]), booster.inplace_predict, table[:5], table[5:])


@both_variants
@pytest.mark.parametrize("count", [16, 17, 40, 63])
def test_a_path_of_many_features(count, path_dependent):
    table = (np.random.default_rng(0).random((30, count)) > 2 / count).astype(float)
    table[0], table[-1, -1] = 1, 0
    result = tree_shap(chain(np.arange(count), count), table[:5], table[5:], path_dependent=path_dependent)
    absent = np.full((1, count), 0.99) if path_dependent else table[5:]
    nearly_zero = 1e-12  # the reference divides by the factors
    truth = product_game_shapley(table[:5] + nearly_zero, absent + nearly_zero)
    np.testing.assert_allclose(result.values, truth, atol=1e-7)


def test_a_path_of_too_many_features_is_refused():
    with pytest.raises(InputError, match=r"more than 63 different features.*shapley_values"):
        tree_shap(chain(np.arange(64), 64), np.ones((1, 64)), np.zeros((1, 64)))
