"""The rows that an agent really meets, as often as it meets them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.explain.drawing import Drawn, draw, rarity
from gamelens.surrogate import States
from gamelens.surrogate.dataset import draw_evenly

FEW_DISTINCT = 256  # rows that are all used, with their frequencies
FEW_VALUES = 16  # in a simple column
BUNDLES = 64  # of matches, whose frequencies are resampled
MOST_CANDIDATES = 50_000  # rows that a sample is drawn from


@dataclass(frozen=True)
class Background:
    rows: Array
    source: str  # such as "of self-play"
    is_sample: bool
    weights: Array | None = None

    def __str__(self) -> str:
        return f"{len(self.rows):,} rows {self.source}"


@dataclass(frozen=True)
class Situations:
    rows: Array
    background: Background
    outcomes: Array | None = None
    matches: Array | None = None
    weights: Array | None = None
    frequencies: Array | None = None  # (bundles of matches, rows), where each distinct row stands once


def as_often_as_met(
    met: States, outputs: Array, rows: int, background: int, most_distinct: int, among: str, rng: np.random.Generator
) -> Situations:
    """`outputs` are the agent's on the rows that it `met`, and show which are rare. `among` says whom it met."""
    if (distinct := distinct_rows(met.rows, most_distinct)) is not None:
        kinds, first = distinct
        bundles = pd.factorize(met.matches)[0] % BUNDLES
        counts = np.bincount(bundles * len(first) + kinds, minlength=BUNDLES * len(first)).reshape(BUNDLES, -1)
        weights, source = counts.sum(axis=0) / len(kinds), f"(all that differ, as often as it meets them {among})"
        return Situations(
            met.rows[first], Background(met.rows[first], source, False, weights), None, None, weights, counts
        )

    rarities = rarity(met.rows, outputs, min(rows, background))
    pool, stands_for = draw(rarities, MOST_CANDIDATES, rng)
    order = in_order_of_kind(met.rows[pool], outputs[pool])
    (own, weights), (others, other_weights) = (
        _shuffled(draw(rarities[pool], size, rng, stands_for, order=order), rng) for size in (rows, background)
    )
    chosen = met.take(pool[own])
    drawn = Background(met.rows[pool[others]], f"drawn from those that it meets {among}", True, other_weights)
    return Situations(chosen.rows, drawn, chosen.outcomes, chosen.matches, weights)


def even_over_outcomes(met: States, rows: int, background: int, among: str, rng: np.random.Generator) -> Situations:
    """For a game in which the rounds that matter most would otherwise be rare."""
    own, others = (met.take(draw_evenly(met.outcomes, size, rng, replace=True)) for size in (rows, background))
    source = f"drawn evenly from its {', '.join(np.unique(others.outcomes))} rounds {among}"
    return Situations(own.rows, Background(others.rows, source, True), own.outcomes, own.matches)


def in_order_of_kind(rows: Array, outputs: Array) -> Array:
    """By their simplest columns and then by the output, so that each kind of row gets its due in a sample."""
    columns = [(len(np.unique(column)), column) for column in (*rows.T, *outputs.T)]
    simple = [column for values, column in sorted(columns, key=lambda own: -own[0]) if values <= FEW_VALUES]
    return np.lexsort([outputs[:, 0], *simple])


def _shuffled(drawn: Drawn, rng: np.random.Generator) -> Drawn:
    """So that any part of it is a sample too."""
    order = rng.permutation(len(drawn.positions))
    return Drawn(drawn.positions[order], None if drawn.weights is None else drawn.weights[order])


def distinct_rows(rows: Array, most: int) -> tuple[Array, Array] | None:
    """Each row's number among the distinct ones, in sorted order, and where each of those first stands; if few."""
    kinds = np.zeros(len(rows), np.int64)
    for column in rows.T:
        codes, values = pd.factorize(column, sort=True, use_na_sentinel=False)
        kinds, combinations = pd.factorize(kinds * len(values) + codes, sort=True)
        if len(combinations) > most:
            return None
    return kinds, np.unique(kinds, return_index=True)[1]
