"""Explain a model by its own Shapley values, on rows that are given or that we draw."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gamelens.aliases import Array, Progress
from gamelens.analysis.directions import Predict
from gamelens.analysis.explanation import Explanation
from gamelens.analysis.wording import counted
from gamelens.errors import InputError
from gamelens.explain import Attribution, Interactions, summarise_background
from gamelens.explain.adapters.libraries import owner_of
from gamelens.explain.drawing import Drawn, draw, rarity
from gamelens.explain.inputs import Inputs, read_groups
from gamelens.explain.models import Model
from gamelens.explain.shapley import attribute
from gamelens.settings.commands import ExplainSettings, ExplanationSettings

BACKGROUND_SHARE = 0.8  # of the rows, when they must provide the background too
MOST_EXPLAINED, MOST_BACKGROUND = 500, 800  # of such a split, so that its cost stops growing with the table
SUMMARY_ROWS = 100
MOST_PAIR_CELLS = 20_000_000  # rows x features x features x outputs, up to which interactions come unasked


def wrap_model(model: object, inputs: Inputs, settings: ExplanationSettings) -> Model:
    """Findings are sentences, so they need to know what whole numbers of any type mean."""
    whole_numbers = settings.whole_numbers or "ask"
    return Model(model, inputs, takes=settings.takes, whole_numbers=whole_numbers, seed=settings.seed)


def explain_split(
    function: Model, inputs: Inputs, subject: str, source: str, settings: ExplainSettings, progress: Progress
) -> Explanation:
    """Both the explained rows and the background come from `inputs.rows`, which `source` names."""
    table, rng = inputs.rows, np.random.default_rng(settings.seed)
    if len(table) < 2:
        raise InputError("One row cannot be split into rows and a background. Give --background.")
    aside = min(round(BACKGROUND_SHARE * len(table)), len(table) - 1)
    drawn_size = None if settings.summarise else settings.background_rows
    size = aside if settings.summarise else min(drawn_size or MOST_BACKGROUND, aside)
    count = min(settings.explained_rows or min(MOST_EXPLAINED, len(table) - aside), len(table) - size)
    rarities = rarity(table, function.on(table), min(count, size), inputs.levels)
    if (rarities == 1).all():
        order = rng.permutation(len(table))
        rows, background = Drawn(order[:count], None), Drawn(np.sort(order[-size:]), None)
        note = f"the rows were split: {size:,} as background, {count:,} explained"
    else:  # a rare row is needed on both sides
        whole = len(table) <= MOST_BACKGROUND and not drawn_size
        rows, background = draw(rarities, count, rng), draw(rarities, len(table) if whole else size, rng)
        note = f"both were drawn from the rows: {len(background.positions):,} as background, {count:,} explained"
    if count + size < len(table):
        note += f", of {len(table):,}. --explained-rows and --background-rows draw more"
    chosen = inputs.using(table, table[background.positions])
    about = f"{len(chosen.background):,} rows drawn from {source}"
    found = _explain_drawn(function, chosen, rows, background.weights, subject, about, settings, progress, True)
    found.background_sources = None if settings.summarise else background.positions
    found.notes.append(f"With no --background, {note}.")
    found.facts["rows_were_split"] = True
    return found


def explain_against(
    function: Model,
    inputs: Inputs,
    weights: Array | None,
    subject: str,
    about: str,
    settings: ExplainSettings,
    progress: Progress,
) -> Explanation:
    """Against the user's own background, which `about` describes. It is used whole unless they ask for a summary."""
    if settings.background_rows and not settings.summarise:
        raise InputError("--background-rows shrinks your background only with --summarise kmeans or sample.")
    rows = Drawn(np.arange(len(inputs.rows)), None)
    if settings.explained_rows and settings.explained_rows < len(inputs.rows):
        rarities = rarity(inputs.rows, function.on(inputs.rows), settings.explained_rows, inputs.levels)
        rows = draw(rarities, settings.explained_rows, np.random.default_rng(settings.seed))
    found = _explain_drawn(function, inputs, rows, weights, subject, about, settings, progress, False)
    found.facts["rows_were_split"] = False
    return found


def _explain_drawn(
    function: Model,
    inputs: Inputs,
    rows: Drawn,
    weights: Array | None,
    subject: str,
    about: str,
    settings: ExplainSettings,
    progress: Progress,
    background_is_sample: bool,
) -> Explanation:
    order = np.argsort(rows.positions)
    chosen = inputs.using(inputs.rows[rows.positions[order]], inputs.background)
    row_weights = None if rows.weights is None else rows.weights[order]
    found = explain_rows(
        function, chosen, subject, about, settings, progress, background_is_sample, weights, row_weights
    )
    found.source_rows = rows.positions[order]
    return found


def explain_rows(
    function: Model,
    inputs: Inputs,
    subject: str,
    about: str,
    settings: ExplainSettings,
    progress: Progress,
    background_is_sample: bool,
    weights: Array | None = None,
    row_weights: Array | None = None,
    output: str | None = None,
) -> Explanation:
    """All of `inputs.rows`. `output` names what a model returns that does not name it."""
    if settings.summarise:
        background, weights = _summary(function, inputs, weights, settings)
        inputs = inputs.using(inputs.rows, background)
        about += f", summarised as {len(background):,} by {settings.summarise}"
        background_is_sample = settings.summarise == "sample"
    rows_with_pairs = _most_rows_with_pairs(function, inputs, settings)
    result = attribute(
        function,
        inputs,
        **settings.model_dump(include={"method", "budget", "seed", "tolerance", "groups", "stochastic"}),
        weights=weights,
        background_is_sample=background_is_sample,
        progress=lambda task, *steps: progress(task.replace("rows", subject), *steps),
        pairs=len(inputs.rows) <= rows_with_pairs,
    )
    names = result.output_names
    leading = output or function.only_name
    # An agent's output is chosen before the work, unless it is one alternative of a choice.
    chosen = settings.output if output is None or output in names else None
    if names:
        leading = result.labels[names[leading_output(function, result, chosen)]]
    elif chosen:
        position_of(chosen, {leading: leading})  # refuses the name of an output that it lacks
    found = Explanation(
        subject,
        leading,
        replace(result, pairs=None, pair_stderr=None),
        inputs.frame(inputs.rows),
        inputs.frame(inputs.background),
        about,
        settings.seed,
        row_weights=row_weights,
        weights=weights,
        interactions=None if result.pairs is None else Interactions.of(result),
        precision=function.precision,
    )
    if len(inputs.rows) > rows_with_pairs:
        advice = f"Explain at most {counted(rows_with_pairs, 'row')}" if rows_with_pairs else "Put features in groups"
        found.notes.append(f"Interactions are left out, for their size. {advice} to get them.")
    elif result.pairs is None and result.method != "partition":
        found.notes.append("Interactions are left out: they are not sampled under a budget, or for this many pairs.")
    if settings.summarise == "kmeans":
        found.warnings.append(
            "These values are against cluster centres, and no interval covers their gap to real rows."
        )
    predict = _mean_of(function) if settings.stochastic else function
    found.test_directions(predict, inputs, noisy=settings.stochastic)
    return found


def _most_rows_with_pairs(function: Model, inputs: Inputs, settings: ExplainSettings) -> int:
    if function.output_names is None:  # the first call shows them
        function.on(inputs.rows)
    features = len(read_groups(settings.groups, inputs.columns)[0])
    return MOST_PAIR_CELLS // (features**2 * max(len(function.output_names or ()), 1))


def leading_output(function: Model, result: Attribution, chosen: str | None) -> int:
    """The position of the output to draw. Of a choice's alternatives that is the most moved, however numbered."""
    names = result.output_names
    if chosen is not None:
        return position_of(chosen, result.labels)
    if hasattr(owner_of(function.source), "classes_"):
        return int(len(names) == 2)
    alternatives = next((own for own in result.choices.values() if names[0] in own), None)
    return names.index(most_moved(result, alternatives)) if alternatives else 0


def most_moved(result: Attribution, alternatives: tuple[str, ...]) -> str:
    """Two alternatives always move alike, so ties go by name. If none moves, it is the one that is chosen."""
    sizes = {name: np.abs(result.for_output(name).values).sum() for name in sorted(alternatives, reverse=True)}
    if not any(sizes.values()):
        return max(sizes, key=lambda name: result.for_output(name).predictions.mean())
    return next(name for name, size in sizes.items() if size >= max(sizes.values()) * (1 - 1e-6))


def position_of(chosen: str, labels: Mapping[str, str]) -> int:
    """Of the output with this name, wording or position. `labels` has the wording of each, by name."""
    wordings = list(labels.values())
    for known in (list(labels), wordings, [wording.removeprefix("chance of ") for wording in wordings]):
        if chosen in known:
            return known.index(chosen)
    if chosen.isdecimal() and int(chosen) < len(labels):
        return int(chosen)
    raise InputError(f"The model has no output {chosen!r}. It has: {', '.join(labels)}.")


def _summary(
    function: Model, inputs: Inputs, weights: Array | None, settings: ExplainSettings
) -> tuple[Array, Array | None]:
    size, background = settings.background_rows or SUMMARY_ROWS, inputs.background
    if settings.summarise == "kmeans":
        if inputs.levels:
            raise InputError("k-means needs numeric columns without missing values. Summarise with 'sample' instead.")
        return summarise_background(background, size, "kmeans", settings.seed, weights)
    rarities = rarity(background, function.on(background), size, inputs.levels)
    positions, weights = draw(rarities, size, np.random.default_rng([settings.seed, 1]), weights)
    return background[positions], weights


def _mean_of(function: Model, repeats: int = 64) -> Predict:
    return lambda matrix: np.mean([function.on(matrix) for _ in range(repeats)], axis=0)
