"""Explain an agent in its game, directly or through trees."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gamelens.aliases import Array, Progress
from gamelens.analysis.by_trees import checked_explanation, followed_by_trees, recipe_of
from gamelens.analysis.direct import explain_rows
from gamelens.analysis.explanation import Explanation
from gamelens.analysis.instance import parse_instance
from gamelens.analysis.situations import Background, Situations
from gamelens.analysis.subject import Subject
from gamelens.analysis.typical import Typical
from gamelens.analysis.what_if import WhatIf
from gamelens.errors import InputError
from gamelens.settings.commands import ExplainSettings, SurrogateSettings
from gamelens.surrogate import States, fit_surrogate


def explain_subject(
    subject: Subject, rows: Array | None, background: Background | None, settings: ExplainSettings, progress: Progress
) -> Explanation:
    """By default on rows that it meets, against others of them."""
    if settings.weights:
        raise InputError("--weights is for --model.")
    if rows is not None and settings.instance:
        raise InputError("Give --rows or --instance, not both.")
    whole = settings.model_copy(update={"background_rows": None}) if settings.summarise else settings
    states = subject.met(settings.seed)
    met, typical = subject.situations(whole, states), _typical(states, background)
    background = background or met.background
    if settings.instance:
        like = pd.DataFrame(met.rows, columns=list(subject.agent.policy_columns))
        rows = parse_instance(settings.instance, like).to_numpy(float)
    if rows is not None:
        met = Situations(rows, background)

    outputs = [settings.output] if settings.output else subject.outputs
    function, inputs = subject.wrapped(outputs, met.rows, background.rows, settings)
    weights = background.weights, met.weights
    about = subject.name, str(background)
    found = explain_rows(function, inputs, *about, settings, progress, background.is_sample, *weights, outputs[0])
    found.constant_below = {output: subject.constant_below(output) for output in outputs}
    wrap, noisy = subject.wrapper(outputs, settings), settings.stochastic
    found.what_if = WhatIf(wrap, inputs, *typical, settings.groups, settings.seed, noisy, False).bound_to(function)
    return _in_its_game(found, subject, met)


def explain_subject_by_trees(
    subject: Subject, background: Background | None, settings: SurrogateSettings
) -> Explanation:
    """On the rows of a direct explanation, so that the two compare. A plain surrogate has its perturbed ones."""
    if settings.target or settings.group or settings.time:
        raise InputError("--target, --group and --time are for a log given with --rows, not for a run.")
    output, met, recipe = settings.output or subject.action, subject.met(settings.seed), recipe_of(settings)
    function, inputs = subject.wrapped([output], met.rows, met.rows[:1], settings)
    outputs = function.on(met.rows)
    followed = followed_by_trees(function, None, output)
    sample, domain = subject.sample_for_trees(met, outputs, recipe, settings.seed)
    if settings.plain:
        own = sample.explained
        others = Background(sample.background, "of the trees' dataset", True, sample.background_weights)
        outcomes = own.outcomes if own.outcomes[0] else None
        situations = Situations(own.rows, others, outcomes, own.matches, sample.row_weights)
    else:
        situations = subject.situations(settings, met)
    typical = _typical(met, background)
    background, count = background or situations.background, len(situations.rows)
    sample = replace(
        sample,
        explained=States(situations.rows, np.full(count, ""), np.arange(count)),
        background=background.rows,
        row_weights=situations.weights,
        background_weights=background.weights,
        background_is_sample=background.is_sample,
    )
    fitted = fit_surrogate(followed.policy, sample, domain, subject.agent.policy_columns, recipe, settings.seed)
    constant_below = subject.constant_below(output)
    found = checked_explanation(fitted, followed, inputs, subject.name, str(background), settings, constant_below)
    wrap = subject.wrapper([output], settings)
    found.what_if = WhatIf(wrap, inputs, *typical, seed=settings.seed, takes_gaps=False).bound_to(function)
    if situations.outcomes is not None:
        found.facts["attribution_error_by_outcome"] = {
            outcome: fitted.error(situations.outcomes == outcome) for outcome in np.unique(situations.outcomes).tolist()
        }
    return _in_its_game(found, subject, situations)


def _typical(met: States, chosen: Background | None) -> tuple[Typical, Typical]:
    """The rows to average over, and those that it meets. A default background may be uneven, so it is neither."""
    play = Typical.of(met.rows, None, "that it meets in play")
    return play if chosen is None else Typical.of(chosen.rows, chosen.weights, "of the background"), play


def _in_its_game(found: Explanation, subject: Subject, situations: Situations) -> Explanation:
    found.outcomes, found.matches, found.frequencies = situations.outcomes, situations.matches, situations.frequencies
    found.notes += [*subject.notes, *subject.about_its_matches()]
    found.opening, found.facts = subject.opening, {**subject.facts, **found.facts}
    found.warnings += subject.cautions(found.rows, found.by_output)
    return found
