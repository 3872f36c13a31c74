"""`shapley_values` beside shap, shapiq and lightshap, on one core: error against time and against model rows.

All get the same batched model and all 800 background rows. Peers are timed after a warm-up call, like gamelens.
Up to 16 features the truth is exact; beyond, it is a run of 16 million model rows with another seed.

Usage: shapley.py [exact|sampled [SEED [FEATURES...]]]
"""

import sys
import warnings
from collections.abc import Callable

import lightshap
import models
import numpy as np
import shap
import shapiq
from threadpoolctl import threadpool_limits
from timing import race, timed

from gamelens.explain import attribution_error, shapley_values

BACKGROUND = 800


class Counted:
    def __init__(self, model: Callable) -> None:
        self.model, self.rows = model, 0

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        self.rows += len(rows)
        return self.model(np.asarray(rows))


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


def sampling_peers(model: Callable, background: np.ndarray, budget: int) -> dict[str, Callable]:
    features, coalitions = background.shape[1], budget // len(background)
    masker = shap.maskers.Independent(background, len(background))
    light = {
        "bg_X": background,
        "method": "kernel",
        "how": "sampling",
        "tol": 1e-12,
        "random_state": 0,
        "verbose": False,
    }

    def approximate(kind: type) -> Callable:
        return lambda rows: with_shapiq(
            lambda game: kind(features, random_state=0).approximate(coalitions, game), model, rows, background
        )

    return {
        "gamelens": lambda rows: shapley_values(model, rows, background, "permutation", budget).values,
        "shap Permutation": lambda rows: (
            shap.PermutationExplainer(model, masker, seed=0)(rows, max_evals=coalitions, silent=True).values
        ),
        "shap Kernel": lambda rows: shap.KernelExplainer(model, background).shap_values(
            rows, nsamples=coalitions, l1_reg=False, silent=True
        ),
        "shap Sampling": lambda rows: shap.SamplingExplainer(model, background).shap_values(
            rows, nsamples=budget // 2, silent=True
        ),
        "shapiq LeverageSHAP": approximate(shapiq.approximator.LeverageSHAP),
        "shapiq OddSHAP": approximate(shapiq.approximator.OddSHAP),
        "lightshap": lambda rows: (
            lightshap.explain_any(model, rows, max_iter=max(2, coalitions // (2 * features)), **light).shap_values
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


def compare_sampled(features: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    least = int(2.25 * features * BACKGROUND)
    for name in ("bidder", "network", "sparse", "trees") if features == 40 else ("bidder", "network"):
        model = getattr(models, name)(features, seed)
        rows, background = rng.normal(size=(4, features)), rng.normal(size=(BACKGROUND, features))
        truth = shapley_values(
            model,
            rows,
            background,
            "exact" if features <= 16 else "auto",
            16_000_000 * (4 if features <= 16 else 1),
            seed + 1,
        )
        for budget in (least, features * 10_000):
            counted = Counted(model)
            for peer, run in sampling_peers(counted, background, budget).items():
                if budget == least and peer not in ("gamelens", "shap Permutation", "shap Sampling"):
                    continue  # too few coalitions for a regression
                if peer in ("gamelens", "shap Permutation"):
                    run(rows[:1])
                counted.rows = 0
                values, seconds = timed(lambda run=run, rows=rows: run(rows))
                error = attribution_error(values, truth.values)
                print(
                    f"{features:3} {name:8} {peer:20} {counted.rows // 4:9,} rows {250 * seconds:7.1f} ms {error:7.2%}",
                    flush=True,
                )


def main(part: str = "all", seed: str = "2", *sizes: str) -> None:
    warnings.simplefilter("ignore")
    shap.explainers._kernel.log.disabled = True
    with threadpool_limits(1):
        for features in map(int, sizes or (4, 8, 16)) if part != "sampled" else ():
            compare_exact(features, int(seed))
        for features in map(int, sizes or (8, 16, 40, 100)) if part != "exact" else ():
            compare_sampled(features, int(seed))


if __name__ == "__main__":
    main(*sys.argv[1:])
