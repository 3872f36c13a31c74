"""Fit a surrogate until its attributions are the agent's, and measure how nearly they are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain import Attribution, attribution_error, shapley_values, tree_shap
from gamelens.surrogate import dataset as data
from gamelens.surrogate.dataset import Domain, States
from gamelens.surrogate.trees import fit_trees, r_squared

if TYPE_CHECKING:
    import xgboost

# Mixed rows, boosting rounds, and the most that later stages are expected to divide the error by. Each starts afresh:
# it is rows that the trees lack, and further trees would first have to undo the noise of the earlier ones.
STAGES = ((500_000, 120, 2.5), (1_200_000, 160, 1.5), (2_000_000, 300, 1.0))
# A policy with few values, such as a choice, needs many rows at its steps and few rounds.
STAGES_FOR_STEPS, FEW_VALUES = ((120_000, 40, 4.0), (600_000, 40, 2.0), (2_000_000, 40, 1.0)), 16
# The share of the gate within which fitting stops. At a step, a few rows carry the error, so validation says less.
SAFETY, SAFETY_FOR_STEPS = 0.8, 0.4
# The reference must be sharper than the error that it measures.
REFERENCE_SHARPNESS, LOOSEST_REFERENCE = 5, 0.02


class UnfaithfulSurrogateError(InputError):
    """The surrogate's attributions are too far from the agent's to stand in for them."""


@dataclass(frozen=True)
class Recipe:
    trees: str = "xgboost"  # or "random-forest"
    plain: bool = False  # the talk's recipe: no mixed rows, and no gate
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
    known, dataset, explained = sample.known, sample.dataset, sample.explained
    train, validation, test = dataset.values()
    background, weights = sample.background, sample.background_weights

    def reference_for(rows: Array, is_final: bool) -> Attribution:
        tolerance = min(recipe.max_error / REFERENCE_SHARPNESS, LOOSEST_REFERENCE)
        return shapley_values(
            policy,
            rows,
            background,
            seed=seed,
            tolerance=tolerance,
            whole_numbers="amounts",
            weights=weights,
            background_is_sample=sample.background_is_sample and is_final,
        )

    def values_of(booster: xgboost.Booster, rows: Array, path_dependent: bool = False) -> Attribution:
        return tree_shap(booster, rows, background, feature_names, path_dependent, weights=weights)

    if recipe.plain:
        booster, mixed = fit_trees(recipe.trees, train.rows, policy(train.rows), seed), 0
    else:
        checked = validation.rows[: recipe.explained_rows]
        truth = reference_for(checked, False).values
        has_steps = len(np.unique(policy(train.rows))) <= FEW_VALUES
        for stage, (mixed, rounds, best_gain) in enumerate(STAGES_FOR_STEPS if has_steps else STAGES):
            mixes = data.mixed_rows(known["train"], background, domain, mixed, recipe.noise, rng)
            rows = np.concatenate([train.rows, mixes])
            booster = fit_trees(recipe.trees, rows, policy(rows), seed, rounds, has_steps=has_steps)
            error = attribution_error(values_of(booster, checked).values, truth)
            missed = 1 - r_squared(booster, validation.rows, policy(validation.rows))
            # The validation rows decide when to stop and other rows decide the gate, so stop well inside it.
            loose = stage == 0 and missed > recipe.max_error**2  # a loose fit gets one more stage
            safety = SAFETY_FOR_STEPS if has_steps else SAFETY
            if (error <= safety * recipe.max_error and not loose) or error / best_gain > recipe.max_error:
                break
    attribution = values_of(booster, explained.rows)
    reference, r2 = reference_for(explained.rows, True), r_squared(booster, test.rows, policy(test.rows))
    fidelity = attribution_error(attribution.values, reference.values)
    if recipe.path_dependent:
        attribution = values_of(booster, explained.rows, path_dependent=True)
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


def require_faithful(surrogate: Surrogate, recipe: Recipe, subject: str) -> None:
    if not recipe.plain and surrogate.interventional_error > recipe.max_error:
        raise UnfaithfulSurrogateError(
            f"No faithful surrogate was found for {subject}: its attributions are {surrogate.interventional_error:.1%} "
            f"from the true ones (R² {surrogate.r2:.4f}), and the limit is {recipe.max_error:.1%}. "
            "Explain it directly with `gamelens explain`, or accept more error with --max-error."
        )
