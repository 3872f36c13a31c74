"""The rows that a surrogate is fitted to and judged on."""

import math
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.drawing import draw

SPLITS = {"train": 0.7, "validation": 0.1, "test": 0.2}
LEAST_MATCHES = 10
IN_EVERY_SPLIT = 5  # the rarity from which a row is too precious to hold out
KNOWN_ROWS = 100_000  # drawn from a table, for mixed rows to start from
VALIDATION_ROWS = 10_000
SPREAD_CELLS = KNOWN_ROWS // 20  # of each column
NOISE_WIDTHS = (0.5, 2.5)  # of mixed rows, as multiples of the noise
UNMIXED_SHARE = 0.25  # of mixed rows, beyond their turn: every Shapley value of a row asks about the row itself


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

    @classmethod
    def of_table(cls, rows: Array) -> "Domain":
        """Within the values seen. Noise is measured in the range of the usual ones, which no outlier can stretch."""
        low, high, scale = np.zeros((3, rows.shape[1]))
        for j, column in enumerate(rows.T):
            known = column[np.isfinite(column)]
            low[j], high[j] = np.nanmin(column, initial=np.inf), np.nanmax(column, initial=-np.inf)
            if (known % 1).any():
                scale[j] = np.ptp(np.quantile(known, [0.01, 0.99]))
        return cls(low, high, scale)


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
    if len(matches) < LEAST_MATCHES:
        raise InputError(
            f"A surrogate needs at least {LEAST_MATCHES} distinct rows or matches, and there are {len(matches)}."
        )
    cuts = np.round(np.cumsum(list(SPLITS.values()))[:-1] * len(matches)).astype(int)
    parts = zip(SPLITS, np.split(matches, cuts), strict=True)
    return {name: states.take(np.flatnonzero(np.isin(states.matches, own))) for name, own in parts}


@dataclass(frozen=True)
class Sample:
    known: dict[str, States]  # by split
    dataset: dict[str, States]  # noisy copies of each split's own known states, even over the outcomes
    explained: States  # of the test rows
    background: Array  # of the training rows
    # Where rare rows were drawn more often than others:
    row_weights: Array | None = None
    background_weights: Array | None = None
    background_is_sample: bool = True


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


def draw_table_sample(
    rows: Array,
    rarities: Array,
    domain: Domain,
    size: int,
    noise: float,
    explained: int,
    background: int,
    rng: np.random.Generator,
) -> Sample:
    """As `draw_sample`, from a user's rows, which count as often as they occur. The rarest serve in every split."""
    everything = States(rows, np.full(len(rows), ""), np.arange(len(rows)))
    shared = rarities >= IN_EVERY_SPLIT
    pools = {
        name: np.append(own.matches, np.flatnonzero(shared))
        for name, own in split_by_match(everything.take(np.flatnonzero(~shared)), rng).items()
    }

    def drawn(split: str, count: int, repeats: bool) -> tuple[States, Array | None]:
        pool = pools[split]
        stands_for = np.where(shared[pool], 1, (~shared).sum() / (~shared[pool]).sum())
        positions, weights = draw(rarities[pool], count, rng, stands_for, repeats)
        return everything.take(pool[positions]), weights

    dataset = {}
    for name, share in SPLITS.items():
        own, _ = drawn(name, round(size * share), repeats=True)
        own = own.take(rng.permutation(len(own.rows)))  # the first rows are also used alone
        dataset[name] = States(domain.perturb(own.rows, noise, rng), own.outcomes, own.matches)
    # Noise would move a column off a value that many rows share, so these two stay as they are.
    (chosen, row_weights), (others, weights) = drawn("test", explained, False), drawn("train", background, False)
    known, _ = drawn("train", KNOWN_ROWS, repeats=True)
    # Trees cannot extrapolate, so some cells are spread evenly over their column's whole range.
    for j, values in enumerate(np.unique(column[np.isfinite(column)]) for column in rows.T):
        if len(values):
            cells = rng.choice(KNOWN_ROWS, SPREAD_CELLS)
            if domain.scale[j]:
                known.rows[cells, j] = rng.uniform(values[0], values[-1], SPREAD_CELLS)
            else:
                known.rows[cells, j] = rng.choice(values, SPREAD_CELLS)
    held_out, _ = drawn("validation", VALIDATION_ROWS, repeats=True)
    return Sample({"train": known, "validation": held_out}, dataset, chosen, others.rows, row_weights, weights)


def validation_rows(known: States, domain: Domain, noise: float, rng: np.random.Generator) -> Array:
    """Like the dataset's, but enough to measure R² to the fourth decimal: a few rows carry most of what trees miss."""
    return domain.perturb(known.rows[draw_evenly(known.outcomes, VALIDATION_ROWS, rng, replace=True)], noise, rng)


def mixed_rows(
    known: States, background: Array, domain: Domain, size: int, noise: float, rng: np.random.Generator
) -> Array:
    """Rows such as Shapley values ask about: some features from a perturbed state, the rest from the background."""
    features = background.shape[1]
    # Wider noise on some rows teaches the trees the tails, where most of their error would otherwise lie.
    widths = noise * rng.uniform(*NOISE_WIDTHS, (size, 1))
    own = domain.perturb(known.rows[draw_evenly(known.outcomes, size, rng, replace=True)], widths, rng)
    others = background[rng.integers(len(background), size=size)]
    # Every coalition size is equally likely, as in the Shapley formula. The empty one is among the training rows.
    sizes = np.where(rng.random(size) < UNMIXED_SHARE, features, rng.integers(1, features + 1, size))
    from_own = rng.permuted(np.arange(features) < sizes[:, None], axis=1)
    return np.where(from_own, own, others)
