"""The sentences about what inputs earn."""

import re

import numpy as np
import pandas as pd

from gamelens import payoff_values
from gamelens.analysis.payoff import input_findings
from gamelens.games import Action, DivideTheDollar, Step
from tests.payoff.guessing import assert_within_errors, guess, outcome
from tests.solved_games import Guessing
from tests.unlike_games import Offers


def test_findings_rank_nothing_where_nothing_earns():
    credit = guess(Guessing([1, 0, 0]), [0, 1, 1], matches=4000)
    assert credit.findings[0].endswith("no input earns anything that can be told from zero.")
    assert not any("earns most" in line or "%" in line for line in credit.findings)
    assert "coin 1 and coin 2 drive the guess, but earn nothing that can be told from zero." in credit.findings
    assert credit.to_frame()["payoff_share"].isna().all()
    labels = [label.get_text() for label in credit.plot.waterfall().axes[0].get_yticklabels()]
    assert labels == ["blind", "coin 0", "coin 1", "coin 2", "seeing"]


def test_findings_do_not_call_an_input_idle_whose_gains_and_losses_cancel():
    game = Guessing([1, 0])
    seed = next(seed for seed in range(40) if not outcome(game, 64, seed, [0, 1]).losses.mean.any())
    credit = guess(game, [0, 1], matches=64, seed=seed)
    assert credit.values[1] == credit.loss_alone[1] == 0
    assert "Hiding coin 0 changed the payoff of no match in which it was tried." in credit.findings


def test_findings_name_an_input_without_value_that_cannot_be_dropped():
    class Compares(Guessing):
        """By coalition the guesses are worth: none 1/2, coin 0 alone 0, coin 1 alone 1/2, both 1."""

        def step(self, state, actions, rng):
            first, second = (state == self.guessed(actions)).T
            paid = np.where(first & second, 1.0, np.where(first, -1.0, 0.0)) + 2.0 * (~first & ~second)
            return Step(state, paid[:, None], np.zeros(len(state), int))

        def guessed(self, actions):
            return np.column_stack(np.divmod(actions["guess"][:, 0], 2))

        def observe(self, state, seat):
            return state

        players, actions = 1, (Action("guess", choices=("00", "01", "10", "11")),)

    credit = payoff_values(Compares([1, 1]), [lambda rows: rows @ [2, 1]], matches=4000)
    assert_within_errors(credit.values, credit.stderr, [0, 0.5], 0.03)
    assert_within_errors(credit.loss_alone, credit.loss_alone_stderr, [0.5, 1], 0.03)
    (line,) = [line for line in credit.findings if "still matters" in line]
    assert line.startswith("coin 0 still matters beside the other inputs: hiding it alone loses 0.")


def test_the_headline_does_not_put_a_clear_value_above_a_larger_unclear_one():
    columns = {"value": [0.1, 0.4], "stderr": [0.01, 0.3], "told_from_zero": [True, False]}
    headline = input_findings._headline(pd.DataFrame(columns, ["steady", "wild"]))
    assert headline == "steady earns something, and wild may earn more, or nothing"


def test_a_background_beyond_the_games_bounds_is_named_first():
    within, beyond = (guess(Guessing([1, 0]), background=[[0, last]], matches=64) for last in (1, 100))
    assert beyond.findings[0] == "The background holds rows that never occur: coin 1 lies in [0, 1]."
    assert not any("never occur" in line for line in within.findings)


def test_findings_name_an_input_that_costs():
    credit = guess(Guessing([1, 0]), [-1, 0])
    assert credit.findings[0].endswith("seeing coin 0 costs it.")
    assert credit.findings[2].startswith("coin 0 costs 0.")


def test_findings_say_when_an_input_earns_and_hardly_moves_the_action():
    class Aim(Offers):
        """It pays to follow the offer by a hair. The weather does no harm."""

        rounds, actions = 1, DivideTheDollar().actions

        def step(self, state, actions, rng):
            is_odd = np.floor(actions["bid"] * 100) % 2
            return Step(state, (is_odd == (state[:, :1] > 0.5)) * 1.0, np.zeros(len(state), int))

    credit = payoff_values(Aim(), [lambda rows: np.floor(rows[:, 1] * 5) / 5 + 0.005 + 0.01 * (rows[:, 0] > 0.5)])
    assert credit.findings[0].endswith("offer earns most.")
    assert any(line.startswith("offer earns but hardly affects the bid") for line in credit.findings)
    assert "weather drives the bid, but earns nothing that can be told from zero." in credit.findings


def test_both_payoffs_are_stated_with_their_errors():
    credit = guess(Guessing([1, 0], luck="all", wage=100), matches=400)
    numbers = re.match(r"Its payoff per round is (\S+) ± (\S+), and (\S+) ± (\S+) when blind", credit.findings[1])
    told = [credit.payoff, credit.payoff_stderr, credit.base_value, credit.base_stderr]
    np.testing.assert_allclose(np.array(numbers.groups(), float), told, atol=0.005)
