"""An exponential that vectorises. Without AVX-512, NumPy's takes one number at a time."""

import math

import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel

LARGEST_POWER = 700.0  # its exponential is still a float
_LOG_2, _LOG_2_REST = 0.6931471803691238, 1.9082149292705877e-10  # the first is exact in any multiple that occurs
_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_BIAS, _FRACTION_BITS = 1023, np.uint64(52)  # of a float's exponent


@kernel(fastmath={"contract"})
def exponentiate(table: Array) -> Array:
    """In place, in a contiguous table. Powers beyond `LARGEST_POWER` count as that."""
    powers = table.reshape(-1)
    for k in range(len(powers)):
        power = min(max(powers[k], -LARGEST_POWER), LARGEST_POWER)
        doublings = np.rint(power * (1 / _LOG_2))
        rest, total = power - doublings * _LOG_2 - doublings * _LOG_2_REST, 0.0
        for term in _SERIES:
            total = total * rest + term
        powers[k] = total * np.uint64(np.uint64(np.int32(doublings + _BIAS)) << _FRACTION_BITS).view(np.float64)
    return table
