"""`shapley_values`: the one entry to every model-agnostic estimator."""

import math
from collections.abc import Hashable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from gamelens.aliases import Array, Progress, no_progress
from gamelens.errors import InputError, require_count
from gamelens.explain import plan
from gamelens.explain.adapters.choices import WholeNumbers
from gamelens.explain.adapters.forms import Takes
from gamelens.explain.adapters.libraries import declared_columns
from gamelens.explain.adapters.tables import TableLike
from gamelens.explain.affine import has_fast_path
from gamelens.explain.attribution import Attribution
from gamelens.explain.estimation import Estimation
from gamelens.explain.forests.shortcut import from_own_trees
from gamelens.explain.inputs import Inputs, read_groups, read_inputs, read_weights
from gamelens.explain.models import Model, require_repeatable
from gamelens.explain.problem import Problem

LEAST_CHECKED = 1000  # rows on which the model must repeat itself, if the budget allows
MOST_CHECKED_CELLS = 4_000_000
ROWS_PER_CHECKED_ROW = 200  # of those that the job is sure to take
SPARE_ROWS_PER_REPEAT = 20  # so that the check leaves most of the budget to the estimate
BACKGROUND_BLOCKS = 10


def shapley_values(
    model: object,
    rows: TableLike,
    background: TableLike,
    method: str = "auto",
    budget: int | None = None,
    seed: int = 0,
    *,
    tolerance: float | None = None,
    weights: ArrayLike | None = None,
    groups: Mapping[str, Sequence[Hashable]] | None = None,
    stochastic: bool = False,
    background_is_sample: bool = False,
    takes: Takes | None = None,
    whole_numbers: WholeNumbers | None = None,
    progress: Progress = no_progress,
) -> Attribution:
    """Interventional Shapley values of `model` at `rows`, against the whole `background`.

    Args:
        model: a function of a batch of rows, an agent, a torch module, or a fitted model of scikit-learn,
            XGBoost, LightGBM or CatBoost. A classifier is explained through its probabilities, or else its scores.
        rows, background: arrays or tensors (n, features), or data frames or dicts, which are matched by name.
        method: "auto", "exact", "interpolation", "permutation", "kernel", "sampling" or "partition".
        budget: the most model rows to spend on each explained row.
        tolerance: stop sampling a row once the norm of its standard errors is this share of the norm of its values.
            The default is 0.02, but a `budget` given alone is spent in full.
        weights: one for each background row. A Series is matched by its index.
        groups: name -> columns that are credited together.
        stochastic: the model is noisy; explain its mean.
        background_is_sample: the background was drawn from a larger set, and `importance` should cover that draw.
        takes: "arrays", "tensors" or "frames", for a function that needs another form than that of `rows`.
        whole_numbers: whether outputs that are whole numbers are "choices", each explained as a 0/1 output, or
            "amounts". By default floats are amounts, and integers that could be either are refused. "ask" refuses
            such floats too.
    """
    require_count("seed", seed, least=0)
    inputs = read_inputs(rows, background, declared_columns(model))
    return attribute(
        Model(model, inputs, takes=takes, whole_numbers=whole_numbers, seed=seed),
        inputs,
        method,
        budget,
        seed,
        tolerance=tolerance,
        weights=weights,
        groups=groups,
        stochastic=stochastic,
        background_is_sample=background_is_sample,
        progress=progress,
    )


def attribute(
    function: Model,
    inputs: Inputs,
    method: str,
    budget: int | None,
    seed: int,
    *,
    tolerance: float | None,
    weights: ArrayLike | None,
    groups: Mapping[str, Sequence[Hashable]] | None,
    stochastic: bool,
    background_is_sample: bool,
    progress: Progress,
    pairs: bool = False,
    for_pairs: bool = False,
) -> Attribution:
    """`shapley_values` of a model that is already wrapped, on any rows in the encoding that it was wrapped for.

    With `pairs`, the result also holds the interactions, where they can be had. With `for_pairs` as well, the budget
    and the tolerance are for values and pairs together.
    """
    _check_options(method, budget, tolerance)
    require_count("The number of background rows", len(inputs.background), most=plan.MAX_BACKGROUND)
    names, owners = read_groups(groups, inputs.columns)
    shares = read_weights(weights, len(inputs.background), inputs.background_index)
    kept = shares > 0
    blocks = min(BACKGROUND_BLOCKS, int(kept.sum())) if background_is_sample else 1
    problem = Problem(function, inputs.rows, inputs.background[kept], shares[kept], owners, stochastic, blocks)
    if tolerance is None:
        usual = plan.PAIRS_TOLERANCE if for_pairs else plan.DEFAULT_TOLERANCE
        tolerance = usual if budget is None else 0.0
    effort = _Effort(method, budget, tolerance, seed, progress, pairs, for_pairs)
    result = from_own_trees(problem, effort.on_checked, progress, pairs) if method in ("auto", "exact") else None
    result = result or effort.on_black_box(problem)
    result = replace(result, data=_feature_values(inputs, owners), feature_names=names)
    result = replace(result, notes=(*result.notes, *function.notes))
    if outputs := function.output_names:
        labels = {name: function.label(name) for name in outputs}
        return replace(result, output_names=outputs, choices=function.choices, labels=labels)
    return replace(result, output_names=("only",)).for_output(0)


@dataclass(frozen=True)
class _Effort:
    method: str
    budget: int | None
    tolerance: float
    seed: int
    progress: Progress
    pairs: bool
    for_pairs: bool

    def on_black_box(self, problem: Problem) -> Attribution:
        plans, table = self._plans(problem), np.concatenate([problem.rows, problem.background])
        predictions = problem.model.on(table)
        if problem.stochastic:
            return self._run(problem.with_predictions(predictions), plans)
        plans = _after_repeating(problem.model, table, predictions, plans)
        return replace(self._run(problem.with_predictions(predictions), plans), predictions=predictions[: len(plans)])

    def on_checked(self, problem: Problem) -> Attribution:
        """For a problem that has its predictions, and cannot be noisy."""
        return self._run(problem, self._plans(problem))

    def _plans(self, problem: Problem) -> list[plan.Plan]:
        plans = plan.plan_rows(problem, self.method, self.budget, has_fast_path(problem.model), self.for_pairs)
        plan.require_affordable(sum(p.least if self.tolerance or p.method == "exact" else p.budget for p in plans))
        return plans

    def _run(self, problem: Problem, plans: list[plan.Plan]) -> Attribution:
        return Estimation(problem, plans, self.tolerance, self.seed, self.progress, self.pairs).run()


def _after_repeating(model: Model, table: Array, predictions: Array, plans: list[plan.Plan]) -> list[plan.Plan]:
    """Refuse a model that does not repeat its predictions, and take the cost of that check out of the plans."""
    spare = min(p.budget - p.least for p in plans) * len(plans)
    # Noise that passes this check can touch only a few hundred of the rows that the job is sure to take.
    # Exact values by a fast path take none through the model.
    has_fast = has_fast_path(model)
    certain = sum(p.least for p in plans if p.method != "exact" or not has_fast)
    most = MOST_CHECKED_CELLS // max(table.shape[1], predictions.shape[1])
    wanted = min(max(LEAST_CHECKED, certain // ROWS_PER_CHECKED_ROW), most)
    extra = max(0, min(wanted - len(table), spare // SPARE_ROWS_PER_REPEAT))
    # As in the estimate itself: on its thin matrices, BLAS's threads only wait for each other.
    in_one_thread = extra > LEAST_CHECKED and model.is_thread_safe
    with threadpool_limits(1, "blas") if in_one_thread else nullcontext():
        require_repeatable(model, table, predictions, extra)
    return [replace(p, budget=p.budget - math.ceil(extra / len(plans))) for p in plans]


def _check_options(method: str, budget: int | None, tolerance: float | None) -> None:
    if method not in plan.METHODS:
        raise InputError(f"Unknown method {method!r}. Choose from: {', '.join(plan.METHODS)}.")
    if budget is not None:
        require_count("budget", budget)
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < np.inf):
        raise InputError(f"tolerance must be a positive number, not {tolerance!r}.")


def _feature_values(inputs: Inputs, owners: Array) -> Array:
    """The explained rows with a column for each feature. A group of several columns has no one value."""
    _, first, sizes = np.unique(owners, return_index=True, return_counts=True)
    data = inputs.array(inputs.rows)[:, first]
    return data if (sizes == 1).all() else np.where(sizes == 1, data, np.nan)
