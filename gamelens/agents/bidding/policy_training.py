"""Improve a shading network on logged auctions. Only training needs torch: `agents.network` runs the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch import Tensor

from gamelens.agents.bidding import utility_estimators as estimators
from gamelens.agents.bidding.utility_estimators import Gaussian, Logged
from gamelens.agents.bidding.utility_model import UtilityModel
from gamelens.aliases import Array, Arrays

STEPS = 10  # of L-BFGS
SIGMA_PULL = 15  # on a change of sigma, as a multiple of that on the mean


class _Pull(NamedTuple):
    reach: float  # how far an update may move the shading, for each unit of slope in utility per estimated value
    early_boost: float  # first updates reach further: they start from bids that lose money
    on_weights: float  # keeps the network from fitting the noise in a few heavily weighted records


# Coming down slowly keeps DM from passing the best shading, to which its local model would never lead it back.
PULLS = {"dm": _Pull(0.025, 10, 0.001), "dr": _Pull(0.08, 2, 0.005), "ips": _Pull(0.05, 2, 0.005)}
_POOLS = ThreadpoolController()  # SciPy's own BLAS among them


def network_policy(parameters: Tensor, sizes: Array, bounds: Tensor, inputs: Tensor) -> Gaussian:
    """The differentiable form of `agents.network.forward`, for `inputs` (features, rows)."""
    layer, at = inputs, 0
    for depth, (fan_in, units) in enumerate(pairwise(sizes.tolist())):
        block = parameters[at : (at := at + (fan_in + 1) * units)].reshape(units, fan_in + 1)
        layer = torch.addmm(block[:, -1:], block[:, :-1], layer.tanh() if depth else layer)
    return Gaussian(*torch.lerp(bounds[:, :1], bounds[:, 1:], layer.sigmoid()))


def improve_policy(
    parameters: Array, sizes: Array, bounds: Array, inputs: Array, log: Arrays, estimator: str, loss: str, updates: int
) -> Array:
    """A few steps up the estimated utility, pulled back towards the present policy, near which the logs can speak."""
    estimates = log["ctr"] * log["value"]
    scale = max(estimates.mean(), 1e-9)
    draws, mean, sigma, utilities = (_tensor(log[name]) for name in ("draw", "draw_mean", "draw_sigma", "payoff"))
    logged = Logged(draws, Gaussian(mean, sigma), utilities)
    modelled = (
        _tensor(UtilityModel.fit(log, fine=estimator == "dm").utilities(estimates)) if estimator != "ips" else None
    )
    start, limits, features = _tensor(parameters), _tensor(bounds), _tensor(inputs)
    stakes = _tensor(estimates / scale + 0.1)  # a shading matters in proportion to what it shades
    if estimator == "ips" and loss == "REINFORCE":
        scale *= float(logged.policy.log_density(draws).exp().mean())  # its terms carry a density, not a ratio

    limit = PULLS[estimator]
    reach = limit.reach * (1 + limit.early_boost / (1 + updates / 3) ** 2)

    def cost_and_gradient(flat: Array) -> tuple[float, Array]:
        trial = _tensor(flat).requires_grad_()
        policy = network_policy(trial, sizes, limits, features)
        if estimator == "ips":
            gain = estimators.inverse_propensity(policy, logged, loss)
        elif estimator == "dm":
            gain = estimators.direct_method(policy, modelled)
        else:
            gain = estimators.doubly_robust(policy, logged, modelled)
        moved = (policy.mean - present.mean) ** 2 + SIGMA_PULL * (policy.sigma - present.sigma) ** 2
        pull = (stakes * moved).mean() / (2 * reach) + limit.on_weights * ((trial - start) ** 2).sum()
        cost = pull - gain.mean() / scale
        cost.backward()
        return cost.item(), trial.grad.double().numpy()

    with _one_thread(), torch.enable_grad():
        present = network_policy(start, sizes, limits, features)
        found = minimize(cost_and_gradient, parameters, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    return found.x if np.isfinite(found.x).all() else parameters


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
