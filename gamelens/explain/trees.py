"""`tree_shap`: exact Shapley values of a sum of trees, checked against the model's own predictions."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.adapters.tables import TableLike
from gamelens.explain.attribution import Attribution
from gamelens.explain.forests.kernel import explain_trees
from gamelens.explain.forests.rounding import intercept_holds, most_rounding, noticeable_rounding
from gamelens.explain.forests.tree import Totals, add_up
from gamelens.explain.forests.xgboost_trees import Reading, XGBoostTrees, is_xgboost
from gamelens.explain.inputs import read_weights

if TYPE_CHECKING:
    import xgboost
    from scipy.sparse import sparray, spmatrix

PATH_DEPENDENT_NOTE = (
    "Path-dependent TreeSHAP measures against the trees' training rows; the background serves only to check it."
)
MARGIN_NOTE = (
    "The values, base values and predictions are of the model's raw margin: the sum of its trees, before any link "
    "turns it into a probability, a mean or a class."
)


def tree_shap(
    booster: xgboost.Booster | xgboost.XGBModel,
    rows: TableLike | sparray | spmatrix,
    background: TableLike | sparray | spmatrix,
    feature_names: Sequence[str] | None = None,
    path_dependent: bool = False,
    *,
    margin: bool = False,
    weights: ArrayLike | None = None,
) -> Attribution:
    """Exact Shapley values of an XGBoost model's `predict` at `rows`, against the whole `background`.

    Args:
        booster: a fitted XGBoost estimator or booster. Only an estimator knows its `missing` marker, and only an
            estimator stops at its best iteration.
        rows, background: arrays (n, features), sparse matrices, or data frames, whose columns are matched by name.
        feature_names: what to call the columns of `rows`, in their order. By default, their names or the model's.
        path_dependent: measure against the training rows, as the trees counted them, instead of the background.
        margin: explain the raw margin. Needed where `predict` is not the sum of the trees, as for a classifier.
        weights: one for each background row. A Series is matched by its index.
    """
    if getattr(booster, "__name__", "") == "predict":  # as in model.predict
        booster = getattr(booster, "__self__", booster)
    if not is_xgboost(booster):
        kind = type(booster)
        raise InputError(
            f"tree_shap takes an XGBoost estimator or booster, not {kind.__module__}.{kind.__name__}. "
            "Use shapley_values for any other model."
        )
    model = XGBoostTrees(booster, margin)
    reading = model.read(rows, background)
    inputs, predictions = reading.inputs, reading.predictions
    if not np.isfinite(predictions).all():
        raise InputError("The model returned NaN or infinity. It must give a number for the rows and the background.")
    names = _feature_names(feature_names, inputs.columns)
    explained, outputs = len(inputs.rows), predictions.shape[1]
    shares = read_weights(weights, len(inputs.background), inputs.background_index)
    own, others = np.split(reading.table, [explained])
    found, expected = explain_trees(model.trees, own, others, shares, outputs, path_dependent=bool(path_dependent))
    totals = add_up(model.trees, reading.table, outputs)
    base = expected if path_dependent else shares @ totals.sums[explained:]
    _require_additive(base + found.sum(axis=1), totals, reading, model.precision)

    values = np.zeros((explained, len(names), outputs))  # a column that the model does not read earns nothing
    values[:, reading.positions] = found
    intercept = (predictions - totals.sums)[explained:].mean(axis=0)
    notes = [*model.notes, *_rounding_notes(predictions, totals.sums)]
    if margin:
        notes.append(MARGIN_NOTE)
    if path_dependent:
        notes.append(PATH_DEPENDENT_NOTE)
    result = Attribution(
        values=values,
        stderr=np.zeros_like(values),
        base_values=np.tile(base + intercept, (explained, 1)),
        predictions=predictions[:explained],
        data=inputs.array(inputs.rows),
        feature_names=names,
        method="path-dependent TreeSHAP" if path_dependent else "interventional TreeSHAP",
        background_size=len(inputs.background),
        model_rows=np.zeros(explained, int),
        output_names=model.class_names or tuple(f"output {k}" for k in range(outputs)),
        notes=tuple(notes),
    )
    return result if outputs > 1 else result.for_output(0)


def _feature_names(given: Sequence[str] | None, columns: list[Hashable]) -> tuple[str, ...]:
    own = tuple(str(column) for column in columns)
    if given is None:
        return own
    names = tuple(str(name) for name in given) if isinstance(given, Iterable) else ()
    if len(names) != len(own):
        raise InputError(f"feature_names must hold {len(own)} names, one for each column, and holds {len(names)}.")
    is_named = own != tuple(f"feature {j}" for j in range(len(own)))
    for name, column in zip(names, own, strict=True):
        if is_named and name != column and name in own:
            raise InputError(
                f"feature_names gives column {column!r} the name of another column, {name!r}. It does not reorder "
                "columns: leave it out, and pass data frames to match them by name."
            )
    return names


def _require_additive(summed_values: Array, totals: Totals, reading: Reading, precision: float) -> None:
    """Each row's values must add up to the model's prediction, and the trees must give each background row's.

    A large intercept would hide a real difference in the rounding, so the sums are first compared without it.
    """
    gaps = np.abs(np.concatenate([summed_values, totals.sums[len(summed_values) :]]) - reading.without_intercept)
    if not (
        (gaps <= most_rounding(totals, precision)).all() and intercept_holds(reading.predictions, totals, precision)
    ):
        gap = max(gaps.max(), np.ptp(reading.predictions - totals.sums, axis=0).max())
        raise InputError(
            f"The values of the trees miss the model's own prediction by up to {gap:.3g}, which is more "
            "than rounding explains, so tree_shap cannot read this model on these rows. Use shapley_values."
        )


def _rounding_notes(predictions: Array, sums: Array) -> list[str]:
    gaps = noticeable_rounding(predictions, sums)
    if not gaps.any():
        return []
    share = (gaps[gaps > 0] / np.ptp(sums, axis=0)[gaps > 0]).max()
    return [
        f"The model's own rounding moves its predictions by up to {gaps.max():.2g}, or {share:.1%} of their range. "
        "The values are of the unrounded sum of its trees, and add up to the predictions only that closely."
    ]
