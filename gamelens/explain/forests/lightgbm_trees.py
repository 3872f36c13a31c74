"""LightGBM's models as plain trees, read from their text format."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.adapters.libraries import booster_of
from gamelens.explain.adapters.tables import is_sparse
from gamelens.explain.forests.links import EXPONENTIAL, LOGISTIC, SOFTMAX
from gamelens.explain.forests.tree import Forest, Tree, at_most_tree

# These predict the sum of the trees itself, as does a custom objective, which is saved as none.
OBJECTIVES_WITHOUT_LINK = ("regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank")
LINKS = {
    **dict.fromkeys(("binary sigmoid:1", "cross_entropy"), LOGISTIC),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), EXPONENTIAL),
    "multiclass": SOFTMAX,
}
CATEGORICAL, DEFAULT_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8  # the bits of a split's `decision_type`
NEARLY_ZERO = float(np.float32(1e-35))  # LightGBM reads anything up to this size as zero

Fields = dict[str, str]


def forest_of(model: Any, method: str, keywords: Mapping[str, object]) -> Forest | None:
    is_raw = keywords == {"raw_score": True} or (method == "decision_function" and not keywords)
    if not is_raw and (keywords or method != ("predict_proba" if hasattr(model, "predict_proba") else "predict")):
        return None
    booster = booster_of(model)[1]
    # Like `predict`, this stops at the best iteration.
    header, *parts = map(_fields, booster.model_to_string().partition("end of trees")[0].split("\nTree="))
    objective = "regression" if is_raw else header.get("objective", "regression").partition(" num_class")[0]
    if objective not in (*OBJECTIVES_WITHOUT_LINK, *LINKS) or any(part.get("is_linear") == "1" for part in parts):
        return None
    outputs = int(header["num_tree_per_iteration"])
    weight = outputs / len(parts) if "average_output" in header and not is_raw else 1.0
    trees = [_tree(part, weight, k % outputs) for k, part in enumerate(parts)]
    kinds, features = (
        np.concatenate([_array(part, name) for part in parts]) for name in ("decision_type", "split_feature")
    )
    coded, zero_missing = (np.unique(features[kinds & flag > 0]) for flag in (CATEGORICAL, ZERO_IS_MISSING))
    return Forest(
        trees, partial(_compared, booster.pandas_categorical or [], coded, zero_missing), link=LINKS.get(objective)
    )


def _fields(text: str) -> Fields:
    return {name: value for name, _, value in (line.partition("=") for line in text.splitlines())}


def _array(fields: Fields, name: str, dtype: type = np.int64) -> Array:
    return np.array(fields.get(name, "").split(), dtype)


def _tree(fields: Fields, weight: float, output: int) -> Tree:
    """LightGBM numbers its leaves apart, as -1, -2, ... Here they follow the splits."""
    kinds, threshold = _array(fields, "decision_type"), _array(fields, "threshold", float)
    leaves, splits = _array(fields, "leaf_value", float), len(kinds)
    children = np.array([_array(fields, "left_child"), _array(fields, "right_child")])
    children = np.where(children < 0, splits + ~children, children)
    # Where nothing counts as missing, NaN is read as zero.
    missing_goes_left = np.where(kinds & (ZERO_IS_MISSING | NAN_IS_MISSING), kinds & DEFAULT_LEFT, threshold >= 0)

    # Its listed categories go left and all else right, which is the reverse of ours.
    coded = np.flatnonzero(kinds & CATEGORICAL)
    children[:, coded], missing_goes_left[coded] = children[::-1, coded], True
    bitsets = np.split(_array(fields, "cat_threshold").astype("<u4"), _array(fields, "cat_boundaries")[1:])
    categories = {
        node: np.flatnonzero(np.unpackbits(bitsets[int(threshold[node])].view(np.uint8), bitorder="little"))
        for node in coded.tolist()
    }
    by_split = (*children, _array(fields, "split_feature"), threshold, missing_goes_left)
    left, right, feature, threshold, missing_goes_left = (np.append(own, np.full(len(leaves), -1)) for own in by_split)
    leaves = np.append(np.zeros(splits), weight * leaves)
    return at_most_tree(left, right, feature, threshold, missing_goes_left, leaves, output, categories)


def _compared(categories: list[list[object]], coded: Array, zero_missing: Array, rows: Any) -> Array:
    if hasattr(rows, "columns"):
        rows = rows.copy(deep=False)
        for name, known in zip(rows.select_dtypes("category"), categories, strict=True):
            codes = rows[name].cat.set_categories(known).cat.codes
            rows[name] = codes.where(codes >= 0)
        table = rows.to_numpy(float, copy=True, na_value=np.nan)
    else:  # all but doubles pass through single precision
        dense = rows.toarray() if is_sparse(rows) else rows
        table = dense.astype(float if dense.dtype == float else np.float32).astype(float)
    table[np.abs(table) <= NEARLY_ZERO] = 0
    table[:, coded] = np.trunc(table[:, coded])
    table[:, zero_missing] = np.where(table[:, zero_missing] == 0, np.nan, table[:, zero_missing])
    return np.minimum(table, np.finfo(float).max)
