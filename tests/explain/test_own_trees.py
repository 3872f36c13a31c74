"""`shapley_values` reads a tree model's own trees, and must then give just what it gives for a black box."""

from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, tree
from sklearn.linear_model import LinearRegression

from gamelens.explain import interaction_values, shapley_values
from gamelens.explain.forests import lightgbm_trees, links, shortcut, sklearn_trees

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:.*eval_set.*")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 6))
X[:, 4], X[:, 5] = RNG.integers(0, 40, 400), RNG.integers(-1, 2, 400)  # rows that lie on thresholds, and zeros
Y = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + X[:, 4] % 3 + (X[:, 5] == 0)
GAPPY = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
CLASSES = np.digitize(Y, [0.8, 2])
FRAME = pd.DataFrame(GAPPY, columns=["a", "b b", "c", "d", "kind", "f"]).assign(
    kind=pd.Categorical([f"k{int(code)}" for code in X[:, 4]]), f=X[:, 5].astype(int)
)
FEW = {"n_estimators": 6, "random_state": 0}
QUIET = FEW | {"verbose": -1, "min_child_samples": 3, "min_data_per_group": 3, "n_jobs": 1}


def lgbm(**options):
    return lightgbm.LGBMRegressor(**QUIET | options)


def stopped_early():
    noise = {"eval_set": [(X, np.roll(Y, 1))], "callbacks": [lightgbm.early_stopping(3, verbose=False)]}
    return lgbm(n_estimators=30).fit(X, Y, **noise)


SUMS = {
    "tree": lambda: (tree.DecisionTreeRegressor().fit(GAPPY, Y).predict, GAPPY),
    "two targets": lambda: (ensemble.ExtraTreesRegressor(**FEW).fit(X, np.c_[Y, X[:, 3]]).predict, X),
    "forest's probabilities": lambda: (ensemble.RandomForestClassifier(**FEW).fit(GAPPY, CLASSES).predict_proba, GAPPY),
    "gaps it never saw": lambda: (ensemble.RandomForestRegressor(**FEW).fit(X, Y).predict, GAPPY),
    "boosting": lambda: (ensemble.GradientBoostingRegressor(**FEW, loss="huber").fit(X, Y).predict, X),
    "its scores": lambda: (ensemble.GradientBoostingClassifier(**FEW).fit(X, CLASSES).decision_function, X),
    "histograms": lambda: (ensemble.HistGradientBoostingRegressor(max_iter=6).fit(GAPPY, Y).predict, GAPPY),
    "their scores": lambda: (ensemble.HistGradientBoostingClassifier(max_iter=3).fit(X, CLASSES).decision_function, X),
    "lightgbm": lambda: (lgbm().fit(GAPPY, Y).predict, GAPPY),
    "lightgbm, unseen gaps": lambda: (lgbm().fit(X, Y).booster_.predict, GAPPY),
    "lightgbm, zeros": lambda: (lgbm(zero_as_missing=True).fit(GAPPY, Y).predict, GAPPY),
    "lightgbm, codes": lambda: (lgbm().fit(GAPPY, Y, categorical_feature=[4]).predict, GAPPY),
    "lightgbm, frame": lambda: (lgbm().fit(FRAME, Y).predict, FRAME),
    "lightgbm, forest": lambda: (lgbm(boosting_type="rf", subsample=0.5, subsample_freq=1).fit(X, Y).predict, X),
    "lightgbm, dart": lambda: (lgbm(boosting_type="dart", drop_rate=0.5, skip_drop=0).fit(X, Y).predict, X),
    "lightgbm, stopped early": lambda: (stopped_early().predict, X),
    "lightgbm, raw": lambda: (partial(lightgbm.LGBMClassifier(**QUIET).fit(X, CLASSES).predict, raw_score=True), X),
    "xgboost": lambda: (xgboost.XGBRegressor(**FEW, missing=0.0).fit(GAPPY, Y).predict, GAPPY),
    "xgboost, frame": lambda: (xgboost.XGBRegressor(**FEW, enable_categorical=True).fit(FRAME, Y).predict, FRAME),
    "xgboost, margin": lambda: (partial(xgboost.XGBClassifier(**FEW).fit(X, Y > 1).predict, output_margin=True), X),
}
LINKED = {
    "softmax": lambda: (ensemble.GradientBoostingClassifier(**FEW).fit(X, CLASSES).predict_proba, X),
    "two classes": lambda: (ensemble.HistGradientBoostingClassifier(max_iter=3).fit(GAPPY, Y > 1).predict_proba, GAPPY),
    "poisson": lambda: (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=3).fit(X, Y**2).predict, X),
    "lightgbm, frame": lambda: (lightgbm.LGBMClassifier(**QUIET).fit(FRAME, CLASSES).predict_proba, FRAME),
    "lightgbm, booster": lambda: (lightgbm.LGBMClassifier(**QUIET).fit(GAPPY, Y > 1).booster_.predict, GAPPY),
    "lightgbm, tweedie": lambda: (lgbm(objective="tweedie").fit(X, Y**2).predict, X),
    "xgboost, frame": lambda: (
        xgboost.XGBClassifier(**FEW, enable_categorical=True).fit(FRAME, Y > 1).predict_proba,
        FRAME,
    ),
    "xgboost, classes": lambda: (xgboost.XGBClassifier(**FEW).fit(GAPPY, CLASSES).predict_proba, GAPPY),
    "xgboost, counts": lambda: (xgboost.XGBRegressor(**FEW, objective="count:poisson").fit(X, np.abs(Y)).predict, X),
}


class Capped(ensemble.RandomForestRegressor):
    def predict(self, rows):
        return np.minimum(super().predict(rows), 100)


def patched():
    model = tree.DecisionTreeRegressor(max_depth=4).fit(X, Y)
    model.predict = model.predict
    return model


NO_SUMS = {
    "classes": lambda: ensemble.RandomForestClassifier(**FEW).fit(X, CLASSES).predict,
    "another link": lambda: ensemble.GradientBoostingClassifier(**FEW, loss="exponential").fit(X, Y > 1),
    "a linear start": lambda: ensemble.GradientBoostingRegressor(**FEW, init=LinearRegression()).fit(X, Y),
    "subclass": lambda: Capped(**FEW).fit(X, Y),
    "patched": patched,
    "linear leaves": lambda: lgbm(linear_tree=True).fit(X, Y),
    "square root": lambda: lgbm(reg_sqrt=True).fit(X, Y),
    "some rounds": lambda: partial(lgbm().fit(X, Y).predict, num_iteration=2),
    "labels": lambda: xgboost.XGBClassifier(**FEW).fit(X, Y > 1).predict,
    "coarse rounding": lambda: xgboost.XGBRegressor(**FEW).fit(X, Y + 1e6),
}


def hidden(function):
    return lambda rows: function(pd.DataFrame(rows) if hasattr(rows, "columns") else rows)


@pytest.fixture
def mixed_in_trees(monkeypatch):
    """The problems whose rows were mixed within the trees."""
    problems, mix = [], shortcut.mixed_by_trees
    monkeypatch.setattr(shortcut, "mixed_by_trees", lambda *given: problems.append(mix(*given)) or problems[-1])
    return problems


def assert_same(found, truth, atol):
    np.testing.assert_allclose(found.attribution.values, truth.attribution.values, atol=atol)
    np.testing.assert_allclose(found.values, truth.values, atol=2.5 * atol)
    np.testing.assert_allclose(found.values.sum(axis=2), found.attribution.values, atol=1e-12)
    own = found.attribution
    np.testing.assert_allclose(own.base_values + own.values.sum(axis=1), truth.attribution.predictions, atol=1e-12)


@pytest.mark.parametrize("name", SUMS)
def test_a_sum_of_trees_costs_no_model_rows_and_gives_the_black_boxs_values_and_pairs(name):
    function, table = SUMS[name]()
    found, truth = (interaction_values(own, table[:12], table[100:230]) for own in (function, hidden(function)))
    assert truth.attribution.model_rows.all()
    assert not found.attribution.model_rows.any()
    assert_same(found, truth, 2e-6 if "xgboost" in name else 1e-12)
    values = shapley_values(function, table[:12], table[100:230]).values
    np.testing.assert_allclose(values, found.attribution.values, atol=1e-12)


@pytest.mark.parametrize("name", LINKED)
def test_rows_mixed_within_linked_trees_give_the_black_boxs_values_and_pairs(name, mixed_in_trees):
    function, table = LINKED[name]()
    found, truth = (interaction_values(own, table[:12], table[100:115]) for own in (function, hidden(function)))
    assert len(mixed_in_trees) == 1
    assert_same(found, truth, 2e-6 if "xgboost" in name else 1e-12)


def test_sampling_within_linked_trees_draws_what_it_would_from_a_black_box(mixed_in_trees):
    rows = np.random.default_rng(1).normal(size=(600, 30))
    model = lightgbm.LGBMClassifier(**QUIET | {"n_estimators": 15}).fit(rows, rows.sum(axis=1) > 0)
    assert model.feature_importances_.all()
    found, truth = (
        shapley_values(own, rows[:2], rows[-40:], tolerance=0.2) for own in (model, hidden(model.predict_proba))
    )
    assert (len(mixed_in_trees), found.method) == (1, "permutation")
    np.testing.assert_allclose(found.values, truth.values, atol=1e-12)
    np.testing.assert_allclose(found.stderr, truth.stderr, atol=1e-9)


def test_a_link_that_was_misread_is_not_used(monkeypatch, mixed_in_trees):
    monkeypatch.setitem(lightgbm_trees.LINKS, "binary sigmoid:1.01", links.LOGISTIC)
    shapley_values(lightgbm.LGBMClassifier(**QUIET, sigmoid=1.01).fit(X, Y > 1), X[:12], X[100:130])
    assert not mixed_in_trees


@pytest.mark.parametrize("name", NO_SUMS)
def test_anything_else_stays_a_black_box(name, mixed_in_trees):
    assert shapley_values(NO_SUMS[name](), X[:12], X[100:130]).model_rows.all()
    assert not mixed_in_trees


def test_groups_weights_further_columns_and_the_backgrounds_spread(monkeypatch):
    monkeypatch.setattr(shortcut, "ROWS_AT_ONCE", 16)
    fitted = FRAME.drop(columns="kind")
    model = ensemble.RandomForestRegressor(**FEW, max_depth=6).fit(fitted, Y)
    table = fitted.iloc[:, ::-1].assign(unread=X[:, 0])
    options = {"groups": {"pair": ["a", "c"]}, "weights": np.arange(60), "background_is_sample": True}
    found, truth = (
        interaction_values(own, table[:40], table[100:160], **options).attribution
        for own in (model, lambda rows: model.predict(pd.DataFrame(rows)[fitted.columns]))
    )
    assert not found.model_rows.any()
    np.testing.assert_allclose(found.values, truth.values, atol=1e-12)
    np.testing.assert_allclose(found.pairs, truth.pairs, atol=1e-12)
    np.testing.assert_allclose(found.background_spread, truth.background_spread, atol=1e-12)


def test_many_features_are_exact_and_a_named_sampler_is_still_used():
    rows = np.random.default_rng(1).normal(size=(300, 40))
    stumps = ensemble.GradientBoostingRegressor(max_depth=1, n_estimators=60).fit(rows, rows.sum(axis=1))
    found = shapley_values(stumps, rows[:2], rows[-1:], "exact")
    one_at_a_time = np.where(np.eye(40, dtype=bool), rows[0], rows[-1])
    np.testing.assert_allclose(found.values[0], stumps.predict(one_at_a_time) - stumps.predict(rows[-1:]), atol=1e-12)
    assert shapley_values(stumps, rows[:2], rows[-1:], "permutation").method == "permutation"


def test_trees_that_were_misread_between_the_given_rows_are_not_used(monkeypatch):
    model = tree.DecisionTreeRegressor(max_depth=6, random_state=0).fit(X, Y)
    rows, background, read = X[:12], X[100:110], sklearn_trees._tree

    def misread(own, weight):
        right = read(own, weight)
        met = np.isin(np.arange(own.node_count), model.apply(np.concatenate([rows, background])))
        return right._replace(leaves=right.leaves * met[:, None])

    assert not shapley_values(model, rows, background).model_rows.any()
    monkeypatch.setattr(sklearn_trees, "_tree", misread)
    assert shapley_values(model, rows, background).model_rows.all()
