"""Interventional TreeSHAP beside shap's and woodelf-explainer's: 300 trees of depth 8, on one core."""

import numpy as np
import pandas as pd
import shap
from threadpoolctl import threadpool_limits
from timing import timed
from woodelf import WoodelfExplainer

from gamelens.explain import tree_shap
from gamelens.surrogate.trees import fit_trees


def compare(features: int, explained: int, size: int) -> None:
    rng = np.random.default_rng(0)
    table = rng.random((50_000, features)).astype(np.float32)
    booster = fit_trees("xgboost", table, np.tanh((table - 0.5) @ rng.normal(0, 3, (features, 8))).mean(axis=1), 0)
    rows, background, names = table[:explained], table[-size:], [f"f{j}" for j in range(features)]
    tree_shap(booster, rows[:2], background[:2], names)
    contenders = {
        "gamelens": lambda: tree_shap(booster, rows, background, names).values,
        "woodelf": lambda: WoodelfExplainer(booster, pd.DataFrame(background, columns=names)).shap_values(
            pd.DataFrame(rows, columns=names), verbose=False
        ),
        "shap": lambda: shap.TreeExplainer(booster, shap.maskers.Independent(background, size)).shap_values(rows),
    }
    with threadpool_limits(1):
        results = {name: timed(contender) for name, contender in contenders.items()}
    for name, (values, seconds) in results.items():
        gap = np.abs(values - results["gamelens"][0]).max()
        print(f"{features} features, {explained} rows against {size:4}: {name:9}{seconds:6.2f} s, apart by {gap:.0e}")


if __name__ == "__main__":
    compare(4, 200, 100)
    compare(8, 200, 100)
    compare(4, 400, 1600)
