import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gamelens.games import DivideTheDollar, play
from tests.reference import paid_on_paper


@st.composite
def bids_in_cents(draw):
    players = draw(st.integers(2, 8))
    near_equal = st.integers(100 // players - 2, 100 // players + 6)
    return draw(st.lists(draw(st.sampled_from([near_equal, st.integers(0, 100)])), min_size=players, max_size=players))


@given(bids_in_cents(), st.sampled_from([0, 5, 10, 20]), st.sampled_from([np.float32, np.float64]))
def test_payoffs_follow_exact_arithmetic(cents, subsidy, dtype):
    bids = (np.array(cents) / 100).astype(dtype)
    payoffs = DivideTheDollar(len(cents), subsidy / 100).payoffs(bids)
    np.testing.assert_array_equal(payoffs, bids * paid_on_paper(cents, subsidy))


@given(bids_in_cents(), st.randoms())
def test_no_seat_is_special(cents, random):
    game, bids = DivideTheDollar(len(cents)), np.array(cents) / 100
    order = random.sample(range(len(cents)), len(cents))
    np.testing.assert_array_equal(game.payoffs(bids[order]), game.payoffs(bids)[order])


def test_every_split_of_exactly_one_dollar_is_paid():
    cents = np.array([(a, b, 100 - a - b) for a in range(101) for b in range(101 - a)])
    np.testing.assert_array_equal(DivideTheDollar(subsidy=0).payoffs(cents / 100), cents / 100)


@pytest.mark.parametrize("players", range(2, 9))
@pytest.mark.parametrize("subsidy", [0, 0.05, 0.1])
def test_the_top_of_the_hemisphere_is_paid_and_nothing_above_it(players, subsidy):
    game, top = DivideTheDollar(players, subsidy), np.full(players, (1 + subsidy) / players)
    assert game.payoffs(top).sum() == pytest.approx(1 + subsidy)
    assert not game.payoffs(top + 1e-12).any()
    assert play(game, [lambda rows: top[0]] * players).mean_payoffs.sum() == pytest.approx(1 + subsidy)


@pytest.mark.parametrize("bad", [np.nan, -0.01, 1.01])
def test_a_bad_bid_names_its_seat(bad):
    with pytest.raises(ValueError, match="seat 2"):
        DivideTheDollar().payoffs([[0.1, 0.1, 0.1], [0.1, 0.1, bad]])
    with pytest.raises(ValueError, match="seat 1"):
        play(DivideTheDollar(), [lambda rows: 0.1, lambda rows: bad, lambda rows: 0.1])


def test_a_seat_sees_newest_first_and_the_next_seat_first():
    history = np.array([[[0.10, 0.11, 0.12], [0.20, 0.21, 0.22]]])
    game = DivideTheDollar()
    assert game.observe(history, 0).tolist() == [[0.11, 0.12, 0.21, 0.22]]
    assert game.observe(history, 1).tolist() == [[0.12, 0.10, 0.22, 0.20]]
    assert [feature.name for feature in game.features[1:3]] == ["opponent 2 at t-1", "opponent 1 at t-2"]


def test_openings_are_uniform_up_to_twice_the_equal_share():
    history = DivideTheDollar(5).start(20_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.quantile(history, [0, 0.25, 1]), [0, 0.1, 0.4], atol=0.003)


def test_noise_is_added_to_bids():
    payoffs = play(DivideTheDollar(noise=0.02), [lambda rows: 0.2] * 3, matches=500, record=True).record.payoffs
    assert (payoffs.mean(), payoffs.std()) == pytest.approx((0.2, 0.02), rel=0.02)


@pytest.mark.parametrize(
    "setting", [{"players": 1}, {"players": 2.5}, {"memory": 0}, {"subsidy": -0.1}, {"noise": np.nan}]
)
def test_impossible_games_name_the_setting(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        DivideTheDollar(**setting)
