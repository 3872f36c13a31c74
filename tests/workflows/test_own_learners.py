"""Learners of the user's own, beside our bidders."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gamelens as api
from gamelens.agents.bidding import Learner
from gamelens.workflows.compare import compare
from gamelens.workflows.explain import explain
from gamelens.workflows.tournament import tournament
from gamelens.workflows.train import train

EXAMPLE = Path(__file__).parents[2] / "examples/bandit_bidder.py"
RIVAL = {"agents": [{"name": "Rival", "num_items": 3, "bidder": {"type": "EmpiricalShadedBidder"}}]}
SHORT = {"iterations": 2, "rounds": 200}
FLAGS = ("--iterations", 2, "--rounds", 200, "--estimator", "ips")


class Linear(Learner):
    """Its bid rises with the first feature by a hundredth for each update, so its Shapley values are known."""

    def __init__(self, features, values, rng):
        self.features, self.slope, self.paid = features, 0.0, []

    def policy(self, rows):
        return {"item": 1, "ctr": 0.5, "bid": 1 + self.slope * rows[:, self.features.index("feature 1")]}

    def update(self, experience, rng):
        self.slope += 0.01
        self.paid.append(-experience.feedback["payoff"].sum())


@pytest.fixture
def mine(gamelens, tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "mine.py")
    train(out="run", bidder="mine.py:Bandit", estimator="ips", figures=False, **SHORT)
    return tmp_path / "mine.py"


def test_the_example_is_short_and_learns():
    assert len(EXAMPLE.read_text().splitlines()) < 60
    run = api.train(RIVAL, bidder=f"{EXAMPLE}:Bandit", iterations=12, rounds=2000)
    own = run.metrics[run.metrics["agent"] == "Bandit"]
    assert own["net_utility"].iloc[0] < 0 < own["net_utility"].iloc[-1]
    assert own.iloc[-1].notna().all()
    assert run.summary["bidders"]["Bandit"]["best_response_ratio"] > 0.7


def test_it_learns_from_its_own_experience_and_is_explained_as_trained(tmp_path):
    run = api.train(RIVAL, bidder=[Linear, Linear], checkpoint_every=1, **SHORT)
    assert run.names == ["Rival", "Linear 2", "Linear 3"]
    run.save(tmp_path / "run", figures=False)
    for own in (run, api.load(tmp_path / "run", bidder=Linear)):
        earned = own.metrics.query("agent == 'Linear 3'")["net_utility"]
        np.testing.assert_allclose(own.agent(2).learner.paid, -earned)
        for checkpoint, slope in ((None, 0.02), (1, 0.01)):
            found = own.explain(2, checkpoint=checkpoint, explained_rows=4, background_rows=5)
            truth = slope * (found.rows - found.background.mean()) * (found.rows.columns == "feature 1")
            np.testing.assert_allclose(found.to_frame(), truth, atol=1e-12)
            assert list(found.rows) == [f"feature {k}" for k in range(1, 9)]  # and no hidden one


def test_commands_need_it_named_again_and_never_reuse_what_depends_on_it(gamelens, mine, tmp_path):
    assert "Bandit" in set(pd.read_csv("run/metrics.csv")["agent"])
    command = ("explain", "run", "--agent", 3, "--explained-rows", 3, "--background-rows", 4)
    assert "--bidder FILE.py:Bandit" in gamelens(*command, fails=True)
    assert "Pass it with --bidder" in gamelens("train", "run/run.json", "--out", "other", fails=True)
    gamelens(*command, "--bidder", "mine.py:Bandit")
    gamelens("report", "run")
    assert len(pd.read_csv(settling := next(tmp_path.glob("run/explain/**/settling.csv"))))
    assert settling.with_suffix(".png").exists()

    given = {"bidder": "mine.py:Bandit", "figures": False}
    for work in (
        lambda: explain("run", "a", agents=[3], explained_rows=2, background_rows=2, **given)[0],
        lambda: tournament(["run"], "b", matches=20, **given),
        lambda: compare(["run"], "c", explained_rows=2, background_rows=2, **given),
    ):
        assert not work().reused
        assert not work().reused


def test_loading_executes_nothing_and_changed_source_is_refused(gamelens, mine):
    again = ("train", "--bidder", "mine.py:Bandit", *FLAGS, "--out", "run")
    assert "did not run again" in gamelens(*again)
    source = mine.read_text()
    mine.write_text("raise SystemExit('executed')")
    assert api.load("run").agent(0)(np.zeros((1, 8))) >= 0

    mine.write_text(source + "# A remark.\n")
    assert "mine.py has changed" in gamelens(*again, fails=True)
    with pytest.raises(api.InputError, match=r"mine\.py has changed"):
        api.load("run", bidder="mine.py:Bandit")
    assert api.load("run", bidder="mine.py:Bandit", edited_game=True).agent(3).name == "Bandit"
    mine.write_text(source.replace("0.5, 0.95", "0.4, 0.9"))
    with pytest.raises(api.InputError, match="does not bid as the one that was trained"):
        api.load("run", bidder="mine.py:Bandit", edited_game=True).agent(3)


def test_an_interrupted_run_ends_as_if_it_had_not_been(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        EXAMPLE.read_text().replace(
            "self.earned *= KEPT", "self._age = getattr(self, '_age', 0) + 1; self.earned += self._age"
        )
    )

    def interrupt(label, done, total):
        if done == 2:
            raise KeyboardInterrupt

    options = {"bidder": f"{file}:Bandit", "iterations": 4, "rounds": 200, "checkpoint_every": 1, "figures": False}
    with pytest.raises(KeyboardInterrupt):
        train(RIVAL, tmp_path / "cut", progress=interrupt, **options)
    cut, whole = (train(RIVAL, tmp_path / name, **options).folder for name in ("cut", "whole"))
    for name in ("metrics.csv", "agents/agent_1.npz"):
        assert (cut / name).read_bytes() == (whole / name).read_bytes()


def test_a_torch_learner_gives_its_own_state():
    import torch

    class Net(Learner):
        def __init__(self, features, values, rng):
            self.net = torch.nn.Linear(len(features), 1)
            self.optimiser = torch.optim.SGD(self.net.parameters(), 0.01)

        def bids(self, rows):
            return self.net(torch.tensor(rows, dtype=torch.float32))[:, 0].sigmoid()

        def policy(self, rows):
            return {"item": 0, "ctr": 1, "bid": self.bids(rows).detach()}

        def update(self, experience, rng):
            self.bids(experience.rows).mean().backward()
            self.optimiser.step()

    with pytest.raises(api.InputError, match="its net, a Linear, cannot be saved as an array"):
        api.train(RIVAL, bidder=Net, **SHORT)
    Net.state = lambda self: self.net.state_dict()
    Net.restore = lambda self, state: self.net.load_state_dict({k: torch.tensor(v) for k, v in state.items()})
    run, rows = api.train(RIVAL, bidder=Net, **SHORT), np.random.default_rng(0).normal(size=(500, 8))
    assert run.agent(1)(rows).mean() < run.agent(1, checkpoint=0)(rows).mean()


def returning(**changes):
    return {"policy": lambda self, rows: Linear.policy(self, rows) | changes}


def hidden_slope(self, experience, rng):
    self._extra = 1


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (returning(bid=np.nan), "Bad.policy: one bid is nan, but each must be finite and not negative"),
        (returning(bid=-1), "one bid is -1"),
        (returning(bid=np.inf), "one bid is inf"),
        (returning(bid=np.ones(3)), r"its bid has the shape \(3,\), but 200 rows"),
        (returning(bid="high"), "its bid must be numbers"),
        (returning(item=3), r"one item is 3, but each must lie in \[0, 2\]"),
        (returning(item=0.5), "whole number"),
        (returning(ctr=1.5), "one ctr is 1.5"),
        ({"policy": lambda self, rows: {"bid": 1}}, "there is no item"),
        ({"policy": lambda self, rows: rows[:, 0]}, "must return a dict"),
        ({"act": lambda self, rows, rng: {"item": 0, "ctr": 1, "bid": rng.normal(size=len(rows))}}, "Bad.act: one bid"),
        ({"policy": lambda self, rows: {"item": 0, "ctr": 1, "bid": abs(rows.mean())}}, "each row on its own"),
        ({"update": Learner.update}, "abstract method.*update"),
        ({"update": lambda self, experience: None}, r"Bad.update\(experience, rng\) failed: TypeError"),
        ({"update": lambda self, experience, rng: 1 / 0}, r"test_own_learners.py, line \d+\): ZeroDivisionError"),
        ({"__init__": lambda self: None}, r"Bad\(features, values, rng\) failed"),
        (
            {
                "update": hidden_slope,
                "policy": lambda self, rows: {"item": 0, "ctr": 1, "bid": getattr(self, "_extra", 0)},
            },
            "given its `state` bids differently",
        ),
    ],
)
def test_a_bad_learner_is_told_what_is_wrong(members, message):
    with pytest.raises(api.InputError, match=message):
        api.train(RIVAL, bidder=type("Bad", (Linear,), members), **SHORT)


@pytest.mark.parametrize(
    ("bidder", "message"),
    [
        (Linear((), (), None), "takes a learner's class"),
        (type("Plain", (), {"__init__": lambda *_: None}), "must be a gamelens.agents.bidding.Learner"),
        ([Linear, type("Linear", (Linear,), {})], "Two different learners"),
        ("Linear", "Expected FILE.py:NAME"),
        (f"{EXAMPLE}:KEPT", "must be a learner's class"),
    ],
)
def test_what_is_no_learner_is_refused(bidder, message):
    with pytest.raises(api.InputError, match=message):
        api.train(RIVAL, bidder=bidder, **SHORT)


def test_a_click_model_that_is_not_saved_is_refused_though_the_bids_are_the_same():
    class Forgets(Linear):
        def policy(self, rows):
            return {"item": 0, "ctr": 0.1 + getattr(self, "_learned", 0) * (rows[:, 0] > 0), "bid": 0.2}

        def update(self, experience, rng):
            self._learned = 0.3

    with pytest.raises(api.InputError, match="expects other clicks"):
        api.train(RIVAL, bidder=Forgets, **SHORT)


class Layered(Learner):
    def __init__(self, features, values, rng):
        self.layers = [rng.normal(size=(len(features), 3)), rng.normal(size=3)]
        self.square, self.scale, self.history = (np.eye(2), np.eye(2)), np.float64(0.5), []

    def policy(self, rows):
        return {"item": 0, "ctr": self.scale.clip(0, 1), "bid": (rows @ self.layers[0] @ self.layers[1]) ** 2}

    def update(self, experience, rng):
        self.layers[1] *= 0.5
        self.history += [experience.outputs["bid"][:size] for size in range(1, 7)]


def test_lists_of_arrays_and_numpy_numbers_come_back_as_they_were(tmp_path):
    api.train(RIVAL, bidder=Layered, **SHORT).save(tmp_path / "run", figures=False)
    run = api.load(tmp_path / "run", bidder=Layered)
    first, last = run.agent(1, checkpoint=0).learner, run.agent(1).learner
    np.testing.assert_array_equal(last.layers[1], first.layers[1] / 4)
    assert [len(bids) for bids in last.history] == [1, 2, 3, 4, 5, 6] * 2
    assert (type(last.square), type(last.square[0])) == (tuple, np.ndarray)


def test_settling_without_a_fast_path_shares_one_budget_among_the_checkpoints(monkeypatch):
    class Counted(Linear):
        def policy(self, rows):
            asked.append(len(rows))
            return super().policy(rows)

    asked, budget = [], 2_000_000
    monkeypatch.setattr("gamelens.analysis.settling.MOST_MODEL_ROWS", budget)
    run = api.train(RIVAL, bidder=Counted, checkpoint_every=1, **SHORT)
    found = run.explain(1, explained_rows=40, background_rows=300)
    asked.clear()
    importance = found.settling.query("feature == 'feature 1'")["importance"].to_numpy()
    assert budget / 2 < sum(asked) < 1.05 * budget
    np.testing.assert_allclose(importance / importance[-1], [0, 0.5, 1], atol=1e-9)
    assert importance[-1] == pytest.approx(found.importance.loc["feature 1", "importance"], rel=0.3)


def test_compare_says_that_a_class_leaves_no_source(tmp_path):
    runs = [train(RIVAL, tmp_path / str(k), bidder=Linear, seed=k, figures=False, **SHORT).folder for k in (0, 1)]
    result = compare(runs, tmp_path / "out", bidder=Linear, explained_rows=2, background_rows=2, figures=False)
    assert "learner given as an object" in result.summary["notes"][0]
