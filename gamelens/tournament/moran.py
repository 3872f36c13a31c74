"""Fixation probabilities in the Moran process, for games of any number of seats (Gokhale and Traulsen, 2010)."""

import itertools

import numpy as np
from scipy.special import comb, logsumexp

from gamelens.aliases import Array
from gamelens.errors import InputError, require_count


def fixation_probabilities(payoffs: Array, population: int = 50, selection: float | None = 10.0) -> Array:
    """(mutant, resident): the chance that one mutant takes over a population of residents. Neutral is 1 / population.

    `payoffs` has an axis for each seat, the player's own first. Fitness is exp(selection x payoff), or with
    `selection=None` the payoff itself, which must then be positive.
    """
    payoffs = np.asarray(payoffs, float)
    size, others = len(payoffs), payoffs.ndim - 1
    require_count("population", population, least=max(2, others + 1))
    if selection is None and payoffs.min() <= 0:
        raise InputError("Fitness can equal the payoff only if every payoff is positive. Give a selection strength.")

    if size == 1:
        return np.full((1, 1), 1 / population)

    # among[a, b, k]: a's payoff where k of the other seats hold a and the rest b, averaged over their order.
    among, (own, rival) = np.zeros((size, size, others + 1)), np.indices((size, size))
    for alike in itertools.product([False, True], repeat=others):
        among[..., sum(alike)] += payoffs[(own, *(own if same else rival for same in alike))]
    among /= comb(others, np.arange(others + 1))

    # Co-players are drawn without replacement from the rest of the population, of whom kin - 1 are alike.
    kin, k = np.arange(1, population)[:, None], np.arange(others + 1)
    chances = comb(kin - 1, k) * comb(population - kin, others - k) / comb(population - 1, others)
    fixation = np.empty((size, size))
    for mutant in range(size):
        mutants, residents = among[mutant] @ chances.T, among[:, mutant] @ chances[::-1].T
        log_ratios = np.log(residents / mutants) if selection is None else selection * (residents - mutants)
        fixation[mutant] = np.exp(-np.logaddexp(0, logsumexp(log_ratios.cumsum(axis=1), axis=1)))
    return fixation
