"""`interaction_values` beside shapiq's k-SII of order 2, on one core, in CPU seconds after a warm-up call.

shapiq 1.8.0's tree explainer is far from its own exact computer on XGBoost models, so the gap is large for those.

Usage: interactions.py [exact|sampled|trees]
"""

import itertools
import sys
import warnings
from collections.abc import Callable
from functools import partial

import models
import numpy as np
import shapiq
from shapley import as_game, proxy
from threadpoolctl import threadpool_limits
from timing import cpu_timed
from tree_models import MODELS as TREE_MODELS

from gamelens.explain import attribution_error, interaction_values, shapley_values
from gamelens.explain.interpolant import forget_designs

SEED = 6
EXACT_CASES = [
    (4, 100, 50),
    (8, 1, 50),
    (8, 100, 20),
    (8, 800, 10),
    (12, 1, 4),
    (12, 100, 4),
    (12, 800, 2),
    (16, 10, 1),
]
# Background rows, coalitions for each, and explained rows.
SAMPLED_CASES = ((1, 4000, 3), (10, 2000, 2), (100, 2000, 1))
TREE_ROWS, TREE_BACKGROUND, TRAINING = 200, 100, 8000


def as_matrix(found: shapiq.InteractionValues) -> np.ndarray:
    """In our layout. shapiq counts each pair whole."""
    return found.get_n_order_values(2) / 2 + np.diag(found.get_n_order_values(1))


def exactly_by_shapiq(model: Callable, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    computers = (shapiq.ExactComputer(as_game(model, row, background), len(row)) for row in rows)
    return np.array([as_matrix(computer("k-SII", 2)) for computer in computers])


def trees_by_shapiq(model: object, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The pairs alone."""
    explainer = shapiq.TreeExplainer(
        model, mode="interventional", reference_dataset=background, max_order=2, index="SII"
    )
    whole = np.array([own.get_n_order_values(2) for own in explainer.explain_X(rows)])
    return whole / 2


def cpu_seconds(function: Callable, repeats: int = 3) -> tuple[object, float]:
    """The result and the best time. A slow call is not repeated."""
    best = np.inf
    for _ in range(repeats):
        result, seconds = cpu_timed(function)
        best = min(best, seconds)
        if best > 2:
            break
    return result, best


def compare(case: str, peer: Callable, *arguments: object, method: str, with_diagonal: bool = True) -> None:
    interaction_values(*arguments, method)  # loads the kernels
    ours, seconds = cpu_seconds(partial(interaction_values, *arguments, method))
    _, values_alone = cpu_seconds(partial(shapley_values, *arguments, method))
    theirs, peers_seconds = cpu_seconds(partial(peer, *arguments))
    gaps = np.abs(ours.values - theirs) * (with_diagonal | ~np.eye(theirs.shape[1], dtype=bool))
    print(
        f"{case}: gamelens {seconds:.4f} s (values alone {values_alone:.4f} s), shapiq {peers_seconds:.3f} s, "
        f"{peers_seconds / seconds:.1f} times as long; apart by {gaps.max():.0e}",
        flush=True,
    )


def exact() -> None:
    for kind in (models.cheap, models.network):
        for features, size, count in EXACT_CASES:
            table = np.random.default_rng(SEED).normal(size=(count + size, features))
            case = f"{kind.__name__:8}{features:3} features, {count:2} rows against {size:3}"
            compare(case, exactly_by_shapiq, kind(features, SEED), table[:count], table[count:], method="exact")


def approximators(features: int) -> dict:
    """Those that came first in some case. SVARM-IQ, SHAP-IQ and permutations are far behind, and slow."""
    kinds = shapiq.approximator
    return {
        "KernelSHAP-IQ": kinds.KernelSHAPIQ(features, pairing_trick=True, random_state=0),
        "ProxySHAP": kinds.ProxySHAP(features, proxy_model=proxy(), random_state=0),
        "ProxySHAP, adjusted": kinds.ProxySHAP(features, proxy_model=proxy(), adjustment=True, random_state=0),
        "ProxySPEX": kinds.ProxySPEX(n=features, proxy_model=proxy(), hpo=False, random_state=0),
    }


def sampled() -> None:
    """Errors are of the pairs alone. At 40 features the truth is a run of our own, with 40 times the rows or more."""
    kinds = (models.bidder, models.network, models.trees, models.bumps)
    for features, (size, coalitions, count), kind in itertools.product((16, 40), SAMPLED_CASES, kinds):
        table = np.random.default_rng([SEED, features, size]).normal(size=(count + size, features))
        job, budget = (kind(features, SEED), table[:count], table[count:]), size * coalitions
        long_run = ("exact",) if features <= 16 else ("auto", max(40 * budget, 2_000_000), SEED + 1)
        cells = (slice(None), *np.tril_indices(features, -1))
        truth = interaction_values(*job, *long_run).values[cells]
        forget_designs()
        ours, seconds = cpu_timed(partial(interaction_values, *job, budget=budget))
        results = {}
        for name, peer in approximators(features).items():
            games = [as_game(job[0], row, job[2]) for row in job[1]]
            found, took = zip(*(cpu_timed(partial(peer.approximate, coalitions, game)) for game in games), strict=True)
            results[name] = attribution_error(np.array([as_matrix(own) for own in found])[cells], truth), sum(took)
        error, best = attribution_error(ours.values[cells], truth), min(results, key=results.get)
        covered = (np.abs(ours.values[cells] - truth) <= 1.96 * ours.stderr[cells])[np.abs(truth) > 1e-12].mean()
        print(
            f"{features} features, {size:3} x {coalitions} {kind.__name__:8} {error:5.1%} in "
            f"{seconds / count:.2f} s a row, "
            f"covering {covered:.0%}; {best} {results[best][0]:.1%} in {results[best][1] / count:.2f} s; "
            f"ratio {error / results[best][0]:.2f}",
            flush=True,
        )


def trees() -> None:
    for kind, make in TREE_MODELS.items():
        for features, depth in ((8, 10), (40, 4), (40, 10), (40, 16), (200, 10)):
            rng = np.random.default_rng([SEED, features])
            table = rng.normal(size=(TRAINING, features)).astype(np.float32)
            targets = np.sin(table @ rng.normal(size=(features, 4)) / features**0.5).sum(axis=1)
            arguments = make(depth).fit(table, targets), table[:TREE_ROWS], table[-TREE_BACKGROUND:]
            case = f"{kind:9}{features:4} features, depth {depth:2}"
            compare(case, trees_by_shapiq, *arguments, method="auto", with_diagonal=False)


PARTS = {"exact": exact, "sampled": sampled, "trees": trees}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
