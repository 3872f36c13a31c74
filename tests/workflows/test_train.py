import json

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import gamelens as api
from gamelens import load_agent
from gamelens.settings.commands import ExplanationSettings
from gamelens.workflows.explain import explain
from gamelens.workflows.train import train
from tests.reference import brute_force_shapley, files_in

ORACLES = {
    "num_runs": 3,
    "num_iter": 20,
    "rounds_per_iter": 10000,
    "embedding_size": 5,
    "obs_embedding_size": 4,
    "allocation": "SecondPrice",
    "output_dir": "results/oracles/",
    "agents": [
        {
            "name": "Oracle",
            "num_copies": 6,
            "allocator": {"type": "OracleAllocator"},
            "bidder": {"type": "TruthfulBidder"},
        }
    ],
}


def test_truthful_oracles_reproduce_auctiongym(tmp_path):
    folder, ending = train(ORACLES, tmp_path, figures=False).folder, "10000_rounds_20_iters_3_runs_4_emb_of_5.csv"
    market = pd.read_csv(folder / f"results_{ending}")
    # AuctionGym's means over its three last iterations, each of which varies by about 70.
    expected = {"Auction Revenue": 4138, "Social Surplus": 3051, "Social Welfare": 7189}
    assert market.groupby("Measure Name")["Measure"].mean().to_dict() == pytest.approx(expected, abs=90)
    regret = pd.read_csv(folder / f"overbid_regret_{ending}")
    assert regret.iloc[21].to_dict() == {"Run": 0, "Agent": "Oracle 2", "Iteration": 1, "Overbid Regret": 0}
    assert len(list(folder.glob(f"*_{ending}"))) == 5


def test_the_five_files_have_auctiongyms_columns_and_order(gamelens, tmp_path):
    names, as_text = ["zed", "B 10", "alpha", "B 9"], ["B 10", "B 9", "alpha", "zed"]
    agents = [{"name": name, "bidder": {"type": "TruthfulBidder"}} for name in names]
    settings = {"num_runs": 2, "num_iter": 2, "rounds_per_iter": 50, "agents": agents, "output_dir": "results/"}
    (tmp_path / "gym.json").write_text(json.dumps(settings))
    gamelens("train", "gym.json")
    ending, metrics = "50_rounds_2_iters_2_runs_8_emb_of_10.csv", pd.read_csv("results/metrics.csv")

    by_name = [(run, name, step) for name in as_text for run in (0, 1) for step in (0, 1)]
    by_run = [(run, name, step) for run in (0, 1) for name in names for step in (0, 1)]
    orders = {"Net Utility": by_name, "Gross Utility": by_name, "Overbid Regret": by_run, "Underbid Regret": by_run}
    for title, order in orders.items():
        measure = title.lower().replace(" ", "_")
        table, own = pd.read_csv(f"results/{measure}_{ending}"), metrics.set_index(["run", "agent", "iteration"])
        assert list(table) == ["Run", "Agent", "Iteration", title]
        assert table.to_numpy().tolist() == [[*place, own.loc[place, measure]] for place in order]

    market, whole = pd.read_csv(f"results/results_{ending}"), metrics.groupby(["run", "iteration"]).first()
    titles = {"revenue": "Auction Revenue", "social_surplus": "Social Surplus", "social_welfare": "Social Welfare"}
    assert list(market) == ["Run", "Iteration", "Measure", "Measure Name"]
    assert market.to_numpy().tolist() == [
        [*place, whole.loc[place, measure], title] for measure, title in titles.items() for place in whole.index
    ]


def test_an_oracles_rounding_is_not_drawn_as_regret():
    run = api.train(ORACLES, num_runs=1, num_iter=3, rounds_per_iter=200)
    assert run.metrics["ctr_rmse"].any()
    (panel,) = (axes for axes in run.figures()["learning_curves"].axes if axes.get_title() == "Click-rate RMSE")
    assert not np.any([line.get_ydata() for line in panel.lines])


def test_a_crowd_of_bidders_is_drawn_as_its_mean_and_range():
    run = api.train({"agents": [ORACLES["agents"][0] | {"num_copies": 17}]}, iterations=2, rounds=200)
    (line,) = run.figures()["learning_curves"].axes[0].lines
    np.testing.assert_allclose(line.get_ydata(), run.metrics.groupby("iteration")["gross_utility"].mean())


def test_default_bidders_profit_and_come_near_a_best_response(auction):
    last = pd.read_csv(auction / "metrics.csv").query("iteration >= 45").groupby("agent")
    assert last["net_utility"].min().min() > 0
    assert last["best_response_ratio"].mean().min() >= 0.9


def test_a_bidder_is_explained_exactly_and_an_unweighted_feature_gets_zero(auction):
    assert "driven most by feature 8" in explain(auction, agents=[1], figures=False)[0].summary["findings"][0]
    folder, bidder = auction / "explain/agent_1", load_agent(auction, 1)
    rows, background = (pd.read_csv(folder / f"{name}.csv") for name in ("rows", "background"))
    assert (len(rows), len(background)) == (200, 800)
    for suffix, output in (("", "bid"), ("_estimated_value", "estimated_value"), ("_shading", "shading")):
        values = pd.read_csv(folder / f"attributions{suffix}.csv")[rows.columns]
        truth = brute_force_shapley(lambda x, output=output: bidder.outputs(x)[output], rows[:3], background)
        np.testing.assert_allclose(values[:3], truth, atol=1e-6)
        assert not values["feature 4"].any()
    settling = pd.read_csv(folder / "settling.csv").groupby("checkpoint")["importance"].sum()
    assert settling[0] == 0 < settling[50]
    (untrained,) = explain(auction, agents=[0], checkpoint=0, explained_rows=10, figures=False)
    assert untrained.summary["constant"]


def test_a_bidders_surrogate_is_refused_with_the_alternatives(gamelens, auction, tmp_path):
    (tmp_path / "few.json").write_text(json.dumps({"dataset_rows": 100, "explained_rows": 10, "background_rows": 20}))
    message = gamelens("surrogate", auction, "--agent", 0, "--max-error", 0.02, "--config", "few.json", fails=True)
    assert "--max-error" in message
    assert "gamelens explain" in message


def test_a_run_that_dies_at_any_write_resumes_to_the_same_files(die_at_each_write):
    settings = {
        "num_runs": 2,
        "num_iter": 3,
        "rounds_per_iter": 40,
        "checkpoint_every": 2,
        "agents": [{"num_copies": 2, "num_items": 1, "memory": 50, "bidder": {"type": "EmpiricalShadedBidder"}}],
    }
    die_at_each_write(lambda out: train(settings, out, figures=False))


def test_every_kind_of_bidder_resumes_to_the_same_files(tmp_path):
    kinds = ("EmpiricalShadedBidder", "ValueLearningBidder", "PolicyLearningBidder", "DoublyRobustBidder")
    bidders = [{"type": kind} for kind in kinds] + [{"type": kinds[-1], "kwargs": {"gamma_sigma": 0}}]
    agents = [{"name": str(k), "memory": 50, "bidder": bidder} for k, bidder in enumerate(bidders)]
    settings = {"num_iter": 3, "rounds_per_iter": 200, "checkpoint_every": 2, "agents": agents}

    for last in (1, 2):  # back to the untrained bidders, and to those of two updates

        def interrupt(label, done, total, last=last):
            if done == last:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            train(settings, tmp_path / "cut", progress=interrupt)
    cut, whole = (train(settings, tmp_path / name, figures=False).folder for name in ("cut", "whole"))
    assert files_in(cut) == files_in(whole)


def test_the_world_seed_holds_the_catalogues(tmp_path):
    first, second, third = (
        load_agent(train(out=tmp_path / str(k), iterations=1, rounds=200, figures=False, **seeds).folder)
        for k, seeds in enumerate([{"seed": 4}, {"seed": 5, "world_seed": 4}, {"seed": 5}])
    )
    assert (first.values == second.values).all()
    assert (first.allocator.means != second.allocator.means).any()
    assert (third.values != second.values).all()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_iters": 3}, "'num_iters'. Did you mean 'num_iter'"),
        ({"agents": [{"bidder": {"type": "CleverBidder"}}]}, "agents.0.bidder: unknown type 'CleverBidder'"),
        ({"agents": [{"bidder": {"type": "TruthfulBidder", "kwargs": {"loss": "PPO"}}}]}, "'loss'"),
        ({"agents": [{"bidder": {"type": "PolicyLearningBidder", "kwargs": {"loss": "print(1)"}}}]}, "kwargs.loss"),
        ({"agents": [{"name": "A 2"}, {"name": "A", "num_copies": 1}]}, "name 'A 2'"),
        ({"num_participants_per_round": 4}, "num_participants_per_round"),
        ({"obs_embedding_size": 6, "embedding_size": 5}, "obs_embedding_size"),
        ({"obs_embedding_size": 2, "features": [{}]}, "features has 1"),
        ({"features": [{"distribution": "binary", "mean": 1}]}, "'mean'"),
        (
            {
                "agents": [
                    {
                        "num_copies": 2,
                        "allocator": {"type": "PyTorchLogisticRegressionAllocator", "kwargs": {"num_items": 3}},
                    }
                ]
            },
            "num_items is 3",
        ),
        ({"agents": [{"bidder": {"type": "DoublyRobustBidder", "kwargs": {"gamma_sigma": -0.1}}}]}, "gamma_sigma"),
        ({"agents": []}, "agents must list at least one"),
        ({"agents": [{"num_copies": 1000, "num_items": 1000}], "obs_embedding_size": 998}, "agents x num_items"),
        ({"num_runs": 1000, "num_iter": 2000}, "agents x num_runs x num_iter comes to 6,000,000"),
        ({"num_runs": 1000, "num_iter": 200, "checkpoint_every": 1}, "agents x num_runs x checkpoints"),
        ({"num_runs": 1000, "obs_embedding_size": 500}, "all items x embedding_size"),
        ({"rounds_per_iter": 10**9}, "rounds_per_iter"),
    ],
)
def test_bad_settings_name_the_key(gamelens, tmp_path, settings, cause):
    (tmp_path / "bad.json").write_text(json.dumps(settings))
    assert cause in gamelens("train", "bad.json", fails=True)
    assert not (tmp_path / "runs").exists()


def test_a_bidder_is_not_said_to_meet_outsiders():
    run = api.train(iterations=1, rounds=10)
    assert run.subject(0, ExplanationSettings.load()).among() == "in auctions against the other bidders"


def test_settling_in_threads_ends_at_the_explanations_importance(monkeypatch):
    monkeypatch.setattr("gamelens.analysis.settling.THREADS_PAST", 0)
    found = api.train(iterations=2, rounds=1000).explain(explained_rows=20, background_rows=30)
    with threadpool_limits(2):
        final = found.settling.query("checkpoint == 2").set_index("feature")["importance"]
    assert final.sum() > 0
    assert final.to_dict() == pytest.approx(found.importance["importance"].to_dict())
