"""`gamelens surrogate RUN`: explain each trained agent through trees that are checked against it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array, Progress, no_progress
from gamelens.errors import InputError
from gamelens.games import Game
from gamelens.runs.output import Output, claim
from gamelens.runs.settings import SurrogateSettings
from gamelens.runs.tables import to_csv
from gamelens.surrogate import Recipe, Surrogate, fit_surrogate, require_faithful
from gamelens.workflows.explanation_files import TABLES, Explanation, attribution_table, write_explanation
from gamelens.workflows.loading import open_agents
from gamelens.workflows.result import Result
from gamelens.workflows.subjects import (
    Outputs,
    Subject,
    describe_background,
    drawn_evenly,
    file_digests,
    subfolder,
    subjects_of,
)

CHOICES = ("trees", "plain", "path_dependent")
TREE_NAMES = {"xgboost": "an XGBoost", "random-forest": "a random-forest"}


def surrogate(
    folder: Path | str = "runs/gdd",
    out: Path | str | None = None,
    *,
    agents: Sequence[int] | None = None,
    config: Path | str | dict[str, Any] | None = None,
    game: str | Game | None = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> list[Result]:
    """A result for each of `agents`, by default all."""
    settings = SurrogateSettings.load(config, **flags)
    if settings.target or settings.group or settings.time:
        raise InputError("--target, --group and --time are for a log given with --rows, not for a run.")
    trained = open_agents(folder, game)
    root = Path(out) if out else trained.path / "surrogate" / subfolder(settings, CHOICES)
    digests = {"agents": trained.digest(settings.run, settings.checkpoint)} | file_digests(
        background=settings.background
    )

    def each() -> Iterator[Result]:
        subjects = list(subjects_of(trained, agents, settings, game))
        for done, subject in enumerate(subjects):
            progress("Fitting surrogates", done, len(subjects))
            identity = settings.model_dump() | {"digests": digests}
            with claim(root / f"agent_{subject.index}", "surrogate", identity, overwrite) as folder:
                yield (
                    Result.of(folder, reused=True) if folder.finished else _explain(folder, subject, settings, figures)
                )
        progress("Fitting surrogates", len(subjects), len(subjects))

    return list(each())


def recipe_of(settings: SurrogateSettings) -> Recipe:
    return Recipe(**settings.model_dump(include={field.name for field in fields(Recipe)}, exclude_none=True))


def _explain(folder: Output, subject: Subject, settings: SurrogateSettings, figures: bool) -> Result:
    folder.reserve(*TABLES)
    folder.protect(settings.background)
    names, output = list(subject.agent.feature_names), settings.output or subject.agent.action
    policy = Outputs(subject.agent, [output])
    states = subject.states(np.random.default_rng(settings.seed))
    background = subject.chosen_background(settings.background, settings.background_rows, settings.seed)
    fitted = fit_surrogate(
        policy, states, subject.domain(states), names, recipe_of(settings), background, settings.seed
    )

    def frame(rows: Array) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=names)

    occurring = np.unique(fitted.explained.outcomes)
    found = Explanation(
        subject.name,
        output,
        fitted.attribution,
        frame(fitted.explained.rows),
        frame(fitted.background),
        describe_background(settings.background, len(fitted.background), drawn_evenly(fitted.explained)),
        fitted.explained.outcomes,
        fitted.explained.matches,
        constant_below=subject.constant_below(output),
        notes=list(subject.notes),
    )
    found.facts["attribution_error_by_outcome"] = {
        o: fitted.error(fitted.explained.outcomes == o) for o in occurring.tolist()
    }
    return write_surrogate(folder, found, fitted, policy, frame, settings, figures)


def write_surrogate(
    folder: Output,
    found: Explanation,
    fitted: Surrogate,
    policy: Callable[[Array], Array],
    frame: Callable[[Array], pd.DataFrame],
    settings: SurrogateSettings,
    figures: bool,
) -> Result:
    """Write the explanation, unless the surrogate fails its gate."""
    found.reference = fitted.reference
    if not found.constant:
        require_faithful(fitted, recipe_of(settings), found.subject)
    truth = "exact Shapley values" if fitted.reference.method == "exact" else "sampled Shapley values"
    found.trust = (
        f"{fitted.attribution.method[0].upper()}{fitted.attribution.method[1:]} of {TREE_NAMES[settings.trees]} "
        f"surrogate: held-out R² {fitted.r2:.4f}, attribution error {fitted.error():.1%} against the agent's {truth}."
    )
    if fitted.error() > Recipe().max_error and not found.constant:
        found.warning = f"These are the surrogate's attributions, and they are {fitted.error():.0%} from the agent's."
    attribution = fitted.attribution
    gaps = attribution.base_values + attribution.values.sum(axis=1) - attribution.predictions
    found.facts = {
        "r2": fitted.r2,
        "attribution_error": fitted.error(),
        "reference_method": fitted.reference.method,
        "additivity_error": np.abs(gaps).max(),
        "trees": settings.trees,
        "mixed_rows": fitted.mixed_rows,
        **found.facts,
    }
    parts = []
    for split, own in fitted.dataset.items():
        about = {found.output: policy(own.rows), "outcome": own.outcomes, "match": own.matches, "split": split}
        parts.append(pd.concat([frame(own.rows), pd.DataFrame(about)], axis=1))
    dataset = pd.concat(parts)
    taken = dataset.columns.duplicated()
    dataset.columns = [f"{name} (label)" if twice else name for name, twice in zip(dataset.columns, taken, strict=True)]
    extra = {
        "dataset.csv": to_csv(dataset),
        "reference.csv": attribution_table(fitted.reference),
        "model.ubj": bytes(fitted.booster.save_raw("ubj")),
    }
    return write_explanation(folder, found, settings.seed, figures, extra)
