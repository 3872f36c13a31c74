import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gamelens.games import AdAuction, FunctionAgent, play
from gamelens.games.ad_metrics import METRICS, auction_metrics, best_response_ratio
from gamelens.games.ad_world import Catalogue, ContextFeature

# Whatever the context, item 0 is clicked half of the time and item 1 three quarters.
CATALOGUE = Catalogue(np.zeros((2, 1)), np.array([2.0, 4.0]), np.log([1, 3]))


def auction(bids, matches=1, **rules):
    game = AdAuction([CATALOGUE] * len(bids), [ContextFeature("x")], len(bids), **rules)
    outputs = {"item": 0, "ctr": 0.6, "value": 2.0, "shading": 0.5}
    agents = [
        FunctionAgent(lambda rows, k=k, bid=bid: outputs | {"bid": bid, "advertiser": k}, [])
        for k, bid in enumerate(bids)
    ]
    return game, play(game, agents, matches=matches, record=True).record


@given(st.lists(st.integers(0, 5), min_size=1, max_size=5), st.booleans(), st.sampled_from([0, 2, 2.5, 9]))
def test_the_highest_bid_at_or_above_the_reserve_wins_and_pays(bids, first_price, reserve):
    feedback = auction(bids, first_price=first_price, reserve=reserve)[1].feedback
    sold, (top, second, *_) = max(bids) >= reserve, sorted([*bids, 0], reverse=True)
    assert np.array(bids)[feedback["won"][0, 0]].tolist() == [top] * sold
    assert feedback["price"].sum() == sold * (top if first_price else max(second, reserve))


def test_ties_are_broken_evenly_and_clicks_follow_the_click_rate():
    record = auction([1, 0.5, 1], 40_000)[1]
    np.testing.assert_allclose(record.feedback["won"][0].mean(axis=0), [0.5, 0, 0.5], atol=0.01)
    np.testing.assert_allclose(record.feedback["click"][0].mean(axis=0), [0.25, 0, 0.25], atol=0.01)
    np.testing.assert_array_equal(record.payoffs, 2 * record.feedback["click"] - record.feedback["price"])


def test_metrics_worked_out_by_hand():
    game, record = auction([0.8, 0.5], 1000)
    winner, loser = (dict(zip(METRICS, row, strict=True)) for row in auction_metrics(game, record))
    gross = 2 * record.feedback["click"].sum()
    shared = {"allocation_regret": 2000, "estimation_regret": 200, "ctr_rmse": 0.1, "best_expected_value": 3}
    shared |= {"revenue": 800, "social_welfare": gross, "social_surplus": gross - 800, "shading": 0.5}
    # The best shading of the estimate 1.2 that beats 0.5 is 0.42.
    own = {"net_utility": gross - 800, "overbid_regret": 300, "underbid_regret": 0, "best_response_ratio": 0.2 / 0.496}
    assert winner == pytest.approx(shared | own | {"gross_utility": gross, "ctr_bias": 1.2})
    own = {"net_utility": 0, "overbid_regret": 0, "underbid_regret": 300, "best_response_ratio": 0}
    assert loser == pytest.approx(shared | own | {"gross_utility": 0, "ctr_bias": np.nan}, nan_ok=True)


@pytest.mark.parametrize(("shading", "expected"), [(0.5, 1), (0.8, 0.64)])
def test_against_uniform_rivals_half_the_value_is_the_best_response(shading, expected):
    worth, rival = np.random.default_rng(0).random((2, 200_000))
    surplus = (shading * worth > rival) * (1 - shading) * worth
    assert best_response_ratio(surplus, worth, worth, rival, True) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(
    ("feature", "mean", "variance"),
    [
        (ContextFeature("x", "normal", -2, mean=5, variance=3), -10, 12),
        (ContextFeature("x", "uniform", 5, low=-2, high=2), 0, 100 / 3),
        (ContextFeature("x", "binary"), 0.5, 0.25),
        (ContextFeature("x", "categorical", classes=5), 3, 2),
    ],
)
def test_feature_distributions(feature, mean, variance):
    draws = feature.draw(200_000, np.random.default_rng(0))
    assert (draws.mean(), draws.var()) == pytest.approx((mean, variance), rel=0.02, abs=0.03)
    assert feature.as_feature().low <= draws.min() <= draws.max() <= feature.as_feature().high
