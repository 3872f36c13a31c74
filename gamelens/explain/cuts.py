"""One coalition of each size with its complement: the fewest that tell of every player's Shapley value."""

from functools import lru_cache

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.design import Design, Solution, highest

CANDIDATES = 256  # for each coalition


class SingleCuts(Design):
    """For games whose draws differ so much that a regression in each of them would be wasted.

    A value is the mean over sizes of the worth with the player less that without, so every coalition counts for every
    player. Shuffled places make that unbiased, whichever coalitions these are.
    """

    steps = 1

    def __init__(self, players: int, rng: np.random.Generator) -> None:
        sizes = np.arange(1, players // 2 + 1)
        self._shares = sizes / players
        chosen = np.zeros((0, players), bool)
        for size in sizes:  # coalitions that overlap as if by chance repeat least of what the others tell
            candidates = rng.random((CANDIDATES, players)).argsort(axis=1) < size
            overlaps = _directions(candidates) @ _directions(chosen).T
            chosen = np.vstack([chosen, candidates[(overlaps**2).sum(axis=1).argmin()]])
        self.masks = np.concatenate([chosen, ~chosen])
        sizes_in_pair = np.where(2 * sizes == players, 1, 2)
        weights = sizes_in_pair * players / (sizes * (players - sizes))
        self._solver = weights[:, None] * (chosen - self._shares[:, None])

    def solve(self, worth: Array, empty: Array, full: Array) -> Solution:
        chosen, complement = np.split(worth.transpose(0, 2, 1), 2, axis=2)
        total = (full - empty)[..., None]
        odd = (chosen - complement + total) / 2 - self._shares * total
        values = (odd @ self._solver + total / self.masks.shape[1]).transpose(0, 2, 1)
        return Solution(values, np.zeros_like(values), highest(values))


def _directions(masks: Array) -> Array:
    centred = masks - masks.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


@lru_cache(maxsize=8)
def single_cuts(players: int, seed: int) -> SingleCuts:
    return SingleCuts(players, np.random.default_rng(seed))
