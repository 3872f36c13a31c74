"""The form in which a model gets its rows, decided once from what it is and what the user passed."""

from __future__ import annotations

import importlib
import inspect
import re
import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.adapters.libraries import (
    booster_of,
    column_positions,
    is_a,
    is_estimator,
    owner_of,
    readers_of,
    stored_columns,
)
from gamelens.explain.adapters.tables import Batch, Entry
from gamelens.explain.adapters.torch_models import TorchGuard, as_tensor
from gamelens.explain.inputs import Inputs

if TYPE_CHECKING:
    import pandas as pd
    import torch

    from gamelens.explain.adapters.frames import IndexableFrame

Takes = Literal["arrays", "tensors", "frames"]
ANNOTATIONS = {
    "arrays": r"\b(ndarray|NDArray)\b",
    "tensors": r"(?<![\w.])(torch\.)?\w*Tensor\b",
    "frames": r"\bDataFrame\b",
}
ADVICE = 'For another form, pass takes="arrays", "tensors" or "frames" (on the command line, --takes).'

# Rows for each call. NumPy code is fastest while its arrays stay in cache; frames and libraries cost more per call.
FUNCTION_BATCH = 8_192
FRAME_BATCH = 32_768
LIBRARY_BATCH = 131_072


@dataclass(frozen=True)
class Form:
    kind: str  # one of Takes
    build: Callable[[Array], Batch]  # from a matrix of the inputs
    positions: list[int] | None  # of the columns that the model reads, if not all in order
    batch: int
    advice: str = ""  # for when the model fails


def form_of(model: Any, inputs: Inputs, takes: Takes | None, guard: TorchGuard | None) -> Form:
    if takes not in (None, *typing.get_args(Takes)):
        raise InputError(f'takes must be "arrays", "tensors" or "frames", not {takes!r}.')
    owner, names = owner_of(model), stored_columns(model)
    positions = column_positions(model, inputs.columns)
    positions = None if positions == list(range(len(inputs.columns))) else positions
    if is_estimator(owner) and (form := _fitted_form(owner, names, inputs, positions)):
        if takes not in (None, form.kind):
            raise InputError(f"The {type(owner).__name__} gets {form.kind}, as in fitting. Leave out takes (--takes).")
        return form
    is_module = is_a(owner, "torch.nn", "Module")
    is_agent = not is_module and all(hasattr(owner, name) for name in ("feature_names", "policy", "act"))
    if is_agent and takes in (None, "arrays"):
        return Form("arrays", partial(_floats, inputs, positions), positions, FUNCTION_BATCH)

    given_tensors = inputs.tensor is not None or any(entry.tensor is not None for entry in inputs.entries)
    usual = "tensors" if is_module or given_tensors else "frames" if inputs.named and not inputs.entries else "arrays"
    annotated = _annotated_forms(model.forward if is_module and model is owner else model)
    kind = takes or (usual if usual in annotated or not annotated else annotated[0])
    batch = LIBRARY_BATCH if is_estimator(owner) else FRAME_BATCH if kind == "frames" else FUNCTION_BATCH
    build: Callable[[Array], Batch]
    if kind == "frames":
        is_known = takes is not None or bool(annotated)
        build = partial(inputs.frame, positions=positions) if is_known else partial(_indexable, inputs, positions)
    elif kind == "arrays" and inputs.entries and names is None:
        build = partial(inputs.observations, convert=lambda cells, _: cells)
    elif kind == "arrays":
        build = partial(inputs.array, positions=positions)
    else:
        importlib.import_module("torch")
        as_given = given_tensors and not is_module
        like = None if guard is None or as_given else guard.like
        batch = batch if like is None or like.device.type == "cpu" else LIBRARY_BATCH
        if inputs.entries and names is None:
            build = partial(inputs.observations, convert=partial(_entry_as_tensor, like, as_given and takes is None))
        else:
            keep_integers = as_given or (guard is not None and guard.embeds)
            build = partial(_tensor, inputs, positions, inputs.tensor if like is None else like, keep_integers)
    return Form(kind, build, positions, batch, ADVICE)


def _fitted_form(
    estimator: object, names: list[str] | None, inputs: Inputs, positions: list[int] | None
) -> Form | None:
    """None if the estimator keeps no record of its input, as when a pipeline begins with the user's own step."""
    from gamelens.explain.adapters.column_types import DistinctValues, conversions

    readers = list(readers_of(estimator))
    libraries = {booster_of(reader)[0] for reader in readers}
    widths = [reader.n_features_in_ for reader in readers if getattr(reader, "n_features_in_", None)]
    if names is None and not widths and libraries == {None}:
        return None
    chosen = list(range(len(inputs.columns))) if positions is None else positions
    if (width := len(names) if names else widths[0] if widths else len(chosen)) != len(chosen):
        raise InputError(f"The model reads {width} features, but the rows have {len(chosen)} columns.")
    converters = conversions(estimator, DistinctValues(inputs, chosen), inputs.named)

    labels = [inputs.columns[j] for j in chosen]
    # LightGBM's names have lost their spaces, which an estimator beside it may know.
    if names and [name.replace(" ", "_") for name in names] != [str(label).replace(" ", "_") for label in labels]:
        labels = list(names)

    def frame(matrix: Array) -> pd.DataFrame:
        import pandas as pd

        rows = inputs.frame(matrix, positions)
        for k, convert in converters.items():
            j = chosen[k]
            codes, numbers = pd.factorize(matrix[:, j], use_na_sentinel=False)
            distinct = pd.Series(inputs.column(numbers, j), dtype=inputs.dtypes[j], name=inputs.columns[j])
            cells = convert(distinct).take(codes)
            rows.isetitem(k, pd.Series(getattr(cells, "array", cells), dtype=cells.dtype, copy=False))
        rows.columns = labels if names is None else [str(label) for label in labels]
        return rows

    fitted_on_arrays = names is None or names == [f"Column_{j}" for j in range(len(names))]
    if fitted_on_arrays and not converters:
        return Form("arrays", partial(inputs.array, positions=positions), positions, LIBRARY_BATCH)
    if names is None and libraries == {None}:
        return Form("arrays", lambda matrix: frame(matrix).to_numpy(), positions, LIBRARY_BATCH)
    return Form("frames", frame, positions, LIBRARY_BATCH)


def _annotated_forms(function: Callable[..., object]) -> list[str]:
    """The forms that the annotation of the first parameter allows."""
    try:
        annotation = next(iter(inspect.signature(function).parameters.values())).annotation
    except (TypeError, ValueError, StopIteration):
        return []
    if isinstance(annotation, str):
        with suppress(Exception):  # it may name what was imported for type checkers only
            annotation = next(iter(inspect.signature(function, eval_str=True).parameters.values())).annotation
    text = str(getattr(annotation, "__value__", annotation))
    return [kind for kind, pattern in ANNOTATIONS.items() if re.search(pattern, text)]


def _floats(inputs: Inputs, positions: list[int] | None, matrix: Array) -> Array:
    rows = inputs.numbers(matrix, positions)
    return rows if rows.dtype.kind == "f" else rows.astype(float)


def _indexable(inputs: Inputs, positions: list[int] | None, matrix: Array) -> IndexableFrame:
    from gamelens.explain.adapters.frames import for_one_call

    return for_one_call(inputs.frame(matrix, positions))


def _tensor(
    inputs: Inputs, positions: list[int] | None, like: torch.Tensor | None, keep_integers: bool, matrix: Array
) -> torch.Tensor:
    return as_tensor(inputs.numbers(matrix, positions), like, keep_integers)


def _entry_as_tensor(like: torch.Tensor | None, as_given: bool, cells: Array, entry: Entry) -> Array | torch.Tensor:
    if cells.dtype.kind not in "fiub" or (as_given and entry.tensor is None):
        return cells
    return as_tensor(cells, entry.tensor if like is None else like, keep_integers=True)
