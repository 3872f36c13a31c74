"""A user's model as its own trees, if those give its predictions on the rows, the background and mixes of the two."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.adapters.libraries import is_a, method_of, owner_of
from gamelens.explain.adapters.tables import is_sparse
from gamelens.explain.forests import lightgbm_trees, sklearn_trees, xgboost_trees
from gamelens.explain.forests.links import BOTH_CLASSES, LOGISTIC, Link
from gamelens.explain.forests.pipelines import is_patched, owners_after, steps_and_last
from gamelens.explain.forests.rounding import intercept_holds, linked_intercept, noticeable_rounding
from gamelens.explain.forests.tree import Forest, Tree, add_up
from gamelens.explain.models import ROWS_ALONE, require_repeatable
from gamelens.explain.problem import Problem

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Reader = Callable[[object, str, Mapping[str, object]], Forest | None]  # of a model, a method and its keywords
READERS: dict[str, Reader] = {
    "xgboost": xgboost_trees.forest_of,
    "lightgbm": lightgbm_trees.forest_of,
    "sklearn": sklearn_trees.forest_of,
}
CHECKED_MIXES = 1000
CELLS_AT_ONCE = 2**22  # that the steps of a pipeline give


@dataclass(frozen=True)
class Unchecked:
    forest: Forest
    steps: Sequence[BaseEstimator]  # of a pipeline, before the trees
    owners: Array  # the feature behind each column that the trees are given


@dataclass(frozen=True)
class OwnTrees:
    """The model's outputs are `link.outputs` of the trees' sums plus the intercept, or without a link just that."""

    trees: Sequence[Tree]
    table: Array  # (rows and then background rows, columns): what the trees compare, without columns that none reads
    owners: Array  # (columns,)
    predictions: Array  # (rows and then background rows, outputs): the model's own
    margins: Array  # (the same rows, sums): with the intercept
    intercept: Array
    link: Link | None


def reader_of(model: object) -> Reader | None:
    """By the library of its last step. A subclass or a patched object may do anything, and has none."""
    _, last = steps_and_last(owner_of(model))
    return None if is_patched(last) else READERS.get(type(last).__module__.partition(".")[0])


def read_trees(problem: Problem, reader: Reader) -> Unchecked | None:
    source = problem.model.source
    steps, last = steps_and_last(owner_of(source))
    forest = reader(last, method_of(source), source.keywords if isinstance(source, partial) else {})
    if forest is None or not any(tree.left[0] >= 0 for tree in forest.trees):
        return None
    owners = owners_after(steps, problem.owners[problem.model.positions or slice(None)])
    return None if owners is None else Unchecked(forest, steps, owners)


def checked(read: Unchecked, problem: Problem) -> OwnTrees | None:
    given = np.concatenate([problem.rows, problem.background])
    known = problem.model.on(given)
    if read.steps:  # a step of the user's own may be noisy, or look at the other rows
        require_repeatable(problem.model, given, known, extra=ROWS_ALONE)
    columns = np.unique(np.concatenate([tree.feature[tree.left >= 0] for tree in read.forest.trees]))
    if (table := _compared(read, problem, given, columns)) is None:
        return None
    owners = read.owners[columns]
    trees = [tree._replace(feature=columns.searchsorted(tree.feature)) for tree in read.forest.trees]

    # Trees or steps that were misread could agree with the model on every given row, and differ on those between.
    rng = np.random.default_rng(0)
    own, others = rng.integers([0, len(problem.rows)], [len(problem.rows), len(given)], (CHECKED_MIXES, 2)).T
    masks = rng.random((CHECKED_MIXES, problem.features)) < 0.5
    predictions = np.concatenate(
        [known, problem.model.on(np.where(masks[:, problem.owners], given[own], given[others]))]
    )
    with_mixes = np.concatenate([table, np.where(masks[:, owners], table[own], table[others])])
    count, link, precision = max(tree.outputs.stop for tree in trees), read.forest.link, read.forest.precision
    if link is LOGISTIC and (count, known.shape[1]) == (1, 2):
        link = BOTH_CLASSES
    elif count != known.shape[1]:  # as when amounts are explained as choices
        return None

    totals = add_up(trees, with_mixes, count)
    if link is None:
        holds = intercept_holds(predictions, totals, precision)
        intercept = np.median(predictions - totals.sums, axis=0) if holds else None
    else:
        intercept = linked_intercept(predictions, totals, precision, link)
    if intercept is None:
        return None
    margins = totals.sums + intercept
    if noticeable_rounding(predictions, link.outputs(margins) if link else totals.sums).any():
        return None
    return OwnTrees(trees, table, owners, known, margins[: len(given)], intercept, link)


def _compared(read: Unchecked, problem: Problem, matrix: Array, columns: Array) -> Array | None:
    """These columns of what the trees compare. A few rows at a time, since an encoder's output may be very wide."""
    parts, step = [], max(1, CELLS_AT_ONCE // len(read.owners))
    for start in range(0, len(matrix), step):
        rows: Any = problem.model.as_given(matrix[start : start + step].copy())
        for transformer in read.steps:
            rows = transformer.transform(rows)
        is_readable = isinstance(rows, np.ndarray) or is_sparse(rows) or is_a(rows, "pandas", "DataFrame")
        if not is_readable or rows.shape[1:] != read.owners.shape:
            return None
        parts.append(read.forest.compared(rows)[:, columns])
    return np.concatenate(parts)
