"""What a model says of itself: whose it is, which columns it was fitted on, and what it predicts."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from gamelens.errors import InputError
from gamelens.explain.adapters.tables import Batch

if TYPE_CHECKING:
    import xgboost
    from sklearn.base import BaseEstimator

ROLES = {  # of a classifier's methods; without one named, the first that it has is explained
    "predict_proba": "probability",
    "decision_function": "score",
    "predict": "class",
    "predict_log_proba": "log probability",
}
PLACEHOLDER = re.compile(r"(x|f|Column_|feature_?|)0")


@dataclass(frozen=True)
class Predictor:
    function: Callable[[Batch], object]
    role: str | None = None  # one of ROLES' values, for a classifier
    classes: Any = None  # labels, or an array of them for each output


def is_a(model: object, module: str, name: str) -> bool:
    """Imports nothing: a library's model can only exist once the user has imported it."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(model, kind)


def owner_of(model: Any) -> Any:
    """The object behind a bound method, such as `forest.predict`. Anything else is its own."""
    while isinstance(model, partial) and not model.args and not hasattr(model, "feature_names"):
        model = model.func
    if is_a(model, "torch", "ScriptMethod"):
        return sys.modules["torch"].jit._recursive.wrap_cpp_module(model.owner)
    owner = getattr(model, "__self__", None)
    if owner is None and hasattr(model, "__wrapped__"):
        # scikit-learn's optional methods are plain functions around a bound one.
        inner = getattr(model.__wrapped__, "__self__", None)
        owner = inner if hasattr(inner, "fit") else None
    return model if owner is None else owner


def booster_of(model: Any) -> tuple[str | None, Any]:
    """The library of a boosted model, and the object that knows its columns."""
    for library, estimator in (("xgboost", "XGBModel"), ("lightgbm", "LGBMModel")):
        if is_a(model, library, "Booster"):
            return library, model
        if is_a(model, library, estimator):
            if not model.__sklearn_is_fitted__():
                raise not_fitted(model)
            return library, model.get_booster() if library == "xgboost" else model.booster_
    if is_a(model, "catboost", "CatBoost"):
        if not model.is_fitted():
            raise not_fitted(model)
        return "catboost", model
    return None, None


def not_fitted(model: object) -> InputError:
    return InputError(f"The {type(model).__name__} is not fitted. Fit it, or load a fitted one.")


def is_estimator(model: object) -> bool:
    return not is_a(model, "torch.nn", "Module") and (hasattr(model, "fit") or booster_of(model)[0] is not None)


def steps_of(model: Any) -> list[BaseEstimator]:
    """The steps of a pipeline that do something."""
    steps = model.steps if is_a(model, "sklearn.pipeline", "Pipeline") else []
    return [step for _, step in steps if step is not None and not isinstance(step, str)]


def parts_of(model: Any) -> list[BaseEstimator]:
    """The fitted estimators to which a search, an ensemble or another meta-estimator hands its input."""
    if is_a(model, "sklearn.pipeline", "FeatureUnion"):
        return [part for _, part in model.transformer_list if not isinstance(part, str)]
    if is_a(model, "sklearn.frozen", "FrozenEstimator"):
        return [model.estimator]
    fitted = getattr(model, "__dict__", {})
    if "calibrated_classifiers_" in fitted:
        return [part.estimator for part in model.calibrated_classifiers_]
    if "estimators_features_" in fitted or "support_" in fitted:  # their parts get an array of some columns
        return []
    for name in ("best_estimator_", "regressor_", "estimators_", "estimator_"):
        if name in fitted:
            parts = fitted[name] if isinstance(fitted[name], list | tuple) else [fitted[name]]
            return [part for part in parts if hasattr(part, "fit")]
    return []


def readers_of(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """The estimator, and those inside it that read the same columns."""
    yield model
    for part in steps_of(model)[:1] or parts_of(model):
        yield from readers_of(part)


def stored_columns(model: object) -> list[str] | None:
    """The names that a model keeps for its columns, in its order, even if they are placeholders."""
    owner = owner_of(model)
    for reader in readers_of(owner) if is_estimator(owner) else [owner]:
        library, booster = booster_of(reader)
        if library == "lightgbm":
            names = booster.feature_name()
        elif library:
            names = booster.feature_names if library == "xgboost" else booster.feature_names_
        elif (names := getattr(reader, "feature_names_in_", None)) is None:
            names = getattr(reader, "policy_columns" if hasattr(reader, "memory_names") else "feature_names", None)
        if names is not None and not callable(names):
            return [str(name) for name in names]
    return None


def declared_columns(model: object) -> list[str] | None:
    """The columns that a model says it reads, in its order."""
    names = stored_columns(model)
    if names and is_estimator(owner_of(model)) and (first := PLACEHOLDER.fullmatch(names[0])):
        return None if names == [f"{first[1]}{j}" for j in range(len(names))] else names
    return names


def column_positions(model: object, columns: Sequence[Hashable]) -> list[int] | None:
    """Where among `columns` those are that the model reads, in its order. None if it reads by position."""
    names, given, owner = stored_columns(model), [str(column) for column in columns], owner_of(model)
    if names is None:
        return None
    if is_estimator(owner) and any(booster_of(reader)[0] == "lightgbm" for reader in readers_of(owner)):
        names, given = ([name.replace(" ", "_") for name in each] for each in (names, given))
    # What looks like a placeholder is a name after all where the rows use it too.
    if declared_columns(model) is None and not set(names) & set(given):
        return None
    if missing := [name for name in names if name not in given]:
        raise InputError(f"The model reads the columns {missing}, which are missing from the rows.")
    if doubled := [
        column for column, name in zip(columns, given, strict=True) if name in names and given.count(name) > 1
    ]:
        raise InputError(f"The model cannot tell apart the columns {doubled}. Leave out those that it does not read.")
    return [given.index(name) for name in names]


def method_of(model: object) -> str:
    """The name of the method that is explained, of `owner_of(model)`. Empty if that is called itself."""
    if model is not owner_of(model):
        return getattr(model.func if isinstance(model, partial) else model, "__name__", "")
    return (
        next((name for name in ROLES if hasattr(model, name)), "") if is_estimator(model) or not callable(model) else ""
    )


def predictor_of(model: object) -> Predictor:
    owner = owner_of(model)
    if isinstance(model, type):
        raise InputError(f"The model must be a function, a torch module or a fitted estimator, not the class {model}.")
    if is_a(owner, "xgboost", "Booster"):
        return _xgboost_predictor(model, owner)
    method = "" if isinstance(model, partial) else method_of(model)  # keywords may change what a method gives
    if model is owner and method:
        model = getattr(model, method)
    if not callable(model):
        raise InputError(
            f"The model must be a function, a torch module or a fitted estimator that predicts, not {model!r:.200}."
        )
    classes, last = getattr(owner, "classes_", None), _last_step(owner)
    # CatBoost's base class and regressors have `classes_` too, and their `predict` gives amounts.
    if classes is None or (booster_of(last)[0] and not hasattr(last, "predict_proba")):
        return Predictor(model)
    role = "score" if model is owner else ROLES.get(method)
    if role == "score" and getattr(last, "decision_function_shape", None) == "ovo" and len(classes) > 2:
        classes = [f"{first} against {second}" for k, first in enumerate(classes) for second in classes[k + 1 :]]
    return Predictor(model, role, classes if role else None)


def _last_step(model: object) -> object:
    """The estimator that gives the predictions of a pipeline or a search."""
    inner = steps_of(model)[-1:] or parts_of(model)[:1]
    only_wraps = (
        steps_of(model) or hasattr(model, "best_estimator_") or is_a(model, "sklearn.frozen", "FrozenEstimator")
    )
    return _last_step(inner[0]) if inner and only_wraps else model


def _xgboost_predictor(model: Any, booster: xgboost.Booster) -> Predictor:
    learner = json.loads(booster.save_config())["learner"]
    role = "class" if learner["objective"]["name"] == "multi:softmax" and not isinstance(model, partial) else None
    if model is booster:
        model = booster.predict if learner["gradient_booster"]["name"] == "gblinear" else booster.inplace_predict
    if method_of(model) != "predict":
        return Predictor(model, role)
    return Predictor(lambda rows: model(sys.modules["xgboost"].DMatrix(rows, enable_categorical=True)), role)
