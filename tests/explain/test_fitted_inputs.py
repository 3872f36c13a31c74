"""An estimator gets the columns, order and categories that it was fitted on, or is refused by name."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from gamelens import InputError
from gamelens.explain import shapley_values
from gamelens.explain.adapters.xgboost_versions import keeps_whole_labels
from tests.reference import brute_force_on_frames

catboost, lightgbm = pytest.importorskip("catboost"), pytest.importorskip("lightgbm")

RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(300, 2)), columns=["own bid", "gap"])
CODES = RNG.integers(3, size=300)
TARGET = NUMBERS @ [1, 2] + 4 * (CODES == 1)
MODELS = {
    "xgboost": lambda **own: xgboost.XGBRegressor(n_estimators=8, enable_categorical=True, n_jobs=1, **own),
    "lightgbm": lambda: lightgbm.LGBMRegressor(n_estimators=8, min_data_per_group=5, n_jobs=1, verbose=-1),
    "catboost": lambda **own: catboost.CatBoostRegressor(8, verbose=0, allow_writing_files=False, **own),
    "linear": LinearRegression,
}


def with_lanes(names, ordered=False):
    return NUMBERS.assign(lane=pd.Categorical.from_codes(CODES, names, ordered))


def assert_right(model, predict, table, given):
    result = shapley_values(model, given[:3], given[10:40])
    values = pd.DataFrame(result.values, columns=result.feature_names)[list(table)]
    np.testing.assert_allclose(values, brute_force_on_frames(predict, table[:3], table[10:40])[..., 0], atol=1e-6)


@pytest.mark.parametrize("library", MODELS)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: Pipeline([("scale", "passthrough"), ("fit", model)]),
        lambda model: GridSearchCV(Pipeline([("scale", None), ("fit", model)]), {}, cv=2),
        lambda model: VotingRegressor([("first", LinearRegression()), ("second", model)]),
    ],
)
def test_columns_are_matched_by_name_through_any_wrapper(library, wrap):
    model = wrap(MODELS[library]()).fit(NUMBERS, TARGET)
    for passed in (model, model.predict):
        assert_right(passed, model.predict, NUMBERS, NUMBERS.assign(other="a").iloc[:, ::-1])
    with pytest.raises(InputError, match=r"\['gap'\], which are missing"):
        shapley_values(model, NUMBERS[["own bid"]], NUMBERS[["own bid"]])


@pytest.mark.parametrize("library", MODELS)
def test_placeholders_are_names_only_where_the_rows_use_them(library):
    model = MODELS[library]().fit(NUMBERS.to_numpy(), TARGET)
    assert_right(model, lambda rows: model.predict(rows.to_numpy()), NUMBERS, NUMBERS)
    assert shapley_values(model, [[0.5, 1]], [[0.0, 0]]).feature_names == ("feature 0", "feature 1")
    table = NUMBERS.set_axis(["x0", "x1"], axis=1)
    named = MODELS[library]().fit(table, TARGET)
    assert_right(named, named.predict, table, table[["x1", "x0"]])
    assert_right(named, lambda rows: named.predict(rows.set_axis(["x0", "x1"], axis=1)), NUMBERS, NUMBERS)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    ("names", "spelling"),
    [
        ([3, 1, 2], int),
        (np.array([3, 1, 2], np.int16), float),
        (["03", "01", "02"], int),
        (["out", "in", "mid"], str),
        (["Bern", "Genève", "Zürich"], str),
    ],
)
def test_values_become_the_models_categories(library, ordered, names, spelling):
    table = with_lanes(names, ordered)
    model = MODELS[library]().fit(table, TARGET)
    given = table.astype({"lane": spelling})
    assert_right(model, model.predict, table, given)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_pipeline_hands_on_categories_to_its_booster(library):
    table = with_lanes(["out", "in", "mid"])
    model = make_pipeline(FunctionTransformer(), MODELS[library]()).fit(table, TARGET)
    assert_right(model, model.predict, table, table.astype({"lane": str}))


def test_encoders_get_their_own_spelling_and_gaps():
    table = pd.DataFrame({"lane": pd.Series(np.array(["1", "2", None], object)[CODES], dtype=object)})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression()).fit(table, CODES**2 + 0.5)
    assert_right(model, model.predict, table, table.astype(float))
    table = with_lanes(["3", "1", "2"])
    model = HistGradientBoostingRegressor(max_iter=5).fit(table, TARGET)
    assert_right(model, model.predict, table, table.astype({"lane": int}))


def test_catboost_gets_integers_as_integers_also_in_a_series():
    table = NUMBERS.assign(lane=CODES)
    model = MODELS["catboost"](cat_features=["lane"]).fit(table, TARGET)
    assert_right(model, model.predict, table, table)
    truth = brute_force_on_frames(model.predict, table[:1], table[:9])[..., 0]
    np.testing.assert_allclose(shapley_values(model, table.iloc[0], table[:9]).values, truth, atol=1e-9)
    with pytest.raises(InputError, match=r"'lane' holds 2\.0, but CatBoost"):
        shapley_values(model, table[:2].astype(float), table)


def test_a_linear_booster():
    model = xgboost.XGBRegressor(n_estimators=3, booster="gblinear", n_jobs=1).fit(NUMBERS, TARGET)
    assert_right(model.get_booster(), model.predict, NUMBERS, NUMBERS.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("library", "names", "change", "cause"),
    [
        ("xgboost", ["a", "b", "c"], lambda table: table.assign(lane="d"), r"holds \['d'\]"),
        ("lightgbm", ["a", "b", "c"], lambda table: table.assign(lane=CODES), "does not say which"),
        ("lightgbm", [1, 2, 3], lambda table: table.assign(lane=CODES).to_numpy(), "values or their codes"),
        ("xgboost", ["1", "01", "2"], lambda table: table.astype({"lane": int}), "could be any of"),
        ("xgboost", ["a", "b", "None"], lambda table: table.assign(lane=["a", None] * 150), "read from a file as"),
        ("xgboost", ["a", "b", "c"], lambda table: table.assign(gap="wide"), "numbers in column 'gap'"),
    ],
)
def test_what_would_be_a_guess_is_refused(library, names, change, cause):
    model, given = MODELS[library]().fit(with_lanes(names), TARGET), change(with_lanes(names))
    with pytest.raises(InputError, match=cause):
        shapley_values(model, given[:2], given[:30])


def test_accented_categories_as_text_are_matched_or_refused():
    table = with_lanes(["ü", "b", "a"])
    model, given = MODELS["xgboost"]().fit(table, TARGET), table.astype({"lane": str})
    if keeps_whole_labels():
        assert_right(model, model.predict, table, given)
    else:
        with pytest.raises(InputError, match="accents"):
            shapley_values(model, given[:2], given[:30])


def test_lightgbm_tells_ordered_categories_from_integers_declared_categorical():
    table = with_lanes([5, 6, 7], ordered=True).assign(seat=RNG.integers(5, 8, 300))
    model = MODELS["lightgbm"]().fit(table, TARGET + table["seat"], categorical_feature=["seat"])
    assert_right(model.booster_, model.predict, table, table.astype({"lane": int}))


@pytest.mark.parametrize("library", MODELS)
def test_an_unfitted_estimator_is_named(library):
    with pytest.raises(InputError, match="is not fitted"):
        shapley_values(MODELS[library](), NUMBERS[:1], NUMBERS[:5])


@pytest.mark.parametrize("library", MODELS)
def test_a_wrapped_estimator_sees_a_true_frame(library):
    table = NUMBERS if library == "linear" else with_lanes([3, 1, 2])
    model = MODELS[library](**({"cat_features": ["lane"]} if library == "catboost" else {})).fit(table, TARGET)
    assert_right(lambda rows: 0 * rows[:, 0] + model.predict(rows), model.predict, table, table)
    assert_right(lambda rows: model.predict(rows[list(table)]), model.predict, table, table.iloc[:, ::-1])


def test_a_wrapped_xgboost_model_still_checks_the_names_of_its_columns():
    model, swapped = MODELS["xgboost"]().fit(NUMBERS, TARGET), NUMBERS.iloc[:30, ::-1]
    with pytest.raises(InputError, match="feature_names mismatch"):
        shapley_values(lambda rows: model.predict(rows), swapped[:2], swapped)


def test_a_function_that_fails_is_not_tried_in_another_form():
    table = with_lanes([1, 2, 3])
    model, given = MODELS["xgboost"]().fit(table, TARGET), table.astype({"lane": int})
    with pytest.raises(InputError, match=r"(?s)failed on a data frame.*--takes"):
        shapley_values(lambda rows: model.predict(rows), given[:2], given[:30])


def test_an_array_beside_a_frame_in_another_order_than_the_models_is_refused():
    with pytest.raises(InputError, match="Give both"):
        shapley_values(LinearRegression().fit(NUMBERS, TARGET), [[1.0, 2.0]], NUMBERS.iloc[:, ::-1])
