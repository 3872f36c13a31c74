"""Improve a shading network on logged auctions. Only training needs torch: `agents.network` runs the result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch import Tensor

from gamelens.agents.bidding import utility_estimators as estimators
from gamelens.agents.bidding.policy import UNITS, NetworkPolicy
from gamelens.agents.bidding.trust import Trust, trust_region
from gamelens.agents.bidding.utility_estimators import Gaussian, Logged
from gamelens.agents.bidding.utility_model import UtilityModel
from gamelens.aliases import Array, Arrays

STEPS = 2  # of L-BFGS; more would fit the noise in the importance weights
FIRST_STEP = 0.2  # its length, measured by the trust region
ROUNDING = 1e-6  # of single precision, which must not make the curvature indefinite
ROWS_AT_ONCE = 2**17  # whose derivatives by every parameter are in memory together
_POOLS = ThreadpoolController()  # SciPy's own BLAS among them


def improved_parameters(policy: NetworkPolicy, log: Arrays, worths: Array) -> Array:
    """A few steps up the estimated utility, within a trust region. `worths` are those of a win in each auction."""
    means, sigmas = policy.distribution(log["ctr"], log["value"])
    inputs = _tensor(np.vstack([policy.inputs(log["ctr"], log["value"]), np.ones(len(means))]))
    estimate, noise = _estimator(policy, log, worths)
    trust = trust_region(log, means, policy.margins(means, log["ctr"]), worths, noise, policy.updates)
    start, spread, anchors, stiffness = map(_tensor, (policy.parameters, sigmas, trust.anchors, trust.stiffness))

    def cost_and_gradient(flat: Array) -> tuple[float, Array]:
        step = _tensor(flat).requires_grad_()
        change = directions @ step
        trial, _ = network_means(start + change, inputs, policy.highest_mean)
        pull = stiffness @ (trial - anchors) ** 2 / 2 + trust.on_weights * change @ change
        cost = pull - estimate(Gaussian(trial, spread)).sum() / trust.scale
        cost.backward()
        return cost.item(), step.grad.double().numpy()

    with _one_thread(), torch.enable_grad():
        directions = FIRST_STEP * _whitening(start, inputs, policy.highest_mean, trust)
        no_step = np.zeros(len(start))
        found = minimize(cost_and_gradient, no_step, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
        change = directions.numpy() @ found.x
    return policy.parameters + change if np.isfinite(change).all() else policy.parameters


def network_means(parameters: Tensor, inputs: Tensor, highest: float) -> tuple[Tensor, Tensor]:
    """The differentiable form of `agents.network.forward`, and its hidden units. `inputs` end in a row of ones."""
    hidden, last, bias = parameters.split([UNITS * len(inputs), UNITS, 1])
    units = (hidden.reshape(UNITS, -1) @ inputs).tanh()
    return highest * (last @ units + bias).sigmoid(), units


def network_jacobian(parameters: Tensor, inputs: Tensor, highest: float) -> Tensor:
    """(parameters, rows): the derivatives of `network_means`."""
    means, units = network_means(parameters, inputs, highest)
    by_output = means * (1 - means / highest)
    by_unit = (1 - units**2) * parameters[-UNITS - 1 : -1, None] * by_output
    return torch.cat([(by_unit[:, None] * inputs).flatten(0, 1), units * by_output, by_output[None]])


def _whitening(parameters: Tensor, inputs: Tensor, highest: float, trust: Trust) -> Tensor:
    """Directions in which the pull is equally stiff, so that the first step is already a natural-gradient one."""
    curvature = torch.zeros(len(parameters), len(parameters), dtype=torch.float64, device="cpu")
    for own, stiffness in zip(inputs.split(ROWS_AT_ONCE, 1), _tensor(trust.stiffness).split(ROWS_AT_ONCE), strict=True):
        jacobian = network_jacobian(parameters, own, highest)
        curvature += (jacobian * stiffness) @ jacobian.T
    curvature.diagonal().add_(2 * trust.on_weights + ROUNDING * curvature.trace())
    return torch.linalg.inv(torch.linalg.cholesky(curvature)).T.float()


def _estimator(policy: NetworkPolicy, log: Arrays, worths: Array) -> tuple[Callable[[Gaussian], Tensor], Array]:
    """A policy's estimated utility in each auction, and the part of its slope that importance weights carry."""
    draws, means, sigmas, utilities = (_tensor(log[name]) for name in ("draw", "draw_mean", "draw_sigma", "payoff"))
    logged = Logged(draws, Gaussian(means, sigmas), utilities)
    scores = (log["draw"] - log["draw_mean"]) / log["draw_sigma"] ** 2
    if policy.estimator == "ips":
        # The terms of REINFORCE carry a density, not a ratio.
        unit = logged.policy.log_density(draws).exp().mean() if policy.loss == "REINFORCE" else 1
        return lambda trial: estimators.inverse_propensity(trial, logged, policy.loss) / unit, scores * log["payoff"]
    model = UtilityModel.fit(log, worths)
    modelled = partial(_modelled, model)
    if policy.estimator == "dm":
        return partial(estimators.direct_method, modelled=modelled), np.zeros(len(scores))
    residuals = log["payoff"] - model.utilities(log["shading"])[0]
    return partial(estimators.doubly_robust, logged=logged, modelled=modelled), scores * residuals


def _modelled(model: UtilityModel, shadings: Tensor) -> Tensor:
    """The model's utilities, in a form that torch differentiates."""
    fixed = shadings.detach()
    utilities, slopes = map(_tensor, model.utilities(fixed.numpy()))
    return utilities + slopes * (shadings - fixed)


def _tensor(array: Array) -> Tensor:
    return torch.tensor(array, dtype=torch.float32, device="cpu")


@contextmanager
def _one_thread() -> Iterator[None]:
    """These tensors are too small to share, and the result must not depend on the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _POOLS.limit(limits=1):
            yield
    finally:
        torch.set_num_threads(threads)
