"""Where hidden inputs come from: given backgrounds, watched ones, and conditional removal."""

import numpy as np
import pandas as pd

from gamelens import payoff_values
from gamelens.analysis.payoff import hiding, watching
from tests.payoff.guessing import assert_within_errors, guess
from tests.solved_games import GridworldB, Guessing, heads_home


class Twins(Guessing):
    """Its second coin always shows what the first does."""

    def start(self, matches, rng):
        return super().start(matches, rng)[:, [0, 0]]


def test_conditional_removal_credits_a_copy_and_interventional_does_not():
    game = Twins([1, 0])
    assert guess(game).values[1] == 0
    credit = guess(game, removal="conditional")
    assert_within_errors(credit.values, credit.stderr, [0.25, 0.25], 0.01)
    assert not credit.loss_alone.any()


def test_conditional_removal_keeps_the_true_row_if_none_agrees():
    credit = guess(Twins([1, 0]), removal="conditional", background=[[0, 0]])
    assert_within_errors(credit.values, credit.stderr, [0.25, 0.25], 0.01)
    assert "no background row agreed" in " ".join(credit.summary["notes"])


def test_a_given_background_is_matched_by_name_and_counts_its_repeats():
    background = pd.DataFrame({"coin 1": [1, 1, 1, 1], "coin 0": [1, 0, 0, 0]})
    credit = guess(Guessing([1, 0], chance=0.2), background=background)
    assert_within_errors(credit.base_value, credit.base_stderr, 0.25 * 0.2 + 0.75 * 0.8, 0.01)


def test_a_background_is_not_rounded_to_a_games_whole_numbers():
    shifted = payoff_values(GridworldB(), [heads_home], background=[[0.5, 0.5]], matches=64)
    assert shifted.base_value < -100  # never going east, half of the blind agents stay at the wall
    assert "cut off" in shifted.summary["notes"][0]


def test_thinning_and_redrawing_the_background_change_no_value(monkeypatch):
    game = Guessing([3, 2, 2], rounds=12)
    whole = guess(game, matches=500)
    monkeypatch.setattr(hiding, "MOST_KEPT_CELLS", 5000)
    np.testing.assert_array_equal(guess(game, matches=500).values, whole.values)
    monkeypatch.setattr(watching, "MOST_CELLS", 20_000)
    monkeypatch.setattr(hiding, "MOST_ROWS_TO_AGREE", 40_000)
    credit = payoff_values(GridworldB(), [heads_home], removal="conditional")
    assert_within_errors(credit.values, credit.stderr, [2.5, 1], 0.06)
