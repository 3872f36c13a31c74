import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import shap
import xgboost
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

from gamelens import InputError
from gamelens.explain import tree_shap
from gamelens.explain.forests import xgboost_trees
from gamelens.surrogate.trees import fit_trees
from tests.reference import brute_force_shapley, product_game_shapley, random_network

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
    "quantiles": {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.5, 0.9]},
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


def test_vector_leaves():
    model = regressor(targets=SEVERAL, multi_strategy="multi_output_tree")
    result = tree_shap(model, ROWS, BACKGROUND)
    assert_explains(result, model.predict)
    assert result.output_names == ("output 0", "output 1", "output 2")


@pytest.mark.skipif(xgboost.__version__.startswith("3.1."), reason="saves no counts for vector leaves")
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


LINKS = {
    "reg:logistic": Y > 0,
    "binary:logistic": Y > 0,
    "binary:hinge": Y > 0,
    "count:poisson": CLASSES,
    "reg:gamma": np.exp(Y / 4),
    "reg:tweedie": CLASSES,
    "survival:cox": np.exp(Y / 4),
    "survival:aft": np.exp(Y / 4),
    "multi:softmax": CLASSES,
    "multi:softprob": CLASSES,
}


@pytest.mark.parametrize("objective", LINKS)
def test_a_link_is_refused_unless_the_margin_is_asked_for(objective):
    labels, classes = LINKS[objective], {"num_class": 3} if objective.startswith("multi") else {}
    data = xgboost.DMatrix(X, labels, label_lower_bound=labels, label_upper_bound=labels)
    booster = xgboost.train({"objective": objective} | classes, data, 5)
    for path_dependent in (False, True):
        with pytest.raises(InputError, match=f"objective {objective} is not the sum.*shapley_values.*margin=True"):
            tree_shap(booster, ROWS, BACKGROUND, path_dependent=path_dependent)
    result = tree_shap(booster, ROWS, BACKGROUND, margin=True)
    assert_explains(result, lambda rows: booster.predict(xgboost.DMatrix(rows), output_margin=True))
    assert "raw margin" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"targets": Y > 0}, ()),
        ({"targets": Y > 0, "objective": "binary:logitraw"}, ()),
        ({"targets": CLASSES}, ("0", "1", "2")),
        ({"targets": CLASSES, "booster": "dart", "rate_drop": 0.3}, ("0", "1", "2")),
        ({"targets": CLASSES, "multi_strategy": "multi_output_tree"}, ("0", "1", "2")),
        ({"targets": CLASSES, "kind": xgboost.XGBRFClassifier}, ("0", "1", "2")),
        ({"targets": X[:, :2] > 0}, ("output 0", "output 1")),
    ],
)
def test_classifiers_are_explained_only_by_their_margins(options, names):
    model = regressor(**{"kind": xgboost.XGBClassifier} | options)
    with pytest.raises(InputError, match=r"classifier is not the sum.*shapley_values.*margin=True"):
        tree_shap(model, ROWS, BACKGROUND)
    result = tree_shap(model, ROWS, BACKGROUND, margin=True)
    assert_explains(result, margin_of(model))
    assert result.output_names == names


def test_frames_are_matched_by_name_and_values_follow_the_rows():
    model = regressor(FRAME)
    wider = FRAME.assign(note="unread")
    result = tree_shap(model, wider[["c", "note", "a", "b"]][:3], wider[["b", "a", "c", "note"]][10:40])
    assert result.feature_names == ("c", "note", "a", "b")
    np.testing.assert_allclose(result.values[:, [2, 3, 0]], brute_force(model.predict, ROWS, BACKGROUND), atol=1e-5)
    assert not result.values[:, 1].any()


@both_variants
def test_arrays_and_lists_take_the_models_names(path_dependent):
    booster = regressor(FRAME).get_booster()
    result = tree_shap(booster, ROWS.tolist(), BACKGROUND, path_dependent=path_dependent)
    framed = tree_shap(booster, FRAME[:3], FRAME[10:40], path_dependent=path_dependent)
    np.testing.assert_array_equal(result.values, framed.values)
    assert result.feature_names == ("a", "b", "c")
    assert tree_shap(regressor(), ROWS, BACKGROUND).feature_names == ("feature 0", "feature 1", "feature 2")


@pytest.mark.parametrize("columns", [[2, 0, 1], pd.MultiIndex.from_tuples([("x", 1), ("x", 2), ("y", 1)])])
def test_columns_whose_names_are_not_text(columns):
    frame = pd.DataFrame(X, columns=columns)
    model = regressor(frame)
    result = tree_shap(model, frame.iloc[:3, ::-1], frame[10:40])
    np.testing.assert_allclose(result.values[:, ::-1], brute_force(model.predict, ROWS, BACKGROUND), atol=1e-5)


def test_nullable_and_boolean_columns():
    frame = FRAME.assign(a=(FRAME.a * 3).round().astype("Int64").mask(FRAME.index % 4 == 0), b=FRAME.b > 0)
    model = regressor(frame)
    assert_explains(tree_shap(model, frame[:3], frame[10:40]), model.predict, frame[:3], frame[10:40])


def with_categories(labels=TOWNS, **options):
    codes = np.random.default_rng(1).integers(-1, len(labels), 400)
    codes[:3] = [-1, 0, 2]
    frame = FRAME.assign(b=pd.Categorical.from_codes(codes, labels))
    targets = np.cos(2 * codes) * (3 + X[:, 0]) + X[:, 2]
    return regressor(frame, targets, enable_categorical=True, **options), frame


@pytest.mark.parametrize("max_cat_to_onehot", [1, 100])
@pytest.mark.parametrize(
    "labels",
    [TOWNS, [7, -1, 30, 2], list(range(70)), ["Köln", "Bern", "Malmö", "Nice"]]
    + [np.array([7, 1, np.iinfo(kind).max // 2 + 1, 2], kind) for kind in ("i1", "u1", "i2", "i4")],
)
def test_categorical_splits(labels, max_cat_to_onehot):
    model, frame = with_categories(labels, max_cat_to_onehot=max_cat_to_onehot)
    assert_explains(tree_shap(model, frame[:5], frame[10:40]), model.predict, frame[:5], frame[10:40])
    result = tree_shap(model.get_booster(), frame[:5], frame[10:40], path_dependent=True)
    theirs = model.get_booster().predict(xgboost.DMatrix(frame[:5], enable_categorical=True), pred_contribs=True)
    np.testing.assert_allclose(result.values, theirs[:, :-1], atol=1e-5)


@pytest.mark.parametrize("labels", [TOWNS, [7, -1, 30, 2]])
@pytest.mark.parametrize(
    "recode",
    [
        lambda column: column.cat.reorder_categories(column.cat.categories[::-1]),
        lambda column: column.cat.remove_unused_categories(),
        lambda column: pd.Series(column.tolist(), column.index),  # as from a CSV file
    ],
)
def test_categories_are_matched_by_label(labels, recode):
    model, frame = with_categories(labels)
    rows, background = frame[:3], frame[10:40]
    result = tree_shap(model, rows.assign(b=recode(rows.b)), background.assign(b=recode(background.b)))
    assert_explains(result, model.predict, rows, background)


def test_a_list_may_hold_labels_and_an_array_codes():
    model, frame = with_categories()
    codes = frame.assign(b=frame.b.cat.codes.where(frame.b.notna())).to_numpy()
    for table in (frame.to_numpy().tolist(), codes):
        assert_explains(tree_shap(model, table[:3], table[10:40]), model.predict, frame[:3], frame[10:40])


def test_a_model_fitted_on_codes_reads_odd_codes_as_xgboost_does():
    table = np.c_[X[:, 0], np.arange(400) % 6]
    model = regressor(table, X[:, 0] + np.cos(2 * table[:, 1]), feature_types=["q", "c"], enable_categorical=True)
    rows = np.c_[X[:9, 0], [0, 1.5, 3.9, -0.5, -1, 77, 1e9, np.inf, np.nan]]
    assert_explains(tree_shap(model, rows, table[10:40]), model.predict, rows, table[10:40])


def test_a_booster_that_kept_no_labels_needs_the_same_categories_on_both_sides():
    model, frame = with_categories()
    booster = xgboost.Booster(model_file=model.get_booster()[:5].save_raw())
    assert_explains(tree_shap(booster, frame[:3], frame[10:40]), booster.inplace_predict, frame[:3], frame[10:40])
    with pytest.raises(InputError, match="categories of column 'b' only by their codes"):
        tree_shap(booster, frame[:3].assign(b=frame.b[:3].cat.remove_unused_categories()), frame[10:40])


def test_categories_that_cannot_be_matched_are_refused():
    model, frame = with_categories()
    with pytest.raises(InputError, match=r"'b' holds \['Paris'\], which the model was not fitted on"):
        tree_shap(model, frame[:3].assign(b="Paris"), frame[10:40])
    model, frame = with_categories([1, 2, 3])
    with pytest.raises(InputError, match="'b' are numbers, so an array could hold either them or their codes"):
        tree_shap(model, np.ones((1, 3)), np.ones((1, 3)))
    model, frame = with_categories(["Köln", "Bern", "Nice"])
    frame = frame.assign(b=frame.b.cat.reorder_categories(["Bern", "Köln", "Nice"]))
    with pytest.raises(InputError, match="column 'b' by name, because some are not ASCII"):
        tree_shap(model, frame[:3], frame[10:40])


@pytest.mark.parametrize("column", ["text", pd.Timestamp("2020-01-01"), pd.Categorical([5, 7] * 200)])
def test_a_column_of_numbers_takes_nothing_else(column):
    frame = FRAME.assign(b=column)
    with pytest.raises(InputError, match="fitted on numbers in column 'b'"):
        tree_shap(regressor(FRAME), frame[:3], frame[10:40])


@pytest.mark.parametrize(
    ("fitted_on", "table", "names", "message"),
    [
        (X, X[:, :2], None, "reads 3 features, but the rows have 2"),
        (X, FRAME.assign(d=0), None, "reads 3 features, but the rows have 4"),
        (FRAME, FRAME.rename(columns={"a": "z"}), None, r"columns \['a'\], which are missing"),
        (X, X, "ab", "must hold 3 names, one for each column, and holds 2"),
        (X, X, True, "must hold 3 names"),
        (FRAME, X, "bac", "gives column 'a' the name of another column, 'b'"),
    ],
)
def test_columns_that_do_not_fit_are_refused(fitted_on, table, names, message):
    with pytest.raises(InputError, match=message):
        tree_shap(regressor(fitted_on), table[:3], table[10:40], names)


class Clipped(xgboost.XGBRegressor):
    def predict(self, rows, **options):
        return super().predict(rows, **options).clip(-100, 100)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (xgboost.XGBRegressor, "XGBRegressor is not fitted"),
        (xgboost.Booster, "Booster is not fitted"),
        (lambda: regressor(booster="gblinear", max_depth=None), "'gblinear' has no trees. Use shapley_values"),
        (lambda: regressor(kind=Clipped), "Clipped replaces XGBoost's predict.*shapley_values"),
        (lambda: RandomForestRegressor(2).fit(X, Y), "not sklearn.*RandomForestRegressor. Use shapley_values"),
        (lambda: make_pipeline(regressor()), "Pipeline. Use shapley_values"),
        (lambda: regressor().apply, "takes an XGBoost estimator or booster"),
        (lambda: regressor(missing=None), "The model failed on these rows.*missing"),
        (lambda: regressor(n_estimators=30, learning_rate=1e30, gamma=0), "NaN or infinity"),
    ],
)
def test_models_that_are_not_sums_of_trees_are_refused(make, message):
    model = make()
    with pytest.raises(InputError, match=message):
        tree_shap(model, ROWS, BACKGROUND)


@both_variants
@pytest.mark.parametrize("offset", [0, 1e7])
def test_a_slightly_misread_model_is_refused_whatever_its_offset(monkeypatch, offset, path_dependent):
    model, compact = regressor(targets=Y + offset), xgboost_trees._compact
    tree_shap(model, ROWS, BACKGROUND, path_dependent=path_dependent)

    def misread(part):
        tree = compact(part)
        return tree if tree is part else tree._replace(leaves=tree.leaves * 1.0001)

    monkeypatch.setattr(xgboost_trees, "_compact", misread)
    with pytest.raises(InputError, match=r"miss the model's own prediction.*shapley_values"):
        tree_shap(model, ROWS, BACKGROUND, path_dependent=path_dependent)


def test_a_link_that_slips_through_is_caught_by_the_check(monkeypatch):
    monkeypatch.setattr(xgboost_trees, "OBJECTIVES_WITHOUT_LINK", ("count:poisson",))
    with pytest.raises(InputError, match="miss the model's own prediction"):
        tree_shap(regressor(targets=CLASSES, objective="count:poisson"), ROWS, BACKGROUND)


@pytest.mark.parametrize("options", [{}, {"booster": "dart", "rate_drop": 0.3}, {"base_score": 0.5}])
@pytest.mark.parametrize(("scale", "offset"), [(1e12, 0), (1, 1e3), (1, 1e6)])
def test_rounding_is_not_refused_and_is_noted_where_it_shows(scale, offset, options):
    result = tree_shap(regressor(targets=Y * scale + offset, n_estimators=60, **options), X[:100], X[100:])
    assert any("own rounding" in note for note in result.notes) == (offset == 1e6)
