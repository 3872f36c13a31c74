"""Users' tree models through `shapley_values`, beside each peer's interventional TreeSHAP, on one core."""

import multiprocessing
import time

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
PATIENCE = 10  # a peer is stopped after this many times the best peer's seconds so far
# One thread each: OpenMP hangs in a process that is forked after it has used more.
MODELS = {
    "forest": lambda depth: RandomForestRegressor(10, max_depth=depth, max_features="sqrt", random_state=1),
    "lightgbm": lambda depth: lightgbm.LGBMRegressor(
        n_estimators=30, max_depth=depth, num_leaves=min(2**depth, 256), colsample_bynode=0.2, n_jobs=1, verbose=-1
    ),
    "xgboost": lambda depth: xgboost.XGBRegressor(n_estimators=10, max_depth=depth, colsample_bynode=0.2, n_jobs=1),
}


def by_shapiq(model, rows, background):
    explainer = shapiq.TreeExplainer(
        model, mode="interventional", reference_dataset=background, max_order=1, index="SV"
    )
    return np.array([own.get_n_order_values(1) for own in explainer.explain_X(rows)])


def by_woodelf(model, rows, background):
    rows, background = (pd.DataFrame(table).add_prefix("f") for table in (rows, background))
    return WoodelfExplainer(model, background).shap_values(rows, verbose=False)


CONTENDERS = {
    "gamelens": lambda model, rows, background: shapley_values(model, rows, background).values,
    "shap": lambda model, rows, background: shap.TreeExplainer(model, background).shap_values(
        rows, check_additivity=False
    ),
    "shapiq": by_shapiq,
    "woodelf": by_woodelf,
}


def cpu_seconds(name, *arguments):
    start = time.process_time()
    return np.asarray(CONTENDERS[name](*arguments)), time.process_time() - start


def compare(kind: str, features: int, depth: int) -> None:
    rng = np.random.default_rng([1, features])
    table = rng.normal(size=(TRAINING, features)).astype(np.float32)
    targets = np.sin(table @ rng.normal(size=(features, 4)) / features**0.5).sum(axis=1)
    arguments = MODELS[kind](depth).fit(table, targets), table[:ROWS], table[-BACKGROUND:]
    cpu_seconds("gamelens", *arguments)  # loads the kernels
    ours, seconds = cpu_seconds("gamelens", *arguments)
    line, best = f"{kind:9}{features:4} features, depth {depth:2}: gamelens {seconds:.3f} s", np.inf
    for name in list(CONTENDERS)[1:]:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            try:
                values, theirs = pool.apply_async(cpu_seconds, (name, *arguments)).get(min(PATIENCE * best + 2, 600))
            except Exception as error:  # too slow, or a model that it cannot read
                line += f"; {name} {type(error).__name__}"
                continue
        best = min(best, theirs)
        line += f"; {name} {theirs:.3f} s, apart by {np.abs(values - ours).max():.0e}"
    print(f"{line}; {best / seconds:.1f} times as fast", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        for kind in MODELS:
            for features in (8, 40, 200):
                for depth in (4, 10, 16):
                    compare(kind, features, depth)
