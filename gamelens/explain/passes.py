"""Run a design over all sources of a coalition game, and measure how far the result may be from the exact values."""

import math
from dataclasses import replace

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.coalition_game import CoalitionGame, Draws
from gamelens.explain.design import Design, Solution
from gamelens.explain.drawing import capped_chances
from gamelens.explain.estimate import Estimate, ratio
from gamelens.explain.spread import widened_sum, within_sources
from gamelens.explain.unseen import Jumps, outlier_among

LEAST_REPEATS = 30


def least_draws(background: int) -> int:
    """One pass, and a tenth again to measure the noise."""
    return background + max(math.ceil(background / 10), LEAST_REPEATS)


def run_passes(
    game: CoalitionGame, live: Array, design: Design, draws: int, rng: np.random.Generator
) -> tuple[Estimate, Jumps]:
    """Every source, such as a background row, gets one draw, and the rest go half by weight.

    The spread between sources is no error, since all are used; only the spread within a source is. Where sources
    have one draw each, some draws are kept back to repeat a sample of them.
    """
    weights, size = game.weights, len(game.weights)
    repeats_tell = game.stochastic or not design.knows_its_variance
    allotment = (weights + 1 / size) / 2  # by weight alone, light rows would hardly be looked at
    all_repeated = (draws - size) * allotment.min() > 1 - 1e-9
    checks = min(least_draws(size) - size, size) if repeats_tell and not all_repeated else 0
    counts = 1 + _round_at_random((draws - size - checks) * allotment, rng)
    others = np.repeat(np.arange(size), counts)
    solution, ends = _draw(game, live, design, others, rng)
    estimate, jumps = from_one_pass(game, design, solution, ends, counts)
    if not repeats_tell:
        return estimate, jumps

    (values, roughness, largest), shares = solution, (weights / counts)[others]
    rough = shares[:, None, None] ** 2 * roughness
    draws = len(others)
    parts, freedom = within_sources(values, counts, weights)
    later = 1 + np.flatnonzero(others[1:] == others[:-1])
    differences, stands_for = values[later] - values[later - 1], (weights / (counts - 1).clip(1))[others[later]]
    single = np.flatnonzero(counts[others] == 1)
    if checks and len(single):
        spread = (shares[single, None, None] * (values[single] - estimate.values)) ** 2
        chances = _chances(min(checks, len(single)), rough[single], spread, weights[others[single], None] ** 2)
        chosen = _round_at_random(chances, rng) > 0
        repeated, chances = single[chosen], chances[chosen]
        again, _ = _draw(game, live, design, others[repeated], rng)
        apart = values[repeated] - again.values
        # A row that was repeated by chance p stands for 1/p rows (Horvitz and Thompson).
        parts = np.concatenate([parts, (shares[repeated] ** 2 / (2 * chances))[:, None, None] * apart**2])
        differences = np.concatenate([differences, apart])
        stands_for = np.append(stands_for, shares[repeated] / chances)
        freedom, draws = np.append(freedom, np.ones(len(apart))), draws + len(apart)
        largest = np.maximum(largest, again.largest)
    variance = _at_least_like_the_others(widened_sum(parts, freedom), rough)
    differences = np.abs(differences) * _steps(game, design)

    stands_for = stands_for / stands_for.sum()
    agreement = np.tensordot(stands_for, differences <= game.rounding, 1)
    if checks:  # a rule's rare jumps escape a few repeats, but not the roughness of every draw
        variance = np.maximum(variance, agreement * rough[single].sum(axis=0))
    cost = estimate.cost // estimate.draws * draws
    estimate = replace(estimate, variance=variance, agreement=agreement, draws=draws, cost=cost)
    return estimate, Jumps(largest * (largest > game.rounding), outlier_among(differences, stands_for))


def from_one_pass(
    game: CoalitionGame, design: Design, solution: Solution, ends: Array, counts: Array | None = None
) -> tuple[Estimate, Jumps]:
    """With the variance that the design itself gives. Each source has `counts` of the draws in turn, or one."""
    counts = np.ones(len(game.weights), np.intp) if counts is None else counts
    others = np.repeat(np.arange(len(counts)), counts)
    (values, roughness, largest), shares, steps = solution, (game.weights / counts)[others], _steps(game, design)
    by_block = np.tensordot(game.in_block[:, others] * shares, values, 1)
    variance, differences = np.tensordot(shares**2, roughness, 1), roughness**0.5 * steps
    estimate = Estimate(
        values=by_block.sum(axis=0),
        variance=variance,
        roughness=variance,
        agreement=np.tensordot(shares, differences <= game.rounding, 1),
        by_block=by_block,
        ends=np.tensordot(shares, ends, 1),
        moves=(values**2 + roughness > game.rounding**2).any(axis=2).sum(axis=0),
        steps=steps / (shares**3).sum() ** 0.5,  # as if each draw had the share that the weight mostly lies in
        draws=len(others),
        cost=len(others) * (len(design.masks) + 2 * game.stochastic),
    )
    return estimate, Jumps(largest * (largest > game.rounding), outlier_among(differences, shares))


def random_places(game: CoalitionGame, live: Array, orders: Array, rng: np.random.Generator) -> Array:
    """(draws, players) from the `orders` of the `live` ones.

    A feature that the design leaves out switches with a random other, so that mixes stay as varied as in a walk.
    """
    places = np.zeros((len(orders), len(live)), np.intp)
    places[:, live] = orders
    left_out = game.live & ~live
    places[:, left_out] = rng.integers(orders.shape[1], size=(len(orders), left_out.sum()))
    return places


def _steps(game: CoalitionGame, design: Design) -> float:
    return 1 if game.is_sample else design.steps  # a rare case can move all of its coalitions


def _draw(
    game: CoalitionGame, live: Array, design: Design, others: Array, rng: np.random.Generator
) -> tuple[Solution, Array]:
    """With features in place of places, and the worths of no and of all players (draws, 2, outputs)."""
    features = design.masks.shape[1]
    orders = rng.permuted(np.broadcast_to(np.arange(features), (len(others), features)), axis=1)
    places = random_places(game, live, orders, rng)
    values, roughness = np.empty((2, len(others), design.entries, game.outputs))
    ends = np.empty((len(others), 2, game.outputs))
    largest = np.zeros(game.outputs)

    step = game.draws_at_once(len(design.masks) + 2 * game.stochastic)
    for start in range(0, len(others), step):
        part = slice(start, start + step)
        worth, ends[part] = game.with_ends(design.masks, Draws(others[part], places[part]))
        by_place = design.solve(worth, ends[part, 0], ends[part, 1])
        values[part], roughness[part], _ = design.by_feature(by_place, orders[part])
        largest = np.maximum(largest, by_place.largest)
    return Solution(values, roughness, largest), ends


def _round_at_random(expected: Array, rng: np.random.Generator) -> Array:
    """Whole numbers with these means and the same total: systematic sampling in a random order."""
    order, counts = rng.permutation(len(expected)), np.empty(len(expected), np.intp)
    running = np.floor(np.cumsum(expected[order]) + rng.random())
    counts[order] = np.diff(np.minimum(running, round(expected.sum())), prepend=0)
    return counts


def _chances(total: int, *signs: Array) -> Array:
    """Each row's chance of being repeated, higher where it shows signs of noise. Often a few rows hold most of it.

    The choice looks at the first draws, so repeats measure the variance only: in the mean they would be a bias.
    """
    scores = np.zeros(len(signs[0]))
    for sign in (sign.reshape(len(sign), -1) for sign in signs):
        shares = sign @ ratio(np.ones(1), sign.sum(axis=0))
        scores += shares / (shares.sum() or 1)
    return capped_chances(scores, total)


def _at_least_like_the_others(variance: Array, rough: Array) -> Array:
    """Where a few draws hold a feature's roughness, its repeats may agree by chance: borrow from all features."""
    total = rough.sum(axis=0)
    concentration = ratio((rough**2).sum(axis=0), total**2)
    usual = ratio(variance.sum(axis=0), total.sum(axis=0)) * total
    return np.where(concentration > 0.1, np.maximum(variance, usual * concentration**0.5), variance)
