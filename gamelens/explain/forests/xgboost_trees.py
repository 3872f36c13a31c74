"""An XGBoost estimator or booster as plain trees, and a user's rows as the numbers that those trees compare."""

from __future__ import annotations

import json
import sys
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.adapters.tables import Table, TableLike
from gamelens.explain.adapters.xgboost_versions import DamagedLabels, saved_categories, sorts_quantiles
from gamelens.explain.forests.links import EXPONENTIAL, LOGISTIC, SOFTMAX
from gamelens.explain.forests.tree import Forest, Tree
from gamelens.explain.inputs import Inputs, read_inputs

if TYPE_CHECKING:
    import pandas as pd
    import xgboost
    from scipy.sparse import sparray, spmatrix

# These predict the sum of the trees itself. Any other objective, a future one included, is taken to have a link.
OBJECTIVES_WITHOUT_LINK = (
    "reg:squarederror",
    "reg:linear",
    "reg:squaredlogerror",
    "reg:pseudohubererror",
    "reg:absoluteerror",
    "reg:quantileerror",
    "binary:logitraw",
    "rank:pairwise",
    "rank:ndcg",
    "rank:map",
)
LINKS = {
    **dict.fromkeys(("binary:logistic", "reg:logistic"), LOGISTIC),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), EXPONENTIAL),
    "multi:softprob": SOFTMAX,
}


@dataclass(frozen=True)
class Reading:
    """What a model makes of the explained rows, followed by the background rows."""

    inputs: Inputs
    positions: list[int]  # of the model's features among the columns of the inputs
    table: Array  # (rows, the model's features): what the trees compare; NaN where missing
    predictions: Array  # (rows, outputs): the model's own
    without_intercept: Array  # the same from an intercept of zero, so that its size costs no precision


def is_xgboost(model: object) -> bool:
    xgboost = sys.modules.get("xgboost")  # such a model can only exist once the user has imported it
    return xgboost is not None and isinstance(model, xgboost.Booster | xgboost.XGBModel)


class XGBoostTrees:
    """The trees that the model's `predict` adds up, or with `margin`, that its raw margin does."""

    precision = float(np.finfo(np.float32).eps)

    def __init__(self, model: xgboost.Booster | xgboost.XGBModel, margin: bool) -> None:
        import xgboost

        self._estimator = None if isinstance(model, xgboost.Booster) else model
        self._margin = margin
        _require_own_predict(model)
        try:
            self._booster = model if self._estimator is None else model.get_booster()
            saved = self._booster.save_raw("json")
        except ValueError as error:  # both scikit-learn's NotFittedError and XGBoostError
            raise InputError(f"The {type(model).__name__} is not fitted. Fit it, or load a saved model.") from error
        learner = json.loads(saved, object_hook=_compact)["learner"]
        ensemble, objective = learner["gradient_booster"], learner["objective"]["name"]
        if ensemble["name"] not in ("gbtree", "dart"):
            raise InputError(f"A model with booster={ensemble['name']!r} has no trees. Use shapley_values.")
        is_classifier = isinstance(model, xgboost.XGBClassifier)
        outputs = int(learner["learner_model_param"]["num_target"])
        is_sorted = objective == "reg:quantileerror" and outputs > 1 and sorts_quantiles()
        self.predicts_sum = objective in OBJECTIVES_WITHOUT_LINK and not is_sorted
        if not margin and (is_classifier or not self.predicts_sum):
            subject = "a classifier" if is_classifier else f"a model with the objective {objective}"
            raise InputError(
                f"The prediction of {subject} is not the sum of its trees. Use shapley_values to explain the "
                "prediction, or pass margin=True to explain the raw margin."
            )

        self.objective, forest = objective, ensemble.get("gbtree", ensemble)["model"]
        # DART's weights are among the trees from XGBoost 3.4, and beside them before.
        weights = forest.get("weight_drop") or ensemble.get("weight_drop") or [1.0] * len(forest["trees"])
        self._rounds, self.notes = self._rounds_used()
        self.trees = [
            tree._replace(leaves=tree.leaves * weight, first_output=output)
            for tree, weight, output in zip(forest["trees"], weights, forest["tree_info"], strict=True)
        ][: forest["iteration_indptr"][: self._rounds + 1][-1]]
        has_classes = is_classifier and int(learner["learner_model_param"]["num_class"]) > 1
        self.class_names = tuple(str(name) for name in model.classes_) if has_classes else ()
        encodings = forest.get("cats", {}).get("enc", [])
        by_column = enumerate(map(saved_categories, encodings))
        self._saved_categories = {j: saved for j, saved in by_column if saved is not None}

    def read(self, rows: TableLike | sparray | spmatrix, background: TableLike | sparray | spmatrix) -> Reading:
        inputs, positions, table, given = self.tables(rows, background)
        try:
            predictions = self._predict(given).reshape(len(table), -1)
            without_intercept = self._predict_from_zero(table, predictions.shape)
        except (ValueError, TypeError) as error:
            raise InputError(f"The model failed on these rows: {str(error).splitlines()[0]}") from error
        return Reading(inputs, positions, table, predictions.astype(float), without_intercept.astype(float))

    def tables(
        self, rows: TableLike | sparray | spmatrix, background: TableLike | sparray | spmatrix
    ) -> tuple[Inputs, list[int], Array, Table]:
        """The first three parts of a `Reading`, and the table that the model itself is given."""
        import pandas as pd

        inputs = read_inputs(_absent_as_missing(rows), _absent_as_missing(background), self._booster.feature_names)
        positions = self._positions(inputs)
        matrix = np.concatenate([inputs.rows, inputs.background])
        if not inputs.named and (numbers := inputs.array(matrix)).dtype.kind in "fiub":
            self._require_plain_codes(inputs)
            table = given = _single_precision(numbers)
        else:
            frame = inputs.frame(matrix, positions)
            columns = [self._column(j, column, rows, background) for j, (_, column) in enumerate(frame.items())]
            table = given = np.column_stack([_numbers(column) for column in columns])
            if self._saved_categories:  # XGBoost gets the labels, so that its recoding is a check on ours
                given = pd.DataFrame(dict(zip(self._booster.feature_names or frame.columns, columns, strict=True)))
        if self._estimator is not None:
            table = np.where(table == _single_precision(self._estimator.missing), np.nan, table)
        return inputs, positions, table, given

    def _rounds_used(self) -> tuple[int, tuple[str, ...]]:
        """After early stopping, an estimator predicts with its best rounds and a booster with all."""
        rounds = self._booster.num_boosted_rounds()
        best = getattr(self._booster, "best_iteration", rounds - 1) + 1
        if self._estimator is not None:
            return best, ()
        if best >= rounds:
            return rounds, ()
        return rounds, (
            f"The booster predicts with all {rounds} rounds, and all are explained. Early stopping chose the first "
            f"{best}, which is what an estimator predicts with.",
        )

    def _predict(self, given: Table) -> Array:
        if self._estimator is None:
            return self._booster.inplace_predict(given, predict_type="margin" if self._margin else "value")
        return self._estimator.predict(given, output_margin=self._margin)

    def _predict_from_zero(self, table: Array, shape: tuple[int, ...]) -> Array:
        import xgboost

        largest = np.finfo(np.float32).max  # a DMatrix takes no infinities
        data = xgboost.DMatrix(table.clip(-largest, largest), base_margin=np.zeros(shape, np.float32))
        sums = self._booster.predict(
            data, output_margin=True, iteration_range=(0, self._rounds), validate_features=False
        )
        return sums.reshape(shape)

    def _positions(self, inputs: Inputs) -> list[int]:
        names, count = self._booster.feature_names, self._booster.num_features()
        if names is None:
            if count != len(inputs.columns):
                raise InputError(f"The model reads {count} features, but the rows have {len(inputs.columns)} columns.")
            return list(range(count))
        # XGBoost's own way of naming a data frame's columns.
        given = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in inputs.columns]
        if missing := [name for name in names if name not in given]:
            raise InputError(f"The model reads the columns {missing}, which are missing from the rows.")
        return [given.index(name) for name in names]

    def _require_plain_codes(self, inputs: Inputs) -> None:
        """XGBoost reads an array's numbers as codes, even where the categories are themselves other numbers."""
        for j, saved in self._saved_categories.items():
            if (
                not isinstance(saved, DamagedLabels)
                and saved.dtype.kind in "iu"
                and list(saved) != [*range(len(saved))]
            ):
                raise InputError(
                    f"The categories of column {inputs.columns[j]!r} are numbers, so an array could hold either them "
                    "or their codes. Pass data frames, which hold the categories."
                )

    def _column(self, j: int, column: pd.Series, rows: object, background: object) -> Array | pd.Categorical:
        """The model's feature `j` as it knew it: numbers, or a categorical with the codes that its trees test."""
        import pandas as pd

        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        shared = _shared_categories(column.name, rows, background)
        if j in self._saved_categories:
            known = _known_categories(self._saved_categories[j], shared, column.name)
            codes = known.astype(object).get_indexer(column.astype(object))
            if unknown := column[(codes < 0) & column.notna()].unique().tolist():
                raise InputError(
                    f"Column {column.name!r} holds {unknown[:5]}, which the model was not fitted on. "
                    f"Its {len(known)} categories begin with {known[:5].tolist()}."
                )
            return pd.Categorical.from_codes(codes, known)
        if is_categorical and self._booster.feature_types and self._booster.feature_types[j] == "c":
            if shared is None:
                raise InputError(
                    f"The model knows the categories of column {column.name!r} only by their codes. Give the rows "
                    "and the background the same categories, in the order that it was fitted on."
                )
            return _numbers(pd.Categorical(column, shared))
        complaint = f"The model was fitted on numbers in column {column.name!r}, which holds {column.dtype} values."
        if is_categorical or column.dtype.kind not in "fiubO":
            raise InputError(complaint)
        try:
            return _single_precision(column.to_numpy(float, na_value=np.nan))
        except (TypeError, ValueError) as error:
            raise InputError(complaint) from error


def forest_of(model: Any, method: str, keywords: Mapping[str, object]) -> Forest | None:
    is_raw = keywords in ({"output_margin": True}, {"predict_type": "margin"})
    gives_chances = hasattr(model, "predict_proba") and not is_raw
    if method not in (("predict_proba",) if gives_chances else ("predict", "inplace_predict")):
        return None
    read = XGBoostTrees(model, margin=True)
    if not is_raw and (keywords or not (read.predicts_sum or read.objective in LINKS)):
        return None

    def compared(rows: Any) -> Array:
        _, _, table, _ = read.tables(rows, rows[:1])
        return table[:-1]

    return Forest(read.trees, compared, read.precision, None if is_raw else LINKS.get(read.objective))


def _require_own_predict(model: xgboost.Booster | xgboost.XGBModel) -> None:
    """Another `predict` could agree with the trees on every given row, and differ on the rows that mix them."""
    for name in ("predict", "inplace_predict"):
        if hasattr(model, name) and not str(getattr(getattr(model, name), "__module__", "")).startswith("xgboost."):
            raise InputError(
                f"This {type(model).__name__} replaces XGBoost's {name}, so it may not be the sum of its trees. "
                "Use shapley_values."
            )


def _compact(part: dict[str, Any]) -> Tree | dict[str, object]:
    """Each tree becomes arrays as soon as it is parsed: a whole forest as Python lists takes gigabytes."""
    if "split_conditions" not in part:
        return part
    left, right, feature = (
        np.array(part[key], np.int64) for key in ("left_children", "right_children", "split_indices")
    )
    numbers = np.array(part["split_conditions"], np.float32)  # a split's threshold, or a leaf's only value
    is_leaf, width = left < 0, max(1, int(part["tree_param"]["size_leaf_vector"]))
    leaves = np.zeros((len(left), width))
    if width == 1:
        leaves[is_leaf, 0] = numbers[is_leaf]
    elif "leaf_weights" in part:  # from XGBoost 3.2, in which a leaf's right child is its place among the leaves
        leaves[is_leaf] = np.array(part["leaf_weights"], np.float32).reshape(-1, width)[right[is_leaf]]
    else:
        leaves[is_leaf] = np.array(part["base_weights"], np.float32).reshape(-1, width)[is_leaf]
    category_counts = np.zeros(len(left) + 1, np.int64)
    category_counts[1:][part["categories_nodes"]] = part["categories_sizes"]
    return Tree(
        left=left,
        right=right,
        feature=feature,
        threshold=numbers,
        missing_goes_left=np.array(part["default_left"], bool),
        is_categorical=np.array(part["split_type"], bool),
        categories=np.array(part["categories"], np.float32),
        category_starts=category_counts.cumsum(),
        cover=np.array(part.get("sum_hessian", ()), float),
        leaves=leaves,
    )


def _absent_as_missing(table: TableLike | sparray | spmatrix) -> TableLike:
    """To XGBoost, what a sparse matrix leaves out is missing, and not zero."""
    if not hasattr(table, "tocsr"):
        return table
    entries = table.tocsr().tocoo()
    dense = np.full(entries.shape, np.nan)
    dense[entries.coords] = entries.data
    return dense


def _single_precision(numbers: ArrayLike) -> Array:
    """XGBoost compares in single precision, so a number just below a threshold may round onto it."""
    with np.errstate(over="ignore"):
        return np.asarray(numbers, np.float32)


def _numbers(column: Array | pd.Categorical) -> Array:
    return _single_precision(np.where(column.codes < 0, np.nan, column.codes)) if hasattr(column, "codes") else column


def _shared_categories(name: Hashable, rows: object, background: object) -> pd.Index | None:
    """The column's categories, if the rows and the background list the same ones in the same order; else None."""
    import pandas as pd

    first, second = (
        getattr(table[name].dtype, "categories", None) if isinstance(table, pd.DataFrame) else None
        for table in (rows, background)
    )
    return first if first is not None and first.equals(second) else None


def _known_categories(saved: pd.Index | DamagedLabels, shared: pd.Index | None, name: Hashable) -> pd.Index:
    """The categories that the model was fitted on, in the order of their codes."""
    if not isinstance(saved, DamagedLabels):
        return saved
    labels = [] if shared is None else [str(label) for label in shared]
    if [*map(len, labels)] == np.diff(saved.offsets).tolist() and "".join(labels).encode().startswith(saved.text):
        return shared
    raise InputError(
        f"XGBoost cannot match the categories of column {name!r} by name, because some are not ASCII. Give the rows "
        "and the background the categorical type that the model was fitted on, with all its categories in order."
    )
