"""`tree_shap` refuses whatever is not the sum of the trees that it read."""

import numpy as np
import pytest
import xgboost
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

from gamelens import InputError
from gamelens.explain import tree_shap
from gamelens.explain.forests import xgboost_trees
from tests.small_boosters import BACKGROUND, CLASSES, ROWS, X, Y, assert_explains, both_variants, margin_of, regressor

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
