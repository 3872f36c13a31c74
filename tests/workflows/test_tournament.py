import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd

from gamelens.workflows.evolve import evolve
from gamelens.workflows.tournament import tournament
from gamelens.workflows.train import train
from tests.cheaply import fit_small_trees, leave_out_figures

EXAMPLES = Path(__file__).parents[2] / "examples"
GOODS, MATCHER = (f"{EXAMPLES / 'public_goods.py'}:{name}" for name in ("PublicGoods", "Matcher"))


def tiny(out, **settings):
    return evolve(out=out, generations=2, population=4, rounds=5, figures=False, **settings).folder


def test_the_default_tournament_and_its_tables_agree(gamelens, tmp_path):
    assert "All 216 line-ups" in gamelens("tournament")
    folder = tmp_path / "runs/tournament"
    standings, lineups = pd.read_csv(folder / "standings.csv"), pd.read_csv(folder / "lineups.csv")
    assert list(standings)[:4] == ["entrant", "mean_payoff", "ci_low", "ci_high"]
    seats, payoffs = lineups.filter(like="seat_").to_numpy(), lineups.filter(like="payoff_").to_numpy()
    np.testing.assert_allclose(
        standings["mean_payoff"], [payoffs[seats == name].mean() for name in standings["entrant"]]
    )
    assert {figure.stem for figure in folder.glob("*.png")} >= {"cross_play", "simplex", "fixation", "shock_response"}


def test_different_memories_meet_but_not_different_games(gamelens, tmp_path):
    short, long = tiny(tmp_path / "a/gdd", memory=1), tiny(tmp_path / "b/gdd", memory=3)
    result = tournament([short, long], entrants=["none"], matches=2, figures=False)
    assert {row["entrant"] for row in result.summary["standings"]} == {
        f"{r}/gdd/Player {k}" for r in "ab" for k in range(3)
    }
    assert "number of players" in gamelens("tournament", short, tiny(tmp_path / "c", players=2), fails=True)
    assert "--subsidy" in gamelens("tournament", short, tiny(tmp_path / "d", subsidy=0.05), fails=True)
    assert "Choose from: fair" in gamelens("tournament", "--entrant", "kind", fails=True)


def test_bidders_meet_only_in_one_world(gamelens, tmp_path):
    small = {"iterations": 1, "rounds": 300, "figures": False}
    home, same, other = (train(out=tmp_path / str(k), seed=k, world_seed=k // 2, **small).folder for k in range(3))
    assert tournament([home, same], matches=50, figures=False).summary["lineups"] == 36
    assert "world differs" in gamelens("tournament", home, other, fails=True)
    assert "different games" in gamelens("tournament", home, tiny(tmp_path / "gdd"), fails=True)


def test_a_users_game_goes_the_whole_way(gamelens, tmp_path, monkeypatch):
    leave_out_figures(monkeypatch)
    gamelens("evolve", "--game", GOODS, "--generations", 40, "--out", "goods")
    # Giving costs the giver more than it returns, so selfish players keep their unit.
    np.testing.assert_allclose(
        json.loads((tmp_path / "goods/summary.json").read_text())["settled_payoffs"], 1, atol=0.02
    )
    assert "--game" in gamelens("explain", "goods", fails=True)
    assert "--game" in gamelens("evolve", "--config", "goods/run.json", fails=True)
    assert "gift" in gamelens("explain", "goods", "--game", GOODS, "--agent", 0)
    assert "gift" in gamelens("surrogate", "goods", "--game", GOODS, "--agent", 0, "--plain")
    assert "Matcher" in gamelens("tournament", "goods", "--game", GOODS, "--entrant", MATCHER, "--matches", 4)


def test_a_users_agent_is_explained_in_its_game(gamelens, tmp_path, monkeypatch):
    leave_out_figures(monkeypatch)
    fit_small_trees(monkeypatch, 20_000, 40)
    (tmp_path / "few.json").write_text(json.dumps({"explained_rows": 30, "background_rows": 20}))
    for command in ("explain", "surrogate"):
        printed = gamelens(command, "--model", MATCHER, "--game", GOODS, "--config", "few.json")
        assert "driven most by others' mean gift" in printed


def test_the_pettingzoo_example_finds_that_the_centre_decides(capsys):
    runpy.run_path(EXAMPLES / "pettingzoo_policy.py")
    assert capsys.readouterr().out.splitlines()[1].startswith("middle centre")
