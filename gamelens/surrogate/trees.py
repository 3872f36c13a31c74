"""The surrogate's trees. XGBoost grows both kinds, so that one TreeSHAP serves both."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gamelens.aliases import Array

if TYPE_CHECKING:
    import xgboost

BINS = 512
BOOSTING = {"max_depth": 10, "eta": 0.2}
FOR_STEPS = {"max_depth": 16, "eta": 0.3}  # many shallow trees would blur a step
MOST_VALIDATED_ROUNDS, PATIENCE = 1000, 30  # rounds in all, and rounds without a gain
FOREST = {
    "max_depth": 16,
    "eta": 1.0,
    "num_parallel_tree": 20,
    "subsample": 0.632,
    "colsample_bynode": 0.8,
    "lambda": 0,
}


def fit_trees(
    kind: str,
    rows: Array,
    targets: Array,
    seed: int,
    rounds: int = 300,
    validation: tuple[Array, Array] | None = None,
    has_steps: bool = False,
) -> xgboost.Booster:
    """Fit a booster of `kind` "xgboost" or "random-forest". With `validation`, boosting stops before it overfits."""
    import xgboost

    # XGBoost drops splits below a fixed gain, so small targets would stall: weigh rows by the inverse variance.
    weight = 1 / (float(targets.var(axis=0).mean()) or 1.0)
    data = xgboost.QuantileDMatrix(rows, targets, weight=np.full(len(rows), weight), max_bin=BINS)
    parameters = {"seed": seed, "max_bin": BINS, "min_child_weight": 0.99 * weight, "lambda": weight}
    if kind == "random-forest":
        return xgboost.train(parameters | FOREST, data, 1)
    if validation is None:
        return xgboost.train(parameters | (FOR_STEPS if has_steps else BOOSTING), data, rounds)
    # Logged targets are noisy, which calls for shallower trees and fuller leaves.
    parameters |= {"max_depth": 6, "eta": 0.1, "min_child_weight": 5 * weight}
    watched = [(xgboost.DMatrix(*validation), "validation")]
    booster = xgboost.train(
        parameters, data, MOST_VALIDATED_ROUNDS, evals=watched, early_stopping_rounds=PATIENCE, verbose_eval=False
    )
    return booster[: booster.best_iteration + 1]


def r_squared(booster: xgboost.Booster, rows: Array, targets: Array) -> float:
    """One less the share of the targets' variance that the trees miss; NaN if the targets do not vary."""
    missed = float(np.mean((targets - booster.inplace_predict(rows)) ** 2))
    return 1 - missed / float(targets.var(axis=0).mean()) if np.ptp(targets, axis=0).any() else np.nan
