"""Explain any model on a table of rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array, Progress, no_progress
from gamelens.analysis.by_trees import explain_table_by_trees
from gamelens.analysis.direct import explain_against, explain_split, wrap_model
from gamelens.analysis.typical import Typical
from gamelens.analysis.what_if import WhatIf
from gamelens.api.explained import Explained, Origin
from gamelens.api.own import name_of
from gamelens.errors import InputError
from gamelens.explain.adapters.libraries import declared_columns
from gamelens.explain.inputs import Inputs, read_inputs, read_weights
from gamelens.explain.models import Model
from gamelens.runs.user_table import require_columns
from gamelens.settings.base import Config
from gamelens.settings.commands import ExplainSettings, ExplanationSettings, SurrogateSettings

FOR_COMMANDS = ("run", "checkpoint", "instance", "background", "weights", "encoding", "verbatim")


def explain_model(
    model: object,
    rows: Any,
    background: Any = None,
    *,
    weights: Any = None,
    name: str | None = None,
    config: Config = None,
    out: Path | str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> Explained:
    """A model's Shapley values at `rows`, with findings. It takes the models and tables that `shapley_values` takes.

    Args:
        background: used whole. Without one, both it and the explained rows are drawn from `rows`.
        weights: one for each background row.
        settings: those of `gamelens explain`, such as `groups` or `whole_numbers`.
    """
    chosen = ExplainSettings.load(config, **settings)
    if misplaced := [key for key in FOR_COMMANDS if getattr(chosen, key)]:
        raise InputError(f"The setting {misplaced[0]} is for runs and files. Pass explain_model the tables themselves.")
    if weights is not None and background is None:
        raise InputError("weights are those of a background, and none is given.")
    if chosen.features:
        rows = _columns(rows, chosen.features, "The table of rows")
        background = None if background is None else _columns(background, chosen.features, "The background")
    given = ModelOnRows(model, Origin(name or name_of(model)), rows, background, weights)
    return given.directly(chosen, progress).saved_to(out, overwrite)


@dataclass(frozen=True)
class ModelOnRows:
    model: object
    origin: Origin
    rows: Any
    background: Any = None
    weights: Any = None
    rows_name: str = "the given rows"
    background_name: str = "that were given"
    notes: Sequence[str] = ()  # on how the rows were read

    def directly(self, settings: ExplainSettings, progress: Progress) -> Explained:
        (function, inputs), name = self._wrapped(settings), self.origin.agent
        weights = None
        if self.background is None:
            found = explain_split(function, inputs, name, self.rows_name, settings, progress)
        else:
            count = len(inputs.background)
            weights = None if self.weights is None else read_weights(self.weights, count, inputs.background_index)
            about = f"{count:,} rows {self.background_name}"
            about += "" if weights is None else f", weighted by {settings.weights or 'the given weights'}"
            found = explain_against(function, inputs, weights, name, about, settings, progress)
        if settings.instance:
            found.source_rows, typed = None, found.rows.select_dtypes(exclude=["number", "bool"])
            if unseen := [column for column in typed if not typed[column].isin(found.background[column]).all()]:
                found.warnings.append(f"The background never has this value of {unseen[0]}: check its spelling.")
        found.notes += self.notes
        what_if = replace(self._what_if(inputs, weights, settings), groups=settings.groups, noisy=settings.stochastic)
        found.what_if = what_if.bound_to(function)
        return Explained(found, self.origin, settings, self.rows)

    def by_trees(self, settings: SurrogateSettings) -> Explained:
        function, inputs = self._wrapped(settings)
        about = None if self.background is None else f"{len(inputs.background):,} rows {self.background_name}"
        found = explain_table_by_trees(function, inputs, self.origin.agent, self.rows_name, about, settings)
        found.notes += self.notes
        found.what_if = self._what_if(inputs, None, settings).bound_to(function)
        return Explained(found, self.origin, settings, self.rows)

    def _what_if(self, inputs: Inputs, weights: Array | None, settings: ExplanationSettings) -> WhatIf:
        if self.background is None:
            typical = met = Typical.of(inputs.rows, None, "that were given")
        else:
            typical = met = Typical.of(inputs.background, weights, "of the background")
            if not np.array_equal(inputs.rows, inputs.background, equal_nan=True):
                met = typical.and_rows(inputs.rows)
        return WhatIf(partial(wrap_model, self.model, settings=settings), inputs, typical, met, seed=settings.seed)

    def _wrapped(self, settings: ExplanationSettings) -> tuple[Model, Inputs]:
        stand_in = self.rows.head(1) if isinstance(self.rows, pd.DataFrame) else self.rows
        inputs = read_inputs(
            self.rows, stand_in if self.background is None else self.background, declared_columns(self.model)
        )
        return wrap_model(self.model, inputs, settings), inputs


def _columns(table: object, names: Sequence[str], what: str) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"features chooses among named columns. {what} must then be a data frame.")
    return require_columns(table, names, what)
