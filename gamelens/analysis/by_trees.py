"""Explain a model through trees that are checked against it."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.agent_model import Outputs
from gamelens.analysis.direct import most_moved, position_of
from gamelens.analysis.explanation import Explanation, Trees
from gamelens.explain.adapters.libraries import owner_of
from gamelens.explain.drawing import rarity
from gamelens.explain.inputs import Inputs
from gamelens.explain.models import Model
from gamelens.settings.commands import SurrogateSettings
from gamelens.surrogate import Domain, Recipe, Surrogate, fit_surrogate, require_faithful

TREE_NAMES = {"xgboost": "an XGBoost", "random-forest": "a random-forest"}

Policy = Callable[[Array], Array]


def recipe_of(settings: SurrogateSettings) -> Recipe:
    return Recipe(**settings.model_dump(include={field.name for field in fields(Recipe)}, exclude_none=True))


class Followed(NamedTuple):
    """What the trees are fitted to: one output, or all the alternatives of one choice."""

    policy: Policy
    labels: dict[str, str]  # each output's wording, by name
    choices: dict[str, tuple[str, ...]]
    leading: str | None  # the name of the output that was asked for


def followed_by_trees(function: Model, chosen: str | None, of_agent: str | None = None) -> Followed:
    """`function` has been called, and knows its outputs. `of_agent` names an agent's output or an alternative."""
    if not (names := function.output_names):
        name = of_agent or function.only_name
        position_of(chosen or name, {name: name})  # refuses the name of an output that it lacks
        is_agent = isinstance(function.source, Outputs)  # which may have a fast path
        return Followed(function.source if is_agent else lambda rows: function.on(rows)[:, 0], {name: name}, {}, None)
    chosen = of_agent if of_agent in names else chosen
    is_probability = len(names) == 2 and hasattr(owner_of(function.source), "classes_")
    k = position_of(chosen, {name: function.label(name) for name in names}) if chosen else int(is_probability)
    choices = {
        name: own for name, own in function.choices.items() if names[k] in own and len(own) > 1 and not is_probability
    }
    own = next(iter(choices.values()), names[k : k + 1])
    if len(own) == 2:  # the other would only mirror it, at twice the cost
        k = k if chosen else names.index(own[1])
        own, choices = names[k : k + 1], {}
    places = [names.index(name) for name in own] if choices else k
    labels = {name: function.label(name) for name in own}
    return Followed(lambda rows: function.on(rows)[:, places], labels, choices, names[k] if chosen else None)


def explain_table_by_trees(
    function: Model, inputs: Inputs, subject: str, source: str, about: str | None, settings: SurrogateSettings
) -> Explanation:
    """Around `inputs.rows`, which `source` names. `about` describes the user's background, if they gave one."""
    outputs, recipe = function.on(inputs.rows), recipe_of(settings)
    followed, domain = followed_by_trees(function, settings.output), Domain.of_table(inputs.rows)
    rarities = rarity(inputs.rows, outputs, recipe.background_rows, inputs.levels)
    sample = recipe.sample_of_table(inputs.rows, rarities, domain, np.random.default_rng(settings.seed))
    if about:
        sample = replace(sample, background=inputs.background, background_weights=None, background_is_sample=False)
    fitted = fit_surrogate(
        followed.policy, sample, domain, [str(name) for name in inputs.columns], recipe, settings.seed
    )
    about = about or f"{len(fitted.background):,} rows drawn from {source}"
    found = checked_explanation(fitted, followed, inputs, subject, about, settings)
    found.source_rows = fitted.explained.matches
    return found


def checked_explanation(
    fitted: Surrogate,
    followed: Followed,
    inputs: Inputs,
    subject: str,
    about: str,
    settings: SurrogateSettings,
    constant_below: float = 0.0,
) -> Explanation:
    """Raises if the surrogate fails its gate. `inputs` gives the encoding of its rows."""
    attribution, reference, explained = fitted.attribution, fitted.reference, fitted.explained
    if followed.choices:
        names: dict[str, Any] = {
            "output_names": tuple(followed.labels),
            "labels": followed.labels,
            "choices": followed.choices,
        }
        attribution, reference = replace(attribution, **names), replace(reference, **names)
    leading = followed.leading or (most_moved(reference, tuple(followed.labels)) if followed.choices else None)
    output = followed.labels[leading or next(iter(followed.labels))]
    found = Explanation(
        subject,
        output,
        replace(attribution, data=inputs.array(explained.rows)),
        inputs.frame(explained.rows),
        inputs.frame(fitted.background),
        about,
        settings.seed,
        matches=explained.matches,
        row_weights=fitted.row_weights,
        weights=fitted.weights,
        constant_below={output: constant_below},
        reference=reference,
    )
    if not all(map(found.is_constant, found.outputs)):
        require_faithful(fitted, recipe_of(settings), subject)
        if fitted.error() > Recipe.max_error:
            found.warnings.append(
                f"These are the surrogate's attributions, and they are {fitted.error():.0%} from the agent's."
            )
    truth = "exact Shapley values" if fitted.reference.method == "exact" else "sampled Shapley values"
    fit = "" if np.isnan(fitted.r2) else f"held-out R² {fitted.r2:.4f}, "
    found.trust = (
        f"{attribution.method[0].upper()}{attribution.method[1:]} of {TREE_NAMES[settings.trees]} "
        f"surrogate: {fit}attribution error {fitted.error():.1%} against the agent's {truth}."
    )
    gaps = attribution.base_values + attribution.values.sum(axis=1) - attribution.predictions
    found.facts = {
        "r2": fitted.r2,
        "attribution_error": fitted.error(),
        "reference_method": fitted.reference.method,
        "additivity_error": np.abs(gaps).max(),
        "trees": settings.trees,
        "mixed_rows": fitted.mixed_rows,
    }
    found.trees = Trees(bytes(fitted.booster.save_raw("ubj")), _dataset(fitted, followed, inputs))
    found.test_directions(
        lambda rows: followed.policy(rows).reshape(len(rows), -1), inputs.using(explained.rows, fitted.background)
    )
    return found


def _dataset(fitted: Surrogate, followed: Followed, inputs: Inputs) -> pd.DataFrame:
    parts = []
    for split, own in fitted.dataset.items():
        outputs = dict(
            zip(followed.labels.values(), followed.policy(own.rows).reshape(len(own.rows), -1).T, strict=True)
        )
        about = outputs | {"outcome": own.outcomes, "match": own.matches, "split": split}
        parts.append(pd.concat([inputs.frame(own.rows), pd.DataFrame(about)], axis=1))
    dataset = pd.concat(parts)
    taken = dataset.columns.duplicated()
    dataset.columns = [f"{name} (label)" if twice else name for name, twice in zip(dataset.columns, taken, strict=True)]
    return dataset
