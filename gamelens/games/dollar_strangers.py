"""The scripted opponents among whom `field` players learn to grab and to yield."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gamelens.aliases import Array

if TYPE_CHECKING:
    from gamelens.games.divide_the_dollar import DivideTheDollar

NEAR_EQUAL_SHARE = 0.3  # of the tables; at the others they bid as outsiders do
OVERREACHING_SHARE = 0.55  # of those
SHIFTS = (0.3, 0.9)  # in equal shares: how much more, or less, they ask for in all
SUBSIDY_CLEARANCE = 1.5  # an overreach is at least this multiple of their part of the subsidy
EVENNESS = 8.0  # of a shift that they split
JITTER = 0.02  # in equal shares
CHANGING_SHARE = 0.4  # of the tables, which bid otherwise before t-1: steady ones cannot tell the rounds apart


def strangers(game: DivideTheDollar, matches: int, rng: np.random.Generator) -> Array:
    """(rounds, opponents, matches) bids: enough rounds to fill a player's memory, and one for its answer."""
    script = np.tile(_tables(game, matches, rng), (game.memory + 1, 1, 1))
    changing = rng.random(matches) < CHANGING_SHARE
    script[: game.memory - 1, :, changing] = _tables(game, changing.sum(), rng)
    return script.astype(game.dtype)


def _tables(game: DivideTheDollar, count: int, rng: np.random.Generator) -> Array:
    """(opponents, count) bids."""
    opponents, share = game.players - 1, 1 / game.players
    outsiders = game.actions[0].along(rng.random((opponents, count)))

    shifts = share * rng.uniform(*SHIFTS, count)
    past_the_subsidy = max(SUBSIDY_CLEARANCE * game.subsidy * opponents * share - SHIFTS[0] * share, 0)
    shifts = np.where(rng.random(count) < OVERREACHING_SHARE, shifts + past_the_subsidy, -shifts)
    split = rng.dirichlet(np.full(opponents, EVENNESS), count).T
    alone = np.arange(opponents)[:, None] == rng.integers(opponents, size=count)
    near_equal = share + shifts * np.where(rng.random(count) < 0.5, split, alone)
    near_equal += share * JITTER * rng.standard_normal((opponents, count))
    return np.clip(np.where(rng.random(count) < NEAR_EQUAL_SHARE, near_equal, outsiders), 0, 1)
