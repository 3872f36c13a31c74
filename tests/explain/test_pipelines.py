"""The trees at the end of a pipeline are read where each of their columns is made from one feature."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from gamelens import InputError
from gamelens.explain import interaction_values, shapley_values
from gamelens.explain.forests import pipelines

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:Skipping features")

RNG = np.random.default_rng(0)
FLATS = pd.DataFrame(
    {
        "id": [f"flat {k}" for k in range(300)],
        "listed": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 700, 300), "D"),
        "empty": np.nan,
        "area": RNG.uniform(30, 120, 300),
        "age": np.where(RNG.random(300) < 0.2, np.nan, RNG.uniform(0, 90, 300)),
        "district": RNG.choice(list("abcdef"), 300, p=[0.3, 0.3, 0.2, 0.16, 0.02, 0.02]),
        "heating": pd.Categorical(RNG.choice(["gas", "oil", "pump"], 300)),
    }
)
RENT = (
    FLATS["area"] * (1 + (FLATS["district"] == "b")) / 50
    + FLATS["age"].fillna(150) / 60
    + FLATS["listed"].dt.month / 5
    + (FLATS["heating"] == "pump")
)
ROWS, BACKGROUND = FLATS[:8], FLATS[100:115]
NUMBERS, LABELS = ["empty", "area", "age"], ["district", "heating"]
QUIET = {"n_estimators": 8, "verbose": -1, "min_child_samples": 3, "n_jobs": 1}


def date_parts(frame):
    return np.column_stack([frame["listed"].dt.month, frame["listed"].dt.year])


def prepared(labels=None, dates=date_parts, numbers=None, **options):
    return make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), numbers or preprocessing.StandardScaler()), NUMBERS),
        (labels or preprocessing.OneHotEncoder(drop="first", min_frequency=20), LABELS),
        (preprocessing.FunctionTransformer(dates), ["listed"]),
        **options,
    )


def as_they_are():
    kept = ("passthrough", ["heating", "age", "area"])
    return make_column_transformer(kept, verbose_feature_names_out=False).set_output(transform="pandas")


def trees(*steps):
    return make_pipeline(*steps, lightgbm.LGBMRegressor(**QUIET))


READ = {
    "one-hot": lambda: trees(prepared()),
    "sparse": lambda: trees(prepared(sparse_threshold=1)),
    "sparse, to xgboost": lambda: make_pipeline(prepared(sparse_threshold=1), xgboost.XGBRegressor(n_estimators=5)),
    "sparse, to a tree": lambda: make_pipeline(prepared(sparse_threshold=1), DecisionTreeRegressor(max_depth=5)),
    "targets, selected": lambda: trees(prepared(preprocessing.TargetEncoder()), SelectKBest(f_regression, k=5)),
    "categories in a frame": lambda: trees(as_they_are(), "passthrough"),
    "searched": lambda: GridSearchCV(trees(prepared(preprocessing.OrdinalEncoder())), {}, cv=2),
}


def hidden(function):
    return lambda rows: function(pd.DataFrame(rows))


@pytest.mark.parametrize("name", READ)
def test_values_and_pairs_are_the_black_boxs_at_no_model_rows(name):
    model = READ[name]().fit(FLATS, RENT)
    found, truth = (interaction_values(own, ROWS, BACKGROUND) for own in (model, hidden(model.predict)))
    assert not found.attribution.model_rows.any()
    np.testing.assert_allclose(found.values, truth.values, atol=2e-6 if "xgboost" in name else 1e-12)


def test_a_classifier_never_mixes_the_columns_that_it_drops():
    model = make_pipeline(prepared(), lightgbm.LGBMClassifier(**QUIET)).fit(FLATS, np.where(RENT > 4, "dear", "cheap"))
    options = {"groups": {"flat": ["area", "heating"]}, "weights": np.arange(15), "background_is_sample": True}
    found, truth = (
        shapley_values(own, FLATS[:20], BACKGROUND, **options) for own in (model, hidden(model.predict_proba))
    )
    assert (found.model_rows < truth.model_rows / 2).all()
    np.testing.assert_allclose(found.values, truth.values, atol=1e-12)
    np.testing.assert_allclose(found.background_spread, truth.background_spread, atol=1e-12)


def test_a_step_that_blends_features_leaves_a_black_box():
    assert shapley_values(trees(prepared(numbers=PCA())).fit(FLATS, RENT), ROWS, BACKGROUND).model_rows.all()


def test_a_step_that_was_wrongly_taken_to_keep_features_apart_is_caught(monkeypatch):
    monkeypatch.setattr(pipelines, "COLUMN_BY_COLUMN", ("PCA",))
    test_a_step_that_blends_features_leaves_a_black_box()


def test_a_step_that_looks_at_the_other_rows_is_refused():
    model = trees(prepared(dates=lambda frame: (frame - frame.min()) / pd.Timedelta("1D"))).fit(FLATS, RENT)
    with pytest.raises(InputError, match="depends on the other rows"):
        shapley_values(model, FLATS[:40], BACKGROUND)
