"""A bidder's mean outputs over mixed rows, without building the rows or taking an exponential for each.

A mixed row's logit is a part from the explained row plus a part from the background row, so its odds are a product
of two tables. The shading is read from a table that the bidder's own policy fills.
"""

import numba
import numpy as np

from gamelens.agents.bidding.curves import ODDS_OCTAVES
from gamelens.aliases import Array

OUTPUTS = ("bid", "item", "ctr", "value", "estimated_value", "shading")
STEP_BITS = 7  # the table has 2**7 steps in each octave of the odds, so a float's leading bits are its index
_SHIFT, _FIRST = np.uint64(52 - STEP_BITS), np.uint64(1023 - ODDS_OCTAVES << STEP_BITS)
TABLE_ODDS = (_FIRST + np.arange((2 * ODDS_OCTAVES << STEP_BITS) + 2, dtype=np.uint64) << _SHIFT).view(np.float64)
LARGEST_PART = 350  # of a logit; the product of two exponentials then stays within float64


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nnan", "ninf"})
def mean_outputs(from_rows: Array, from_background: Array, weights: Array, values: Array, shadings: Array) -> Array:
    """Odds against a click as (masks, rows, items) and (masks, items, background) -> (rows, masks, OUTPUTS)."""
    masks, rows, items = from_rows.shape
    means = np.empty((rows, masks, len(OUTPUTS)))
    lowest, chosen = np.empty(len(weights)), np.empty(len(weights), np.uint64)
    table, steps = shadings.ravel(), np.uint64(shadings.shape[1])
    for mask in range(masks):
        for row in range(rows):
            lowest[:] = 1e308
            for item in range(items):
                inverse = 1 / values[item]
                own, others = from_rows[mask, row, item] * inverse, from_background[mask, item]
                for other in range(len(weights)):
                    cost, least, earlier = inverse + own * others[other], lowest[other], chosen[other]
                    chosen[other] = np.uint64(item) if cost < least else earlier
                    lowest[other] = cost if cost < least else least
            bid = number = rate = worth = estimated = shaded = 0.0
            for other in range(len(weights)):
                best, weight, estimate = chosen[other], weights[other], 1 / lowest[other]
                ctr = estimate / values[best]
                odds = min(max(lowest[other] * values[best] - 1, 2.0**-ODDS_OCTAVES), 2.0**ODDS_OCTAVES)
                bits = np.float64(odds).view(np.uint64)
                at = best * steps + (bits >> _SHIFT) - _FIRST
                within = np.int64(bits - (bits >> _SHIFT << _SHIFT)) * 2.0 ** (STEP_BITS - 52)
                shading = table[at] + within * (table[at + np.uint64(1)] - table[at])
                bid += weight * shading * estimate
                number += weight * best
                rate += weight * ctr
                worth += weight * values[best]
                estimated += weight * estimate
                shaded += weight * shading
            for output, mean in enumerate((bid, number, rate, worth, estimated, shaded)):
                means[row, mask, output] = mean
    return means
