"""Fit a surrogate until its attributions are the agent's, and measure how nearly they are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain import Attribution, attribution_error, shapley_values, tree_shap
from gamelens.surrogate import dataset as data
from gamelens.surrogate.dataset import Domain, States
from gamelens.surrogate.trees import BINS, fit_to_mixed_rows, fit_trees, r_squared

if TYPE_CHECKING:
    import xgboost


class Stage(NamedTuple):
    """Each starts afresh: it is rows that the trees lack, and further trees would have to undo the earlier noise."""

    mixed_rows: int
    rounds: int
    best_gain: float  # the most that later stages are expected to divide the error by
    bins: int = BINS
    least_r2: float = -np.inf  # on validation rows; below it, another stage follows


STAGES = (Stage(400_000, 110, 2.5), Stage(1_000_000, 150, 1.5), Stage(2_000_000, 300, 1.0))
# A policy with few values, such as a choice, needs many rows at its steps and few rounds.
STAGES_FOR_STEPS, FEW_VALUES = (Stage(120_000, 40, 4.0), Stage(600_000, 40, 2.0), Stage(2_000_000, 40, 1.0)), 16
AIM_FOR_STEPS = 0.4  # of the gate: a few rows carry the error at a step, so those explained say little of others
FEW_FEATURES = 4
REFIT = Stage(700_000, 120, 1.8)  # of a first fit that passes the gate but is loose: half the cost of the second stage
# The reference must be sharper than the error that it measures.
REFERENCE_SHARPNESS, LOOSEST_REFERENCE = 5, 0.02


class UnfaithfulSurrogateError(InputError):
    """The surrogate's attributions are too far from the agent's to stand in for them."""


@dataclass(frozen=True)
class Recipe:
    trees: str = "xgboost"  # or "random-forest"
    plain: bool = False  # no mixed rows, and no gate
    path_dependent: bool = False
    max_error: float = 0.05
    noise: float = 0.03
    dataset_rows: int = 2000
    explained_rows: int = 200
    background_rows: int = 100

    def sample(self, states: States, domain: Domain, rng: np.random.Generator) -> data.Sample:
        return data.draw_sample(
            states, domain, self.dataset_rows, self.noise, self.explained_rows, self.background_rows, rng
        )

    def sample_of_table(self, rows: Array, rarities: Array, domain: Domain, rng: np.random.Generator) -> data.Sample:
        return data.draw_table_sample(
            rows, rarities, domain, self.dataset_rows, self.noise, self.explained_rows, self.background_rows, rng
        )


@dataclass(frozen=True)
class Surrogate:
    booster: xgboost.Booster
    dataset: dict[str, States]  # by split
    explained: States
    background: Array
    attribution: Attribution  # of the trees
    reference: Attribution  # of the agent itself, on the same rows and background
    r2: float
    interventional_error: float  # what the gate judges: path-dependent values answer another question
    mixed_rows: int
    row_weights: Array | None
    weights: Array | None  # of the background

    def error(self, rows: Array | slice = slice(None)) -> float:
        return attribution_error(self.attribution.values[rows], self.reference.values[rows])


def fit_surrogate(
    policy: Callable[[Array], Array],
    sample: data.Sample,
    domain: Domain,
    feature_names: Sequence[str],
    recipe: Recipe = Recipe(),
    seed: int = 0,
) -> Surrogate:
    """Fit trees to `policy`, which may have several outputs. `require_faithful` then says whether to use them."""
    rng = np.random.default_rng([seed, 1])
    dataset, explained = sample.dataset, sample.explained
    train, test = dataset["train"].rows, dataset["test"].rows
    background, weights = sample.background, sample.background_weights
    reference = shapley_values(
        policy,
        explained.rows,
        background,
        seed=seed,
        tolerance=min(recipe.max_error / REFERENCE_SHARPNESS, LOOSEST_REFERENCE),
        whole_numbers="amounts",
        weights=weights,
        background_is_sample=sample.background_is_sample,
    )

    def values_of(booster: xgboost.Booster, path_dependent: bool = False) -> Attribution:
        return tree_shap(booster, explained.rows, background, feature_names, path_dependent, weights=weights)

    if recipe.plain:
        booster, mixed = fit_trees(recipe.trees, train, policy(train), seed), 0
        attribution = values_of(booster)
    else:
        has_steps = len(np.unique(policy(train))) <= FEW_VALUES
        aim = recipe.max_error * (AIM_FOR_STEPS if has_steps else 1)
        checked = data.validation_rows(sample.known["validation"], domain, recipe.noise, rng)
        stages = _stages(recipe, len(feature_names), has_steps)
        while stages:
            stage = stages.pop(0)
            mixed = stage.mixed_rows
            mixes = data.mixed_rows(sample.known["train"], background, domain, mixed, recipe.noise, rng)
            rows = np.concatenate([train, mixes])
            booster = fit_to_mixed_rows(recipe.trees, rows, policy(rows), seed, stage.rounds, stage.bins, has_steps)
            # The error of the very values that are reported: it is no estimate, which stopping on it could flatter.
            attribution = values_of(booster)
            error = attribution_error(attribution.values, reference.values)
            is_loose = r_squared(booster, checked, policy(checked)) < stage.least_r2
            if (error <= aim and not is_loose) or error / stage.best_gain > recipe.max_error:
                break
            if error <= aim and not has_steps:
                stages.insert(0, REFIT)
    r2 = r_squared(booster, test, policy(test))
    fidelity = attribution_error(attribution.values, reference.values)
    if recipe.path_dependent:
        attribution = values_of(booster, path_dependent=True)
    return Surrogate(
        booster,
        dataset,
        explained,
        background,
        attribution,
        reference,
        r2,
        fidelity,
        mixed,
        sample.row_weights,
        weights,
    )


def _stages(recipe: Recipe, features: int, has_steps: bool) -> list[Stage]:
    first, *later = STAGES_FOR_STEPS if has_steps else STAGES
    is_forest = recipe.trees == "random-forest"
    if not has_steps and (is_forest or features > FEW_FEATURES):  # their histograms would cost more than their rows
        first = first._replace(bins=BINS // 2)
    if not is_forest:  # each feature adds its own staircase to what the trees miss
        first = first._replace(least_r2=1 - recipe.max_error**2 * max(features / FEW_FEATURES, 1))
    return [first, *later]


def require_faithful(surrogate: Surrogate, recipe: Recipe, subject: str) -> None:
    if not recipe.plain and surrogate.interventional_error > recipe.max_error:
        raise UnfaithfulSurrogateError(
            f"No faithful surrogate was found for {subject}: its attributions are {surrogate.interventional_error:.1%} "
            f"from the true ones (R² {surrogate.r2:.4f}), and the limit is {recipe.max_error:.1%}. "
            "Explain it directly with `gamelens explain`, or accept more error with --max-error."
        )
