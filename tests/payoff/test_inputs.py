"""`payoff_values`, against values that are solved exactly."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from gamelens import InputError, payoff_values
from gamelens.analysis.payoff import hiding, input_findings, watching
from gamelens.games import Action, Agent, DivideTheDollar, Feature, FunctionAgent, Step
from tests.solved_games import Echo, GridworldB, Guessing, Recalls, heads_home, says_no, shapley
from tests.unlike_games import Offers, takes_above


def guess(game, votes=None, **options):
    return payoff_values(game, [says_no, game.voter(votes)], 1, **options)


def assert_within_errors(values, stderr, truth, narrower_than):
    assert np.all(np.abs(values - truth) <= 3.5 * stderr + 1e-12)
    assert np.max(stderr) < narrower_than


def test_gridworld_b_gives_the_published_values_per_match():
    credit = payoff_values(GridworldB(), [heads_home], removal="conditional")
    assert_within_errors(credit.values, credit.stderr, [2.5, 1], 0.06)
    assert credit.per == "match"
    assert_within_errors(credit.payoff, credit.payoff_stderr, 6.5, 0.02)


@pytest.mark.parametrize("luck", [None, "all", "yes"])
@pytest.mark.parametrize("votes", [[3, 2, 2, 0], [5, 3, 2, 2, 1, 1, 0], [4, 3, 3, 2, 2, 2, 1, 1, 1, 1, 0]], ids=len)
def test_values_and_losses_are_true_and_an_ignored_input_gets_exactly_zero(votes, luck):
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


@pytest.mark.parametrize(
    "rules", [{}, {"chance": 0.1, "rounds": 10, "lasting": True}, {"luck": "all", "prize": 1e-6, "wage": 1}], ids=str
)
def test_intervals_cover_the_truth(rules):
    game = Guessing([3, 2, 2], **rules)
    credits = [guess(game, matches=1000, seed=seed) for seed in range(60)]
    misses = np.array([(own.values - game.values()) / own.stderr for own in credits])
    assert 0.9 <= (np.abs(misses) <= 1.96).mean() <= 0.99


def test_errors_cover_the_draw_of_the_background():
    class Paid(Guessing):
        """Blind, it is paid for the background's mean and no more, so all of the error comes from there."""

        def step(self, state, actions, rng):
            return Step(state, actions["guess"] * 1.0, np.zeros(len(state), int))

    game = Paid([1], rounds=50, lasting=True)
    credits = [guess(game, matches=4096, seed=seed) for seed in range(20)]
    assert 0.5 < np.std([(own.base_value - 0.5) / own.base_stderr for own in credits]) < 1.5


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
    credit = payoff_values(GridworldB(), [heads_home], removal="conditional")
    assert_within_errors(credit.values, credit.stderr, [2.5, 1], 0.06)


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
        guess(Guessing([1] * 7), matches=matches)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(160_000) < 2 * peak(16_384)


def test_findings_rank_nothing_where_nothing_earns():
    credit = guess(Guessing([1, 0, 0]), [0, 1, 1], matches=4000)
    assert credit.findings[0].endswith("no input earns anything that can be told from zero.")
    assert not any("earns most" in line or "%" in line for line in credit.findings)
    assert "coin 1 and coin 2 drive the guess, but earn nothing that can be told from zero." in credit.findings
    assert credit.to_frame()["payoff_share"].isna().all()
    labels = [label.get_text() for label in credit.plot.waterfall().axes[0].get_yticklabels()]
    assert labels == ["blind", "coin 0", "coin 1", "coin 2", "seeing"]


def test_findings_do_not_call_an_input_idle_whose_gains_and_losses_cancel():
    credits = [guess(Guessing([1, 0]), [0, 1], matches=64, seed=seed) for seed in range(40)]
    assert any(credit.values[1] == credit.loss_alone[1] == 0 for credit in credits)
    for credit in credits:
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
