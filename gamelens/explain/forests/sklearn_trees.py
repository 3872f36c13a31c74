"""scikit-learn's trees, forests and boosting as plain trees."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.adapters.tables import is_sparse
from gamelens.explain.forests.links import EXPONENTIAL, LOGISTIC, SOFTMAX, Link
from gamelens.explain.forests.tree import Forest, Tree, at_most_tree

AVERAGES = ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
SUMMING_METHODS = {
    **{f"{kind}Regressor": "predict" for kind in (*AVERAGES, "GradientBoosting", "HistGradientBoosting")},
    **{f"{kind}Classifier": "predict_proba" for kind in AVERAGES},
    "GradientBoostingClassifier": "decision_function",
    "HistGradientBoostingClassifier": "decision_function",
}
LOSSES_WITH_LOG_LINK = ("poisson", "gamma")


def forest_of(model: Any, method: str, keywords: Mapping[str, object]) -> Forest | None:
    kind = type(model).__name__
    if kind not in SUMMING_METHODS or keywords or not hasattr(model, "n_features_in_"):
        return None
    loss = getattr(model, "loss", None)
    if method == SUMMING_METHODS[kind]:
        link = EXPONENTIAL if loss in LOSSES_WITH_LOG_LINK else None
    elif (method, loss) == ("predict_proba", "log_loss"):
        link = LOGISTIC if len(model.classes_) == 2 else SOFTMAX
    else:
        return None
    if kind.startswith("Hist"):
        return _histogram_boosting(model, link)
    # These compare single-precision inputs with double-precision thresholds.
    compared = partial(_numbers, precision=np.float32)
    if kind.startswith("GradientBoosting"):
        if model.init not in (None, "zero"):
            return None
        stages = np.ndenumerate(model.estimators_)
        trees = [_tree(own.tree_, model.learning_rate, output) for (_, output), own in stages]
        return Forest(trees, compared, link=link)
    if method == "predict_proba" and model.n_outputs_ > 1:
        return None
    members = getattr(model, "estimators_", [model])
    return Forest([_tree(own.tree_, 1 / len(members)) for own in members], compared)


def _tree(tree: Any, weight: float, output: int = 0) -> Tree:
    splits = tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.missing_go_to_left
    return at_most_tree(*splits, weight * tree.value, output)


def _histogram_boosting(model: Any, link: Link | None) -> Forest | None:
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
    return Forest(trees, partial(_numbers, precision=np.float64), link=link)


def _numbers(rows: Any, precision: type) -> Array:
    """The threshold that parts all numbers from missing ones is infinite, and infinity must still lie below it."""
    rows = rows.toarray() if is_sparse(rows) else rows
    table = rows.to_numpy(precision, na_value=np.nan) if hasattr(rows, "to_numpy") else np.asarray(rows, precision)
    return np.minimum(table, np.finfo(float).max, dtype=float)
