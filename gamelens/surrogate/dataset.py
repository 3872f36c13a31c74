"""The rows that a surrogate is fitted to and judged on."""

import math
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError

SPLITS = {"train": 0.7, "validation": 0.1, "test": 0.2}


@dataclass(frozen=True)
class States:
    """Rows that an agent has met."""

    rows: Array  # (n, features)
    outcomes: Array  # (n,) text: what the round led to
    matches: Array  # (n,)

    def take(self, positions: Array) -> "States":
        return States(self.rows[positions], self.outcomes[positions], self.matches[positions])


@dataclass(frozen=True)
class Domain:
    """Where perturbed rows may lie. Each is (features,)."""

    low: Array
    high: Array
    scale: Array  # the unit of noise; zero for a discrete feature

    def perturb(self, rows: Array, noise: Array | float, rng: np.random.Generator) -> Array:
        return np.clip(rows + noise * self.scale * rng.standard_normal(rows.shape), self.low, self.high)

    @classmethod
    def around(cls, rows: Array, low: Array, high: Array, discrete: Array) -> "Domain":
        """Noise is measured in a feature's range, or in its standard deviation where it is unbounded."""
        scale = np.where(np.isfinite(high - low), high - low, np.nanstd(rows, axis=0))
        return cls(low, high, np.where(discrete, 0, scale))


def draw_evenly(outcomes: Array, size: int, rng: np.random.Generator, replace: bool = False) -> Array:
    """Positions of `size` rows, an equal share for each outcome that occurs.

    Without `replace` a rare outcome gives what it has, and the others make up the rest.
    """
    pools = [rng.permutation(np.flatnonzero(outcomes == outcome)) for outcome in np.unique(outcomes)]
    if replace:
        pools = [np.resize(pool, size) for pool in pools]
    turns = np.concatenate([np.arange(len(pool)) for pool in pools])
    return np.concatenate(pools)[np.argsort(turns, kind="stable")[:size]]


def distinct(states: States, rng: np.random.Generator) -> States:
    """One of each state, to four decimals of its spread. Settled play repeats one point, in every match."""
    states = states.take(rng.permutation(len(states.rows)))
    spread = np.nanstd(states.rows, axis=0)
    rounded = np.nan_to_num(np.round(states.rows / np.where(spread > 0, spread, 1), 4), nan=np.inf) + 0.0
    keys = np.ascontiguousarray(rounded).view(f"V{rounded.itemsize * rounded.shape[1]}").ravel()
    return states.take(np.sort(np.unique(keys, return_index=True)[1]))


def split_by_match(states: States, rng: np.random.Generator) -> dict[str, States]:
    """Whole matches go to one split each, so that held-out rows are not the neighbours of fitted ones."""
    matches = rng.permutation(np.unique(states.matches))
    if len(matches) < 10:
        raise InputError(f"A surrogate needs at least 10 distinct rows or matches, and there are {len(matches)}.")
    cuts = np.round(np.cumsum(list(SPLITS.values()))[:-1] * len(matches)).astype(int)
    parts = zip(SPLITS, np.split(matches, cuts), strict=True)
    return {name: states.take(np.flatnonzero(np.isin(states.matches, own))) for name, own in parts}


@dataclass(frozen=True)
class Sample:
    known: dict[str, States]  # by split
    dataset: dict[str, States]  # noisy copies of each split's own known states, even over the outcomes
    explained: States  # of the test rows
    background: Array  # of the training rows


def draw_sample(
    states: States, domain: Domain, size: int, noise: float, explained: int, background: int, rng: np.random.Generator
) -> Sample:
    """The perturbed dataset, of `size` rows or as many more as the explained and background rows need."""
    size = max(size, math.ceil(explained / SPLITS["test"]), math.ceil(background / SPLITS["train"]))
    known, dataset = split_by_match(distinct(states, rng), rng), {}
    for name, own in known.items():
        drawn = own.take(draw_evenly(own.outcomes, round(size * SPLITS[name]), rng, replace=True))
        dataset[name] = States(domain.perturb(drawn.rows, noise, rng), drawn.outcomes, drawn.matches)
    # Outcomes take turns in each split, so its first rows are even over them too.
    return Sample(known, dataset, dataset["test"].take(np.arange(explained)), dataset["train"].rows[:background])


def mixed_rows(
    known: States, background: Array, domain: Domain, size: int, noise: float, rng: np.random.Generator
) -> Array:
    """Rows such as Shapley values ask about: some features from a perturbed state, the rest from the background."""
    features = background.shape[1]
    # Wider noise on some rows teaches the trees the tails, where most of their error would otherwise lie.
    widths = noise * rng.uniform(1, 3, (size, 1))
    own = domain.perturb(known.rows[draw_evenly(known.outcomes, size, rng, replace=True)], widths, rng)
    others = background[rng.integers(len(background), size=size)]
    # Every coalition size is equally likely, as in the Shapley formula.
    from_own = rng.permuted(np.arange(features) < rng.integers(features + 1, size=(size, 1)), axis=1)
    return np.where(from_own, own, others)
