"""scikit-learn's trees, forests and boosting as sums of trees."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.adapters.tables import Batch
from gamelens.explain.forests.tree import Forest, Tree, at_most_tree

AVERAGES = ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
SUMMING_METHODS = {
    **{f"{kind}Regressor": "predict" for kind in (*AVERAGES, "GradientBoosting", "HistGradientBoosting")},
    **{f"{kind}Classifier": "predict_proba" for kind in AVERAGES},
    "GradientBoostingClassifier": "decision_function",
    "HistGradientBoostingClassifier": "decision_function",
}
LOSSES_WITHOUT_LINK = ("squared_error", "absolute_error", "quantile")


def forest_of(model: Any, method: str, keywords: Mapping[str, object]) -> Forest | None:
    kind = type(model).__name__
    if SUMMING_METHODS.get(kind) != method or keywords or not hasattr(model, "n_features_in_"):
        return None
    if kind.startswith("Hist"):
        return _histogram_boosting(model) if method != "predict" or model.loss in LOSSES_WITHOUT_LINK else None
    # These compare single-precision inputs with double-precision thresholds.
    compared = partial(_numbers, precision=np.float32)
    if kind.startswith("GradientBoosting"):
        if model.init not in (None, "zero"):
            return None
        stages = np.ndenumerate(model.estimators_)
        return Forest([_tree(own.tree_, model.learning_rate, output) for (_, output), own in stages], compared)
    if method == "predict_proba" and model.n_outputs_ > 1:
        return None
    members = getattr(model, "estimators_", [model])
    return Forest([_tree(own.tree_, 1 / len(members)) for own in members], compared)


def _tree(tree: Any, weight: float, output: int = 0) -> Tree:
    splits = tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.missing_go_to_left
    return at_most_tree(*splits, weight * tree.value, output)


def _histogram_boosting(model: Any) -> Forest | None:
    """scikit-learn offers no public view of these trees, nor of how it recodes categories."""
    if model.is_categorical_ is not None or not hasattr(model, "_predictors"):
        return None
    trees = []
    for stage in model._predictors:
        for output, predictor in enumerate(stage):
            nodes = predictor.nodes
            left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(int))
            others = (nodes[name] for name in ("right", "feature_idx", "num_threshold", "missing_go_to_left", "value"))
            right, feature, threshold, missing_goes_left, leaves = others
            trees.append(at_most_tree(left, right, feature, threshold, missing_goes_left, leaves, output))
    return Forest(trees, partial(_numbers, precision=np.float64))


def _numbers(rows: Batch, precision: type) -> Array:
    """The threshold that parts all numbers from missing ones is infinite, and infinity must still lie below it."""
    table = rows.to_numpy(precision, na_value=np.nan) if hasattr(rows, "to_numpy") else np.asarray(rows, precision)
    return np.minimum(table, np.finfo(float).max, dtype=float)
