"""A stand-in for any game."""

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.games import Agent


class Fixed(Agent):
    """Always takes the same value of one action."""

    feature_names = ()

    def __init__(self, action: str, value: float) -> None:
        self.action: str = action
        self.value = value

    def policy(self, rows: Array) -> Arrays:
        return {self.action: np.full(len(rows), self.value)}
