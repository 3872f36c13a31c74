"""Tree models through `shapley_values`, beside each peer's interventional TreeSHAP, in CPU seconds on one core."""

import multiprocessing
import signal
import time
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

import lightgbm
import numpy as np
import pandas as pd
import shap
import shapiq
import xgboost
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits
from woodelf import WoodelfExplainer

from gamelens.explain import shapley_values

ROWS, BACKGROUND, TRAINING = 200, 100, 8000
LEAST_SECONDS, PATIENCE = 2, 5  # a peer is stopped after that long, or after this many times our seconds if more
QUICK = 0.15
# One thread each: OpenMP hangs in a process that is forked after it has used more.
MODELS = {
    "forest": lambda depth: RandomForestRegressor(10, max_depth=depth, max_features="sqrt", random_state=1),
    "lightgbm": lambda depth: lightgbm.LGBMRegressor(
        n_estimators=30, max_depth=depth, num_leaves=min(2**depth, 256), colsample_bynode=0.2, n_jobs=1, verbose=-1
    ),
    "xgboost": lambda depth: xgboost.XGBRegressor(  # few bins, or fitting would take longer than all the rest
        n_estimators=10, max_depth=depth, colsample_bynode=0.2, max_bin=32, n_jobs=1
    ),
}


def by_shapiq(model, rows, background):
    explainer = shapiq.TreeExplainer(
        model, mode="interventional", reference_dataset=background, max_order=1, index="SV"
    )
    return np.array([own.get_n_order_values(1) for own in explainer.explain_X(rows)])


def by_woodelf(model, rows, background):
    rows, background = (pd.DataFrame(table).add_prefix("f") for table in (rows, background))
    return WoodelfExplainer(model, background).shap_values(rows, verbose=False)


def by_shap(model, rows, background):
    whole = shap.maskers.Independent(background, len(background))
    return shap.TreeExplainer(model, whole).shap_values(rows, check_additivity=False)


CONTENDERS = {
    "gamelens": lambda model, rows, background: shapley_values(model, rows, background).values,
    "shap": by_shap,
    "shapiq": by_shapiq,
    "woodelf": by_woodelf,
}


def cpu_seconds(name, *arguments):
    """The values, and the best time of as many calls as fill QUICK seconds."""
    times = []
    while sum(times) < QUICK:
        start = time.process_time()
        values = np.asarray(CONTENDERS[name](*arguments))
        times.append(time.process_time() - start)
    return values, min(times)


def within(seconds, name, *arguments):
    signal.setitimer(signal.ITIMER_PROF, seconds)  # ends the process, even within compiled code
    return cpu_seconds(name, *arguments)


def case(kind, features, depth, explained=ROWS, background=BACKGROUND):
    rng = np.random.default_rng([1, features])
    table = rng.normal(size=(TRAINING, features)).astype(np.float32)
    targets = np.sin(table @ rng.normal(size=(features, 4)) / features**0.5).sum(axis=1)
    return MODELS[kind](depth).fit(table, targets), table[:explained], table[-background:]


def compare(title: str, arguments: tuple) -> None:
    ours, seconds = cpu_seconds("gamelens", *arguments)
    limit = max(LEAST_SECONDS, PATIENCE * seconds)
    line, best = f"{title}: gamelens {seconds:.3f} s", limit
    for name in list(CONTENDERS)[1:]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            try:
                values, theirs = pool.submit(within, limit, name, *arguments).result()
            except BrokenProcessPool:
                line += f"; {name} stopped at {limit:.1f} s"
                continue
        best = min(best, theirs)
        line += f"; {name} {theirs:.3f} s, apart by {np.abs(values - ours).max():.0e}"
    print(f"{line}; {'over ' * (best == limit)}{best / seconds:.1f} times as fast", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        for kind in MODELS:
            small = case(kind, 8, 4)
            for name in CONTENDERS:  # so that none pays for loading or compiling
                cpu_seconds(name, *small)
            for features in (8, 40, 200):
                for depth in (4, 10, 16):
                    compare(f"{kind:9}{features:4} features, depth {depth:2}", case(kind, features, depth))
            compare(f"{kind:9}   8 features, depth 10, 400 rows against 1,600", case(kind, 8, 10, 400, 1600))
