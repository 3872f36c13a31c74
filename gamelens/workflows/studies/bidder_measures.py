"""What the thesis's studies read from one auction run. Like the thesis, they follow its first bidder."""

import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gamelens.agents.bidding import Bidder
from gamelens.agents.bidding.allocator import Allocator
from gamelens.agents.bidding.shading import Truthful
from gamelens.aliases import Array
from gamelens.explain import attribution_error, shapley_values, summarise_background
from gamelens.explain.partition import global_seed
from gamelens.runs.tables import from_csv
from gamelens.workflows.explain import explain
from gamelens.workflows.jobs import Reading
from gamelens.workflows.loading import TrainedRun
from gamelens.workflows.result import Result

ESTIMATORS = ("exact", "permutation", "kernel", "sampling", "partition")
TIMED_ROWS = 20  # shap's estimators take up to half a second a row


def behaviour(folder: Path, seed: int, instance: Sequence[float] | None = None) -> list[Reading]:
    """Surplus in training, importance for the bid and the shading, and the attributions of one instance."""
    run, result = TrainedRun(folder), _explained(folder, seed)
    values, rows = _table(result.folder, "attributions"), _table(result.folder, "rows")
    readings = _surplus(run)
    readings.append(("mean_bid", None, None, values["prediction"].mean()))
    trend = {entry["feature"]: entry["correlation"] for entry in result.summary["importance"]}
    readings += _by_feature("importance", values[rows.columns].abs().mean()) + _by_feature("trend", trend)
    readings += _by_feature(
        "shading_importance", _table(result.folder, "attributions_shading")[rows.columns].abs().mean()
    )
    readings += _by_feature("spread", rows.std())
    if instance is not None:
        local = _table(_explained(folder, seed, instance).folder, "attributions")
        readings += _by_feature("local", local[rows.columns].iloc[0])
        readings.append(("agreement_with_truth", None, None, _agreement_with_truth(run, result.folder, seed)))
    return readings


def convergence(folder: Path, seed: int, instance: Sequence[float]) -> list[Reading]:
    settling = _table(_explained(folder, seed).folder, "settling")
    readings = _surplus(TrainedRun(folder))
    readings += [("importance", row.feature, row.checkpoint, row.importance) for row in settling.itertuples()]
    for checkpoint, own in settling.groupby("checkpoint"):
        local = _table(_explained(folder, seed, instance, checkpoint=checkpoint).folder, "attributions").iloc[0]
        readings.append(("mean_bid", None, checkpoint, own["mean_prediction"].iloc[0]))
        readings += [("local", feature, checkpoint, local[feature]) for feature in own["feature"]]
    return readings


def estimators(folder: Path, seed: int) -> list[Reading]:
    """Each estimator, ours and shap's, with its defaults and the whole background, on the bidder as a black box."""
    bidder, rows, background, truth = _problem(folder, seed, TIMED_ROWS)
    readings: list[Reading] = []
    for method in ESTIMATORS:
        ours = lambda model, x, method=method: shapley_values(model, x, background, method, seed=seed).values  # noqa: E731
        readings += _trial(f"gamelens {method}", ours, bidder, rows, truth)
        readings += _trial(f"shap {method}", _with_shap(method, background, seed), bidder, rows, truth)

    rng = np.random.default_rng(seed)
    exact, kernel = (
        _with_shap(method, background, seed)(lambda x: bidder.act(x, None, rng)["bid"], rows[:8])
        for method in ("exact", "kernel")
    )
    return [*readings, ("sampled_bid_accuracy", None, None, _accuracy(kernel, exact))]


def background_size(folder: Path, seed: int, size: int, summary: str) -> list[Reading]:
    import sklearn.cluster  # noqa: F401  (loaded first, so that the limit covers its threads)

    bidder, rows, background, truth = _problem(folder, seed, 100)
    with threadpool_limits(1):
        smaller, weights = summarise_background(background, size, summary, seed)
    return _trial(
        None, lambda model, x: shapley_values(model, x, smaller, "kernel", weights=weights).values, bidder, rows, truth
    )


def _surplus(run: TrainedRun) -> list[Reading]:
    metrics = _table(run.path, "metrics")
    own = metrics[metrics["agent"] == run.names[0]]
    return [("surplus", None, row.iteration, row.net_utility) for row in own.itertuples()]


def _explained(folder: Path, seed: int, instance: Sequence[float] | None = None, **flags: Any) -> Result:
    typed = None if instance is None else ",".join(map(str, instance))
    return explain(folder, agents=[0], seed=seed, instance=typed, figures=False, **flags)[0]


def _table(folder: Path, name: str) -> pd.DataFrame:
    return from_csv((folder / f"{name}.csv").read_bytes())


def _by_feature(measure: str, values: Any) -> list[Reading]:
    return [(measure, feature, None, value) for feature, value in values.items()]


def _agreement_with_truth(run: TrainedRun, folder: Path, seed: int) -> float:
    """The correlation between attributions of the bidder's estimated value and of the true best expected value."""
    game: Any = run.game()
    catalogue, rng = game.catalogues[0], np.random.default_rng(seed)
    oracle = Bidder(
        [feature.name for feature in game.features], 0, catalogue.values, Allocator.oracle(catalogue), Truthful()
    )
    seen = [_table(folder, name).to_numpy() for name in ("rows", "background")]
    rows, background = (np.column_stack([part, game.start(len(part), rng)[:, part.shape[1] :]]) for part in seen)
    truth = shapley_values(oracle, rows, background).values[:, : seen[0].shape[1]]
    own = _table(folder, "attributions_estimated_value").to_numpy()[:, :-2]
    return float(np.corrcoef(own.ravel(), truth.ravel())[0, 1])


def _problem(folder: Path, seed: int, count: int) -> tuple[Bidder, Array, Array, Array]:
    explained = _explained(folder, seed).folder
    rows, background, exact = (_table(explained, name).to_numpy() for name in ("rows", "background", "attributions"))
    return TrainedRun(folder).agent(0), rows[:count], background, exact[:count, :-2]


def _with_shap(method: str, background: Array, seed: int) -> Callable[[Any, Array], Array]:
    import shap

    def values(model: Any, rows: Array) -> Array:
        shap.explainers._kernel.log.disabled = True  # it warns of the background's size
        with global_seed(seed), warnings.catch_warnings(action="ignore"):
            kind = getattr(shap, f"{method.capitalize()}Explainer")
            if method in ("kernel", "sampling"):
                return kind(model, background).shap_values(rows, silent=True)
            masker = shap.maskers.Partition if method == "partition" else shap.maskers.Independent
            options = {"seed": seed} if method == "permutation" else {}
            return kind(model, masker(background, max_samples=len(background)), **options)(rows, silent=True).values

    return values


def _trial(
    name: str | None, estimate: Callable[[Any, Array], Array], bidder: Bidder, rows: Array, truth: Array
) -> list[Reading]:
    spent = []

    def model(mixed: Array) -> Array:
        spent.append(len(mixed))
        return bidder(mixed)

    estimate(model, rows[:1])  # compiles
    spent.clear()
    start = time.perf_counter()
    values = estimate(model, rows)
    measured = {
        "seconds": (time.perf_counter() - start) / len(rows),
        "model_rows": sum(spent) / len(rows),
        "error": attribution_error(values, truth),
        "accuracy": _accuracy(values, truth),
    }
    return [(measure, name, None, value) for measure, value in measured.items()]


def _accuracy(values: Array, exact: Array) -> float:
    """The thesis's measure, without the values where it is undefined because the exact one is zero."""
    defined = exact != 0
    return float(1 - np.abs((values - exact)[defined] / exact[defined]).mean())
