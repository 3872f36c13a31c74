"""The steps that scikit-learn runs before a model, and which feature each of their columns is made from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.adapters.libraries import ROLES, steps_of

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
COLUMN_BY_COLUMN = (
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
)
SELECTORS = ("SelectFromModel", "SelectKBest", "SelectPercentile", "VarianceThreshold")


def is_patched(model: object) -> bool:
    return any(name in getattr(model, "__dict__", ()) for name in (*ROLES, "inplace_predict", "transform"))


def steps_and_last(model: Any) -> tuple[list[BaseEstimator], object]:
    """The transformers of a pipeline, also within a search, and the estimator that they feed."""
    if _kind(model) in SEARCHES and hasattr(model, "best_estimator_"):
        return steps_and_last(model.best_estimator_)
    if _kind(model) == "Pipeline" and (steps := steps_of(model)):
        inner, last = steps_and_last(steps[-1])
        return steps[:-1] + inner, last
    return [], model


def owners_after(steps: Sequence[BaseEstimator], owners: Array) -> Array | None:
    """The feature behind each column that the steps give, from those behind their input. None if some may have two."""
    for step in steps:
        if getattr(step, "n_features_in_", len(owners)) != len(owners) or (after := _after(step, owners)) is None:
            return None
        owners = after
    return owners


def _kind(step: object) -> str:
    """The name of one of scikit-learn's own classes. A subclass or a patched object may do anything, and has none."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") and not is_patched(step) else ""


def _after(step: Any, owners: Array) -> Array | None:
    kind = _kind(step)
    if kind in COLUMN_BY_COLUMN or (kind == "FunctionTransformer" and step.func is None):
        return owners
    if kind in SELECTORS:
        return owners[step.get_support()]
    if kind == "OneHotEncoder":
        return owners.repeat(step._n_features_outs)
    if kind == "TargetEncoder":
        return owners.repeat(len(step.encodings_) // len(owners))
    if kind == "KBinsDiscretizer":
        return owners if step.encode == "ordinal" else owners.repeat(step.n_bins_)
    if kind == "SimpleImputer":
        import pandas as pd

        filled = owners[pd.notna(step.statistics_)]  # a column that was empty in fitting is dropped
        return np.append(filled, owners[step.indicator_.features_]) if step.add_indicator else filled
    if kind == "Pipeline":
        return owners_after(steps_of(step), owners)
    return _side_by_side(step, owners) if kind == "ColumnTransformer" else None


def _side_by_side(transformer: Any, owners: Array) -> Array | None:
    """A part that reads a single feature may be of any kind, such as the user's own function of a date."""
    parts = [owners[:0]]
    for name, part, _ in transformer.transformers_:
        read, place = owners[transformer._transformer_to_input_indices[name]], transformer.output_indices_[name]
        if not (width := place.stop - place.start):
            continue
        made = read[:1].repeat(width) if len(set(read)) == 1 else owners_after([part], read)
        if made is None or len(made) != width:
            return None
        parts.append(made)
    return np.concatenate(parts)
