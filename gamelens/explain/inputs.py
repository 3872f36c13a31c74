"""Arrays and data frames as the numeric matrices that the estimators mix, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError

MAX_COLUMNS = 2_000


@dataclass(frozen=True)
class Inputs:
    rows: Array  # (rows, columns)
    background: Array  # (background rows, columns)
    columns: list[Any]
    named: bool  # the user gave a data frame
    dtypes: list[Any]  # of a data frame's columns
    levels: dict[int, Any]  # for a column that the matrices hold as codes: its distinct values
    tensor: Any = None  # the rows, if they came as a torch tensor

    def frame(self, matrix: Array, positions: Sequence[int] | None = None) -> Any:
        """A data frame with the user's own column names and types."""
        import pandas as pd

        positions = range(len(self.columns)) if positions is None else positions
        if not self.levels and all(dtype == matrix.dtype for dtype in self.dtypes):
            whole = list(positions) == list(range(matrix.shape[1]))
            labels = [self.columns[j] for j in positions]
            return pd.DataFrame(matrix if whole else matrix[:, positions], columns=labels, copy=False)
        return pd.DataFrame({self.columns[j]: self._column(matrix, j) for j in positions}, copy=False)

    def array(self, matrix: Array, positions: Sequence[int] | None = None) -> Array:
        if self.levels:
            frame = self.frame(matrix, positions)
            nullable = all(dtype.kind in "fiub" for dtype in frame.dtypes) and not all(
                isinstance(d, np.dtype) for d in frame.dtypes
            )
            return frame.to_numpy(float, na_value=np.nan) if nullable else frame.infer_objects().to_numpy()
        return matrix if positions is None else matrix[:, positions]

    def _column(self, matrix: Array, j: int) -> Any:
        if j in self.levels:
            return self.levels[j].take(matrix[:, j].astype(np.intp))
        return matrix[:, j].astype(self.dtypes[j], copy=False)


def read_inputs(rows: Any, background: Any, model_columns: Sequence[Any] | None = None) -> Inputs:
    """Check and encode. Data frames are matched by column name; `model_columns` names the columns of arrays."""
    tensor = rows.detach() if hasattr(rows, "detach") else None
    rows, background = _two_dimensional(rows, "rows"), _two_dimensional(background, "background")
    frames = [table for table in (rows, background) if hasattr(table, "columns")]
    if len(frames) == 2:
        _require_same_columns(rows, background)
        background = background[rows.columns]
    if rows.shape[1] != background.shape[1]:
        raise InputError(f"The rows have {rows.shape[1]} columns, but the background has {background.shape[1]}.")
    if frames:
        return _encode(rows, background, list(frames[0].columns), named=True)

    if model_columns is not None and len(model_columns) != rows.shape[1]:
        raise InputError(f"The model reads {len(model_columns)} features, but the rows have {rows.shape[1]} columns.")
    columns = [f"feature {j}" for j in range(rows.shape[1])] if model_columns is None else list(model_columns)
    if rows.dtype.kind not in "fiub" or background.dtype.kind not in "fiub":
        return _encode(rows, background, columns, named=False)
    # Never the background's type alone: integer zeros would truncate the rows.
    dtype = np.result_type(rows, background)
    dtype = np.dtype(np.float32) if dtype == np.float16 else dtype
    return Inputs(
        np.array(rows, dtype, order="C"), np.array(background, dtype, order="C"), columns, False, [], {}, tensor
    )


def _two_dimensional(table: Any, name: str) -> Any:
    if hasattr(table, "to_frame"):  # a pandas Series is one row
        table = table.to_frame().T.infer_objects()
    elif hasattr(table, "toarray") or (hasattr(table, "columns") and not hasattr(table, "iloc")):
        raise InputError(f"The {name} must be a dense array or a pandas data frame, not {type(table).__name__}.")
    elif not hasattr(table, "columns"):
        if hasattr(table, "detach"):
            table = to_numpy(table)
        elif np.ma.is_masked(table):
            table = table.astype(float).filled(np.nan)
        array = np.atleast_2d(np.asarray(table))
        # NumPy would turn the numbers in a list that also holds text into text.
        table = np.atleast_2d(np.asarray(table, object)) if array.dtype.kind in "US" else array
    elif table.columns.has_duplicates:
        raise InputError(f"The {name} repeat the columns {list(table.columns[table.columns.duplicated()])}.")
    if table.ndim != 2 or 0 in table.shape:
        raise InputError(f"The {name} must be a table with at least one row and column, not of shape {table.shape}.")
    if table.shape[1] > MAX_COLUMNS:
        raise InputError(f"The {name} have {table.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}.")
    return table


def _require_same_columns(rows: Any, background: Any) -> None:
    for name, table, other in (("background", background, rows), ("rows", rows, background)):
        if missing := [column for column in other.columns if column not in table.columns]:
            raise InputError(f"The columns {missing} are missing from the {name}.")


def _encode(rows: Any, background: Any, columns: list[Any], named: bool) -> Inputs:
    import pandas as pd

    tables = [
        t if hasattr(t, "columns") else pd.DataFrame(t, columns=columns).infer_objects() for t in (rows, background)
    ]
    matrix = np.empty((len(rows) + len(background), len(columns)))
    dtypes, levels = [], {}
    for j, name in enumerate(columns):
        parts = [table[name] for table in tables]
        if len({pd.api.types.is_numeric_dtype(part) for part in parts if part.notna().any()}) > 1 and not any(
            isinstance(part.dtype, pd.CategoricalDtype) for part in parts
        ):
            raise InputError(f"Column {name!r} holds numbers in one of rows and background, and text in the other.")
        column = pd.concat(parts, ignore_index=True)
        if column.dtype == object and all(pd.api.types.is_numeric_dtype(part) for part in parts):  # True beside 1
            column = column.astype(float)
        if categorical := [part.dtype for part in parts[::-1] if isinstance(part.dtype, pd.CategoricalDtype)]:
            # The background's categories keep their codes, which some models were fitted on.
            known = categorical[0].categories
            categories = known.append(pd.Index(column.dropna().unique().tolist()).difference(known))
            column = column.astype(object).astype(pd.CategoricalDtype(categories, categorical[0].ordered))
        dtypes.append(column.dtype)
        kind = column.dtype.kind if isinstance(column.dtype, np.dtype) else "O"
        if kind in "fb" or (kind in "iu" and column.abs().max() < 2**53):  # float64 holds these exactly
            matrix[:, j] = column
        else:
            matrix[:, j], levels[j] = pd.factorize(column.array, sort=True, use_na_sentinel=False)
    return Inputs(matrix[: len(rows)], matrix[len(rows) :], columns, named, dtypes, levels)


def to_numpy(values: Any) -> Array:
    """Also from a torch tensor on any device and of any precision."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    return np.asarray(values)


def read_weights(weights: Any, size: int) -> Array:
    """Background weights that sum to one."""
    weights = np.ones(size) if weights is None else np.asarray(weights, float)
    if weights.shape != (size,) or not np.isfinite(weights).all() or weights.min() < 0 or weights.max() == 0:
        raise InputError(f"The weights must be {size} finite numbers, one for each background row, none negative.")
    return weights / weights.sum()


def read_groups(groups: Mapping[str, Sequence[Any]] | None, columns: list[Any]) -> tuple[tuple[str, ...], Array]:
    """The names of the features to credit, and which of them owns each column. Ungrouped columns stand alone."""
    if not isinstance(groups, Mapping | None):
        raise InputError("groups must map each group's name to a list of columns.")
    names: list[str] = []
    owners = np.full(len(columns), -1)
    for name, members in (groups or {}).items():
        if isinstance(members, str) or not len(members):
            raise InputError(f"Group {name!r} must list at least one column.")
        for member in members:
            if member not in columns and member not in range(len(columns)):
                raise InputError(f"Group {name!r} names {member!r}, which is not a column.")
            j = columns.index(member) if member in columns else member
            if owners[j] >= 0:
                raise InputError(f"Column {columns[j]!r} is in more than one group.")
            owners[j] = len(names)
        names.append(str(name))
    for j in np.flatnonzero(owners < 0):
        owners[j] = len(names)
        names.append(str(columns[j]))
    if len(set(names)) < len(names):
        raise InputError("A group has the name of a column outside it.")
    return tuple(names), owners
