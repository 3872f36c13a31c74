"""Standard errors, when play stops, and what is refused."""

import pickle
import tracemalloc

import numpy as np
import pytest

from gamelens import InputError, payoff_values
from gamelens.games import Action, Feature, FunctionAgent, Step
from tests.payoff.guessing import assert_within_errors, guess, outcome
from tests.solved_games import Guessing, says_no
from tests.unlike_games import Offers, takes_above


@pytest.mark.parametrize(
    "rules", [{}, {"chance": 0.1, "rounds": 4, "lasting": True}, {"luck": "all", "prize": 1e-6, "wage": 1}], ids=str
)
def test_intervals_cover_the_truth(rules):
    game = Guessing([3, 2, 2], **rules)
    truth, values = game.values()[:, None], [outcome(game, 1000, seed).values for seed in range(60)]
    misses = np.array([(own.mean - truth) / own.stderr for own in values])
    assert 0.9 <= (np.abs(misses) <= 1.96).mean() <= 0.99


def test_errors_cover_the_draw_of_the_background():
    class Paid(Guessing):
        """Blind, it is paid for the background's mean and no more, so all of the error comes from there."""

        def step(self, state, actions, rng):
            return Step(state, actions["guess"] * 1.0, np.zeros(len(state), int))

    game = Paid([1], rounds=20, lasting=True)
    ends = [outcome(game, 4096, seed).ends for seed in range(20)]
    assert 0.5 < np.std([(own.mean[0] - 0.5) / own.stderr[0] for own in ends]) < 1.5


def test_sampling_stops_at_the_tolerance_and_a_seed_repeats_it():
    game = Guessing([3, 2, 2])
    loose, tight, again = (guess(game, tolerance=tolerance) for tolerance in (0.05, 0.01, 0.01))
    assert loose.matches * 5 < tight.matches
    assert np.linalg.norm(tight.stderr) < 0.01 * np.linalg.norm(tight.values)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(again)).values, tight.values)
    assert "short of the tolerance" in guess(game, tolerance=0.01, matches=100).summary["notes"][0]


def test_memory_does_not_grow_with_the_matches():
    def peak(matches):
        tracemalloc.start()
        outcome(Guessing([1] * 6), matches)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(160_000) < 2 * peak(16_384)


def test_a_payoff_that_was_never_seen_is_not_ruled_out():
    credit = guess(Guessing([1, 1], prize=0), matches=100)
    assert np.isinf(credit.stderr).all()
    assert len(credit.figures()) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"removal": "conditional"}, "does not declare offer and weather"),
        ({"removal": "marginal"}, "removal"),
        ({"per": "game"}, "per"),
        ({"matches": 10}, "64"),
        ({"matches": 10**9}, "too large.*at most 2,000,000 `matches`"),
        ({"tolerance": 0}, "tolerance"),
        ({"seat": 1}, "seat"),
        ({"groups": {"all": ["wind"]}}, "wind"),
        ({"background": np.zeros((3, 5))}, "reads 2 features"),
        ({"background": np.zeros((0, 2))}, "background rows"),
        ({"background": [[np.nan, 0]]}, "number in every row"),
        ({"background": "outsiders"}, "single seat"),
        ({"agents": []}, "list of 1"),
        ({"agents": [FunctionAgent(says_no, [])]}, "nothing to explain"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        payoff_values(Offers(), **{"agents": [takes_above(0.5)]} | options)


def test_a_job_too_large_is_refused_before_any_long_play():
    class Long(Guessing):
        steps = 0

        def step(self, state, actions, rng):
            self.steps += 1
            return super().step(state, actions, rng)

    game = Long([1] * 60, rounds=100_000)
    game.features = tuple(Feature(f"coin {k}", 0, 1) for k in range(60))
    with pytest.raises(InputError, match=r"too large.*`groups`"):
        guess(game)
    assert game.steps < 1000


def test_an_input_that_matters_in_few_matches_is_found_among_many():
    class Jackpot(Guessing):
        """Its last coin is rarely up, and then a "yes" pays well."""

        def start(self, matches, rng):
            coins = super().start(matches, rng)
            coins[:, -1] = rng.random(matches) < 1 / 2000
            return coins

        def step(self, state, actions, rng):
            step = super().step(state, actions, rng)
            step.payoffs[:, 1] += 100 * state[:, -1] * actions["guess"][:, 1]
            return step

    game = Jackpot([1] * 11 + [0])
    credit = payoff_values(game, [says_no, lambda rows: game.passes(rows) | (rows[:, -1] > 0)], 1, matches=100_000)
    assert credit.values[-1] > 0
    assert_within_errors(credit.values[-1], credit.stderr[-1], 100 / 2000 / 2, 0.05)


def test_the_shares_of_many_inputs_take_two_passes_and_are_true():
    class Sum(Guessing):
        actions = (Action("guess", -99, 99),)

    weights, asked = np.arange(10.0), []

    def adds(rows):
        asked.append(len(rows))
        return rows @ weights

    table = payoff_values(Sum([1] * 10), [says_no, adds], 1, matches=64).to_frame()
    assert sum(asked) < 700_000
    np.testing.assert_allclose(table["action_share"], weights / weights.sum(), atol=0.02)


def test_no_interval_of_a_share_passes_the_whole():
    table = payoff_values(Offers(), [takes_above(0.5)], matches=64).to_frame()
    assert table["action_share"].max() == table["action_share_high"].max() == 1
