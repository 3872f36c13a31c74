"""A result is never stale, and a file that the user edited is theirs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gamelens as lens
from examples.public_goods import PublicGoods
from gamelens.workflows.evolve import evolve
from gamelens.workflows.explain import explain, explain_model
from gamelens.workflows.report import report
from gamelens.workflows.study import study
from gamelens.workflows.tournament import tournament
from tests.reference import files_in

GAME = """
import numpy as np
from gamelens.games import Action, Agent, Feature, Game, Step

def goal(played, seat):
    import weights  # only once the work has started
    return weights.SIGN * played.mean_payoffs[:, seat]

class Market(Game):
    players, rounds, outcomes, objectives = 2, 30, ("any",), {"goal": goal}
    features, actions = (Feature("demand", 0, 5), Feature("round", 0, 30)), (Action("output", 0, 1),)

    def start(self, matches, rng):
        return np.column_stack([rng.uniform(0.5, 1.5, matches), np.zeros(matches)])

    def observe(self, state, seat):
        return state

    def step(self, state, actions, rng):
        demand = rng.uniform(0.5, 1.5, len(state)) * np.where(state[:, 1] >= 10, 1, 1)
        return Step(np.column_stack([demand, state[:, 1] + 1]), actions["output"], np.zeros(len(state), int))
"""
QUICK = {"generations": 12, "population": 8, "step_size": 1, "figures": False}
MODEL = ("explain", "--model", "m.py:f", "--rows", "rows.csv")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(game=GAME, weights="SIGN = +1", m="f = lambda d: 5 * d.a + d.b")
    pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"]).to_csv("rows.csv", index=False)


def write(**sources):
    for name, source in sources.items():
        Path(f"{name}.py").write_text(source)


def empty_pngs(drawings):
    return {f"{name}.png": b"" for name in drawings}


def leader(**options):
    return explain_model("m.py:f", "rows.csv", figures=False, **options).summary["importance"][0]["feature"]


def test_training_is_left_alone_only_while_all_its_source_is_the_same():
    first = evolve(game="game.py:Market", **QUICK)
    again = evolve(game="game.py:Market", **QUICK)
    assert again.reused
    assert "did not run again" in again.remarks[0]
    write(weights="SIGN = -1")  # of the same size, and within the same second
    with pytest.raises(lens.InputError, match=r"weights\.py has changed"):
        evolve(game="game.py:Market", **QUICK)
    flipped = evolve(game="game.py:Market", overwrite=True, **QUICK)
    assert flipped.summary["settled_payoffs"][0] < 0.1 < 0.9 < first.summary["settled_payoffs"][0]


def test_a_game_that_is_an_object_must_give_the_same_run_again():
    game = PublicGoods()
    game.rounds = 3
    before = files_in(evolve(game=game, **QUICK).folder)
    assert evolve(game=game, **QUICK).reused
    game.multiplier = 5
    with pytest.raises(lens.InputError, match="holds another result"):
        evolve(game=game, **QUICK)
    assert files_in(Path("runs/gdd")) == before


def test_a_game_edited_in_its_late_rounds_is_refused_or_explained_as_it_now_is():
    evolve(game="game.py:Market", **QUICK)
    options = {"game": "game.py:Market", "agents": [0], "figures": False}
    (before,) = explain("runs/gdd", **options)
    assert pd.read_csv(before.folder / "rows.csv")["demand"].max() < 2.2
    write(game=GAME.replace(">= 10, 1, 1", ">= 10, 3, 1"))
    with pytest.raises(lens.InputError, match="--edited-game"):
        explain("runs/gdd", **options)
    (after,) = explain("runs/gdd", edited_game=True, **options)
    assert pd.read_csv(after.folder / "rows.csv")["demand"].max() > 4
    assert "has changed since" in " ".join(after.summary["notes"])


def test_an_entrant_edited_after_its_first_rounds_plays_as_it_now_is():
    for late, payoff in ((0.3, 0.3), (0.0, 0.3 * 10 / 30)):
        write(mine=f"import numpy as np\nentrant = lambda rows: np.where(rows[:, 1] < 10, 0.3, {late})")
        result = tournament(game="game.py:Market", entrants=["mine.py:entrant"], matches=2, figures=False)
        assert result.summary["standings"][0]["mean_payoff"] == pytest.approx(payoff)


def test_a_sweep_follows_its_games_source_and_overwrite_runs_it_again():
    settings = {name: QUICK[name] for name in ("generations", "population", "step_size")}
    Path("sweep.json").write_text(json.dumps({"command": "evolve", "seeds": 1, "settings": settings}))

    def payoff(**options):
        (result,) = study(["sweep.json"], game="game.py:Market", workers=1, figures=False, **options)
        return pd.read_csv(result.folder / "results.csv").set_index("measure")["value"]["payoff"], result.reused

    assert payoff() == (pytest.approx(1, abs=0.1), False)
    assert payoff()[1]
    write(weights="SIGN = -1")
    with pytest.raises(lens.InputError, match=r"weights\.py has changed"):
        payoff()
    assert payoff(overwrite=True) == (pytest.approx(0, abs=0.1), False)


def test_a_models_weights_and_helpers_are_read_again_in_the_same_process():
    write(m="import numpy as np, helper\nW = np.load('w.npy') * helper.SCALE\nf = lambda x: np.asarray(x) @ W")
    for weights, scale, feature in (([5.0, 1], "[1, 1]", "a"), ([1.0, 5], "[1, 1]", "b"), ([1.0, 5], "[9, 1]", "a")):
        np.save("w.npy", weights)
        write(helper=f"SCALE = {scale}")
        assert leader() == feature


@pytest.mark.parametrize("hidden", [False, True], ids=["in its source", "beyond its files"])
def test_a_report_leaves_out_what_an_earlier_model_gave(monkeypatch, hidden):
    if hidden:
        write(m="import os\nf = lambda d: 5 * d[os.environ['LEADER']] + d.a / 9 + d.b / 9")
    monkeypatch.setenv("LEADER", "a")
    assert leader() == leader(method="exact") == "a"
    assert "method-exact" in report("runs/explain").read_text("utf-8")
    monkeypatch.setenv("LEADER", "b")
    if not hidden:
        write(m="f = lambda d: d.a + 5 * d.b")
    assert leader() == "b"
    with pytest.warns(UserWarning, match="method-exact is left out"):
        page = report("runs/explain").read_text("utf-8")
    assert "driven most by b" in page
    assert "driven most by a" not in page


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_edited_results_are_kept_and_the_command_says_where(gamelens, flags, monkeypatch):
    monkeypatch.setattr("gamelens.api.showing.begin_figures", lambda drawings: lambda: empty_pngs(drawings))
    folder = Path("runs/explain")
    gamelens(*MODEL)
    gamelens("report", folder)
    names = ("attributions.csv", "beeswarm.png", "report.html")
    for name in names:
        (folder / name).write_bytes((folder / name).read_bytes() + b"my notes")
    printed = gamelens(*MODEL, *flags)
    assert {file.name for file in (folder / "kept").iterdir()} == set(names)
    assert all(b"my notes" in (folder / "kept" / name).read_bytes() and f"kept/{name}" in printed for name in names)
    (folder / "attributions.csv").write_text("more notes")
    gamelens(*MODEL, *flags)
    assert (folder / "kept/attributions-2.csv").read_text() == "more notes"
    assert b"my notes" in (folder / "kept/attributions.csv").read_bytes()


def test_retraining_keeps_the_edited_explanations_of_the_old_agents():
    evolve(rounds=5, **QUICK)
    (result,) = explain("runs/gdd", agents=[0], figures=False)
    (result.folder / "rows.csv").write_text("my notes")
    (again,) = explain("runs/gdd", agents=[0], figures=False)
    assert again.reused
    assert "rows.csv is changed" in again.remarks[0]
    evolve(overwrite=True, seed=1, rounds=5, **QUICK)
    assert files_in(Path("runs/gdd/explain")) == {"agent_0/kept/rows.csv": b"my notes"}


def test_what_the_first_release_found_is_found_again_and_not_lost():
    run = shutil.copytree(Path(__file__).parents[1] / "format_1/gdd", Path("gdd"))
    old = files_in(run / "explain/agent_0")
    (result,) = explain(run, agents=[0], config=run / "explain/agent_0/run.json", figures=False)
    assert not result.reused
    assert files_in(result.folder / "kept") == {name: content for name, content in old.items() if name != "run.json"}
    assert evolve(run / "run.json", run, figures=False).reused
