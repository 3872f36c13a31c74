"""Trees fitted to a log of decisions. With no agent to ask, only held-out rows can check them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain import Attribution, tree_shap
from gamelens.surrogate.dataset import SPLITS
from gamelens.surrogate.fidelity import Recipe
from gamelens.surrogate.trees import fit_trees, r_squared

LEAST_ROWS, LEAST_UNITS = 50, 5


@dataclass(frozen=True)
class LogDescription:
    explained: Array  # positions in the log, all held out
    background: Array  # positions in the log, all fitted
    held_out: int
    attribution: Attribution
    r2: float


def describe_log(
    rows: Array, targets: Array, units: Array, feature_names: Sequence[str], recipe: Recipe, seed: int = 0
) -> LogDescription:
    """`units` numbers each row's time or group from zero. The last ones are held out, and none is split."""
    sizes = np.bincount(units)
    if len(rows) < LEAST_ROWS or len(sizes) < LEAST_UNITS:
        raise InputError(
            f"Holding rows out needs at least {LEAST_ROWS} rows in {LEAST_UNITS} times or groups, "
            f"and the log has {len(rows)} in {len(sizes)}."
        )
    if not np.ptp(targets):
        raise InputError("The target is the same in every row of the log, so there is nothing to describe.")
    train_end, test_start = np.searchsorted(sizes.cumsum(), np.cumsum(list(SPLITS.values()))[:-1] * len(rows), "right")
    test_start = np.clip(test_start, 2, len(sizes) - 1)
    split = np.digitize(units, [np.clip(train_end, 1, test_start - 1), test_start])
    train, validation, test = (np.flatnonzero(split == k) for k in range(3))

    # XGBoost works in single precision, in which a large offset, as of a time stamp, would swallow the variation.
    level, raw = np.median(targets), rows
    rows, targets = rows - np.ma.median(np.ma.masked_invalid(rows), axis=0).filled(0), targets - level
    booster = fit_trees(
        recipe.trees, rows[train], targets[train], seed, validation=(rows[validation], targets[validation])
    )
    rng = np.random.default_rng(seed)
    explained = np.sort(rng.permutation(test)[: recipe.explained_rows])
    background = rng.permutation(train)[: recipe.background_rows]
    attribution = tree_shap(booster, rows[explained], rows[background], feature_names, recipe.path_dependent)
    shifted = {name: getattr(attribution, name) + level for name in ("base_values", "predictions")}
    attribution = replace(attribution, data=raw[explained], **shifted)
    return LogDescription(explained, background, len(test), attribution, r_squared(booster, rows[test], targets[test]))
