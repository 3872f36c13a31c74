"""What a saved run lacks is given again, and must be what it was trained on."""

from dataclasses import replace

import numpy as np
import pytest

import gamelens as lens
from tests.cheaply import leave_out_figures
from tests.unlike_games import Cycles, FearsRock, Hands

QUICK = {"generations": 2, "population": 8}


class Stakes(Hands):
    """As in a notebook, where a cell that is run again makes another game of the same name."""

    rounds = 5

    def __init__(self, fee=0.0):
        super().__init__()
        self.fee = fee

    def step(self, state, actions, rng):
        step = super().step(state, actions, rng)
        return replace(step, payoffs=step.payoffs - self.fee)


class Stubborn(FearsRock):
    def policy(self, rows):
        return {"hand": np.full(len(rows), "scissors")}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    run = lens.evolve(game=Stakes(), against={"rival": FearsRock, "random": "random"}, **QUICK)
    return run, run.save(tmp_path_factory.mktemp("run"), figures=False)


def test_a_game_that_pays_otherwise_is_refused_or_noted(trained):
    _, folder = trained
    assert not any("changed" in note for note in lens.load(folder, Stakes()).notes)
    with pytest.raises(lens.InputError, match=r"The game has changed .* Player 0 earned"):
        lens.load(folder, Stakes(fee=0.3))
    edited = lens.load(folder, Stakes(fee=0.3), edited_game=True)
    assert "The game has changed" in " ".join(edited.explain().summary["notes"])


def test_a_run_is_explained_against_its_own_field_once_that_is_given_again(trained):
    run, folder = trained
    again = lens.load(folder, Stakes(), against={"rival": FearsRock()}).explain()
    assert again.summary == run.explain().summary
    assert "other company" not in " ".join(again.summary["notes"])
    assert "other company" in " ".join(lens.load(folder, Stakes()).explain().summary["notes"])


@pytest.mark.parametrize(
    ("against", "message"),
    [
        ({"rival": Stubborn}, "The field has changed"),
        ([FearsRock], "against rival, random, not FearsRock"),
        ({"rival": FearsRock, "third": Cycles}, "not rival, third"),
        (["random"], "not random"),
    ],
)
def test_another_field_is_refused(trained, against, message):
    with pytest.raises(lens.InputError, match=message):
        lens.load(trained[1], Stakes(), against=against)


def test_a_scripted_player_under_another_name_is_not_taken_for_that_name(tmp_path, monkeypatch):
    leave_out_figures(monkeypatch)
    settings = {"game": "dilemma", "rounds": 5, "out": tmp_path, **QUICK}
    lens.evolve(against={"cooperator": "defector"}, **settings)
    assert "other company" in " ".join(lens.load(tmp_path).explain().summary["notes"])
    with pytest.raises(lens.InputError, match="another result"):
        lens.evolve(against={"cooperator": "bully"}, **settings)


def test_the_command_takes_the_field_again_from_its_file(gamelens, tmp_path, monkeypatch):
    leave_out_figures(monkeypatch)
    source = "def rival(rows):\n    return rows[:, 0] * 0 + {}\n"
    (tmp_path / "own.py").write_text(source.format(0))
    lens.evolve(game="dilemma", rounds=5, against=["own.py:rival", "grudger"], **QUICK).save("run", figures=False)
    command = ["explain", "run", "--agent", 0, "--against", "own.py:rival"]
    assert "against own.py:rival and grudger" in gamelens(*command)
    (tmp_path / "own.py").write_text(source.format(1))
    assert "own.py has changed" in gamelens(*command, fails=True)
