"""`payoff_values`, against values that are solved exactly."""

import numpy as np
import pytest

from gamelens import payoff_values
from gamelens.analysis.payoff import effort
from gamelens.games import Agent, DivideTheDollar, Step
from tests.payoff.guessing import assert_within_errors, guess
from tests.solved_games import Echo, GridworldB, Guessing, Recalls, heads_home, shapley
from tests.unlike_games import Offers, takes_above


def test_gridworld_b_gives_the_published_values_per_match():
    credit = payoff_values(GridworldB(), [heads_home], removal="conditional")
    assert_within_errors(credit.values, credit.stderr, [2.5, 1], 0.06)
    assert credit.per == "match"
    assert_within_errors(credit.payoff, credit.payoff_stderr, 6.5, 0.02)


@pytest.mark.parametrize("luck", [None, "all", "yes"])
@pytest.mark.parametrize("votes", [[3, 2, 2, 0], [5, 3, 2, 2, 1, 1, 0], [4, 3, 3, 2, 2, 2, 1, 1, 1, 1, 0]], ids=len)
def test_values_and_losses_are_true_and_an_ignored_input_gets_exactly_zero(votes, luck, monkeypatch):
    monkeypatch.setattr(effort, "MOST_BUNDLES", 32)
    game, count = Guessing([*votes[:-1], 2], chance=0.4, luck=luck), len(votes)
    credit, worth = guess(game, votes, matches=2000 if luck == "yes" else 8000), game.worth(votes)
    assert_within_errors(credit.values, credit.stderr, game.values(votes), 0.04)
    losses = [worth([True] * count) - worth(np.arange(count) != k) for k in range(count)]
    assert_within_errors(credit.loss_alone, credit.loss_alone_stderr, losses, 0.05)
    assert_within_errors(credit.base_value, credit.base_stderr, worth([False] * count), 0.03)
    assert credit.values[-1] == credit.loss_alone[-1] == 0
    assert credit.stderr[-1] > 0  # no match proves that it never matters
    assert credit.values.sum() == pytest.approx(credit.payoff - credit.base_value, abs=1e-12)
    assert any("depends on the actions" in note for note in credit.summary["notes"]) == (luck == "yes")


def test_agents_that_explore_draw_alike_under_every_coalition():
    class Explores(Agent):
        feature_names = tuple(f"opponent {k} at t-{ago}" for ago in (1, 2, 3) for k in (1, 2))

        def policy(self, rows):
            return {"bid": np.clip(0.95 - rows[:, 0] - rows[:, 1], 0.05, 0.5)}

        def act(self, rows, memory, rng):
            return {"bid": self.policy(rows)["bid"] + rng.uniform(-0.04, 0.04, len(rows))}

    credit = payoff_values(
        DivideTheDollar(memory=3, noise=0.01, rounds=8), ["random", Explores, Explores], 1, matches=300
    )
    assert credit.values[:2].all()
    assert not credit.values[2:].any()
    assert not credit.summary["notes"]


def test_a_named_memory_is_an_input():
    credit = payoff_values(Echo(), [Recalls()])
    assert credit.feature_names == ("coin", "latest", "before")
    assert_within_errors(credit.values, credit.stderr, [0, 0, 0.4], 0.01)
    assert "cannot be dropped" in credit.summary["notes"][0]


def test_a_memory_without_a_name_holds_only_what_the_agent_saw():
    class Secretive(Agent):
        feature_names = ("coin", "weather")

        def policy(self, rows):
            return {"call": np.zeros(len(rows))}

        def start(self, matches, rng):
            return np.zeros(matches)

        def act(self, rows, memory, rng):
            call, memory[:] = memory.copy(), rows[:, 0]
            return {"call": call}

    credit = payoff_values(Echo(), [Secretive()])
    assert_within_errors(credit.values, credit.stderr, [0.4, 0], 0.01)
    assert np.isnan(credit.action_share).all()
    assert list(credit.figures()) == ["waterfall"]


def test_a_game_that_ends_early_is_judged_per_match_unless_told():
    # Seeing, it takes offers of 0.9 on average. Blind it takes as often, but any offer.
    credit = payoff_values(Offers(), [takes_above(0.8)])
    assert credit.per == "match"
    assert_within_errors(credit.values, credit.stderr, [0.4 * (1 - 0.8**40), 0], 0.01)
    by_round = payoff_values(Offers(), [takes_above(0.8)], per="round")
    mean_inverse_length = sum(0.2 * 0.8 ** (n - 1) / n for n in range(1, 41))
    assert_within_errors(by_round.values, by_round.stderr, [0.4 * mean_inverse_length, 0], 0.01)


def test_a_game_that_only_the_blind_agent_ends_is_judged_per_match():
    class Falls(Guessing):
        def step(self, state, actions, rng):
            step = super().step(state, actions, rng)
            wrong = step.outcomes == 0
            return Step(step.state, step.payoffs, step.outcomes, done=wrong if wrong.any() else None)

    credit = guess(Falls([1], rounds=10))
    assert (credit.per, credit.payoff) == ("match", pytest.approx(10))
    assert_within_errors(credit.base_value, credit.base_stderr, 1 - 0.5**10, 0.05)


def test_per_match_is_the_sum_over_the_rounds():
    game = Guessing([1, 1, 1], rounds=7)
    by_round, by_match = (guess(game, matches=100, per=per) for per in (None, "match"))
    np.testing.assert_allclose(by_match.values, 7 * by_round.values)
    assert (by_round.per, by_round.matches) == ("round", 100)


def test_a_group_is_hidden_together():
    game = Guessing([3, 2, 2, 1])
    credit, worth = guess(game, groups={"pair": ["coin 1", 3]}), game.worth()
    assert credit.feature_names == ("pair", "coin 0", "coin 2")
    truth = shapley(lambda seen: worth([seen[1], seen[0], seen[2], seen[0]]), 3)
    assert_within_errors(credit.values, credit.stderr, truth, 0.01)
    assert credit.action_share.sum() == pytest.approx(1)
