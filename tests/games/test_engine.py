import numpy as np
import pytest

from gamelens.agents import Blueprint
from gamelens.games import DivideTheDollar, FunctionAgent, play
from tests.reference import network_outputs


def constants(*bids):
    return [lambda rows, bid=bid: np.full(len(rows), bid) for bid in bids]


@pytest.mark.parametrize(("players", "memory"), [(2, 1), (3, 2), (5, 3)])
def test_play_agrees_with_a_loop_over_single_matches(players, memory):
    game = DivideTheDollar(players, memory=memory)
    blueprint = Blueprint(game)
    agents = [blueprint.build(g) for g in np.random.default_rng(1).normal(0, 0.15, (players, blueprint.size))]
    played = play(game, agents, rounds=6, matches=20, seed=3)
    for history, mean in zip(game.start(20, np.random.default_rng(3).spawn(1)[0]), played.mean_payoffs, strict=True):
        total = 0
        for _ in range(6):
            seen = [np.roll(history, -seat, axis=1)[:, 1:].reshape(1, -1) for seat in range(players)]
            bids = np.array([network_outputs(agent, rows)[0, 0] for agent, rows in zip(agents, seen, strict=True)])
            total += bids * (bids.sum() <= 1 or np.linalg.norm(bids - 1 / players) <= 0.1 / players**0.5)
            history = np.vstack([bids, history[:-1]])
        np.testing.assert_allclose(mean, total / 6, atol=1e-5)


def test_a_lineup_seats_agents_match_by_match():
    played = play(DivideTheDollar(), constants(0.2, 0.35, 0.6), lineup=[[0, 1, 0], [2, 2, 0], [1, 1, 1], [0, 0, 2]])
    expected = [[0.2, 0.35, 0.2], [0, 0, 0], [0.35] * 3, [0.2, 0.2, 0.6]]
    np.testing.assert_allclose(played.mean_payoffs, expected, rtol=1e-7)
    assert played.outcome_rates.argmax(axis=1).tolist() == [0, 2, 1, 0]


def test_an_agents_experience_holds_only_its_own_turns():
    echo = FunctionAgent(lambda rows: rows[:, 0], ["opponent 2 at t-1"])
    lineup = [[0, 1, 1], [1, 1, 1], [1, 1, 0]]
    record = play(DivideTheDollar(), [echo, *constants(0.1, 0.9)], rounds=2, lineup=lineup, record=True).record
    own = record.experience(0)
    assert own.rows.shape == (4, 1)
    np.testing.assert_array_equal(own.outputs["bid"], own.rows[:, 0])
    np.testing.assert_array_equal(own.feedback["payoff"], own.outputs["bid"])
    np.testing.assert_allclose(own.rows[2:], 0.1)
    assert record.experience(2) is None


def test_shared_openings_repeat_and_seeds_decide_them():
    agents = [lambda rows: rows[:, 0] / 2] * 3
    first, again, other = (play(DivideTheDollar(), agents, 2, 8, seed, openings=4).mean_payoffs for seed in (0, 0, 1))
    np.testing.assert_array_equal(first[:4], first[4:])
    np.testing.assert_array_equal(first, again)
    assert len(np.unique(np.concatenate([first, other]), axis=0)) == 8


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        (constants(0.1, 0.1), {}, "3 seats"),
        (constants(0.1), {"lineup": [[0, 0, 1]]}, "from 0 to 0"),
        (constants(0.1) * 3, {"rounds": 0}, "rounds"),
        (constants(0.1) * 3, {"matches": 10**9}, "matches"),
        ([lambda rows: rows] * 3, {}, "shape"),
        ([FunctionAgent(np.sum, ["weather"])] * 3, {}, "weather"),
    ],
)
def test_mistakes_are_named(agents, options, message):
    with pytest.raises(ValueError, match=message):
        play(DivideTheDollar(), agents, **options)


def test_a_seat_is_shown_the_game_only_if_one_of_its_agents_reads_it():
    shown = set()

    class Watched(DivideTheDollar):
        def observe(self, state, seat):
            shown.add(seat)
            return super().observe(state, seat)

    blind, copying = FunctionAgent(lambda rows: 0.25, []), lambda rows: rows[:, 0]
    played = play(Watched(), [blind, copying], rounds=2, lineup=[[0, 0, 0], [0, 1, 0]], record=True)
    assert shown == {1}
    assert (played.record.actions["bid"][-1] == 0.25).all()


def test_a_steady_seat_is_asked_once_and_repeats_its_action():
    game, asked = DivideTheDollar(), []

    def rising(rows):
        asked.append(len(rows))
        return np.full(len(rows), len(asked) / 10)

    def follower(rows):
        return rows[:, 0] / 2

    record = play(game, [follower, rising, follower], rounds=4, matches=5, record="results", steady=[1]).record
    assert asked == [5]
    np.testing.assert_allclose(record.actions["bid"][..., 1], 0.1)
    np.testing.assert_allclose(record.actions["bid"][1:, :, 0], 0.05)
