"""Who gets paid in Generalized Divide the Dollar."""

from typing import NamedTuple

import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel

OUTCOMES = ("coordinated", "subsidised", "uncoordinated")
COORDINATED, SUBSIDISED, UNCOORDINATED = range(3)


class Settlement(NamedTuple):
    payoffs: Array  # (players, matches)
    outcomes: Array  # (matches,)
    margin: Array  # (matches,): how far the bids are inside the paid region; negative outside it
    distance: Array  # (matches,): from the equal split


def settle(bids: Array, subsidy: float) -> Settlement:
    """Apply the rule to float bids of shape (players, matches)."""
    players, number = len(bids), bids.dtype.type
    # Bids on a boundary on paper stay on it: allow for the rounding of each bid and of their sum.
    slack = number((players + 2) * np.finfo(number).eps)
    return Settlement(*_settle(np.ascontiguousarray(bids), number(1 / players), number(subsidy / players**0.5), slack))


@kernel()
def _settle(bids: Array, equal_share: float, radius: float, slack: float) -> tuple[Array, Array, Array, Array]:
    players, matches = bids.shape
    room, distance = np.ones(matches, bids.dtype), np.zeros(matches, bids.dtype)
    for seat in range(players):
        for match in range(matches):
            room[match] -= bids[seat, match]
            distance[match] += (bids[seat, match] - equal_share) ** 2
    for match in range(matches):
        distance[match] = np.sqrt(distance[match])

    margin, outcomes = np.empty(matches, bids.dtype), np.empty(matches, np.int8)
    for match in range(matches):
        margin[match] = max(room[match], radius - distance[match]) + slack
        paid = COORDINATED if room[match] + slack >= 0 else SUBSIDISED
        outcomes[match] = paid if margin[match] >= 0 else UNCOORDINATED

    payoffs = np.empty_like(bids)
    for seat in range(players):
        for match in range(matches):
            payoffs[seat, match] = bids[seat, match] * np.float32(margin[match] >= 0)
    return payoffs, outcomes, margin, distance
