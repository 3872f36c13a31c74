"""`tree_shap` matches columns and categories with the model's, or refuses them."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost

from gamelens import InputError
from gamelens.explain import tree_shap
from gamelens.explain.adapters.xgboost_versions import keeps_whole_labels
from tests.small_boosters import (
    BACKGROUND,
    FRAME,
    ROWS,
    TOWNS,
    X,
    assert_explains,
    both_variants,
    brute_force,
    regressor,
)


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
    saved = json.loads(model.get_booster().save_raw("json"))
    saved["learner"]["gradient_booster"]["model"]["cats"] = {"enc": [], "feature_segments": [], "sorted_idx": []}
    booster = xgboost.Booster(model_file=bytearray(json.dumps(saved), "utf-8"))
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


def test_accented_categories_in_another_order_are_matched_or_refused():
    model, frame = with_categories(["Köln", "Bern", "Nice"])
    other = frame.assign(b=frame.b.cat.reorder_categories(["Bern", "Köln", "Nice"]))
    if keeps_whole_labels():
        found, right = (tree_shap(model, own[:3], own[10:40]).values for own in (other, frame))
        np.testing.assert_array_equal(found, right)
    else:
        with pytest.raises(InputError, match="column 'b' by name, because some are not ASCII"):
            tree_shap(model, other[:3], other[10:40])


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
