"""Run a design over the whole background, and measure how far the result may be from the exact values."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from gamelens.explain.design import Design
from gamelens.explain.problem import Problem
from gamelens.types import Array

LEAST_REPEATS = 30
CELLS_AT_ONCE = 2**18  # model outputs held at once


def least_draws(background: int) -> int:
    """One pass, and a tenth again to measure the noise."""
    return background + max(math.ceil(background / 10), LEAST_REPEATS)


@dataclass(frozen=True)
class Estimate:
    values: Array  # (live features, outputs)
    variance: Array  # of the values
    ceiling: Array  # a variance that is too high but steady: from the spread between background rows as well
    ends: Array  # (2, outputs): the base value and the prediction
    cost: int  # model rows

    def blend(self, other: Self, share: Array | float) -> "Estimate":
        """A weighted mean of two independent estimates, in which `other` has `share`."""
        cost = self.cost + other.cost
        return Estimate(
            (1 - share) * self.values + share * other.values,
            (1 - share) ** 2 * self.variance + share**2 * other.variance,
            (1 - share) ** 2 * self.ceiling + share**2 * other.ceiling,
            (self.cost * self.ends + other.cost * other.ends) / cost,
            cost,
        )


def run_passes(problem: Problem, row: int, design: Design, draws: int, rng: np.random.Generator) -> Estimate:
    """Every background row gets one draw, and the rest go by weight."""
    live, weights = problem.live[row], problem.weights
    expected_repeats = (draws - len(weights)) * weights
    counts = 1 + _round_at_random(expected_repeats, rng)
    others = np.repeat(np.arange(len(weights)), counts)
    masks = design.masks
    if problem.stochastic:
        masks = np.concatenate([masks, np.zeros((1, live.sum()), bool), np.ones((1, live.sum()), bool)])

    orders = rng.permuted(np.broadcast_to(np.arange(live.sum()), (len(others), live.sum())), axis=1)
    places = np.zeros((len(others), problem.features), np.intp)
    places[:, live] = orders
    step = max(1, CELLS_AT_ONCE // (len(masks) * problem.outputs))
    solved = []
    for start in range(0, len(others), step):
        partners = others[start : start + step]
        (worth,) = problem.evaluate(np.array([row]), partners, masks, places[start : start + step])
        if problem.stochastic:
            worth, ends = worth[:, :-2], worth[:, -2:]
        else:
            ends = np.stack(np.broadcast_arrays(problem.background_predictions[partners], problem.predictions[row]), 1)
        solved.append((*design.solve(worth, ends[:, 0], ends[:, 1]), ends))

    def by_feature(part: int) -> Array:
        by_place = np.concatenate([piece[part] for piece in solved])
        flat = orders + orders.shape[1] * np.arange(len(orders))[:, None]
        return by_place.reshape(-1, problem.outputs).take(flat, axis=0)

    values, shares = by_feature(0), (weights / counts)[others]
    mean = np.tensordot(shares, values, 1)
    if solved[0][1] is None or problem.stochastic:
        variance = _variance_between_repeats(values, others, counts, expected_repeats, weights)
    else:
        variance = np.tensordot(shares**2, by_feature(1), 1)
    ceiling = np.tensordot(shares**2, (values - mean) ** 2, 1)
    ends = np.tensordot(shares, np.concatenate([piece[2] for piece in solved]), 1)
    return Estimate(mean, variance, ceiling, ends, len(others) * len(masks))


def _round_at_random(expected: Array, rng: np.random.Generator) -> Array:
    """Whole numbers with these means and the same total: systematic sampling in a random order."""
    order, counts = rng.permutation(len(expected)), np.empty(len(expected), np.intp)
    running = np.floor(np.cumsum(expected[order]) + rng.random())
    counts[order] = np.diff(np.minimum(running, round(expected.sum())), prepend=0)
    return counts


def _variance_between_repeats(values: Array, others: Array, counts: Array, expected: Array, weights: Array) -> Array:
    """The spread between background rows is no error, since all are used; only that within a row is."""
    repeated = counts > 1
    draws, sizes = values[repeated[others]], counts[repeated]
    means = np.add.reduceat(draws, np.cumsum(sizes) - sizes) / sizes[:, None, None]
    # A row that was repeated by a chance p also stands for those that were not (Horvitz and Thompson).
    chance = np.minimum(expected[repeated], 1)
    factors = weights[repeated] ** 2 / (sizes - 1) * (1 / sizes + (1 - chance) / chance)
    return np.tensordot(np.repeat(factors, sizes), (draws - np.repeat(means, sizes, axis=0)) ** 2, 1)
