import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import gamelens
from gamelens.agents.bidding import Bidder, train_bidders
from gamelens.agents.bidding.allocator import Allocator
from gamelens.agents.bidding.exponential import exponentiate
from gamelens.agents.bidding.fast_path import OUTPUTS
from gamelens.agents.bidding.policy import NetworkPolicy
from gamelens.games import play
from gamelens.games.ad_metrics import METRICS
from gamelens.scenarios.auction.settings import TrainSettings
from gamelens.scenarios.auction.world import auction_game, untrained_bidders

LEARNERS = [
    ("EmpiricalShadedBidder", {}),
    ("ValueLearningBidder", {"inference": '"search"'}),
    ("ValueLearningBidder", {"inference": "policy"}),
    *(
        ("PolicyLearningBidder", {"loss": loss, "gamma_sigma": 0.1})
        for loss in ("REINFORCE", "REINFORCE_offpolicy", "PPO", "TRPO")
    ),
    ("DoublyRobustBidder", {}),
]


def trained(agents, iterations, rounds, **keys):
    settings = TrainSettings.load({"agents": agents} | keys)
    game = auction_game(settings)
    bidders = untrained_bidders(settings, game)
    metrics = np.array([step.metrics for step in train_bidders(game, bidders, range(iterations), rounds)])
    return game, bidders, dict(zip(METRICS, metrics.transpose(2, 0, 1), strict=True))


def test_the_posterior_is_the_laplace_approximation():
    rng = np.random.default_rng(0)
    rows, allocator = rng.normal(size=(300, 3)), Allocator.untrained(2, 3)
    clicks = rng.random(300) < 1 / (1 + np.exp(1 - rows @ [2, 0, -1]))
    allocator.update(rows, np.zeros(300, int), clicks)
    inputs = np.column_stack([rows, np.ones(300)])
    peer = LogisticRegression(fit_intercept=False, tol=1e-10).fit(inputs, clicks)
    np.testing.assert_allclose(allocator.means, [peer.coef_[0], np.zeros(4)], atol=1e-5)
    np.testing.assert_allclose(
        allocator.precisions[0], 1 + peer.predict_proba(inputs).prod(axis=1) @ inputs**2, rtol=1e-5
    )


def test_thompson_sampling_picks_the_item_but_the_mean_sets_the_bid():
    allocator = Allocator(np.array([[0, 1.0], [0, 0]]), np.array([[8, 2.0], [np.inf, np.inf]]), True, True)
    items, rates = allocator.choose(np.full((50_000, 1), 2.0), np.ones(2), np.random.default_rng(0))
    assert items.mean() == pytest.approx(0.1587, abs=0.005)  # a N(1, 1) logit falls below 0
    np.testing.assert_allclose(rates, np.where(items, 0.5, 1 / (1 + np.exp(-1))))


@given(st.integers(0, 999), st.sampled_from([0.3, 3, 60, 2000]))
def test_the_fast_path_is_the_policy_even_at_huge_logits(seed, scale):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(0.1, 0.2, 5)
    policy = NetworkPolicy.untrained(0.8, 0.05, values, "dr", "", rng)
    policy.parameters += rng.normal(0, 0.5, policy.parameters.shape)
    allocator = Allocator(rng.normal(0, scale, (5, 4)), np.ones((5, 4)), True, True)
    bidder = Bidder("abc", 0, values, allocator, policy)
    rows, background, masks = rng.normal(size=(2, 3)), rng.normal(size=(37, 3)), rng.random((4, 3)) < 0.5
    mixes = [bidder.outputs(np.where(mask, row, background)) for row in rows for mask in masks]
    direct = np.reshape([[mix[name].mean() for name in OUTPUTS] for mix in mixes], (2, 4, -1))
    np.testing.assert_allclose(bidder.coalition_means(rows, background, masks, outputs=OUTPUTS), direct, atol=2e-5)
    worth = bidder.values * (0.5 + 0.5 * np.tanh((rows @ allocator.means[:, :-1].T + allocator.means[:, -1]) / 2))
    own = bidder.outputs(rows)
    np.testing.assert_allclose(own["bid"], own["shading"] * worth.max(axis=1), atol=1e-12)


@pytest.mark.parametrize(("kind", "arguments"), LEARNERS)
def test_every_learner_shades_under_first_price_and_survives_saving(kind, arguments):
    agent = {"num_copies": 2, "allocator": {"type": "OracleAllocator"}, "bidder": {"type": kind, "kwargs": arguments}}
    game, bidders, metrics = trained([agent], 8, 4000, obs_embedding_size=4)
    assert (metrics["shading"][-1] < metrics["shading"][0] - 0.02).all()
    rows = game.start(20, np.random.default_rng(0))
    np.testing.assert_array_equal(Bidder.from_arrays(bidders[0].to_arrays())(rows), bidders[0](rows))


@pytest.mark.parametrize(("kind", "arguments"), LEARNERS)
def test_with_no_sigma_a_learner_holds_still_once_and_then_learns(kind, arguments):
    bidder = {"type": kind, "kwargs": arguments | {"gamma_sigma": 0}}
    agent = {"num_copies": 2, "memory": 100, "allocator": {"type": "OracleAllocator"}, "bidder": bidder}
    with np.errstate(divide="raise", invalid="raise"):
        metrics = trained([agent], 8, 4000, obs_embedding_size=4)[2]
    np.testing.assert_allclose(metrics["shading"][0], 1, rtol=1e-6)
    assert (metrics["shading"][-1] < metrics["shading"][1] - 0.02).all()
    assert np.isfinite(list(metrics.values())).all()


def test_six_bidders_in_every_auction_all_come_near_a_best_response():
    summary = gamelens.train({"num_participants_per_round": 6, "agents": [{"num_copies": 6}]}, seed=500).summary
    assert min(own["best_response_ratio"] for own in summary["bidders"].values()) >= 0.9


def test_learners_bid_their_value_under_second_price():
    agent = {
        "num_copies": 2,
        "allocator": {"type": "OracleAllocator"},
        "bidder": {"type": "ValueLearningBidder", "kwargs": {"init_gamma": 0.7}},
    }
    assert trained([agent], 15, 3000, allocation="SecondPrice")[2]["shading"][-1].min() > 0.9


def test_the_log_keeps_the_unclipped_draw_and_no_shading_exceeds_one():
    game, bidders, _ = trained([{"num_copies": 2}], 1, 1)
    own = play(game, bidders, matches=2000, record=True).record.experience(0).outputs
    assert own["shading"].max() == 1 < own["draw"].max()
    assert np.std((own["draw"] - own["draw_mean"]) / own["draw_sigma"]) == pytest.approx(1, abs=0.05)


def test_memory_does_not_update_the_posterior_twice():
    truthful = {"num_copies": 2, "bidder": {"type": "TruthfulBidder"}}
    (without, _), (remembering, _) = (trained([truthful | {"memory": memory}], 3, 300)[1] for memory in (0, 500))
    assert len(remembering.kept["won"]) == 500
    np.testing.assert_array_equal(without.allocator.precisions, remembering.allocator.precisions)


@pytest.mark.parametrize(
    ("rounds", "keys"),
    [
        (400, {"features": [{"weight": 1e4}] * 3}),
        (400, {"reserve_price": 50}),
        (400, {"features": [{"weight": 0}]}),
        (2, {}),
    ],
)
def test_huge_logits_no_wins_and_unseen_items_leave_no_nan(rounds, keys):
    agents = [
        {"name": str(k), "bidder": {"type": kind, "kwargs": arguments}} for k, (kind, arguments) in enumerate(LEARNERS)
    ]
    game, bidders, metrics = trained(agents, 3, rounds, **keys)
    rows = game.start(50, np.random.default_rng(0))[:, :-2]
    assert np.isfinite([list(bidder.outputs(rows).values()) for bidder in bidders]).all()
    assert np.isfinite(metrics["net_utility"]).all()


def test_the_exponential_is_numpys():
    powers = np.concatenate([np.random.default_rng(0).uniform(-700, 700, 10_000), [0, 1e-20, -700, 700]])
    np.testing.assert_allclose(exponentiate(powers.copy()), np.exp(powers), rtol=1e-15)
    assert 0 < exponentiate(np.array([-np.inf]))[0] < exponentiate(np.array([np.inf]))[0] < np.inf
