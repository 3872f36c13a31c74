"""A bidder's mean outputs over mixed rows, without building the rows or taking an exponential for each.

A mixed row's logit is a part from the explained row plus a part from the background row, so its odds are a product
of two tables. The shading is read from a table that the bidder's own policy fills.
"""

import numba
import numpy as np

from gamelens.agents.bidding.curves import ODDS_OCTAVES
from gamelens.aliases import Array
from gamelens.compiling import kernel

OUTPUTS = ("bid", "item", "ctr", "value", "estimated_value", "shading")
STEP_BITS = 7  # the table has 2**7 steps in each octave of the odds, so a float's leading bits are its index
_SHIFT, _FIRST = np.uint64(52 - STEP_BITS), np.uint64(1023 - ODDS_OCTAVES << STEP_BITS)
TABLE_ODDS = (_FIRST + np.arange((2 * ODDS_OCTAVES << STEP_BITS) + 2, dtype=np.uint64) << _SHIFT).view(np.float64)
LARGEST_PART = 350  # of a logit; the product of two exponentials then stays within float64
_ONE = np.float64(1).view(np.uint64)
_WITHIN_STEP = np.uint64((1 << 52 - STEP_BITS) - 1)

_kernel = kernel(error_model="numpy", fastmath={"contract", "reassoc", "nnan", "ninf", "nsz"})


@_kernel
def mean_outputs(from_rows: Array, from_background: Array, weights: Array, values: Array, shadings: Array) -> Array:
    """Odds against a click as (masks, rows, items) and (masks, items, background) -> (rows, masks, OUTPUTS).

    Looking things up has loops of its own, so that the arithmetic vectorises.
    """
    masks, rows, items = from_rows.shape
    means, others = np.empty((rows, masks, len(OUTPUTS))), len(weights)
    lowest, worths, estimates, within = np.empty(others), np.empty(others), np.empty(others), np.empty(others)
    places, inverses = np.empty(others, np.uint64), 1 / values
    table, steps = shadings.ravel(), np.uint32(shadings.shape[1])
    item_bits = np.uint64(2 ** int(np.ceil(np.log2(items))) - 1)
    for mask in range(masks):
        for row in range(rows):
            _lowest_costs(from_rows[mask, row], from_background[mask], inverses, item_bits, lowest)
            for other in range(others):
                worths[other] = values[np.float64(lowest[other]).view(np.uint64) & item_bits]
            bid = number = rate = worth = estimated = shaded = 0.0
            for other in range(others):
                best = np.uint32(np.float64(lowest[other]).view(np.uint64) & item_bits)
                weight, value = weights[other], worths[other]
                odds = min(max(lowest[other] * value - 1, 2.0**-ODDS_OCTAVES), 2.0**ODDS_OCTAVES)
                bits = np.float64(odds).view(np.uint64)
                places[other] = np.uint64(best) * np.uint64(steps) + (bits >> _SHIFT) - _FIRST
                within[other] = np.uint64((bits & _WITHIN_STEP) << np.uint64(STEP_BITS) | _ONE).view(np.float64) - 1
                weighted_rate = weight / (lowest[other] * value)
                estimates[other] = weighted_rate * value
                number += weight * np.int32(best)
                rate += weighted_rate
                worth += weight * value
                estimated += estimates[other]
            for other in range(others):
                at = places[other]
                shading = table[at] + within[other] * (table[at + np.uint64(1)] - table[at])
                bid += shading * estimates[other]
                shaded += shading * weights[other]
            for output, mean in enumerate((bid, number, rate, worth, estimated, shaded)):
                means[row, mask, output] = mean
    return means


@numba.njit(inline="always")
def _tagged(cost: float, item: int, item_bits: np.uint64) -> np.float64:
    """With the item's number in its last bits, so that the least cost also says whose it is."""
    return np.uint64(np.float64(cost).view(np.uint64) & ~item_bits | np.uint64(item)).view(np.float64)


@_kernel
def _lowest_costs(own: Array, others: Array, inverses: Array, item_bits: np.uint64, lowest: Array) -> None:
    """An item's cost is 1 / (value x click rate). Four items a pass: storing the running least is the bottleneck."""
    lowest[:] = 1e308
    last = len(own) - 1
    for a in range(0, len(own), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        least_a, least_b, least_c, least_d = inverses[a], inverses[b], inverses[c], inverses[d]
        own_a, own_b, own_c, own_d = own[a] * least_a, own[b] * least_b, own[c] * least_c, own[d] * least_d
        for other in range(len(lowest)):
            cost_a = _tagged(least_a + own_a * others[a, other], a, item_bits)
            cost_b = _tagged(least_b + own_b * others[b, other], b, item_bits)
            cost_c = _tagged(least_c + own_c * others[c, other], c, item_bits)
            cost_d = _tagged(least_d + own_d * others[d, other], d, item_bits)
            lowest[other] = min(min(cost_a, cost_b), min(cost_c, cost_d), lowest[other])
