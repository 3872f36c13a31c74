"""A model's rows and background from files, with the columns and the readings that it was made for."""

from pathlib import Path

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.direct import wrap_model
from gamelens.analysis.instance import parse_instance
from gamelens.analysis.tables import check_feature_names
from gamelens.api.explained import Origin
from gamelens.api.of_models import ModelOnRows
from gamelens.errors import InputError
from gamelens.explain.adapters.holding import held_by
from gamelens.explain.adapters.libraries import booster_of, column_positions, declared_columns, is_estimator, owner_of
from gamelens.explain.inputs import read_inputs
from gamelens.explain.models import ROUNDING_STEPS, Model
from gamelens.runs.user_table import read_table, require_columns
from gamelens.settings.commands import ExplanationSettings

CHECKED_ROWS = 2_000  # of the rows, and of the background


def model_on_files(
    model: object, origin: Origin, rows: Path | str | None, settings: ExplanationSettings
) -> ModelOnRows:
    """With a typed instance, the one file that is given is the background."""
    if rows is None and settings.background is None:
        raise InputError("--model needs --rows, a file of the rows to explain.")
    first = Path(rows or str(settings.background))
    weight_column = getattr(settings, "weights", None)
    if weight_column and settings.background is None:
        raise InputError("--weights names a column of the --background file, and there is none.")
    table, notes = _read_for(model, first, list(settings.features or declared_columns(model) or ()), settings)
    wanted = list(settings.features or _columns_read(model, table, first))
    names = wanted or [name for name in table.columns if name != weight_column]
    check_feature_names(names)
    table, background, weights = require_columns(table, names, first), None, None

    if settings.background is not None:
        file = Path(settings.background)
        background, more = _read_for(model, file, names, settings)
        notes = list(dict.fromkeys(notes + more))
        if weight_column:
            column = require_columns(background, [weight_column], file)[weight_column]
            weights = pd.to_numeric(column, errors="coerce")
        order = [name for name in background.columns if name != weight_column]
        background = require_columns(background, names, file)
        if not wanted:
            require_columns(table, order, first)
            if order != names and _order_matters(model, table, background, order, settings):
                raise InputError(
                    f"{first} and {file} order their columns differently, and the model may read columns by position. "
                    "Give the model's order with --features NAME,NAME,..."
                )

    for inner in () if wanted else held_by(model, is_estimator):
        order = declared_columns(inner) or names
        if order != names and sorted(order) == sorted(names) and _order_matters(model, table, table, order, settings):
            raise InputError(
                f"The model calls an estimator that was fitted on the columns {order}, and passes it those of {first} "
                "by position. Give the model's order with --features NAME,NAME,..."
            )

    if instance := getattr(settings, "instance", None):
        table, background = parse_instance(instance, table), table if background is None else background
    source = f"from {Path(settings.background or first).name}"
    return ModelOnRows(model, origin, table, background, weights, first.name, source, notes)


def _read_for(
    model: object, file: Path, expected: list[str], settings: ExplanationSettings
) -> tuple[pd.DataFrame, list[str]]:
    """Where cells have two readings that the model tells apart, the user must say which it was made for."""
    table, notes, doubts = read_table(file, expected, settings.encoding, bool(settings.verbatim))
    knows_its_categories = is_estimator(owner_of(model)) and booster_of(owner_of(model))[0] != "catboost"
    if not doubts or settings.verbatim is not None or knows_its_categories:
        return table, notes
    readings = table, read_table(file, expected, settings.encoding, verbatim=True).frame
    weights = getattr(settings, "weights", None)
    columns = [name for name in expected or table if name in table and name != weights]
    outputs: list[Array | None] = []
    for reading in readings:
        inputs = read_inputs(reading[columns], reading[columns].head(1), declared_columns(model))
        try:
            outputs.append(Model(model, inputs, takes=settings.takes, whole_numbers="amounts").on(inputs.rows))
        except InputError:
            outputs.append(None)
    as_pandas, as_typed = outputs
    if as_typed is None or (as_pandas is not None and np.array_equal(as_pandas, as_typed)):
        return table, notes
    raise InputError(
        f"{doubts[0]} The model tells the two apart. Pass --verbatim to keep such cells as typed, "
        "or --no-verbatim to read them as pandas does."
    )


def _columns_read(model: object, table: pd.DataFrame, file: Path) -> list[str]:
    """As the file spells them. Empty if the model does not name its columns."""
    try:
        return [table.columns[j] for j in column_positions(model, list(table.columns)) or ()]
    except InputError as error:
        raise InputError(f"{error} {file} has {list(table.columns)}.") from error


def _spread(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:: -(-len(table) // CHECKED_ROWS)]


def _order_matters(
    model: object, table: pd.DataFrame, background: pd.DataFrame, order: list[str], settings: ExplanationSettings
) -> bool:
    """A function of data frames may read them by name or by position, and only its outputs tell which."""
    rows, background = _spread(table), _spread(background)
    inputs, reordered = read_inputs(rows, background), read_inputs(rows[order], background)
    function = wrap_model(model, inputs, settings)
    if function.takes != "frames" or getattr(settings, "stochastic", False):
        return True
    real = np.concatenate([inputs.rows, inputs.background])
    picks = np.random.default_rng(0).integers(len(real), size=(CHECKED_ROWS, len(order)))
    cells = np.concatenate([real, np.take_along_axis(real, picks, axis=0)])
    outputs = function.on(cells)
    try:
        others = wrap_model(model, reordered, settings).on(cells[:, [inputs.columns.index(name) for name in order]])
    except InputError:  # the model itself refuses the other order
        return False
    rounding = ROUNDING_STEPS * function.precision * np.abs(outputs).max()
    return others.shape != outputs.shape or bool(np.abs(others - outputs).max() > rounding)
