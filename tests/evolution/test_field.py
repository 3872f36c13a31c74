import numpy as np
import pytest

import gamelens
from gamelens.games import play
from gamelens.games.dilemma import PrisonersDilemma
from tests.cheaply import leave_out_figures
from tests.unlike_games import Clock, Cycles, Hands, Offers


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    leave_out_figures(monkeypatch)


def test_a_player_evolved_against_a_field_exploits_it_in_each_seat():
    run = gamelens.evolve(game=Hands(), against={"cycler": Cycles}, generations=40, step_size=1.0)
    for seat, agent in enumerate(run.agents):
        table = [agent, Cycles()] if seat == 0 else [Cycles(), agent]
        earned = play(Hands(), table, matches=200, seed=9).mean_payoffs[:, seat].mean()
        assert earned > 0.8
        assert run.summary["field_payoffs"][seat] == pytest.approx(earned, abs=0.02)
    assert "against cycler" in run.findings[0]


def test_a_single_player_learns_when_to_stop():
    run = gamelens.evolve(game=Offers(), generations=40, step_size=1.0)
    best = 1 - np.sqrt(2 * Offers.cost)  # the level above which an offer is worth taking; the match pays a cost more
    earned = play(Offers(), run.agents, matches=20_000, seed=9).total_payoffs.mean()
    assert best + Offers.cost - 0.03 < earned < best + Offers.cost + 0.005
    assert run.explain(0).importance.index[0] == "offer"


def test_a_match_that_never_ends_is_said_to_be_cut_off():
    class Endless(Offers):
        def step(self, state, actions, rng):
            return super().step(state, {"answer": 0 * actions["answer"]}, rng)

    assert "No match ends" in " ".join(gamelens.evolve(game=Endless(), generations=1).findings)


def test_whole_numbers_are_evolved():
    game = Clock()
    game.rounds = 5
    run = gamelens.evolve(game=game, generations=25, step_size=0.5)
    assert run.summary["settled_payoffs"] == [0, 0]


def test_the_dilemmas_player_outscores_tit_for_tat_and_opens_without_its_game(tmp_path):
    gamelens.evolve(game="dilemma", rounds=50, generations=30, out=tmp_path)
    run = gamelens.load(tmp_path)
    assert run.summary["field_payoffs"][0] > run.summary["entrants_payoffs"][0]["tit-for-tat"]
    assert "the move is driven most by" in " ".join(run.findings)
    assert "against cooperator, defector" in " ".join(run.explain(0, explained_rows=20, background_rows=20).findings)


def test_the_command_takes_names_and_files_and_an_edited_opponent_is_never_reused(gamelens, tmp_path):
    source = "def rival(rows):\n    return rows[:, 0] * 0 + {}\n"
    (tmp_path / "own.py").write_text(source.format(0))
    command = ["evolve", "--game", "dilemma", "--against", "own.py:rival", "--against", "grudger", "--out", "run"]
    command += ["--generations", 2]
    assert "against own.py:rival and grudger" in gamelens(*command)
    (tmp_path / "own.py").write_text(source.format(1))
    assert "own.py" in gamelens(*command, fails=True)
    assert "no entrant" in gamelens("evolve", "--game", "dilemma", "--against", "nobody", fails=True)


def test_a_dilemma_given_as_an_object_keeps_its_rules(tmp_path):
    gamelens.evolve(game=PrisonersDilemma(rounds=7, temptation=4), generations=1, out=tmp_path)
    game = gamelens.load(tmp_path).game
    assert (game.rounds, game.temptation) == (7, 4)


def test_the_findings_of_a_player_with_many_inputs_come_on_a_budget():
    run = gamelens.evolve(game="dilemma", memory=8, rounds=10, against=["random"], generations=1, population=4)
    assert "the move is driven most by" in " ".join(run.findings)


def test_two_entrants_of_one_name_are_refused():
    with pytest.raises(gamelens.InputError, match="Two entrants"):
        gamelens.evolve(game="dilemma", against=["a/own.py:rival", "b/own.py:rival"])
