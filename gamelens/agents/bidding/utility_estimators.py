"""Estimates of a shading policy's utility from logs of another (Chen, 2023, equations 2.6 to 2.8), in torch.

Each returns one term for each logged auction. A policy is a Gaussian over the shading, before it is clipped to [0, 1].
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

WEIGHT_LIMIT = 50.0
TRPO_PENALTY = 0.05
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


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
    return (policy.log_density(logged.draws) - logged.policy.log_density(logged.draws)).clamp(-60, 20).exp()


def inverse_propensity(policy: Gaussian, logged: Logged, loss: str = "REINFORCE_offpolicy") -> Tensor:
    if loss == "REINFORCE":
        return policy.log_density(logged.draws).exp() * logged.utilities
    weights = importance_weights(policy, logged)
    terms = weights * logged.utilities
    if loss == "PPO":
        return torch.minimum(terms, weights.clamp(1 / WEIGHT_LIMIT, WEIGHT_LIMIT) * logged.utilities)
    return terms - TRPO_PENALTY * _divergence(policy, logged.policy) if loss == "TRPO" else terms


def direct_method(policy: Gaussian, modelled: Tensor) -> Tensor:
    """`modelled` is (auctions, evenly spaced shadings from 0 to 1). Gauss-Hermite quadrature covers the noise."""
    nodes, weights = (torch.as_tensor(part, dtype=modelled.dtype) for part in (_NODES, _WEIGHTS / _WEIGHTS.sum()))
    return _interpolate(modelled, policy.mean[:, None] + policy.sigma[:, None] * nodes) @ weights


def doubly_robust(policy: Gaussian, logged: Logged, modelled: Tensor) -> Tensor:
    """The modelled utility, plus the importance-weighted residual of the model."""
    residuals = logged.utilities - _interpolate(modelled, logged.draws[:, None])[:, 0]
    # Only large weights are clipped: raising the small ones would add bias and remove no variance.
    return direct_method(policy, modelled) + importance_weights(policy, logged).clamp(max=WEIGHT_LIMIT) * residuals


def _interpolate(table: Tensor, draws: Tensor) -> Tensor:
    places = draws.clamp(0, 1) * (table.shape[1] - 1)
    left = places.detach().long().clamp(max=table.shape[1] - 2)
    return torch.lerp(table.gather(1, left), table.gather(1, left + 1), places - left)


def _divergence(policy: Gaussian, logging: Gaussian) -> Tensor:
    """KL(policy || logging)."""
    ratio = policy.sigma / logging.sigma
    return (ratio**2 + ((policy.mean - logging.mean) / logging.sigma) ** 2 - 1) / 2 - ratio.log()
