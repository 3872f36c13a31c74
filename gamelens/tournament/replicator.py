"""Replicator dynamics (Taylor and Jonker, 1978) of an infinite population that meets in random line-ups."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import softmax

from gamelens.aliases import Array
from gamelens.errors import InputError


def expected_payoffs(payoffs: Array, shares: Array) -> Array:
    """Each strategy's payoff when the other seats are drawn by `shares`."""
    while payoffs.ndim > 1:
        payoffs = payoffs @ shares
    return payoffs


def replicator_dynamics(payoffs: Array, start: Array, times: Array) -> Array:
    """The shares (times, strategies) under dx/dt = x (payoff - mean payoff), from `start` at `times[0]`.

    `payoffs` has an axis for each seat, the player's own first.
    """
    payoffs, start = np.asarray(payoffs, float), np.asarray(start, float)
    if set(payoffs.shape) != {len(start)} or start.min() < 0 or not np.isclose(start.sum(), 1):
        raise InputError("The start must be shares that sum to 1, one for each strategy on every axis of the payoffs.")
    present = start > 0
    among = payoffs[np.ix_(*[present] * payoffs.ndim)]
    # In logarithms the shares stay positive and sum to one, however near extinction they come.
    path = solve_ivp(
        lambda _, logs: expected_payoffs(among, softmax(logs)),
        (times[0], times[-1]),
        np.log(start[present]),
        "DOP853",
        times,
        rtol=1e-9,
        atol=1e-9,
    )
    shares = np.zeros((len(times), len(start)))
    shares[:, present] = softmax(path.y.T, axis=1)
    return shares
