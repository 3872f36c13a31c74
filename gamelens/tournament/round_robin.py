"""Every ordered line-up of some entrants plays, repeats included, from the same openings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from gamelens.aliases import Array, Progress, no_progress
from gamelens.errors import InputError, require_count
from gamelens.games import Game, play
from gamelens.games.agent import Player
from gamelens.tournament.evidence import FEW_FOLDS, LEVEL, chance_of

CELLS_AT_ONCE = 600_000  # matches x seats x features in one batch
MAX_ENTRANTS = 200
MAX_SEATS = 5_000_000
MAX_TURNS = 10**11
LEAST_SEATS_EACH = 30  # that an entrant holds on average, in a sample of the line-ups
MOST_FOLDS, LEAST_FOLDS, CELLS_IN_FOLDS = 50, 8, 4_000_000


@dataclass(frozen=True)
class Tournament:
    names: list[str]  # sorted, so that the order of entry changes nothing
    lineups: Array  # (line-ups, seats) positions in `names`
    payoffs: Array  # (line-ups, seats)
    outcome_rates: Array  # (line-ups, outcomes)
    by_opening: Array  # (entrants, matches): each one's mean payoff from each opening
    complete: bool  # otherwise the line-ups are a random sample
    per: str = "round"  # what a payoff is for: "round" or "match"
    by_fold: Array | None = None  # (folds, line-ups, seats): `payoffs` from each part of the openings, if complete
    precision: float = float(np.finfo(float).eps)  # of the game's arithmetic
    cut_off: float = 0.0  # the share of matches that could have ended, and had not by their last round

    @property
    def rounding(self) -> float:
        """The difference of payoffs that arithmetic alone can make."""
        of_sums = 64 * np.finfo(float).eps * np.abs(self.payoffs).max()
        return float(max(of_sums, 4 * self.precision * np.ptp(self.payoffs)))

    def mean_over_seats(self, by_seat: Array) -> Array:
        """(line-ups, seats) -> (entrants,): the mean over the seats that each one held."""
        held = self.lineups.ravel()
        return np.bincount(held, np.broadcast_to(by_seat, self.lineups.shape).ravel()) / np.bincount(held)

    def standings(self) -> tuple[Array, Array]:
        """Each entrant's mean payoff, and half its 95% interval: over openings, and over line-ups if sampled."""
        means, matches = self.mean_over_seats(self.payoffs), self.by_opening.shape[1]
        variance = self.by_opening.var(axis=1, ddof=1) / matches + self._variance_of_sampling()
        return means, stdtrit(matches - 1, 0.975) * np.sqrt(variance)

    def leaders(self) -> Array:
        """(entrants,) flags: the first in the standings, and those over whom its lead is not established."""
        means, matches = self.mean_over_seats(self.payoffs), self.by_opening.shape[1]
        first, of_sampling = means.argmax(), np.sqrt(self._variance_of_sampling())
        variance = (self.by_opening - self.by_opening[first]).var(axis=1, ddof=1)
        if matches < FEW_FOLDS:  # a few discrete payoffs can agree by luck
            variance = np.maximum(variance, self._typical_variance_of_a_lead())
        variance += matches * (of_sampling + of_sampling[first]) ** 2  # at worst, one gains what the other loses
        return chance_of(means[first] - means, variance, matches, self.rounding) >= LEVEL

    def _typical_variance_of_a_lead(self) -> float:
        """From one opening, if the seats that two entrants hold varied on their own, as much as the average seat."""
        if self.by_fold is None:
            return 0.0
        seats_held = self.lineups.size / len(self.names)
        return float(2 * self.by_fold.var(axis=0, ddof=1).mean() / seats_held)

    def _variance_of_sampling(self) -> Array:
        variance = np.zeros(len(self.names))
        if self.complete:
            return variance
        for entrant, mean in enumerate(self.mean_over_seats(self.payoffs)):
            held = self.lineups == entrant
            variance[entrant] = (((self.payoffs - mean) * held).sum(axis=1) ** 2).sum() / held.sum() ** 2
        return variance

    def cross_play(self) -> Array:
        """(entrants, entrants): the row's mean payoff where the column holds another seat, the rest being anyone."""
        size, seats = len(self.names), self.lineups.shape[1]
        totals, counts = np.zeros((2, size * size))
        for shift in range(1, seats):
            pairs = (self.lineups * size + np.roll(self.lineups, shift, axis=1)).ravel()
            totals += np.bincount(pairs, self.payoffs.ravel(), size * size)
            counts += np.bincount(pairs, minlength=size * size)
        return np.divide(totals, counts, out=np.full(size * size, np.nan), where=counts > 0).reshape(size, size)

    def payoff_tensor(self) -> Array:
        """An axis for each seat: the first entrant's payoff among the others, averaged over where it sits."""
        if not self.complete:
            raise InputError("Population dynamics need every line-up, and these were sampled.")
        seats = self.lineups.shape[1]
        by_seat = self.payoffs.T.reshape(seats, *[len(self.names)] * seats)
        return np.mean([np.moveaxis(own, seat, 0) for seat, own in enumerate(by_seat)], axis=0)


def round_robin(
    game: Game,
    entrants: Mapping[str, Player],
    matches: int = 100,
    rounds: int | None = None,
    max_lineups: int = 20_000,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Tournament:
    """Play `matches` of each line-up. If there are more than `max_lineups`, that many are drawn at random."""
    require_count("The number of entrants", len(entrants), most=MAX_ENTRANTS)
    require_count("matches", matches, least=2)
    names, size, seats = sorted(entrants), len(entrants), game.players
    complete = size**seats <= max_lineups
    total = size**seats if complete else max_lineups
    if total * matches * (rounds or game.rounds) * seats > MAX_TURNS:
        raise InputError(f"This tournament has over {MAX_TURNS:.0e} turns. Lower matches, rounds or max_lineups.")
    require_count("The number of seats in all line-ups", total * seats, most=MAX_SEATS)
    lineups = _every_lineup(size, seats) if complete else _drawn_lineups(size, seats, total, seed)

    agents = [entrants[name] for name in names]
    step = max(1, CELLS_AT_ONCE // (matches * seats * len(game.features)))
    payoffs, rates = np.empty((total, seats)), np.empty((total, len(game.outcomes)))
    by_opening = np.zeros((size, matches))
    folds = min(matches, MOST_FOLDS, max(LEAST_FOLDS, CELLS_IN_FOLDS // (total * seats)))
    by_fold = np.empty((folds, total, seats)) if complete else None
    cut_off = 0.0
    for start in range(0, total, step):
        batch = lineups[start : start + step]
        # One seed for all batches, so that they draw the same openings.
        played = play(game, agents, rounds, seed=seed, lineup=batch.repeat(matches, axis=0), openings=matches)
        each = played.payoffs.reshape(len(batch), matches, seats)
        payoffs[start : start + step] = each.mean(axis=1)
        counts = (played.outcome_rates * played.lengths[:, None]).reshape(len(batch), matches, -1).sum(axis=1)
        rates[start : start + step] = counts / counts.sum(axis=1, keepdims=True)
        cut_off += 0 if played.cut_off is None else played.cut_off.sum() / (total * matches)
        np.add.at(by_opening, batch, each.transpose(0, 2, 1))
        if by_fold is not None:
            by_fold[:, start : start + step] = _in_folds(each, folds)
        progress("Playing line-ups", start + len(batch), total)
    by_opening /= np.bincount(lineups.ravel())[:, None]
    precision = float(np.finfo(np.result_type(game.dtype, np.float32)).eps)
    return Tournament(names, lineups, payoffs, rates, by_opening, complete, played.per, by_fold, precision, cut_off)


def _every_lineup(entrants: int, seats: int) -> Array:
    return np.arange(entrants**seats)[:, None] // entrants ** np.arange(seats)[::-1] % entrants


def _drawn_lineups(entrants: int, seats: int, count: int, seed: int) -> Array:
    if count < (least := math.ceil(LEAST_SEATS_EACH * entrants / seats)):
        raise InputError(f"max_lineups must be at least {least} to sample {entrants} entrants.")
    lineups = np.random.default_rng([seed, 1]).integers(entrants, size=(count, seats))
    return lineups[np.lexsort(lineups.T[::-1])]  # batches then hold fewer agents


def _in_folds(each: Array, folds: int) -> Array:
    """(line-ups, matches, seats) -> (folds, line-ups, seats). Folds of any sizes average to the mean."""
    matches, first = each.shape[1], each[:, :1].astype(float)
    starts = np.arange(folds) * matches // folds
    sums = np.add.reduceat(each - first, starts, axis=1)  # exactly zero where nothing is left to chance
    mean = sums.sum(axis=1, keepdims=True) / matches
    deviations = sums - np.diff(starts, append=matches)[:, None] * mean
    return (first + mean + deviations * folds / matches).swapaxes(0, 1)
