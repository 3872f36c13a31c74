"""How many matches an experiment gets, and in what batches. A job that is too large is refused here."""

from dataclasses import dataclass

import numpy as np

from gamelens.errors import InputError
from gamelens.explain.plan import DEFAULT_TOLERANCE
from gamelens.explain.sampled_game import LEAST_DRAWS, coalitions_for
from gamelens.games import Game, play
from gamelens.games.conformance import Dice
from gamelens.settings.commands import PayoffSettings

# By default play stops at this many matches or, over all coalitions, rounds or numbers that the seats observe.
USUAL_MATCHES, USUAL_ROUNDS, USUAL_CELLS = 160_000, 16_000_000, 800_000_000
LEAST_USUAL_MATCHES, LEAST_SLOW_MATCHES = 256, 64
MANY_PLAYERS, TOLERANCE_FOR_MANY = 20, 0.04  # each has less to show, and each match costs more
PATIENCE = 10  # times as many, for a tolerance that the user chose
MAX_MATCHES, MAX_PLAYS, MAX_CELLS = 2_000_000, 10**9, 10**11
MAX_PLAYERS = 1000
FIRST_MATCHES, LONG_MATCH, MOST_FEWER = 2048, 200, 4  # a match of more rounds counts as several
SMALL_BATCH = 512  # matches: a round of fewer takes about as long
BATCH_CELLS, MOST_IN_A_BATCH = 2**18, 16_384  # features x matches, and matches, that stay in cache
KEPT_CELLS = 2**22  # matches x coalitions x outputs in one batch
BUNDLED_ROUNDS, MOST_BUNDLES = 20_000, 128  # calls of the game in all bundles; each costs as much as a small batch


@dataclass(frozen=True)
class Effort:
    matches: int  # the most, for each coalition
    tolerance: float  # zero plays them all
    batch: int  # matches that are played at once
    first: int  # matches before sampling may stop
    bundle: int  # matches in a draw, should they not be independent


def fewer_if_long(matches: int, rounds: float) -> int:
    return int(matches / np.clip(rounds / LONG_MATCH, 1, MOST_FEWER))


def require_affordable(game: Game, players: int, settings: PayoffSettings) -> bool:
    """Refuse what is sure to be too large. Returns whether matches can end early, so that their length is open."""
    can_end = game.ends_early or play(game, [Dice(game)] * game.players, rounds=1, matches=2).cut_off is not None
    plan_effort(game, players, 1, 1 if can_end else game.rounds, 1, settings)
    return can_end


def plan_effort(
    game: Game, players: int, outputs: int, rounds: int, slowdown: float, settings: PayoffSettings
) -> Effort:
    """For matches of this many `rounds`."""
    if players > MAX_PLAYERS:
        raise InputError(f"There are {players:,} to credit, and the limit is {MAX_PLAYERS:,}. Put inputs in `groups`.")
    coalitions = coalitions_for(players)
    work = coalitions * rounds * slowdown  # of one match
    cells = work * game.players * len(game.features)
    matches = settings.matches
    if matches is None:
        usual = min(USUAL_MATCHES, USUAL_ROUNDS / work, USUAL_CELLS / cells)
        usual = max(max(usual, LEAST_USUAL_MATCHES) / game.slowness, LEAST_SLOW_MATCHES)
        matches = int(usual * (PATIENCE if settings.tolerance else 1))
    most = int(min(MAX_MATCHES, MAX_PLAYS / coalitions, MAX_CELLS / cells))
    if most < SMALL_BATCH or (settings.matches or 0) > most:
        fewer = f"at most {most:,} `matches`, " if most >= SMALL_BATCH else ""
        raise InputError(
            f"This job is too large: {matches:,} matches of {rounds:,} rounds, under {coalitions:,} coalitions each. "
            f"Shrink it with {fewer}fewer rounds in a match, or fewer to credit: inputs can share `groups`."
        )
    matches = min(matches, most)
    batch = min(MOST_IN_A_BATCH, BATCH_CELLS // len(game.features), KEPT_CELLS // (coalitions * outputs))
    batch = max(batch // game.slowness, SMALL_BATCH)
    bundles = int(np.clip(BUNDLED_ROUNDS // (coalitions * rounds), LEAST_DRAWS, MOST_BUNDLES))
    bundle = max(2, min(matches // bundles, batch) // 2 * 2)  # even, since outsiders are of two kinds in equal numbers
    usual_tolerance = TOLERANCE_FOR_MANY if players > MANY_PLAYERS else DEFAULT_TOLERANCE
    tolerance = settings.tolerance or (0.0 if settings.matches else usual_tolerance)
    return Effort(matches, tolerance, batch, fewer_if_long(FIRST_MATCHES, rounds), bundle)
