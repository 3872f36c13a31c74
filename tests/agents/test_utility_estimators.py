"""A value of 1 against a uniform rival under first price: shading g earns g(1 - g) on average."""

import numpy as np
import pytest
import torch

from gamelens.agents.bidding import utility_estimators as estimators
from gamelens.agents.bidding.policy_training import network_policy
from gamelens.agents.bidding.shading import SIZES, Policy, _inputs
from gamelens.agents.bidding.utility_model import SHADINGS, UtilityModel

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


def table(right):
    return torch.tensor(SHADINGS * (1 - SHADINGS) if right else 0.5 * SHADINGS).expand(SIZE, -1)


def unbiased(terms):
    return abs(terms.mean() - TRUTH) < 3.5 * terms.std() / SIZE**0.5 + 1e-4  # the table is piecewise linear


@pytest.mark.parametrize("right_density", [True, False])
@pytest.mark.parametrize("right_model", [True, False])
def test_each_estimator_is_unbiased_exactly_when_theory_says(right_density, right_model):
    policy, log, model = gaussian(0.6, 0.08), logged(0.8 if right_density else 0.72), table(right_model)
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
    policy, (ctr, value) = Policy.untrained(0.9, 0.05, "dr", "", rng), rng.random((2, 50))
    np.testing.assert_allclose(policy.distribution(ctr, value), np.tile([[0.9], [0.05]], 50), atol=1e-6)
    policy.parameters = rng.normal(size=policy.parameters.shape)
    parameters, bounds, inputs = map(torch.tensor, (policy.parameters, policy.bounds, _inputs(ctr, value)))
    np.testing.assert_allclose(
        policy.distribution(ctr, value), torch.stack(network_policy(parameters, SIZES, bounds, inputs)), atol=1e-6
    )


@pytest.mark.parametrize(("first_price", "best"), [(True, 0.5), (False, 1)])
def test_the_utility_model_finds_the_best_shading_without_being_told_the_rule(first_price, best):
    rng = np.random.default_rng(0)
    ctr, rival, shading = rng.uniform(0.5, 1, 40_000), rng.random(40_000), rng.normal(0.55, 0.12, 40_000).clip(0, 1)
    won = shading * ctr > rival
    log = {"ctr": ctr, "value": np.ones(40_000), "shading": shading, "bid": shading * ctr, "won": won}
    log |= {"price": won * (log["bid"] if first_price else rival), "click": won & (rng.random(40_000) < ctr)}
    assert SHADINGS[UtilityModel.fit(log).utilities(ctr).mean(axis=0).argmax()] == pytest.approx(best, abs=0.07)
