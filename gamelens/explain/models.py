"""Whatever model a user brings, as one function from a matrix to (rows, outputs)."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.inputs import Inputs, to_numpy

# Rows for each call. NumPy code is fastest while its arrays stay in cache; libraries want fewer, larger calls.
FUNCTION_BATCH = 8_192
LIBRARY_BATCH = 131_072
MAX_BATCH_CELLS = 4_000_000


def declared_columns(model: Any) -> list[Any] | None:
    """The columns that a model says it reads, in its order."""
    model = getattr(model, "__self__", model)  # such as forest.predict
    for attribute in ("feature_names_in_", "feature_names"):
        names = getattr(model, attribute, None)
        if names is not None:
            return [str(name) for name in names]
    return None


class Model:
    def __init__(self, model: Any, inputs: Inputs) -> None:
        self.source = model
        self.output_names: tuple[str, ...] | None = None  # known after the first call; empty for a single output
        self.precision = float(np.finfo(float).eps)
        self.positions = _positions(model, inputs)  # of the columns that the model reads, if not all in order
        self._predict, batch, takes_frames = _predictor(model)
        self.batch = max(1, min(batch, MAX_BATCH_CELLS // len(inputs.columns)))
        self._inputs = inputs
        self._takes_tensors = takes_frames is None and inputs.tensor is not None and not hasattr(model, "__self__")
        if takes_frames is None:
            takes_frames = inputs.named and self._needs_frames()
        self.takes_frames = takes_frames
        self.reads_by_position = not takes_frames and declared_columns(model) is None

    def __call__(self, matrix: Array) -> Array:
        """The model may overwrite `matrix`."""
        decode = self._inputs.frame if self.takes_frames else self._inputs.array
        try:
            rows = decode(matrix, self.positions)
            result = self._predict(self._inputs.tensor.new_tensor(rows) if self._takes_tensors else rows)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            raise InputError(f"The model failed on {len(matrix)} rows: {type(error).__name__}: {error}") from error
        return self._as_matrix(result, len(matrix))

    def on(self, table: Array) -> Array:
        """Finite float64 predictions for any number of rows, which stay as they are."""
        parts = [self(table[start : start + self.batch].copy()) for start in range(0, len(table), self.batch)]
        return require_finite(np.concatenate(parts, dtype=float))

    def numbers(self, matrix: Array) -> Array:
        """The columns that the model reads, as float64."""
        return np.ascontiguousarray(self._inputs.array(matrix, self.positions), float)

    def _needs_frames(self) -> bool:
        """A function that is given data frames gets them, unless it needs arrays or treats arrays alike."""
        sample = np.concatenate([self._inputs.rows[:1000], self._inputs.background[:1000]])
        results = {}
        for self.takes_frames in (True, False):
            try:
                results[self.takes_frames] = self(sample.copy())
            except InputError as error:
                # A wrapped estimator that rejects these names would accept a bare array, and misread it.
                if "feature name" in str(error).replace("_", " "):
                    raise
        if len(results) < 2:
            return False not in results
        return not np.allclose(results[True], results[False], rtol=1e-12, atol=0)

    def _as_matrix(self, result: Any, rows: int) -> Array:
        names = getattr(result, "columns", None)
        try:
            if isinstance(result, Mapping):
                names, result = list(result), np.stack([to_numpy(part) for part in result.values()], axis=1)
            if (
                isinstance(result, tuple | list)
                and np.ndim(to_numpy(result[0]))
                and isinstance(result, tuple) | (len(result) != rows)
            ):
                result = np.column_stack([to_numpy(part) for part in result])  # several heads
            result = to_numpy(result)
            result = result if result.dtype.kind == "f" else result.astype(float, casting=_casting(result))
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"The model must return numbers, one or several for each row: {error}") from error
        if result.ndim not in (1, 2) or len(result) != rows or not result.size:
            raise InputError(f"The model returned shape {result.shape} for {rows} rows. It must return one row each.")
        result = result.reshape(rows, -1)
        if self.output_names is None:
            self.precision = max(self.precision, float(np.finfo(result.dtype).eps))
            names = getattr(self.source, "classes_", None) if names is None else names
            if names is None or len(names) != result.shape[1]:
                names = [f"output {k}" for k in range(result.shape[1])]
            self.output_names = tuple(str(name) for name in names) if result.shape[1] > 1 else ()
        if result.shape[1] != max(1, len(self.output_names)):
            raise InputError("The model's number of outputs changed from one call to the next.")
        return result


def require_finite(outputs: Array) -> Array:
    if not np.isfinite(outputs).all():
        raise InputError(
            "The model returned NaN or infinity. It must give a number for the rows, the background, "
            "and every row that mixes the two."
        )
    return outputs


def require_repeatable(model: Model, table: Array, predictions: Array, extra: int) -> None:
    """Refuse a model whose answer for a row is random, or depends on the other rows in the call.

    `extra` further repeats catch noise that is rare, such as occasional exploration.
    """
    again = np.arange(len(table) + extra) % len(table)
    table, predictions, cut = table[again], predictions[again], max(1, len(table) // 3)
    regrouped = np.concatenate([model.on(table[cut:]), model.on(table[:cut])])
    gap = np.abs(np.roll(regrouped, cut, axis=0) - predictions).max(axis=0)
    size = np.abs(predictions).max(axis=0)
    rounding = 64 * model.precision * size
    if (gap <= rounding).all():
        return
    repeated = np.concatenate([model.on(table[cut:]), model.on(table[:cut])])
    if (np.abs(repeated - regrouped).max(axis=0) > rounding).any():
        raise InputError(
            "The model is stochastic: it gave different outputs for the same rows, and its noise would be reported "
            "as attributions. Explain its deterministic policy, or pass stochastic=True to explain its mean."
        )
    # Single precision rounds differently in batches of different sizes, and that is harmless.
    if (gap > 1e-5 * size + 1e-3 * np.ptp(predictions, axis=0)).any():
        raise InputError(
            "The model's output for a row depends on the other rows in the call, on earlier calls, or on chance."
        )


def _casting(result: Array) -> Any:
    return "unsafe" if result.dtype == object else "same_kind"


def _positions(model: Any, inputs: Inputs) -> list[int] | None:
    declared, given = declared_columns(model), [str(column) for column in inputs.columns]
    if declared is None or declared == given:
        return None
    if missing := [name for name in declared if name not in given]:
        raise InputError(f"The model reads the columns {missing}, which are missing from the rows.")
    return [given.index(name) for name in declared]


def _predictor(model: Any) -> tuple[Callable[[Any], Any], int, bool | None]:
    """The function to call, its batch size, and whether it takes data frames (None: find out)."""
    # A model of one of these libraries can only exist once the user has imported it.
    torch, xgboost = sys.modules.get("torch"), sys.modules.get("xgboost")
    named = declared_columns(model) is not None
    if torch and isinstance(model, torch.nn.Module):
        tensors = [t for t in (*model.parameters(), *model.buffers()) if t.is_floating_point()]
        like = tensors[0] if tensors else torch.empty(0, dtype=torch.float64)
        batch = FUNCTION_BATCH if like.device.type == "cpu" else LIBRARY_BATCH
        return partial(_call_torch, torch, model, like), batch, False
    if xgboost and isinstance(model, xgboost.Booster):
        return model.inplace_predict, LIBRARY_BATCH, named
    if hasattr(model, "fit"):
        for method in ("predict_proba", "decision_function", "predict"):
            if hasattr(model, method):
                return getattr(model, method), LIBRARY_BATCH, named
    if isinstance(model, type) or not callable(model):
        raise InputError(f"The model must be a function, a torch module or a fitted estimator, not {model!r}.")
    if hasattr(getattr(model, "__self__", None), "fit"):  # such as forest.predict
        return model, LIBRARY_BATCH, named or None
    return model, FUNCTION_BATCH, None


def _call_torch(torch: Any, module: Any, like: Any, rows: Array) -> Any:
    """Dropout and batch statistics are off during the call, and afterwards as the user had them."""
    training = [part for part in module.modules() if part.training]
    for part in training:
        part.training = False
    try:
        with torch.inference_mode():
            dtype = None if rows.dtype.kind in "iu" and _embeds(torch, module) else like.dtype
            return module(torch.as_tensor(rows).to(like.device, dtype).contiguous())
    finally:
        for part in training:
            part.training = True


def _embeds(torch: Any, module: Any) -> bool:
    return any(isinstance(part, torch.nn.Embedding) for part in module.modules())
