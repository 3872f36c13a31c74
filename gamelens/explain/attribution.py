"""Shapley values with their errors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError

if TYPE_CHECKING:
    import shap


@dataclass(frozen=True)
class Attribution:
    """For each row, `base_values + values.sum(axis=1)` equals `predictions`."""

    values: Array  # (rows, features), or (rows, features, outputs)
    stderr: Array  # the same shape: zero where exact, NaN where the method gives none
    base_values: Array  # (rows,), or (rows, outputs)
    predictions: Array  # as base_values
    data: Array  # (rows, features): the explained rows; NaN for a group of several columns
    feature_names: tuple[str, ...]
    method: str
    background_size: int
    model_rows: Array  # (rows,): what each explained row cost
    output_names: tuple[str, ...] = ()  # empty for a model with one output
    notes: tuple[str, ...] = ()  # what a reader must know before trusting the values
    # Where the background is a sample, (rows, blocks, features[, outputs]): how far each block of it pulls the values.
    background_spread: Array | None = None
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each decision's alternatives, as outputs
    labels: Mapping[str, str] = field(default_factory=dict)  # each output's wording, such as "probability of red"
    # Where pairs were asked for, (rows, features, features[, outputs]), laid out as in `Interactions`.
    pairs: Array | None = None
    pair_stderr: Array | None = None

    def for_output(self, output: str | int) -> Self:
        """One output of several, by name or position."""
        if output not in (*self.output_names, *range(len(self.output_names))):
            raise InputError(f"There is no output {output!r}. The outputs are {list(self.output_names)}.")
        k = self.output_names.index(output) if isinstance(output, str) else output
        parts: dict[str, Any] = {name: array[..., k] for name, array in self._results().items()}
        return replace(self, output_names=(), choices={}, labels={}, **parts)

    def for_outputs(self, outputs: Sequence[str]) -> Self:
        """Some of the outputs, by name."""
        places = [self.output_names.index(name) for name in outputs]
        parts: dict[str, Any] = {name: array[..., places] for name, array in self._results().items()}
        return replace(self, output_names=tuple(outputs), choices={}, **parts)

    def for_rows(self, rows: Array) -> Self:
        """The rows at these positions, or where this mask is true."""
        arrays = self._results() | {"data": self.data, "model_rows": self.model_rows}
        parts: dict[str, Any] = {name: array[rows] for name, array in arrays.items()}
        return replace(self, **parts)

    def _results(self) -> dict[str, Array]:
        """The arrays that have an axis for outputs, if there are several."""
        names = ("values", "stderr", "base_values", "predictions", "background_spread", "pairs", "pair_stderr")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def to_shap(self) -> shap.Explanation:
        """A `shap.Explanation`, for shap's plots."""
        import shap

        return shap.Explanation(
            values=self.values,
            base_values=self.base_values,
            data=self.data,
            feature_names=list(self.feature_names),
            output_names=list(self.output_names) or None,
            error_std=self.stderr,
        )


def attribution_error(values: Array, true_values: Array) -> float:
    """The L2 norm of the difference from the true values, over the norm of the true values."""
    difference, size = float(np.linalg.norm(values - true_values)), float(np.linalg.norm(true_values))
    return difference / size if size else (np.inf if difference else 0.0)
