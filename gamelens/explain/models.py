"""Whatever model a user brings, as one function from a matrix to (rows, outputs)."""

import sys
import typing
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.adapters.choices import WholeNumbers
from gamelens.explain.adapters.forms import Takes, form_of
from gamelens.explain.adapters.libraries import not_fitted, owner_of, predictor_of
from gamelens.explain.adapters.outputs import OutputTable
from gamelens.explain.adapters.results import AmbiguousResult, Block, ResultReader
from gamelens.explain.adapters.tables import Batch
from gamelens.explain.adapters.torch_models import TorchGuard
from gamelens.explain.inputs import Inputs

MAX_BATCH_CELLS = 4_000_000
MOVED_ROWS, LARGEST_MOVE = 100, 0.1  # to tell amounts that happen to be whole from choices
MOST_PADDING = 4  # further rows, to tell a first result's rows from its outputs
ROWS_ALONE = 5
ROUNDING_STEPS = 64  # of the model's precision, by which a repeated output may differ
BATCH_ROUNDING_OF_SIZE, BATCH_ROUNDING_OF_RANGE = 1e-5, 1e-3


class Model:
    """Its outputs' names, choices and precision are known after the first call."""

    def __init__(
        self,
        model: Any,
        inputs: Inputs,
        *,
        takes: Takes | None = None,
        whole_numbers: WholeNumbers | None = None,
        seed: int = 0,
    ) -> None:
        if whole_numbers not in (None, *typing.get_args(WholeNumbers)):
            raise InputError(f'whole_numbers must be "choices" or "amounts", not {whole_numbers!r}.')
        self.source, self._inputs, self._whole_numbers = model, inputs, whole_numbers
        self._predictor = predictor_of(model)
        guard = TorchGuard(self._predictor.function, owner_of(model), seed) if "torch" in sys.modules else None
        self._predict = guard or self._predictor.function
        self.is_thread_safe = getattr(model, "thread_safe", False)
        self.may_have_threads = guard is not None  # torch's, which do not yield to those of BLAS
        self._form = form_of(model, inputs, takes, guard)
        self.takes = self._form.kind
        self.positions = self._form.positions  # of the columns that the model reads, if not all in order
        self.batch = max(1, min(self._form.batch, MAX_BATCH_CELLS // len(inputs.columns)))
        self.precision = float(np.finfo(float).eps)
        self.output_names: tuple[str, ...] | None = None  # empty for a single output
        self.choices: Mapping[str, tuple[str, ...]] = {}  # each decision's name -> the outputs of its alternatives
        self._reader = ResultReader(self._form.advice)
        self._outputs: OutputTable | None = None

    def __call__(self, matrix: Array) -> Array:
        """The model may overwrite `matrix`."""
        if self._outputs is not None:
            return self._outputs.matrix(self._run(matrix))
        first = self._run_first(matrix)
        integer_inputs = any(self._inputs.dtypes[j].kind in "iu" for j in self.positions or range(matrix.shape[1]))
        outputs = OutputTable(
            first, self._survey, self._off_the_grid, self._predictor, self._whole_numbers, integer_inputs
        )
        self._adopt(outputs)
        return outputs.matrix(first)

    def admit_choices(self) -> bool:
        """Give an output to each further alternative of a choice that calls have met so far, if there are any."""
        if self._outputs is None or not self._outputs.admit_choices():
            return False
        self._adopt(self._outputs)
        return True

    def _adopt(self, outputs: OutputTable) -> None:
        self.precision, self.output_names, self.choices = outputs.precision, outputs.names, outputs.choices
        if declared := getattr(self.source, "declared_choices", None):  # outputs that are chances already
            self.choices = {**declared, **outputs.choices}
            outputs.labels |= {name: f"chance of {name}" for names in declared.values() for name in names}
        self._outputs = outputs

    def on(self, table: Array) -> Array:
        """Finite float64 predictions for any number of rows, which stay as they are."""
        # Each part is copied at once, since a model may reuse the array that it returns.
        starts = range(0, len(table), self.batch)
        parts = [self(table[start : start + self.batch].copy()).astype(float) for start in starts]
        return require_finite(np.concatenate(parts))

    def numbers(self, matrix: Array) -> Array:
        """The columns that the model reads, as float64."""
        return np.ascontiguousarray(self._inputs.numbers(matrix, self.positions), float)

    def as_given(self, matrix: Array) -> Batch:
        """These rows in the form that the model gets them."""
        return self._form.build(matrix)

    def label(self, output_name: str) -> str:
        """The output's wording for sentences, such as "probability of red"."""
        return self._outputs.labels.get(output_name, output_name) if self._outputs else output_name

    @property
    def only_name(self) -> str:
        """What to call its output, if it has a single one."""
        return next(iter(self._outputs.labels if self._outputs else ()), "") or "output"

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know about the outputs, from all calls so far."""
        notes = self._outputs.notes() if self._outputs else []
        if self._predictor.role == "score" and not hasattr(owner_of(self.source), "predict_proba"):
            notes.append("The model gives no probabilities, so its scores are explained.")
        return tuple(notes)

    @property
    def is_plain_call(self) -> bool:
        """Whether the outputs are just what `source(rows)` returns, with no choice expanded."""
        return self._predictor.function is self.source and not (self._outputs and self._outputs.has_decisions)

    def _run(self, matrix: Array) -> list[Block]:
        rows = self._form.build(matrix)
        try:
            result = self._predict(rows)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            if type(error).__name__.endswith("NotFittedError") and hasattr(owner_of(self.source), "fit"):
                raise not_fitted(owner_of(self.source)) from error
            cause = str(error).partition("Stack trace:")[0].strip().rstrip(".")
            raise InputError(
                f"The model failed on {_described(rows)}: {type(error).__name__}: {cause}. {self._form.advice}".strip()
            ) from error
        try:
            return self._reader.read(result, len(matrix))
        except AmbiguousResult:
            if self._outputs is None:
                raise
            raise InputError("The form of the model's result changed from one call to the next.") from None

    def _run_first(self, matrix: Array) -> list[Block]:
        """Three lists of three could be rows or outputs, and one row shows no shape. More rows settle both for good."""
        least = max(len(matrix), 2)
        for count in range(least, least + MOST_PADDING):
            try:
                blocks = self._run(matrix[np.arange(count) % len(matrix)])
            except AmbiguousResult:
                continue
            return [replace(block, values=block.values[: len(matrix)].copy()) for block in blocks]
        raise InputError("The model returns as many outputs as it is given rows. It must return a fixed number.")

    def _survey(self) -> Iterator[list[Block]]:
        table = np.concatenate([self._inputs.rows, self._inputs.background])
        return (self._run(table[start : start + self.batch]) for start in range(0, len(table), self.batch))

    def _off_the_grid(self) -> Iterator[list[Block]]:
        inputs = self._inputs
        floats = [j for j, dtype in enumerate(inputs.dtypes) if dtype.kind == "f" and j not in inputs.levels]
        table = np.concatenate([inputs.rows[:MOVED_ROWS], inputs.background[:MOVED_ROWS]])
        moves = np.random.default_rng(0).uniform(0, LARGEST_MOVE, (len(table), len(floats)))
        table[:, floats] += moves.astype(table.dtype)
        with suppress(InputError):  # a model need not take such rows
            yield self._run(table)


def _described(rows: Batch) -> str:
    if isinstance(rows, dict):
        return f"a dict with the keys {list(rows)}"
    if hasattr(rows, "columns"):
        return f"a data frame of {len(rows):,} rows with the columns {list(rows.columns)!s:.300}"
    return f"{'an array' if isinstance(rows, np.ndarray) else 'a tensor'} of {rows.dtype}, shaped {tuple(rows.shape)}"


def require_finite(outputs: Array) -> Array:
    if not np.isfinite(outputs).all():
        raise InputError(
            "The model returned NaN or infinity. It must give a number for the rows, the background, "
            "and every row that mixes the two."
        )
    return outputs


def require_repeatable(model: Model, table: Array, predictions: Array, extra: int) -> None:
    """Refuse a model whose answer for a row is random, or depends on the other rows in the call.

    It may spend `extra` further rows: a few on their own, and the rest to catch rare noise, such as exploration.
    """
    # Large batches have nearly the same mean, so filling gaps with it shows only in a row that comes alone.
    alone = np.argsort(~np.isnan(table).any(axis=1), kind="stable")[: min(extra, ROWS_ALONE)]
    again = np.arange(len(table) + extra - len(alone)) % len(table)
    repeated, cut = table[again], max(1, len(table) // 3)

    def in_two_calls() -> Array:
        return np.concatenate([model.on(repeated[cut:]), model.on(repeated[:cut])])

    regrouped = in_two_calls()
    gap = np.abs(np.roll(regrouped, cut, axis=0) - predictions[again]).max(axis=0)
    for row in alone:
        with suppress(InputError):  # a model need not take a single row
            gap = np.maximum(gap, np.abs(model.on(table[[row]])[0] - predictions[row]))
    size = np.abs(predictions).max(axis=0)
    rounding = ROUNDING_STEPS * model.precision * size
    if (gap <= rounding).all():
        return
    if (np.abs(in_two_calls() - regrouped).max(axis=0) > rounding).any():
        raise InputError(
            "The model is stochastic: it gave different outputs for the same rows, and its noise would be reported "
            "as attributions. Explain its deterministic policy, or pass stochastic=True to explain its mean."
        )
    # Single precision rounds differently in batches of different sizes, and that is harmless.
    if (gap > BATCH_ROUNDING_OF_SIZE * size + BATCH_ROUNDING_OF_RANGE * np.ptp(predictions, axis=0)).any():
        raise InputError(
            "The model's output for a row depends on the other rows in the call, on earlier calls, or on chance."
        )
