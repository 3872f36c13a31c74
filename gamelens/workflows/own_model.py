"""A user's own model and the CSV files that go with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.inputs import read_inputs
from gamelens.explain.models import Model, declared_columns
from gamelens.runs.settings import ExplanationSettings
from gamelens.runs.user_code import load_reference, reference_digest, split_reference
from gamelens.runs.user_table import read_table, require_columns
from gamelens.workflows.explanation_files import check_feature_names
from gamelens.workflows.instance import parse_instance
from gamelens.workflows.subjects import file_digests


@dataclass
class OwnModel:
    name: str
    model: Any
    rows: pd.DataFrame
    background: pd.DataFrame | None
    weights: Array | None
    identity: dict[str, Any]  # the settings, with what identifies the model and its files


def load_own_model(reference: str, rows: Path | str | None, settings: ExplanationSettings) -> OwnModel:
    if settings.run or settings.checkpoint is not None:
        raise InputError("--run and --checkpoint choose among trained agents, and do not apply to --model.")
    if rows is None and settings.background is None:
        raise InputError("--model needs --rows, a CSV file of the rows to explain.")
    model = load_reference(reference)
    first = Path(rows or str(settings.background))
    weight_column = getattr(settings, "weights", None)
    if weight_column and settings.background is None:
        raise InputError("--weights names a column of the --background file, and there is none.")
    wanted = list(settings.features or declared_columns(model) or ())
    table = read_table(first, wanted)
    names = wanted or [name for name in table.columns if name != weight_column]
    check_feature_names(names)
    table, background, weights = require_columns(table, names, first), None, None

    if settings.background is not None:
        file = Path(settings.background)
        background = read_table(file, names)
        if weight_column:
            weights = pd.to_numeric(require_columns(background, [weight_column], file)[weight_column], errors="coerce")
        order = [name for name in background.columns if name != weight_column]
        background = require_columns(background, names, file)
        if not wanted:
            require_columns(table, order, first)
            if order != names and Model(model, read_inputs(table, background)).reads_by_position:
                raise InputError(
                    f"{first} and {file} order their columns differently, and the model reads columns by position. "
                    "Give the model's order with --features NAME,NAME,..."
                )

    if instance := getattr(settings, "instance", None):
        table, background = parse_instance(instance, table), table if background is None else background
    digests = file_digests(rows=rows, background=settings.background) | {
        "the model's file": reference_digest(reference),
        "the model's name": split_reference(reference)[1],
        # The file may load its weights from elsewhere.
        "the model's outputs": None
        if getattr(settings, "stochastic", False)
        else _fingerprint(model, table, background),
    }
    return OwnModel(
        split_reference(reference)[1], model, table, background, weights, settings.model_dump() | {"digests": digests}
    )


def _fingerprint(model: Any, table: pd.DataFrame, background: pd.DataFrame | None) -> list[float]:
    """Random projections of the outputs, to fewer digits than rounding changes."""
    inputs = read_inputs(table, table.head(1) if background is None else background)
    try:
        outputs = Model(model, inputs).on(np.concatenate([inputs.rows, inputs.background])).ravel()
    except InputError as error:
        raise InputError(
            f"{error} It was given the columns {', '.join(table.columns)}; --features picks others."
        ) from error
    centred = outputs - outputs.mean()
    return [
        float(f"{x:.5g}") for x in (outputs.mean(), *np.random.default_rng(0).normal(size=(2, len(outputs))) @ centred)
    ]


def main_output(model: Any, names: tuple[str, ...], chosen: str | None) -> int:
    """The position of the output to draw: the one asked for, a binary classifier's positive class, or the first."""
    if chosen is None:
        return 1 if len(names) == 2 and hasattr(model, "classes_") else 0
    if chosen in names:
        return names.index(chosen)
    if chosen.isdecimal() and int(chosen) < max(len(names), 1):
        return int(chosen)
    raise InputError(f"The model has no output {chosen!r}. It has: {', '.join(names) or 'only one'}.")


def output_label(model: Any, name: str) -> str:
    if not hasattr(model, "classes_"):
        return name
    return f"probability of {name}" if hasattr(model, "predict_proba") else f"score of {name}"
