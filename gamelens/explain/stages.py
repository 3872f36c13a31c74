"""What samplers share: when an estimate is precise enough, and how large to make the next stage."""

import numpy as np

from gamelens.aliases import Array

OVERSHOOT, MOST_GROWTH = 1.1, 8  # a stage aims past the tolerance, but costs at most this many times those before it
FINEST_TOLERANCE = 1e-16  # a finer one asks for the same stages, and its square may be zero
CELLS_IN_A_STAGE = 2**21  # draws x features x outputs
MOST_ACTIVE_FOR_EXACT = 16
FINE_BITS, COARSE_BITS = 5, 2  # that are kept of a design's size


def squared_error(variance: Array, values: Array, active: Array) -> float:
    """The worst output's, relative to its values; infinite where nothing was seen.

    Features that stand apart as idle count as one, since the same draws bound all that they do together.
    """
    sizes = (values**2).sum(axis=0)
    total = variance[active].sum(axis=0) + variance[~active].max(axis=0, initial=0)
    return float((total / sizes).max()) if sizes.all() else np.inf


def next_stage(spent: int, seen: float, unseen: float, tolerance: float) -> int:
    """From two squared errors. Noise falls with the root of the cost, and what is unseen with the cost."""
    allowed = max(tolerance, FINEST_TOLERANCE) ** 2
    seen, unseen = seen / allowed, unseen / allowed
    return int(spent * min(OVERSHOOT * (seen + (seen**2 + 4 * unseen) ** 0.5) / 2 - 1, MOST_GROWTH))


def in_passes(draws: int, most: int) -> list[int]:
    """The draws of each of the fewest passes of at most `most`, as even as they can be."""
    count = -(-draws // most)
    return [(draws + k) // count for k in range(count)]


def coalitions_for_each(affordable: int, weights: Array, least: int, most: int, fine: bool) -> int:
    """The size of a design, if each source can afford this many. It is rounded, so that rows share their designs."""
    # Where weights are uneven, smaller designs let the heavy sources have more of them.
    unevenness = round(len(weights) * (weights**2).sum())
    count = affordable // max(-(-affordable // most), min(unevenness, affordable // least), 1)
    dropped = max(0, count.bit_length() - (FINE_BITS if fine else COARSE_BITS))
    return max(count >> dropped << dropped, least)
