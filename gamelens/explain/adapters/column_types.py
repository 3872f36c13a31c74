"""The type that each column had when an estimator was fitted, as far as its library records it."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.adapters.categories import Categories, Conversion, respelling
from gamelens.explain.adapters.encoding import as_numbers, is_number_type
from gamelens.explain.adapters.libraries import (
    booster_of,
    is_a,
    parts_of,
    readers_of,
    steps_of,
    stored_columns,
)
from gamelens.explain.adapters.xgboost_versions import DamagedLabels, saved_categories
from gamelens.explain.inputs import Inputs

if TYPE_CHECKING:
    import catboost
    import lightgbm
    import xgboost
    from sklearn.base import BaseEstimator

ADVICE = "From Python, give those columns the category type that they had in fitting, or set it in a function."


class DistinctValues(Sequence[pd.Series]):
    """Of each chosen column, found when first asked for: most models ask for none."""

    def __init__(self, inputs: Inputs, chosen: list[int]) -> None:
        self._distinct, self._chosen = cache(inputs.distinct), chosen
        self.dtypes = [inputs.dtypes[j] for j in chosen]

    def __len__(self) -> int:
        return len(self._chosen)

    def __getitem__(self, place: Any) -> Any:
        return self._distinct(self._chosen[place])


def conversions(estimator: object, columns: DistinctValues, named: bool) -> dict[int, Conversion]:
    """By position, for the columns that need one."""
    found: dict[int, Conversion] = {}
    for j, encoder_categories in _encoded_columns(estimator, list(range(len(columns)))):
        if convert := respelling(encoder_categories, columns[j]):
            found[j] = convert
    for reader in readers_of(estimator):
        library, booster = booster_of(reader)
        if library and _width(library, booster) == len(columns):
            own = {"xgboost": _xgboost, "lightgbm": _lightgbm, "catboost": _catboost}[library](booster, columns)
            if own and library != "catboost" and not named and all(c.dtype.kind in "fiu" for c in columns):
                raise InputError(
                    "The model was fitted on categories, and the numbers in an array could be their values or their "
                    "codes. Give the rows and background as data frames."
                )
            found |= {j: as_numbers for j, dtype in enumerate(columns.dtypes) if not is_number_type(dtype)} | own
        elif len(steps := steps_of(reader)) > 1:
            found |= _passed_through(steps[-1], columns)
    for j, convert in found.items():
        convert(columns[j])  # refuses now what it would refuse later
    return found


def _width(library: str, booster: Any) -> int:
    if library == "catboost":
        return len(booster.feature_names_)
    return booster.num_features() if library == "xgboost" else booster.num_feature()


def _encoded_columns(estimator: BaseEstimator, positions: list[int]) -> Iterator[tuple[int, Array]]:
    """The columns that reach one of scikit-learn's encoders with their values unchanged, and its categories."""
    if is_a(estimator, "sklearn.compose", "ColumnTransformer"):
        indices = getattr(estimator, "_transformer_to_input_indices", {})
        for name, part, _ in getattr(estimator, "transformers_", ()):
            if estimator.n_features_in_ == len(positions):
                yield from _encoded_columns(part, [positions[k] for k in indices.get(name, ())])
    elif steps := [step for step in steps_of(estimator) if not is_a(step, "sklearn.impute", "SimpleImputer")]:
        yield from _encoded_columns(steps[0], positions)
    elif len(categories := getattr(estimator, "categories_", ())) == len(positions):
        yield from zip(positions, categories, strict=True)
    else:
        inner = getattr(estimator, "_preprocessor", None)  # histogram gradient boosting's own encoder
        for part in parts_of(estimator) if inner is None else [inner]:
            yield from _encoded_columns(part, positions)


def _passed_through(last: object, columns: DistinctValues) -> dict[int, Conversion]:
    """The columns that a pipeline hands on by name to a booster, which took them as categories."""
    library, booster = booster_of(last)
    if library == "xgboost":
        known = {k: own for k, own in _xgboost_categories(booster).items() if isinstance(own, Categories)}
    elif library == "lightgbm" and len(split := _split_as_categories(booster)) == len(booster.pandas_categorical or ()):
        known = dict(zip(split, map(Categories, booster.pandas_categorical or ()), strict=True))
    else:
        return {}
    names = stored_columns(last) or []
    found: dict[int, Conversion] = {}
    for k, categories in known.items() if names else ():
        for j, column in enumerate(columns):
            same_name = names[k].rpartition("__")[2].replace(" ", "_") == str(column.name).replace(" ", "_")
            if same_name and column.dtype != "category" and not categories.unknown(column):
                found[j] = categories.as_strict_categorical
    return found


def _xgboost(booster: xgboost.Booster, columns: DistinctValues) -> dict[int, Conversion]:
    found: dict[int, Conversion] = {}
    for j, categories in _xgboost_categories(booster).items():
        column = columns[j]
        if isinstance(categories, DamagedLabels):
            categories = _accented_categories(categories, column)
        if categories is not None:
            categories.require_true_gaps(column)
            found[j] = categories.as_strict_categorical
        elif column.dtype == "category" and booster.feature_names:
            found[j] = _unchanged
        elif booster.feature_names or not is_number_type(column.dtype):  # otherwise it was fitted on an array of codes
            raise InputError(f"The XGBoost model cannot tell the categories of column {column.name!r}. {ADVICE}")
    return found


def _xgboost_categories(booster: xgboost.Booster) -> dict[int, Categories | DamagedLabels | None]:
    """For each categorical column its Categories, or else the damaged record of them, or None."""
    found: dict[int, Categories | DamagedLabels | None] = {
        j: None for j, kind in enumerate(booster.feature_types or ()) if kind == "c"
    }
    try:
        saved = booster.save_raw("json").decode() if found else ""
    except sys.modules["xgboost"].core.XGBoostError:  # it cannot write categories of unsigned integers
        return found
    _, marker, rest = saved.partition('"cats":{')
    records = json.JSONDecoder().raw_decode("{" + rest)[0]["enc"] if marker else []
    for j in found if records else ():
        labels = saved_categories(records[j])
        found[j] = labels if labels is None or isinstance(labels, DamagedLabels) else Categories(labels)
    return found


def _accented_categories(record: DamagedLabels, column: pd.Series) -> Categories | None:
    """XGBoost counts characters but keeps bytes, so it loses the end of such names, and misreads any other order."""
    kept = record.text
    is_given = column.dtype == "category"
    names = [str(name) for name in column.cat.categories] if is_given else sorted(map(str, column.dropna()))
    if [0, *accumulate(len(name.encode()) for name in names)] == record.offsets:
        return Categories(names) if "".join(names).encode() == kept else None
    ends = list(accumulate(map(len, names)))
    lost = [len(name) for name, end in zip(names, ends, strict=True) if end > len(kept.decode(errors="ignore"))]
    agrees = [0, *ends] == record.offsets and "".join(names).encode().startswith(kept)
    if agrees and (is_given or len(set(lost)) == len(lost)):
        return Categories(names)
    raise InputError(
        f"XGBoost keeps categories with accents only in part, so it cannot tell those of {column.name!r}. {ADVICE}"
    )


def _lightgbm(booster: lightgbm.Booster, columns: DistinctValues) -> dict[int, Conversion]:
    """LightGBM lists the categories of its category columns in order, but does not say which columns those were."""
    lists = [Categories(known) for known in booster.pandas_categorical or ()]
    if not lists:
        return {}
    ranges, names = booster.dump_model(num_iteration=1)["feature_infos"], booster.feature_name()
    split = _split_as_categories(booster)

    def fits(j: int, categories: Categories, wholly: bool = True) -> bool:
        seen, unknown = ranges.get(names[j], {"min_value": 0, "max_value": 0}), categories.unknown(columns[j])
        if seen["min_value"] < -1 or seen["max_value"] >= len(categories.known):  # it was not fitted on these codes
            return False
        return not unknown or (len(unknown) < columns[j].count() and not (wholly and is_number_type(columns[j].dtype)))

    def first_fits(order: Sequence[int], each: list[Categories]) -> list[int | None]:
        remaining = iter(order)
        return [next((j for j in remaining if fits(j, categories)), None) for categories in each]

    everywhere = range(len(columns))
    given = [j for j in everywhere if columns[j].dtype == "category"]
    text = [j for j in everywhere if pd.api.types.infer_dtype(columns[j].dropna()) == "string"]
    marked = sorted({*given, *text, *split})
    earliest, latest = first_fits(everywhere, lists), first_fits(everywhere[::-1], lists[::-1])[::-1]
    unique = earliest if earliest == latest else []
    choices: list[tuple[list[Any], bool]] = [(given, False), (marked, True), (unique, True)]
    if None in earliest:  # some value is new to the model
        choices.append((marked, False))
    for positions, wholly in choices:
        pairs = list(zip(positions, lists, strict=False))
        if len(positions) == len(lists) and all(j is not None and fits(j, own, wholly) for j, own in pairs):
            for j, categories in pairs:
                categories.require_true_gaps(columns[j])
            return {j: categories.as_categorical for j, categories in pairs}
    raise InputError(
        f"LightGBM does not say which columns had the categories {[own.known[:5].tolist() for own in lists]}, "
        f"and the rows do not settle it. {ADVICE}"
    )


def _split_as_categories(booster: lightgbm.Booster) -> list[int]:
    ranges = booster.dump_model(num_iteration=1)["feature_infos"]
    return [j for j, name in enumerate(booster.feature_name()) if ranges.get(name, {}).get("values")]


def _catboost(model: catboost.CatBoost, columns: DistinctValues) -> dict[int, Conversion]:
    """CatBoost keeps only hashes of its categories' text, and takes any other text for a new category."""
    for j in model.get_cat_feature_indices():
        if odd := [value for value in columns[j] if not isinstance(value, str | int | np.integer | np.bool_)]:
            raise InputError(
                f"Column {columns[j].name!r} holds {odd[-1]!r}, but CatBoost takes a category as text or an integer, "
                "and cannot tell how this one was spelled in fitting. Spell the column as it was then, gaps included."
            )
    others = (*model.get_text_feature_indices(), *model.get_embedding_feature_indices())
    return dict.fromkeys((*model.get_cat_feature_indices(), *others), _unchanged)


def _unchanged(values: pd.Series) -> pd.Series:
    return values
