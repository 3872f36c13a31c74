"""`shapley_values` beside shap, shapiq and lightshap, on one core: error against time and against model rows.

All get the same batched model and the whole background. Times are CPU seconds. At 16 features the truth is exact;
beyond, it is a run of our own with another seed and at least 30 times the model rows.

Usage: shapley.py [exact|sampled [SEED [FEATURES...]]]
"""

import itertools
import sys
import warnings
from collections.abc import Callable
from functools import partial

import lightgbm
import lightshap
import models
import numpy as np
import shap
import shapiq
from threadpoolctl import threadpool_limits
from timing import cpu_timed, race

from gamelens.explain import attribution_error, shapley_values
from gamelens.explain.interpolant import forget_designs

BACKGROUND = 800  # for exact values
# Background rows, coalitions for each, and explained rows.
SAMPLED_CASES = ((1, 1000, 12), (1, 4000, 8), (10, 1000, 6), (100, 1000, 3), (800, 400, 2))
SAMPLED_MODELS = (models.bidder, models.network, models.trees, models.bumps)


def as_game(model: Callable, row: np.ndarray, background: np.ndarray) -> Callable:
    def worth(masks: np.ndarray) -> np.ndarray:
        blocks = np.array_split(np.atleast_2d(masks).astype(bool), -(-len(masks) // 10))
        mixes = (np.where(block[:, None], row, background).reshape(-1, len(row)) for block in blocks)
        return np.concatenate([model(mix).reshape(-1, len(background)).mean(axis=1) for mix in mixes])

    return worth


def with_shapiq(solve: Callable, model: Callable, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    return np.array([solve(as_game(model, row, background)).get_n_order_values(1) for row in rows])


def exact_peers(model: Callable, background: np.ndarray) -> dict[str, Callable]:
    features = background.shape[1]
    explainer = shap.ExactExplainer(model, shap.maskers.Independent(background, len(background)))
    light = {"bg_X": background, "method": "permutation", "how": "exact", "verbose": False}
    return {
        "gamelens": lambda rows: shapley_values(model, rows, background, "exact").values,
        "shap": lambda rows: explainer(rows, max_evals=2**20, silent=True).values,
        "shapiq": lambda rows: with_shapiq(
            lambda game: shapiq.ExactComputer(game, features)("SV", 1), model, rows, background
        ),
        "lightshap": lambda rows: lightshap.explain_any(model, rows, **light).shap_values,
    }


def proxy() -> lightgbm.LGBMRegressor:
    """shapiq 1.8.0 misreads the trees of XGBoost 3.5, its default proxy, and is then off by a factor of three."""
    return lightgbm.LGBMRegressor(verbose=-1, n_jobs=1)


def sampling_peers(model: Callable, background: np.ndarray, coalitions: int) -> dict[str, Callable]:
    features, budget = background.shape[1], coalitions * len(background)
    masker = shap.maskers.Independent(background, len(background))
    light = {"bg_X": background, "method": "kernel", "how": "sampling", "tol": 1e-12, "verbose": False}

    def approximate(kind: type, **options: object) -> Callable:
        return lambda rows: with_shapiq(
            lambda game: kind(features, random_state=0, **options).approximate(coalitions, game),
            model,
            rows,
            background,
        )

    return {
        "OddSHAP": approximate(shapiq.approximator.OddSHAP),
        "RegressionMSR": approximate(shapiq.approximator.RegressionMSR, index="SV", proxy_model=proxy()),
        "LeverageSHAP": approximate(shapiq.approximator.LeverageSHAP),
        "shap Permutation": lambda rows: (
            shap.PermutationExplainer(model, masker, seed=0)(rows, max_evals=coalitions, silent=True).values
        ),
        "shap Kernel": lambda rows: shap.KernelExplainer(model, background).shap_values(
            rows, nsamples=coalitions, l1_reg=False, silent=True
        ),
        "shap Sampling": lambda rows: shap.SamplingExplainer(model, background).shap_values(
            rows, nsamples=budget // 2, silent=True
        ),
        "lightshap": lambda rows: (
            lightshap.explain_any(
                model, rows, max_iter=max(2, coalitions // (2 * features)), random_state=0, **light
            ).shap_values
        ),
    }


def compare_exact(features: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    for name, discrete in (("cheap", False), ("cheap", True), ("bidder", False), ("costly", False)):
        if features > 12 and name != "cheap":
            continue  # minutes for one row, and lightshap runs out of memory
        count = max(1, (2**13 if name != "costly" else 2**10) >> features)
        rows, background = rng.normal(size=(count, features)), rng.normal(size=(BACKGROUND, features))
        if discrete:
            rows, background = np.sign(rows), np.sign(background)
        peers = exact_peers(getattr(models, name)(features, seed), background)
        results = {}
        calls = {peer: lambda p=peer, run=run, x=rows, r=results: r.update({p: run(x)}) for peer, run in peers.items()}
        seconds = race(calls, repeats=1 if features > 12 else 3)
        gap = max(np.abs(values - results["gamelens"]).max() for values in results.values())
        times = "  ".join(f"{peer} {1e3 * best / count:.2f}" for peer, best in seconds.items())
        ours = seconds.pop("gamelens")
        label = name + " on binary features" * discrete
        print(
            f"{features:3} {label:24} ms a row: {times}  ({min(seconds.values()) / ours:.1f}x; apart {gap:.0e})",
            flush=True,
        )


def compare_sampled(features: int, seed: int) -> list[float]:
    """Returns our error over the best peer's, for each case."""
    rng, ratios = np.random.default_rng([seed, features]), []
    for (size, coalitions, count), kind in itertools.product(SAMPLED_CASES, SAMPLED_MODELS):
        model, budget = kind(features, seed), coalitions * size
        rows, background = rng.normal(size=(count, features)), rng.normal(size=(size, features))
        long_run = ("exact",) if features <= 16 else ("permutation", max(30 * budget, 1_000_000), seed + 1)
        truth = shapley_values(model, rows, background, *long_run).values

        forget_designs()  # so that the first call pays for its set-up
        run = partial(shapley_values, model, rows, background, budget=budget)
        (ours, first), (_, again) = cpu_timed(run), cpu_timed(run)
        theirs = {
            peer: cpu_timed(partial(explain, rows))
            for peer, explain in sampling_peers(model, background, coalitions).items()
        }
        errors = {peer: attribution_error(values, truth) for peer, (values, _) in theirs.items()}
        error, best = attribution_error(ours.values, truth), min(errors, key=errors.get)
        ratios.append(error / errors[best])
        covered = (np.abs(ours.values - truth) <= 1.96 * ours.stderr)[truth != 0].mean()
        others = ", ".join(f"{peer} {errors[peer]:.2%}" for peer in errors if peer != best)
        print(
            f"{features} features, {size:3} x {coalitions} {kind.__name__:8} {error:6.2%} in "
            f"{1e3 * first / count:.0f} ms a row "
            f"({1e3 * again / count:.0f} again), covering {covered:.0%}; {best} {errors[best]:.2%} in "
            f"{1e3 * theirs[best][1] / count:.0f} ms; ratio {ratios[-1]:.2f}; {others}",
            flush=True,
        )
    return ratios


def main(part: str = "all", seed: str = "12", *sizes: str) -> None:
    warnings.simplefilter("ignore")
    shap.explainers._kernel.log.disabled = True
    with threadpool_limits(1):
        for features in map(int, sizes or (4, 8, 16)) if part != "sampled" else ():
            compare_exact(features, int(seed))
        if part != "exact":
            ratios = [compare_sampled(features, int(seed)) for features in map(int, sizes or (16, 40))]
            mean = np.exp(np.log(ratios).mean())
            print(f"Our error over the best peer's: at most {np.max(ratios):.2f}, geometric mean {mean:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
