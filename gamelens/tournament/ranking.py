"""Alpha-rank (Omidshafiei and others, 2019): where populations spend their time when mutants are rare."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gamelens.aliases import Array
from gamelens.compiling import kernel
from gamelens.errors import InputError, require_count
from gamelens.tournament.moran import MAX_POPULATION, log_fixation, log_fixation_at_constant, require_selection
from gamelens.tournament.tables import is_table_for_each_seat, own_first, seat_tables, symmetric_table

MAX_LINEUPS = 2500
LEAST_RATE = 1e-280


def alpha_rank(payoffs: ArrayLike, population: int = 50, selection: float = 10.0) -> Array:
    """The stationary distribution of the chain in which each mutant in turn may take over. `selection` is alpha.

    For one population, `payoffs` has an axis for each seat, the player's own first, and each strategy gets a mass.
    With a table for each seat, as in `(A, B)`, each line-up gets one: the result has an axis for each seat.
    """
    require_selection(selection)
    if not is_table_for_each_seat(payoffs):
        table = symmetric_table(payoffs, "")
        require_count("population", population, least=max(2, table.ndim), most=MAX_POPULATION)
        return stationary(log_fixation(own_first(table, 0), table.ndim, population, selection).T)
    tables = seat_tables(payoffs)
    require_count("population", population, least=2)
    if tables[0].size > MAX_LINEUPS:
        raise InputError(f"Alpha-rank by seat takes at most {MAX_LINEUPS:,} line-ups, not {tables[0].size:,}.")
    rows = [own_first(table, seat) for seat, table in enumerate(tables)]
    return lineup_masses([log_fixation_at_constant(own[:, None] - own, population, selection) for own in rows])


def lineup_masses(log_fixations: Sequence[Array]) -> Array:
    """From each seat's (mutant, resident, company), the mass of each line-up, with an axis for each seat."""
    sizes = [len(own) for own in log_fixations]
    lineups = np.arange(math.prod(sizes)).reshape(sizes)
    log_rates = np.full((lineups.size, lineups.size), -np.inf)
    for seat, own in enumerate(log_fixations):
        places = own_first(lineups, seat)
        log_rates[places[None], places[:, None]] = own
    return stationary(log_rates).reshape(sizes)


def stationary(log_rates: Array) -> Array:
    """Of a chain (from, to). Neither the diagonal nor a factor on all rates matters."""
    log_rates = np.array(log_rates, order="C")
    masses = _eliminate(np.exp(log_rates))
    if not masses.any():
        logs = _eliminate_in_logs(log_rates)
        masses = np.exp(logs - logs.max())
    return masses / masses.sum()


@kernel()
def _eliminate(rates: Array) -> Array:
    """State reduction, which never subtracts and so stays exact where a chain all but splits.

    All zeros if the way out of some state is too unlikely for floats.
    """
    size = len(rates)
    masses, leaving, onward = np.zeros(size), np.zeros(size), np.zeros(size)
    for last in range(size - 1, 0, -1):
        for target in range(last):
            leaving[last] += rates[last, target]
        if leaving[last] < LEAST_RATE:
            return masses
        for target in range(last):
            onward[target] = rates[last, target] / leaving[last]
        for source in range(last):
            through = rates[source, last]
            if through > 0:
                for target in range(last):
                    rates[source, target] += through * onward[target]
    masses[0] = 1
    for state in range(1, size):
        for source in range(state):
            masses[state] += masses[source] * rates[source, state] / leaving[state]
        total = 1 + masses[state]
        for source in range(state + 1):
            masses[source] /= total
    return masses


@kernel()
def _eliminate_in_logs(rates: Array) -> Array:
    """The same for any strength of selection, and several times slower."""
    size = len(rates)
    for last in range(size - 1, 0, -1):
        leaving = -np.inf
        for target in range(last):
            leaving = _log_sum(leaving, rates[last, target])
        for source in range(last):
            rates[source, last] -= leaving
            through = rates[source, last]
            if through > -np.inf:
                for target in range(last):
                    rates[source, target] = _log_sum(rates[source, target], through + rates[last, target])
    logs = np.full(size, -np.inf)
    logs[0] = 0
    for state in range(1, size):
        for source in range(state):
            logs[state] = _log_sum(logs[state], logs[source] + rates[source, state])
    return logs


@kernel(inline="always")
def _log_sum(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + math.log(1 + math.exp(low - high)) if low > high - 30 else high
