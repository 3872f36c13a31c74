"""Fit a surrogate until its attributions are the agent's, and measure how nearly they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamelens.errors import InputError
from gamelens.explain import Attribution, attribution_error, shapley_values, tree_shap
from gamelens.surrogate import dataset as data
from gamelens.surrogate.dataset import Domain, States
from gamelens.surrogate.trees import fit_trees, r_squared
from gamelens.types import Array, Progress, no_progress

MIXED_ROWS = (20_000, 80_000, 320_000)
WANTED_R2 = 0.998
# The validation rows decide when to stop and other rows decide the gate, so stop well inside it.
SAFETY = 0.75
BEST_GAIN = 2.0  # the most that four times the rows is assumed to divide the error by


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


@dataclass(frozen=True)
class Surrogate:
    booster: Any
    dataset: dict[str, States]  # by split
    explained: States
    background: Array
    attribution: Attribution  # of the trees
    reference: Attribution  # of the agent itself, on the same rows and background
    r2: float
    mixed_rows: int

    def error(self, rows: Array | slice = slice(None)) -> float:
        return attribution_error(self.attribution.values[rows], self.reference.values[rows])


def fit_surrogate(
    policy: Callable[[Array], Array],
    states: States,
    domain: Domain,
    feature_names: Sequence[str],
    recipe: Recipe = Recipe(),
    background: Array | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Surrogate:
    """Fit trees to `policy` around known `states`. `require_faithful` then says whether to use them."""
    rng = np.random.default_rng(seed)
    sample = recipe.sample(states, domain, rng)
    known, dataset, explained = sample.known, sample.dataset, sample.explained
    train, validation, test = dataset.values()
    background = sample.background if background is None else background

    def reference_for(rows: Array) -> Attribution:
        return shapley_values(policy, rows, background, seed=seed, tolerance=min(recipe.max_error / 5, 0.02))

    if recipe.plain:
        booster, mixed = fit_trees(recipe.trees, train.rows, policy(train.rows), seed), 0
    else:
        checked = validation.rows[: recipe.explained_rows]
        truth = reference_for(checked).values
        for stage, mixed in enumerate(MIXED_ROWS):
            progress("Fitting trees", stage, len(MIXED_ROWS))
            rows = np.concatenate(
                [train.rows, data.mixed_rows(known["train"], background, domain, mixed, recipe.noise, rng)]
            )
            booster = fit_trees(recipe.trees, rows, policy(rows), seed)
            error = attribution_error(tree_shap(booster, checked, background, feature_names).values, truth)
            close = not r_squared(booster, validation.rows, policy(validation.rows)) < WANTED_R2
            hopeless = error / BEST_GAIN ** (len(MIXED_ROWS) - 1 - stage) > recipe.max_error
            if hopeless or (error <= SAFETY * recipe.max_error and (close or stage > 0 or recipe.max_error > 0.05)):
                break
    attribution = tree_shap(booster, explained.rows, background, feature_names, recipe.path_dependent)
    r2 = r_squared(booster, test.rows, policy(test.rows))
    return Surrogate(booster, dataset, explained, background, attribution, reference_for(explained.rows), r2, mixed)


def require_faithful(surrogate: Surrogate, recipe: Recipe, subject: str) -> None:
    if not recipe.plain and surrogate.error() > recipe.max_error:
        cause = " Path-dependent TreeSHAP ignores the background, which adds to that." if recipe.path_dependent else ""
        raise UnfaithfulSurrogateError(
            f"No faithful surrogate was found for {subject}: its attributions are {surrogate.error():.1%} from the "
            f"true ones (R² {surrogate.r2:.4f}), and the limit is {recipe.max_error:.1%}.{cause} "
            "Explain it directly with `gamelens explain`, or accept more error with --max-error."
        )
