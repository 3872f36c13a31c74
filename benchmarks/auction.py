"""Training and explaining bidders.

Usage: auction.py quality ESTIMATOR [FIRST_SEED [SEEDS [BIDDERS]]] | files SETTINGS_FILE... | explaining
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import command, race, timed

import gamelens
from gamelens.agents.bidding.policy import UNITS
from gamelens.explain import attribution_error, shapley_values
from gamelens.scenarios.auction.settings import THESIS_WEIGHTS
from gamelens.workflows.train import train


def quality(estimator: str, first: str = "1000", seeds: str = "10", bidders: str = "") -> None:
    """The worst bidder of each default run, over its last five iterations. `bidders` all meet in every auction."""
    crowd = {"num_participants_per_round": int(bidders), "agents": [{"num_copies": int(bidders)}]} if bidders else {}
    for seed in range(int(first), int(first) + int(seeds)):
        with tempfile.TemporaryDirectory() as folder:
            (settings := Path(folder, "settings.json")).write_text(json.dumps(crowd))
            cost = command("train", settings, "--estimator", estimator, "--seed", seed, "--out", folder)
            last = pd.read_csv(Path(folder, "metrics.csv")).query("iteration >= 45")
        ratios = last.groupby("agent")["best_response_ratio"]
        print(
            f"{estimator} seed {seed}: {cost}, best-response ratio {ratios.mean().min():.3f} "
            f"(worst iteration {ratios.min().min():.3f}), least surplus {last['net_utility'].min():.0f}",
            flush=True,
        )


def files(*settings: str) -> None:
    for file in settings:
        with tempfile.TemporaryDirectory() as folder:
            cost = command("train", file, "--out", folder)
            table = pd.read_csv(Path(folder, "metrics.csv"))
        last = table[table["iteration"] == table["iteration"].max()][["social_welfare", "revenue", "social_surplus"]]
        print(f"{Path(file).name:22}{cost}  last iteration: {last.mean().round().to_dict()}", flush=True)


def in_numpy(bidder):
    """The same policy as a plain batched function."""
    slopes, intercepts = bidder.allocator.means[:, :-1].T, bidder.allocator.means[:, -1]
    policy = bidder.shading
    first, last = policy.parameters[: 4 * UNITS].reshape(UNITS, 4), policy.parameters[4 * UNITS :]

    def bid(rows):
        rates = 1 / (1 + np.exp(-(rows @ slopes + intercepts)))
        item = (rates * bidder.values).argmax(axis=1)
        ctr, value = rates[np.arange(len(rows)), item], bidder.values[item]
        logit = np.log(np.clip(ctr / np.maximum(1 - ctr, 1e-100), 2.0**-28, 2.0**28))
        inputs = np.column_stack(
            [3 * (ctr - 0.5), 0.4 * (logit - 7), (value - policy.typical_value) / policy.value_unit]
        )
        hidden = np.tanh(inputs @ first[:, :3].T + first[:, 3])
        return np.minimum(1.1 / (1 + np.exp(-(hidden @ last[:-1] + last[-1]))), 1) * ctr * value

    return bid


def explaining() -> None:
    import shap

    for copies in (1, 5):
        weights = np.tile(THESIS_WEIGHTS, copies)
        with tempfile.TemporaryDirectory() as folder:
            bidder = gamelens.load_agent(
                train({"features": [{"weight": int(w)} for w in weights]}, folder, figures=False).folder
            )
        rows, background = np.split(np.random.default_rng(0).normal(size=(1000, len(weights))) * weights, [200])

        def ours(bidder=bidder, rows=rows, background=background):
            return shapley_values(bidder, rows, background).values

        if copies == 1:
            peer = shap.ExactExplainer(in_numpy(bidder), shap.maskers.Independent(background, 800))
            seconds = race({"gamelens": ours, "shap": lambda peer=peer, rows=rows: peer(rows, silent=True)}, repeats=2)
            gap = np.abs(ours() - peer(rows, silent=True).values).max()
            print(f"8 features, exact: {seconds['gamelens']:.3f} s, shap {seconds['shap']:.2f} s, apart by {gap:.0e}")
        else:
            values, seconds = timed(ours)
            truth = shapley_values(bidder, rows[:30], background, budget=4_000_000, seed=1).values
            print(f"40 features, defaults: {seconds:.1f} s, error {attribution_error(values[:30], truth):.1%}")


if __name__ == "__main__":
    {"quality": quality, "files": files, "explaining": explaining}[sys.argv[1]](*sys.argv[2:])
