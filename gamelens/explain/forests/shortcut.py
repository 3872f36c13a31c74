"""Values from a model's own trees: by TreeSHAP where its output is their sum, and else by mixing rows within them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gamelens.aliases import Array, Progress
from gamelens.errors import InputError
from gamelens.explain.attribution import Attribution
from gamelens.explain.exact import exact_costs
from gamelens.explain.forests.kernel import explain_trees
from gamelens.explain.forests.mixing import mixed_by_trees
from gamelens.explain.forests.own_trees import OwnTrees, checked, read_trees, reader_of
from gamelens.explain.forests.tree import Forest
from gamelens.explain.pairs import empty_pairs, lay_out
from gamelens.explain.problem import Problem

LEAST_MODEL_ROWS = 5_000  # a job of fewer is done before the trees are read
SAMPLED_ROW = 200_000  # model rows that sampling may be expected to spend on a row
STEPS_FOR_A_VISIT = 3  # of a row down a tree, in the time that TreeSHAP takes a row through a node
ROWS_AT_ONCE = 2048  # so that a walk's tables stay in cache


def from_own_trees(
    problem: Problem, estimate: Callable[[Problem], Attribution], progress: Progress, pairs: bool
) -> Attribution | None:
    """As `estimate` would return it. None leaves the model a black box, which is slower but means the same."""
    if problem.stochastic or (reader := reader_of(problem.model.source)) is None:
        return None
    costs = exact_costs(problem, np.arange(len(problem.rows)), fast=True)
    if np.minimum(costs, SAMPLED_ROW).sum() < LEAST_MODEL_ROWS:
        return None
    own = None
    with suppress(InputError):  # a kind of model that is not read; the black box repeats any other complaint
        read = read_trees(problem, reader)
        own = checked(read, problem) if read and _pays(read.forest, problem, costs) else None
    if own is None:
        return None
    if own.link:
        return _adding_up(estimate(mixed_by_trees(problem, own, own.link)), own, problem.weights)
    with suppress(InputError):  # a path with more features than TreeSHAP takes
        found = _by_tree_shap(problem.with_predictions(own.predictions), own, progress, pairs)
        return _adding_up(found, own, problem.weights)
    return None


def _pays(forest: Forest, problem: Problem, costs: Array) -> bool:
    """TreeSHAP takes every row through every node. A prediction follows one path."""
    if forest.link:
        return all(tree.leaves.shape[1] == 1 for tree in forest.trees)  # as mixing needs
    nodes = np.array([len(tree.left) for tree in forest.trees])
    visits = nodes.sum() * (problem.blocks * len(problem.rows) + len(problem.background))
    steps = costs.sum() * np.log2(nodes + 1).sum()
    return costs.max() > SAMPLED_ROW or STEPS_FOR_A_VISIT * visits <= steps


def _by_tree_shap(problem: Problem, own: OwnTrees, progress: Progress, with_pairs: bool) -> Attribution:
    count = len(problem.rows)
    rows, background = np.split(own.table, [count])
    by_block = np.zeros((count, problem.blocks, problem.features, problem.outputs))
    pairs = empty_pairs(problem) if with_pairs else None
    for first in range(0, count, ROWS_AT_ONCE):
        part = slice(first, min(first + ROWS_AT_ONCE, count))
        own_pairs = None if pairs is None else pairs[part]
        for block, members in enumerate(problem.in_block):
            others, weights = background[members], problem.weights[members]
            values, _ = explain_trees(
                own.trees, rows[part], others, weights, problem.outputs, own.owners, pairs=own_pairs
            )
            by_block[part, block, : values.shape[1]] = values
        progress("Explaining rows", part.stop, count)

    values = by_block.sum(axis=1)
    values[np.abs(values) <= problem.dust] = 0
    return Attribution(
        values=values,
        stderr=np.zeros_like(values),
        base_values=np.tile(problem.base + problem.level, (count, 1)),
        predictions=own.predictions[:count],
        data=problem.rows,
        feature_names=(),
        method="exact",
        background_size=len(background),
        model_rows=np.zeros(count, np.int64),
        background_spread=problem.spread_of(by_block),
        pairs=None if pairs is None else lay_out(pairs, values, problem.dust),
        pair_stderr=None if pairs is None else np.zeros(pairs.shape),
    )


def _adding_up(found: Attribution, own: OwnTrees, weights: Array) -> Attribution:
    """The model's own rounding is shared out, so that each row adds up to the very prediction."""
    predictions, others = np.split(own.predictions, [len(found.values)])
    level = others[0]  # so that sums lose nothing to a large offset
    base = weights @ (others - level)
    sizes = np.abs(found.values).sum(axis=1, keepdims=True)
    rounding = (predictions - level - base - found.values.sum(axis=1))[:, None]
    shared = rounding * np.abs(found.values) / np.where(sizes > 0, sizes, 1)
    if found.pairs is not None:
        diagonal = np.arange(shared.shape[1])
        found.pairs[:, diagonal, diagonal] += shared
    base_values = np.tile(base + level, (len(predictions), 1))
    return replace(found, values=found.values + shared, base_values=base_values, predictions=predictions)
