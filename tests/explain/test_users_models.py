import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from gamelens.analysis.correlation import correlated_groups
from gamelens.explain import importance, shapley_values, summarise_background
from tests.reference import brute_force_shapley, random_network

RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=(80, 4))
FRAME = pd.DataFrame({"size": TABLE[:, 0], "colour": RNG.choice(["red", "blue", "green"], 80), "count": np.arange(80)})
EFFECTS = pd.DataFrame(
    {"size": 2 * FRAME["size"], "colour": 3.0 * (FRAME["colour"] == "red"), "count": FRAME["count"] / 8}
)


def test_a_torch_module_is_explained_in_eval_mode_and_left_as_it_was():
    torch = pytest.importorskip("torch")
    nn = torch.nn
    module = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Tanh(), nn.Linear(8, 2))
    result = shapley_values(module, torch.tensor(TABLE[:2]), TABLE[2:])
    assert all(part.training for part in module.modules())
    assert not module[1].running_mean.any()
    module.eval().double().requires_grad_(False)
    truth = brute_force_shapley(lambda rows: module(torch.tensor(rows))[:, 1].numpy(), TABLE[:2], TABLE[2:])
    np.testing.assert_allclose(result.values[..., 1], truth, atol=1e-6)
    assert result.predictions.shape == result.base_values.shape == (2, 2)


@pytest.mark.parametrize("method", ["exact", "permutation"])
def test_a_pipeline_on_text_columns_with_extra_and_reordered_columns(method):
    encode = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    pipeline = make_pipeline(encode, LinearRegression()).fit(FRAME, EFFECTS.sum(axis=1))
    given = FRAME.assign(note=[f"row {k}" for k in range(80)]).iloc[:, ::-1]
    result = shapley_values(pipeline, given[:5], given, method)
    assert result.feature_names == ("note", "count", "colour", "size")
    np.testing.assert_allclose(result.values, (EFFECTS - EFFECTS.mean()).assign(note=0).iloc[:5, ::-1], atol=1e-9)


def test_xgboost_with_categories_and_missing_values():
    frame = FRAME.astype({"colour": "category"}).assign(size=FRAME["size"].where(FRAME["count"] % 5 > 0))
    model = xgboost.XGBRegressor(n_estimators=10, enable_categorical=True).fit(frame, EFFECTS.sum(axis=1))

    def on_codes(rows):
        colours = pd.Categorical.from_codes(rows[:, 1].astype(int), dtype=frame["colour"].dtype)
        return model.predict(pd.DataFrame({"size": rows[:, 0], "colour": colours, "count": rows[:, 2]})).astype(float)

    coded = frame.assign(colour=frame["colour"].cat.codes)
    for explained in (model, model.get_booster()):
        values = shapley_values(explained, frame[:3].astype({"colour": object}), frame).values
        np.testing.assert_allclose(values, brute_force_shapley(on_codes, coded[:3], coded), atol=1e-9)


def test_a_classifier_is_explained_through_its_probabilities():
    model = LogisticRegression().fit(TABLE, FRAME["colour"])
    result = shapley_values(model, TABLE[:2], TABLE)
    truth = brute_force_shapley(lambda rows: model.predict_proba(rows)[:, 2], TABLE[:2], TABLE)
    np.testing.assert_allclose(result.for_output("red").values, truth, atol=1e-12)


@pytest.mark.parametrize("method", ["permutation", "kernel", "sampling"])
def test_several_outputs_share_their_samples(method):
    table, first = np.random.default_rng(1).normal(size=(30, 12)), random_network(12, 0)
    both = shapley_values(lambda x: {"up": first(x), "down": -2 * first(x)}, table[:2], table, method, 9000)
    alone = shapley_values(first, table[:2], table, method, 9000)
    np.testing.assert_allclose(both.for_output("down").values, -2 * alone.values, atol=1e-10)
    np.testing.assert_allclose(both.for_output("down").stderr, 2 * alone.stderr, atol=1e-10)


def test_a_group_is_one_player_not_a_sum():
    rows, background = pd.DataFrame([[1.0, 1, 1]], columns=list("abc")), np.zeros((1, 3))
    result = shapley_values(lambda x: np.prod(x, axis=1), rows, background, groups={"a and c": ["a", "c"]})
    assert dict(zip(result.feature_names, result.values[0], strict=True)) == {"a and c": 0.5, "b": 0.5}
    with pytest.raises(ValueError, match="more than one group"):
        shapley_values(np.sum, rows, background, groups={"x": ["a"], "y": ["a", "b"]})


def test_kmeans_finds_clusters_and_weighs_them():
    background = pd.DataFrame({"x": [0.0, 0.1, 0.2, 10.0], "flag": [0, 0, 0, 1]})
    centres, weights = summarise_background(background, 2)
    assert sorted(zip(centres["x"], centres["flag"], weights, strict=True)) == [(0.1, 0, 0.75), (10.0, 1, 0.25)]
    sample, weights = summarise_background(FRAME, 10, "sample")
    assert sample["count"].nunique() == len(weights) == 10
    with pytest.raises(ValueError, match="sample"):
        summarise_background(FRAME, 10)


def test_importance_intervals_count_matches_not_rows():
    values = np.random.default_rng(0).random((400, 1))
    by_row, by_match = importance(values), importance(np.repeat(values, 9, axis=0), np.arange(3600) // 9)
    for interval in (by_row, by_match):
        assert interval.high - interval.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


def test_correlated_features_are_grouped():
    table = np.column_stack([TABLE, -TABLE[:, 1] + 0.1 * TABLE[:, 0], np.ones(80), np.ones(80)])
    assert correlated_groups(table) == [[1, 4]]


def test_an_estimators_method_is_never_given_columns_in_the_wrong_order():
    frame = pd.DataFrame(TABLE[:, :2], columns=["a", "b"])
    model, swapped = LinearRegression().fit(frame, frame @ [1, 10]), frame[["b", "a"]]
    np.testing.assert_allclose(
        shapley_values(model.predict, swapped, frame).values, (swapped - swapped.mean()) * [10, 1]
    )
    with pytest.raises(ValueError, match="feature names"):
        shapley_values(lambda rows: model.predict(rows), swapped, frame)


def test_occasional_exploration_is_caught_on_a_tiny_table():
    rng = np.random.default_rng(0)
    for _ in range(20):
        with pytest.raises(ValueError, match="stochastic=True"):
            shapley_values(lambda rows: rows[:, 0] + (rng.random(len(rows)) < 0.02), TABLE[:1], TABLE[:10])


def test_a_function_of_tensors_with_two_heads():
    torch = pytest.importorskip("torch")
    result = shapley_values(lambda x: (torch.sum(x, 1), torch.neg(x[:, :1])), torch.ones(1, 2), torch.zeros(3, 2))
    assert result.values.tolist() == [[[1, -1], [1, 0]]]


def test_flags_beside_numbers_and_nullable_columns():
    rows, background = pd.DataFrame({"a": [True], "b": [2]}), pd.DataFrame({"a": [0, 1], "b": [1, 1]})
    for convert in (lambda frame: frame, pd.DataFrame.convert_dtypes):
        assert shapley_values(lambda x: x[:, 0] + x[:, 1], convert(rows), convert(background)).values.tolist() == [
            [0.5, 1]
        ]


def test_a_saved_file_given_as_the_model_is_told_how_to_load(gamelens, tmp_path):
    (tmp_path / "rent.joblib").touch()
    assert "joblib.load('rent.joblib')" in gamelens("explain", "--model", "rent.joblib", "--rows", "r.csv", fails=True)
