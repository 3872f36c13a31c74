import socket
from dataclasses import replace
from functools import partialmethod
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gamelens import Run, load
from gamelens.api.training import Training
from gamelens.studies import STUDIES, bidder_measures, workers
from gamelens.studies.declaration import Claim
from gamelens.studies.results import COLUMNS
from gamelens.surrogate import fidelity
from gamelens.workflows.study import study
from tests.workflows.sweeps import results_of, write_sweep


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one_worker")
    return results_of(write_sweep(folder), folder, workers=1)


def test_two_workers_give_the_same_results_and_the_sweep_can_be_compared(gamelens, expected, tmp_path):
    gamelens("study", write_sweep(tmp_path), "--workers", 2)
    assert (tmp_path / "runs/studies/sweep/results.csv").read_bytes() == expected
    assert "Compared 8 runs in 2 conditions" in gamelens("compare", "runs/studies/sweep")


def test_a_failed_job_spares_the_others_and_only_it_runs_again(expected, tmp_path, monkeypatch):
    run, started, broken = Training.run, [], [2]

    def flaky(training):
        started.append(training.settings.seed)
        if training.settings.seed in broken and training.settings.subsidy:
            raise RuntimeError("out of luck")
        return run(training)

    monkeypatch.setattr(Training, "run", flaky)
    (result,) = study([write_sweep(tmp_path)], tmp_path, workers=1, figures=False)
    assert result.summary["failed"] == {"subsidy=0.1, seed 2": "RuntimeError: out of luck"}
    assert len(pd.read_csv(result.folder / "results.csv").groupby(["condition", "seed"])) == 7
    started.clear()
    broken.clear()
    assert results_of(tmp_path / "sweep.json", tmp_path, workers=1) == expected
    assert started == [2]


def test_every_study_reaches_a_statistic_for_its_claims_and_shared_runs_train_once(tmp_path, monkeypatch):
    def shrunk(condition):
        small = (
            {"generations": 25, "population": 8}
            if condition.command == "evolve"
            else {"num_iter": 12, "rounds_per_iter": 150}
        )
        slow = len(condition.settings.get("features", ())) > 8 or condition.arguments.get("trees") == "random-forest"
        return None if slow else replace(condition, settings=condition.settings | small)

    for name, own in STUDIES.items():
        conditions = {
            label: small
            for label, full in own.conditions.items()
            if (small := shrunk(full)) and "0.01" not in label and "0.08" not in label
        }
        monkeypatch.setitem(STUDIES, name, replace(own, conditions=conditions))
    monkeypatch.setattr(bidder_measures, "TIMED_ROWS", 2)
    monkeypatch.setattr(fidelity, "STAGES", [fidelity.Stage(5000, 10, 1.0)])
    monkeypatch.setattr(Run, "explain", partialmethod(Run.explain, explained_rows=20, background_rows=100))
    results = study(["all"], tmp_path, seeds=1, workers=1, figures=False)
    assert len(results) == 11
    assert not any(result.summary["failed"] for result in results)
    unjudged = [v["claim"] for result in results for v in result.summary["verdicts"] if v["estimate"] is None]
    # Left out above for speed, or without a ranking because the players are constant.
    assert all(claim.startswith(("16", "t-1")) for claim in unjudged)
    assert len(list((tmp_path / "work/runs").iterdir())) == 28

    # Some statistics again, from the runs themselves.
    estimates = {verdict["claim"]: verdict["estimate"] for result in results for verdict in result.summary["verdicts"]}

    def run_of(name, condition):
        folders = pd.read_csv(tmp_path / name / "runs.csv", index_col="condition")["folder"]
        return load(tmp_path / name / folders[condition])

    first, second = (run_of("auction-type", f"{price} price") for price in ("first", "second"))
    surplus = [
        run.metrics.query("agent == 'Bidder 1' and iteration >= 2")["net_utility"].mean() for run in (first, second)
    ]
    assert estimates["4"] == pytest.approx(surplus[1] / surplus[0])
    players = run_of("gdd-behaviour", "team, subsidy 0.10")
    assert estimates["subsidy (team, 0.10)"] == pytest.approx(players.summary["subsidy_taken"])
    assert estimates["fidelity (plain)"] == pytest.approx(
        run_of("surrogate-fidelity", "xgboost, plain, noise 0.03").surrogate(plain=True).summary["attribution_error"]
    )


@pytest.mark.parametrize(
    ("values", "above", "below"),
    [
        ([3, 4, 5], "supported", "not supported"),
        ([0, 2, 4], "undecided", "undecided"),
        ([9], "undecided", "undecided"),
        ([-1, -1.1], "not supported", "supported"),
    ],
)
def test_a_verdict_needs_the_whole_interval(values, above, below):
    results = pd.DataFrame([("c", seed, "m", None, None, value) for seed, value in enumerate(values)], columns=COLUMNS)
    claims = [Claim("", "", "", "", lambda seed: seed("c", "m"), **rule) for rule in ({"above": 1}, {"below": 1})]
    assert [claim.judge(results)["verdict"] for claim in claims] == [above, below]
    verdict = claims[0].judge(results)
    assert verdict["estimate"] == pytest.approx(np.mean(values))
    assert not verdict["ci_low"] >= verdict["ci_high"]


def test_sweeps_reach_nested_settings_and_users_games(tmp_path):
    settings = {"iterations": 1, "rounds": 50, "agents": [{"num_copies": 2}]}
    vary = {"agents.0.bidder.type": ["TruthfulBidder"], "auction": ["first", "second"]}
    results_of(
        write_sweep(tmp_path, command="train", settings=settings, vary=vary, seeds=[7]), tmp_path / "a", workers=1
    )
    assert pd.read_csv(tmp_path / "a/sweep/results.csv").query("measure == 'shading'")["value"].tolist() == [1, 1]
    game = f"{Path(__file__).parents[2]}/examples/public_goods.py:PublicGoods"
    assert b"generous_rate" in results_of(write_sweep(tmp_path, vary={}, seeds=1), tmp_path / "b", game=game, workers=1)


def test_mistakes_are_named_before_any_work(gamelens, tmp_path, monkeypatch):
    assert len(gamelens("study", "--list").splitlines()) == 11
    assert "gdd-memory" in gamelens("study", "gdd-memry", fails=True)
    assert "'subsidies'" in gamelens("study", write_sweep(tmp_path, vary={"subsidies": [0]}), fails=True)
    clash = write_sweep(tmp_path, command="train", settings={"auction": "first"}, vary={"allocation": ["SecondPrice"]})
    assert "one setting" in gamelens("study", clash, fails=True)
    monkeypatch.setattr(workers, "SCHEDULER_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "No Dask scheduler answers" in gamelens("study", "gdd-memory", "--scheduler", address, fails=True)
    assert not (tmp_path / "runs").exists()
