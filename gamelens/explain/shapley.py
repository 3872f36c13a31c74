"""`shapley_values`: the one entry to every model-agnostic estimator."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from gamelens.aliases import Array, Progress, no_progress
from gamelens.errors import InputError, require_count
from gamelens.explain import partition, plan
from gamelens.explain.attribution import Attribution
from gamelens.explain.exact import exact_values
from gamelens.explain.inputs import Inputs, read_groups, read_inputs, read_weights
from gamelens.explain.models import Model, declared_columns, require_repeatable
from gamelens.explain.problem import Problem
from gamelens.explain.sampler import Sampler, relative_error

LEAST_CHECKED = 1000  # rows on which the model must repeat itself, if the budget allows


def shapley_values(
    model: Any,
    rows: Any,
    background: Any,
    method: str = "auto",
    budget: int | None = None,
    seed: int = 0,
    *,
    tolerance: float | None = None,
    weights: Any = None,
    groups: Mapping[str, Sequence[Any]] | None = None,
    stochastic: bool = False,
    progress: Progress = no_progress,
) -> Attribution:
    """Interventional Shapley values of `model` at `rows`, against the whole `background`.

    Args:
        model: a function of a batch of rows, an agent, a torch module, or a fitted scikit-learn or XGBoost model.
            A classifier is explained through its probabilities, or else its scores.
        rows, background: arrays (n, features), or data frames, whose columns are matched by name.
        method: "auto", "exact", "permutation", "kernel", "sampling" or "partition".
        budget: the most model rows to spend on each explained row.
        tolerance: stop sampling a row once the norm of its standard errors is this share of the norm of its values.
            The default is 0.02, but a `budget` given alone is spent in full.
        weights: one for each background row.
        groups: name -> columns that are credited together.
        stochastic: the model is noisy; explain its mean.
    """
    _check_options(method, budget, seed, tolerance)
    inputs = read_inputs(rows, background, declared_columns(model))
    require_count("The number of background rows", len(inputs.background), most=plan.MAX_BACKGROUND)
    names, owners = read_groups(groups, inputs.columns)
    shares = read_weights(weights, len(inputs.background))
    kept = shares > 0
    problem = Problem(Model(model, inputs), inputs.rows, inputs.background[kept], shares[kept], owners, stochastic)
    counts, fast = problem.live.sum(axis=1).tolist(), hasattr(model, "coalition_means")
    by_count = {
        k: plan.plan_row(method, k, int(kept.sum()), budget, stochastic, fast) for k in sorted(set(counts))[::-1]
    }
    plans = [by_count[count] for count in counts]
    if tolerance is None:
        tolerance = plan.DEFAULT_TOLERANCE if budget is None else 0.0
    plan.require_affordable(sum(p.least if tolerance or p.method == "exact" else p.budget for p in plans))

    table = np.concatenate([problem.rows, problem.background])
    predictions = problem.model.on(table)
    if not stochastic:
        extra = max(0, min(LEAST_CHECKED - len(table), *((p.budget - p.least) // 20 for p in by_count.values())))
        require_repeatable(problem.model, table, predictions, extra)
        plans = [replace(p, budget=p.budget - extra) for p in plans]
    problem.predictions, problem.background_predictions = np.split(predictions, [len(problem.rows)])

    result = _estimate(problem, plans, tolerance, seed, progress)
    result = replace(result, data=_feature_values(inputs, owners), feature_names=names)
    if hasattr(model, "decision_function") and not hasattr(model, "predict_proba"):
        result = replace(
            result, notes=(*result.notes, "The model gives no probabilities, so its scores are explained.")
        )
    if problem.model.output_names:
        return replace(result, output_names=problem.model.output_names)
    return replace(result, output_names=("only",)).for_output(0)


def _check_options(method: str, budget: int | None, seed: int, tolerance: float | None) -> None:
    if method not in plan.METHODS:
        raise InputError(f"Unknown method {method!r}. Choose from: {', '.join(plan.METHODS)}.")
    require_count("seed", seed, least=0)
    if budget is not None:
        require_count("budget", budget)
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < np.inf):
        raise InputError(f"tolerance must be a positive number, not {tolerance!r}.")


def _estimate(problem: Problem, plans: list[plan.Plan], tolerance: float, seed: int, progress: Progress) -> Attribution:
    total = len(plans)
    values = np.zeros((total, problem.features, problem.outputs))
    stderr, spent = np.zeros_like(values), np.zeros(total, np.int64)
    base_values, predictions = np.tile(problem.base, (total, 1)), problem.predictions.copy()
    is_exact = np.array([p.method == "exact" and not problem.stochastic for p in plans])
    done, short, cut = 0, np.zeros(total, bool), np.zeros(total, bool)

    for rows, exact, cost in exact_values(problem, np.flatnonzero(is_exact)) if is_exact.any() else ():
        values[rows], spent[rows] = exact, cost
        progress("Explaining rows", done := done + len(rows), total)

    def sample(row: int) -> None:
        live, own = problem.live[row], plans[row]
        if own.method == "partition":
            coalitions = own.budget // len(problem.background) - 2  # shap may overshoot by a pair
            values[row, live], spent[row] = partition.partition_values(problem, row, coalitions, seed)
            stderr[row] = np.nan
            cut[row] = spent[row] >= (coalitions - 2) * len(problem.background)
        elif live.any():
            rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(row,)))
            estimate = Sampler(problem, row, own.method, rng, seed).run(own.budget, tolerance)
            values[row, live], stderr[row, live], spent[row] = estimate.values, estimate.variance**0.5, estimate.cost
            short[row] = relative_error(estimate) > tolerance > 0
            if problem.stochastic:
                base_values[row], predictions[row] = estimate.ends
        else:
            predictions[row] = base_values[row]

    method = next((p.method for p in plans if p.method != "exact"), "exact")
    in_threads = getattr(problem.model.source, "thread_safe", False) and method != "partition"
    for _ in _each(sample, np.flatnonzero(~is_exact).tolist(), in_threads):
        progress("Explaining rows", done := done + 1, total)

    for array in (values, stderr):
        array[np.abs(array) <= problem.dust[:, None]] = 0
    notes = [partition.NOTE] if method == "partition" else []
    if cut.any():
        notes.append(f"In {cut.sum()} of {total} rows the budget ran out, and some branches split their credit evenly.")
    if short.any():
        notes.append(
            f"{short.sum()} of {total} rows used up their budget before reaching the tolerance of {tolerance:g}."
        )
    if problem.stochastic:
        notes.append("The model is stochastic: values, base values and predictions are estimates for its mean.")
    size = len(problem.background)
    return Attribution(
        values, stderr, base_values, predictions, problem.rows, (), method, size, spent, (), tuple(notes)
    )


def _each(work: Callable[[int], None], rows: list[int], in_threads: bool) -> Iterator[None]:
    """Rows have seeds of their own, so threads change no result. They take the cores that BLAS is allowed."""
    cores = (
        max((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1)
        if in_threads and rows
        else 1
    )
    if cores == 1:
        yield from map(work, rows)
        return
    with threadpool_limits(1, "blas"):
        threads = ThreadPoolExecutor(cores)
        try:
            yield from threads.map(work, rows)
        finally:
            threads.shutdown(cancel_futures=True)


def _feature_values(inputs: Inputs, owners: Array) -> Array:
    """The explained rows with a column for each feature. A group of several columns has no one value."""
    _, first, sizes = np.unique(owners, return_index=True, return_counts=True)
    data = inputs.array(inputs.rows)[:, first]
    return data if (sizes == 1).all() else np.where(sizes == 1, data, np.nan)
