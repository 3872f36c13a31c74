"""Fixation probabilities in the Moran process, for games of any number of seats (Gokhale and Traulsen, 2010)."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import comb

from gamelens.aliases import Array
from gamelens.errors import InputError, require_count
from gamelens.tournament.tables import own_first, symmetric_table

CELLS_AT_ONCE = 200_000
MAX_POPULATION = 10_000_000


def fixation_probabilities(payoffs: ArrayLike, population: int = 50, selection: float | None = 10.0) -> Array:
    """(mutant, resident): the chance that one mutant takes over a population of residents. Neutral is 1 / population.

    `payoffs` has an axis for each seat, the player's own first. Fitness is exp(selection x payoff), or with
    `selection=None` the payoff itself, which must then be positive.
    """
    table = symmetric_table(payoffs, "Fixation is in a single population; alpha_rank takes one for each seat.")
    require_count("population", population, least=max(2, table.ndim), most=MAX_POPULATION)
    if selection is not None:
        require_selection(selection)
    elif table.min() <= 0:
        raise InputError("Fitness can equal the payoff only if every payoff is positive. Give a selection strength.")
    return np.exp(log_fixation(own_first(table, 0), table.ndim, population, selection))


def require_selection(selection: float) -> None:
    if selection is None or not 0 <= selection < math.inf:
        raise InputError(f"selection must be a finite number of at least 0, not {selection!r}.")


def log_fixation(table: Array, seats: int, population: int, selection: float | None) -> Array:
    """(strategies, companies) -> (mutant, resident), in logarithms, which strong selection cannot round to zero."""
    among = in_pairs(table if selection is None else table - table.flat[0], seats)
    size, kin = len(table), np.arange(1, population)
    as_mutant, as_resident = kin_chances(kin, population, seats), kin_chances(population - kin, population, seats)
    logs, step = np.empty((size, size)), max(1, CELLS_AT_ONCE // (size * population))
    for some in (slice(first, first + step) for first in range(0, size, step)):
        mutants, residents = among[some] @ as_mutant, among.swapaxes(0, 1)[some] @ as_resident
        log_ratios = np.log(residents / mutants) if selection is None else selection * (residents - mutants)
        sums = log_ratios.cumsum(axis=-1)
        top = np.maximum(sums.max(axis=-1), 0)
        logs[some] = -top - np.log(np.exp(-top) + np.exp(sums - top[..., None]).sum(axis=-1))
    return logs


def log_fixation_at_constant(advantage: Array, population: int, selection: float) -> Array:
    """For a mutant whose advantage does not depend on its numbers, as where it never meets its own population."""
    strength = np.maximum(selection * np.abs(advantage), 1e-100)
    if_better = np.log(np.expm1(-strength) / np.expm1(-population * strength))
    return if_better - (population - 1) * strength * (advantage < 0)


def in_pairs(table: Array, seats: int) -> Array:
    """(..., strategies, companies) -> (..., a, b, k): a's mean payoff where k other seats hold a and the rest b."""
    size, others = table.shape[-2], seats - 1
    if size == 1:
        return np.repeat(table[..., None], seats, axis=-1)
    alike = np.arange(2**others)[:, None] >> np.arange(others) & 1
    places, (own, rival) = size ** np.arange(others), np.indices((size, size))[..., None]
    mean_by_count = (alike.sum(axis=1)[:, None] == np.arange(seats)) / comb(others, np.arange(seats))
    return table[..., own, own * (alike @ places) + rival * ((1 - alike) @ places)] @ mean_by_count


def kin_chances(kin: Array, population: int, seats: int) -> Array:
    """(k, len(kin)): the chance that k of the other seats hold one's own kind, where it has `kin` members."""
    k, others = np.arange(seats)[:, None], seats - 1
    return comb(kin - 1, k) * comb(population - kin, others - k) / comb(population - 1, others)
