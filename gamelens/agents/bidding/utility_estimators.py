"""Estimates of a shading policy's utility from logs of another (Chen, 2023, equations 2.6 to 2.8), in torch.

Each returns one term for each logged auction. A policy is a Gaussian over the shading, before it is clipped to [0, 1].
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

WEIGHT_LIMIT = 50.0
LOG_WEIGHT_RANGE = (-60, 20)  # keeps weights and their gradients within single precision
TRPO_PENALTY = 0.05
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)

Modelled = Callable[[Tensor], Tensor]  # from (..., auctions) shadings in [0, 1] to their expected utilities


class Gaussian(NamedTuple):
    mean: Tensor
    sigma: Tensor

    def log_density(self, draws: Tensor) -> Tensor:
        return -0.5 * ((draws - self.mean) / self.sigma) ** 2 - self.sigma.log() - 0.5 * math.log(2 * math.pi)


class Logged(NamedTuple):
    draws: Tensor  # unclipped
    policy: Gaussian  # that drew them
    utilities: Tensor


def importance_weights(policy: Gaussian, logged: Logged) -> Tensor:
    return (policy.log_density(logged.draws) - logged.policy.log_density(logged.draws)).clamp(*LOG_WEIGHT_RANGE).exp()


def inverse_propensity(policy: Gaussian, logged: Logged, loss: str = "REINFORCE_offpolicy") -> Tensor:
    if loss == "REINFORCE":
        return policy.log_density(logged.draws).exp() * logged.utilities
    weights = importance_weights(policy, logged)
    terms = weights * logged.utilities
    if loss == "PPO":
        return torch.minimum(terms, weights.clamp(1 / WEIGHT_LIMIT, WEIGHT_LIMIT) * logged.utilities)
    return terms - TRPO_PENALTY * _divergence(policy, logged.policy) if loss == "TRPO" else terms


def direct_method(policy: Gaussian, modelled: Modelled) -> Tensor:
    """Gauss-Hermite quadrature covers the noise."""
    nodes, weights = (torch.as_tensor(part, dtype=policy.mean.dtype) for part in (_NODES, _WEIGHTS / _WEIGHTS.sum()))
    return weights @ modelled((policy.mean + policy.sigma * nodes[:, None]).clamp(0, 1))


def doubly_robust(policy: Gaussian, logged: Logged, modelled: Modelled) -> Tensor:
    """The modelled utility, plus the importance-weighted residual of the model."""
    residuals = logged.utilities - modelled(logged.draws.clamp(0, 1))
    # Only large weights are clipped: raising the small ones would add bias and remove no variance.
    return direct_method(policy, modelled) + importance_weights(policy, logged).clamp(max=WEIGHT_LIMIT) * residuals


def _divergence(policy: Gaussian, logging: Gaussian) -> Tensor:
    """KL(policy || logging)."""
    ratio = policy.sigma / logging.sigma
    return (ratio**2 + ((policy.mean - logging.mean) / logging.sigma) ** 2 - 1) / 2 - ratio.log()
