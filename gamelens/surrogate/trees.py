"""The surrogate's trees. XGBoost grows both kinds, so that one TreeSHAP serves both."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from gamelens.aliases import Array

if TYPE_CHECKING:
    import xgboost

BINS = 512
EVERY_CORE = 0
BOOSTING = {"max_depth": 10, "eta": 0.2}
# For mixed rows. Short early steps average many trees' staircases into a slope, and long late ones fit what is left.
FIRST_RATE, LAST_RATE = 0.03, 0.5
PILOT, PILOT_ROWS = {"max_depth": 12, "max_bin": 32}, 20_000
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
) -> xgboost.Booster:
    """Fit a booster of `kind` "xgboost" or "random-forest". With `validation`, boosting stops before it overfits."""
    import xgboost

    data, parameters = _prepared(rows, targets, seed, BINS)
    if kind == "random-forest":
        return xgboost.train(parameters | FOREST, data, 1)
    if validation is None:
        return xgboost.train(parameters | BOOSTING, data, rounds)
    # Logged targets are noisy, which calls for shallower trees and fuller leaves.
    parameters |= {"max_depth": 6, "eta": 0.1, "min_child_weight": 5 * parameters["lambda"]}
    watched = [(xgboost.DMatrix(*validation, nthread=_threads()), "validation")]
    booster = xgboost.train(
        parameters, data, MOST_VALIDATED_ROUNDS, evals=watched, early_stopping_rounds=PATIENCE, verbose_eval=False
    )
    return booster[: booster.best_iteration + 1]


def fit_to_mixed_rows(
    kind: str, rows: Array, targets: Array, seed: int, rounds: int, bins: int, has_steps: bool
) -> xgboost.Booster:
    """As `fit_trees`, on very many rows in random order whose targets have no noise."""
    import xgboost

    # Rows that share a leaf of one quick tree mostly turn alike in the others. Side by side, they fit a third faster.
    data, parameters = _prepared(rows[:PILOT_ROWS], targets[:PILOT_ROWS], seed, PILOT["max_bin"])
    leaves = xgboost.train(parameters | PILOT, data, 1).inplace_predict(rows).reshape(len(rows), -1)[:, 0]
    order = np.argsort(leaves, kind="stable")
    data, parameters = _prepared(rows[order], targets[order], seed, bins)
    if kind == "random-forest":
        return xgboost.train(parameters | FOREST, data, 1)
    if has_steps:
        return xgboost.train(parameters | FOR_STEPS, data, rounds)
    booster = xgboost.Booster(parameters | BOOSTING, [data])
    for done, rate in enumerate(np.geomspace(FIRST_RATE, LAST_RATE, rounds)):
        booster.set_param("eta", rate)
        booster.update(data, done)
    return booster.reset()  # which lets go of the rows


def _prepared(rows: Array, targets: Array, seed: int, bins: int) -> tuple[xgboost.DMatrix, dict[str, Any]]:
    import xgboost

    # XGBoost drops splits below a fixed gain, so small targets would stall: weigh rows by the inverse variance.
    weight = 1 / (float(targets.var(axis=0).mean()) or 1.0)
    data = xgboost.QuantileDMatrix(rows, targets, weight=np.full(len(rows), weight), max_bin=bins, nthread=_threads())
    scaled = {"min_child_weight": 0.99 * weight, "lambda": weight}
    return data, scaled | {"seed": seed, "max_bin": bins, "nthread": _threads()}


def _threads() -> int:
    """On macOS, XGBoost and torch each load an OpenMP, and the threads of two can crash (dmlc/xgboost 7518)."""
    return 1 if sys.platform == "darwin" and "torch" in sys.modules else EVERY_CORE


def r_squared(booster: xgboost.Booster, rows: Array, targets: Array) -> float:
    """One less the share of the targets' variance that the trees miss; NaN if the targets do not vary."""
    missed = float(np.mean((targets - booster.inplace_predict(rows)) ** 2))
    return 1 - missed / float(targets.var(axis=0).mean()) if np.ptp(targets, axis=0).any() else np.nan
