"""`interaction_values` beside shapiq's k-SII of order 2, on one core, in CPU seconds after a warm-up call.

shapiq 1.8.0's tree explainer is far from its own exact computer on XGBoost models, so the gap is large for those.

Usage: interactions.py [exact|trees]
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial

import models
import numpy as np
import shapiq
from shapley import as_game
from threadpoolctl import threadpool_limits
from tree_models import MODELS as TREE_MODELS

from gamelens.explain import interaction_values, shapley_values

SEED = 5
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
        start = time.process_time()
        result = function()
        best = min(best, time.process_time() - start)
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


def trees() -> None:
    for kind, make in TREE_MODELS.items():
        for features, depth in ((8, 10), (40, 4), (40, 10), (40, 16), (200, 10)):
            rng = np.random.default_rng([SEED, features])
            table = rng.normal(size=(TRAINING, features)).astype(np.float32)
            targets = np.sin(table @ rng.normal(size=(features, 4)) / features**0.5).sum(axis=1)
            arguments = make(depth).fit(table, targets), table[:TREE_ROWS], table[-TREE_BACKGROUND:]
            case = f"{kind:9}{features:4} features, depth {depth:2}"
            compare(case, trees_by_shapiq, *arguments, method="auto", with_diagonal=False)


PARTS = {"exact": exact, "trees": trees}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
