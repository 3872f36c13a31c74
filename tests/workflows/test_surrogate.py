import json

import numpy as np
import pandas as pd
import pytest
import xgboost

from gamelens import load_agent
from gamelens.explain import attribution_error
from gamelens.surrogate import fidelity
from gamelens.workflows.evolve import evolve
from gamelens.workflows.surrogate import surrogate
from tests.reference import brute_force_shapley


def test_the_written_explanation_is_the_players(gamelens, gdd):
    printed = gamelens("surrogate", gdd, "--agent", 1)
    folder, player = gdd / "surrogate/agent_1", load_agent(gdd, 1)
    summary = json.loads((folder / "summary.json").read_text())
    values, rows, background, dataset = (
        pd.read_csv(folder / f"{name}.csv") for name in ("attributions", "rows", "background", "dataset")
    )
    assert (len(rows), len(background), len(dataset)) == (200, 100, 2000)
    error = attribution_error(values[rows.columns].to_numpy(), brute_force_shapley(player, rows, background))
    assert error == pytest.approx(summary["attribution_error"])
    assert error <= 0.05

    trees, held_out = xgboost.Booster(model_file=folder / "model.ubj"), dataset[dataset["split"] == "test"]
    missed = player(held_out) - trees.inplace_predict(held_out[rows.columns].to_numpy())
    assert 1 - np.mean(missed**2) / player(held_out).var() == pytest.approx(summary["r2"])
    assert summary["r2"] >= 0.996
    totals = values.drop(columns="prediction").sum(axis=1)
    np.testing.assert_allclose(totals, trees.inplace_predict(rows.to_numpy()), atol=1e-5)

    assert "at t-1" in printed.splitlines()[0]
    assert "a higher value lowers the bid" in printed or "of the movement is down" in printed
    assert "trained for" in printed
    for figure in ("beeswarm", "waterfall", "surrogate_vs_agent", *(f"decision_{o}" for o in set(dataset["outcome"]))):
        assert (folder / f"{figure}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"{figure}.pdf").read_bytes().startswith(b"%PDF")


def test_a_constant_player_is_called_constant_and_not_ranked(tmp_path):
    run = evolve(out=tmp_path, generations=2, population=6, step_size=0.01, figures=False).folder
    assert 0 < load_agent(run)(np.random.default_rng(0).random((100, 4))).std() < 0.003  # its weights stay near zero
    (result,) = surrogate(run, agents=[0], plain=True, trees="random-forest")
    assert "hardly reacts" in result.summary["findings"][1]  # after the warning about its training
    assert result.summary["importance"] == []
    assert not (result.folder / "beeswarm.png").exists()


def test_other_choices_coexist_and_state_their_error(gdd):
    options = {"agents": [0], "plain": True, "figures": False}
    (plain,) = surrogate(gdd, **options)
    (early,) = surrogate(gdd, checkpoint=100, background="outsiders", trees="random-forest", **options)
    assert plain.folder == gdd / "surrogate/plain/agent_0"
    assert early.folder == gdd / "surrogate/checkpoint-100_trees-random-forest_plain_background-outsiders/agent_0"
    assert "from the agent's" in plain.summary["findings"][0]
    assert pd.read_csv(early.folder / "background.csv").median().between(0.2, 0.4).all()


def test_a_missed_gate_writes_nothing(gamelens, gdd, monkeypatch):
    monkeypatch.setattr(fidelity, "STAGES", (fidelity.Stage(5000, 20, 1.0),))
    assert "gamelens explain" in gamelens("surrogate", gdd, "--max-error", 0.001, fails=True)
    assert not (gdd / "surrogate").exists()


def test_missing_and_damaged_runs_are_named(gamelens, gdd):
    assert "gamelens evolve" in gamelens("surrogate", fails=True)
    assert "no agent 3" in gamelens("surrogate", gdd, "--agent", 3, fails=True)
    for name in ("agents/agent_2.npz", "summary.json", "run.json"):
        (gdd / name).write_bytes((gdd / name).read_bytes()[:-40])
        assert f"{name} is damaged" in gamelens("surrogate", gdd, fails=True)
