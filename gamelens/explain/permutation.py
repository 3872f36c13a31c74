"""Antithetic permutations (Mitchell and others, 2022), one pair for each background row."""

import numpy as np

from gamelens.explain.design import Design
from gamelens.types import Array


class AntitheticWalk(Design):
    """Switch the features over one at a time, in some order and in its reverse. Exact for pairwise interactions."""

    def __init__(self, features: int) -> None:
        prefixes = np.tri(features - 1, features, dtype=bool)
        self.masks = np.concatenate([prefixes, ~prefixes])

    def solve(self, worth: Array, empty: Array, full: Array) -> tuple[Array, None]:
        forward, backward = np.split(worth, 2, axis=1)
        empty, full = empty[:, None], full[:, None]
        gains = np.diff(forward, axis=1, prepend=empty, append=full)
        gains -= np.diff(backward, axis=1, prepend=full, append=empty)
        return gains / 2, None
