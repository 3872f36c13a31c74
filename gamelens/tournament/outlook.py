"""What selection makes of a tournament's entrants from equal shares, and how sure that is."""

from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.tournament.evidence import LEAST_RESAMPLES, resamples
from gamelens.tournament.long_run import QUICK, Path, follow
from gamelens.tournament.populations import Populations
from gamelens.tournament.ties import equal_rows, tied_among

SURVIVING = 1e-3
NUDGE = 0.02  # of each share, relative to itself
TIPPED = 5 * NUDGE  # a share that ends this far away has left the balance
GRID = 8  # parts of the simplex's side, between the starts of its paths
MOST_PASSES = 3
RESAMPLING_EVALUATIONS = 120_000


@dataclass(frozen=True)
class Outlook:
    path: Path
    resampled: Array  # (resamples, populations, entrants): long-run shares from the payoffs as measured
    cycling: float  # the share of resamples that cycle
    nudged: Path | None  # where a settled end does not survive a nudge, the path from there
    level: list[list[Array]]  # for each population, groups of survivors that earn the same among the survivors


def outlook(measured: Populations, pooled: Populations, seed: int) -> Outlook:
    """`pooled` is `measured` without noise between twins."""
    start = np.full((measured.count, measured.size), 1 / measured.size)
    path = follow(pooled.tables, pooled.seats, start, pooled.rounding)
    for _ in range(MOST_PASSES):
        # Entrants that differ only beside the dying would be left to noise once those are gone.
        before = pooled
        for present in _survivors(path):
            pooled = tied_among(pooled, present)
        if pooled is before:
            break
        path = follow(pooled.tables, pooled.seats, start, pooled.rounding)

    others: list[Path] = []
    for tables in resamples(measured.folds, seed):
        others.append(follow(tables, measured.seats, start, measured.rounding, QUICK))
        if len(others) >= LEAST_RESAMPLES and sum(other.evaluations for other in others) > RESAMPLING_EVALUATIONS:
            break
    resampled = np.array([other.long_run for other in others]).reshape(-1, *start.shape)
    cycling = sum(other.ending == "cycle" for other in others) / max(len(others), 1)
    return Outlook(path, resampled, cycling, _if_nudged(path, pooled), _level(path, pooled))


def triangle(pooled: Populations, three: list[int]) -> list[Path]:
    """Paths of a single population of these three alone, from starts all over their simplex."""
    present = np.isin(np.arange(pooled.size), three)[None]
    cube = tied_among(pooled, present).tables.reshape([pooled.size] * pooled.seats)
    tables = cube[np.ix_(*[three] * pooled.seats)].reshape(1, 3, -1)
    inside = [(a, b, GRID - a - b) for a in range(1, GRID) for b in range(1, GRID - a)]
    starts = np.array(inside)[:, None] / GRID
    return [follow(tables, pooled.seats, start, pooled.rounding, QUICK) for start in starts]


def _survivors(path: Path) -> list[Array]:
    """Who is left after each extinction."""
    left = np.maximum.accumulate(path.shares[::-1])[::-1] > SURVIVING
    if path.ending != "settle":
        left = left[: len(left) // 2 + 1]
    return list(left[1:][(left[1:] != left[:-1]).any(axis=(1, 2))])


def _if_nudged(path: Path, pooled: Populations) -> Path | None:
    if path.ending != "settle":
        return None
    end = np.where(path.shares[-1] > SURVIVING, path.shares[-1], 0)
    start = end * (1 + NUDGE * np.cos(np.arange(end.size) ** 2)).reshape(end.shape)
    nudged = follow(pooled.tables, pooled.seats, start, pooled.rounding)
    return nudged if nudged.ending == "cycle" or np.abs(nudged.shares[-1] - end).max() > TIPPED else None


def _level(path: Path, pooled: Populations) -> list[list[Array]]:
    present = path.late.max(axis=0) > SURVIVING
    return [
        [np.flatnonzero(own)[group] for group in equal_rows(table[np.ix_(own, company)], pooled.rounding)]
        for table, own, company in zip(pooled.tables, present, pooled.companies_of(present), strict=True)
    ]
