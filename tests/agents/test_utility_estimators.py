"""A value of 1 against a uniform rival under first price: shading g earns g(1 - g) on average."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from gamelens.agents.bidding import utility_estimators as estimators
from gamelens.agents.bidding.calibration import calibrate, no_evidence
from gamelens.agents.bidding.logistic import fit_logistic
from gamelens.agents.bidding.policy import NetworkPolicy
from gamelens.agents.bidding.policy_training import network_jacobian, network_means
from gamelens.agents.bidding.utility_model import UtilityModel

SIZE = 400_000
TRUTH = 0.6 * 0.4 - 0.08**2


def gaussian(mean, sigma):
    return estimators.Gaussian(*(torch.full((SIZE,), part, dtype=torch.float64) for part in (mean, sigma)))


def logged(claimed_mean=0.8):
    """Drawn from N(0.8, 0.15), so that a tenth of the shadings were clipped."""
    rng = np.random.default_rng(0)
    draws = rng.normal(0.8, 0.15, SIZE)
    utilities = (draws.clip(0, 1) > rng.random(SIZE)) * (1 - draws.clip(0, 1))
    return estimators.Logged(torch.tensor(draws), gaussian(claimed_mean, 0.15), torch.tensor(utilities))


def model_that_is(right):
    return lambda shadings: shadings * (1 - shadings) if right else 0.5 * shadings


def unbiased(terms):
    return abs(terms.mean() - TRUTH) < 3.5 * terms.std() / SIZE**0.5 + 1e-9


@pytest.mark.parametrize("right_density", [True, False])
@pytest.mark.parametrize("right_model", [True, False])
def test_each_estimator_is_unbiased_exactly_when_theory_says(right_density, right_model):
    policy, log, model = gaussian(0.6, 0.08), logged(0.8 if right_density else 0.72), model_that_is(right_model)
    assert unbiased(estimators.inverse_propensity(policy, log)) == right_density
    assert unbiased(estimators.direct_method(policy, model)) == right_model
    assert unbiased(estimators.doubly_robust(policy, log, model)) == (right_density or right_model)


def test_the_other_losses():
    policy, log = gaussian(0.6, 0.15), logged()
    plain, ppo, trpo, reinforce = (
        estimators.inverse_propensity(policy, log, loss) for loss in ("REINFORCE_offpolicy", "PPO", "TRPO", "REINFORCE")
    )
    np.testing.assert_allclose(ppo, torch.minimum(plain, 50 * log.utilities))
    np.testing.assert_allclose(plain - trpo, 0.05 * 0.2**2 / (2 * 0.15**2))
    np.testing.assert_allclose(reinforce, torch.distributions.Normal(*policy).log_prob(log.draws).exp() * log.utilities)


def test_the_trained_network_is_the_one_that_bids():
    rng = np.random.default_rng(0)
    ctr, value = rng.random((2, 50))
    policy = NetworkPolicy.untrained(0.9, 0.05, value, "dr", "", rng)
    np.testing.assert_allclose(policy.distribution(ctr, value), np.tile([[0.9], [0.05]], 50), atol=1e-6)
    policy.parameters = rng.normal(size=policy.parameters.shape)
    parameters, inputs = map(torch.tensor, (policy.parameters, np.vstack([policy.inputs(ctr, value), np.ones(50)])))

    def means(parameters):
        return network_means(parameters, inputs, policy.highest_mean)[0]

    np.testing.assert_allclose(policy.distribution(ctr, value)[0], means(parameters), atol=1e-6)
    by_torch = torch.autograd.functional.jacobian(means, parameters)
    np.testing.assert_allclose(network_jacobian(parameters, inputs, policy.highest_mean).T, by_torch, atol=1e-12)


def against_a_uniform_rival(ctr, value, mean, sigma, first_price, rng):
    """The log of a bidder whose rival bids uniformly up to its estimated value."""
    rival, draw = rng.random(len(ctr)) * ctr * value, rng.normal(mean, sigma, len(ctr))
    shading = draw.clip(0, 1)
    bid = shading * ctr * value
    won = bid > rival
    price, click = won * (bid if first_price else rival), won & (rng.random(len(ctr)) < ctr)
    log = {"ctr": ctr, "value": value, "shading": shading, "bid": bid, "won": won, "price": price, "click": click}
    drawn = {"draw": draw, "draw_mean": mean + 0 * draw, "draw_sigma": sigma + 0 * draw}
    return log | drawn | {"payoff": click * value - price}


@pytest.mark.parametrize(("first_price", "best"), [(True, 0.5), (False, 1)])
def test_the_utility_model_finds_the_best_shading_without_being_told_the_rule(first_price, best):
    rng, shadings = np.random.default_rng(0), np.linspace(0, 1, 51)[:, None]
    ctr = rng.uniform(0.5, 1, 40_000)
    model = UtilityModel.fit(against_a_uniform_rival(ctr, np.ones(40_000), 0.55, 0.12, first_price, rng), ctr)
    utilities, slopes = model.utilities(shadings)
    assert shadings[utilities.mean(axis=1).argmax(), 0] == pytest.approx(best, abs=0.07)
    np.testing.assert_allclose(slopes, (model.utilities(shadings + 1e-7)[0] - utilities) / 1e-7, atol=1e-5)
    weights = rng.random((40_000, 2))
    np.testing.assert_allclose(model.totals(shadings[:, 0], weights), utilities @ weights, atol=1e-9)


def test_a_sparse_logistic_fit_is_scikit_learns():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(200, 6)) * (rng.random((200, 6)) < 0.4), rng.integers(2, size=200)
    peer = LogisticRegression(fit_intercept=False, tol=1e-10).fit(inputs, targets)
    dense, sparse = (fit_logistic(own, targets, np.zeros(6), np.eye(6)) for own in (inputs, csr_array(inputs)))
    np.testing.assert_allclose(sparse, peer.coef_[0], atol=1e-5)
    np.testing.assert_allclose(sparse, dense, atol=1e-13)  # by the same steps


@pytest.mark.parametrize("estimator", ["dm", "ips", "dr"])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_a_policy_learns_to_bid_half_against_a_uniform_rival_in_any_unit_of_value(estimator, unit):
    rng, values = np.random.default_rng(0), unit * np.array([1.0, 2, 3])
    policy = NetworkPolicy.untrained(1, 0.045, values, estimator, "PPO", rng)
    for _ in range(40):
        ctr, value = rng.uniform(0.9, 1, 2000), rng.choice(values, 2000)
        policy.update(against_a_uniform_rival(ctr, value, *policy.distribution(ctr, value), True, rng))
    shadings = policy.distribution(ctr, value)[0]
    assert np.average(shadings * (1 - shadings), weights=value) > 0.97 * 0.25


def test_an_update_is_the_same_in_parts(monkeypatch):
    rng, shadings = np.random.default_rng(0), []
    ctr, value = rng.uniform(0.9, 1, (2, 1000))
    log = against_a_uniform_rival(ctr, value, 0.9, 0.045, True, rng)
    for rows in (1000, 300):
        monkeypatch.setattr("gamelens.agents.bidding.policy_training.ROWS_AT_ONCE", rows)
        policy = NetworkPolicy.untrained(0.9, 0.045, value, "dr", "", np.random.default_rng(1))
        policy.update(log)
        shadings.append(policy.distribution(ctr, value)[0])
    assert shadings[0].mean() < 0.88
    np.testing.assert_allclose(*shadings, atol=1e-4)


def test_calibration_gathers_evidence_that_an_estimate_is_too_high():
    rng, evidence, worths = np.random.default_rng(0), no_evidence(), []
    for _ in range(30):
        log = {"ctr": np.full(4, 0.5), "value": np.full(4, 2.0), "won": np.ones(4, bool)}
        worth, evidence = calibrate(log | {"click": rng.permutation([True, False, False, False])}, evidence)
        worths.append(worth[0])
    assert 2 * 0.25 < worths[-1] < 2 * 0.3 < worths[0]
