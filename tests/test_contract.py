"""Every built-in game and every example, through every command."""

import json
import runpy
from pathlib import Path

import pandas as pd
import pytest

from gamelens.games import Game
from gamelens.scenarios import BUILT_IN, scenario_named
from tests.cheaply import fit_small_trees

ROOT = Path(__file__).parents[1]
FEW = {"explained_rows": 12, "background_rows": 8}
BRIEF = {
    "evolve": {"generations": 4, "population": 16},
    "train": {"num_iter": 2, "rounds_per_iter": 500},
    "tournament": {"matches": 12},
    "explain": FEW,
    # The gate is opened, as bidders and barely trained players are not what trees can follow.
    "surrogate": FEW | {"dataset_rows": 100, "max_error": 100},
}
SHORT_MATCHES = {"dollar": {"rounds": 10}, "dilemma": {"rounds": 10}}


def games_in(*files):
    with_games = [file for file in files if "(Game)" in file.read_text()]
    return [
        f"{file}:{name}"
        for file in with_games
        for name, own in runpy.run_path(str(file), run_name=file.stem).items()
        if isinstance(own, type) and issubclass(own, Game) and own.__module__ == file.stem
    ]


OWN = [*games_in(*sorted((ROOT / "examples").glob("*.py"))), f"{ROOT / 'tests' / 'unlike_games.py'}:Offers"]


@pytest.mark.parametrize("game", [*BUILT_IN, *OWN], ids=lambda game: game.rpartition(":")[2])
def test_a_game_goes_the_whole_way(game, gamelens, tmp_path, monkeypatch):
    fit_small_trees(monkeypatch)
    command = scenario_named(game).command if game in BUILT_IN else "evolve"
    again = [] if game in BUILT_IN else ["--game", game]
    for name, settings in (BRIEF | {command: BRIEF[command] | SHORT_MATCHES.get(game, {})}).items():
        (tmp_path / f"{name}.json").write_text(json.dumps(settings))
    arguments = ["--game", game, "--config", "evolve.json"] if command == "evolve" else ["train.json"]
    gamelens(command, *arguments, "--out", "run")
    gamelens("tournament", "run", *again, "--config", "tournament.json", "--out", "run/tournament")
    for kind in ("explain", "surrogate"):
        gamelens(kind, "run", *again, "--agent", 0, "--config", f"{kind}.json")
    gamelens("report", "run")

    run = tmp_path / "run"
    names = json.loads((run / "summary.json").read_text())["agents"]
    assert len(pd.read_csv(run / "tournament" / "standings.csv")) >= len(names)
    page = (run / "report.html").read_text()
    for kind in ("explain", "surrogate"):
        assert json.loads((run / kind / "agent_0" / "summary.json").read_text())["findings"][0][:20] in page
