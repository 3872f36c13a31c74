"""What evolution can reward in Divide the Dollar, besides a player's own payoff."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, cast

import numpy as np

from gamelens.aliases import Array
from gamelens.games.dollar_strangers import strangers
from gamelens.games.objective import Objective, Term
from gamelens.games.record import Played
from gamelens.games.subsidy_rule import SUBSIDISED, settle

if TYPE_CHECKING:
    from gamelens.games.divide_the_dollar import DivideTheDollar

WORST_PAYOFF_WEIGHT = 9.0
SUBSIDY_WEIGHT = 0.5

SETTLED_ROUNDS = 10  # the last ones of a match among copies
AIM_WEIGHT, TAKEN_WEIGHT = 6.5, 0.3
SPARED_SHARE, LEAST_SPARED = 0.07, 0.003  # of the subsidy, and of the dollar: how far inside the cliff the aim lies
NOISE_DRAWS, AIMS_TRIED = 2000, 100
WEIGHT_DECAY = 3e-3

# Lengths are in equal shares, so that they suit any number of players.
STRANGER_WEIGHT = 4.0
SOFT_EDGE = (0.15, 0.015)  # width of the payoff cliff, at the start and the end of a run
LEAST_ROOM = 0.45  # a payoff counts as a share of the room, but of no less than this
PULL, EARLY_PULL = 0.5, 1.5  # towards the bid that just fits; the second fades over the first half of a run
NOISE_MARGIN = 1.3  # standard deviations of the total that a bid should leave free


def fair_share(played: Played, seat: int, elapsed: float) -> Array:
    """The worst-paid player's payoff, nearness to the equal split, and, phased in, the share of subsidised rounds."""
    worst = played.mean_payoffs.min(axis=1) * played.game.players / 3  # the weights were set for three players
    distance = played.record.details["distance"].mean(axis=0)
    subsidised = played.outcome_rates[:, SUBSIDISED]
    return WORST_PAYOFF_WEIGHT * worst - distance + SUBSIDY_WEIGHT * min(2 * elapsed, 1) * subsidised


def taking_the_subsidy(played: Played, seat: int, elapsed: float) -> Array:
    """Nearness to equal bids that take nearly all of the subsidy, and the share of it that the worst-paid gets."""
    game, record = cast("DivideTheDollar", played.game), played.record
    bids, payoffs = record.actions["bid"][-SETTLED_ROUNDS:], record.payoffs[-SETTLED_ROUNDS:]
    aim = best_equal_bid(game.players, game.subsidy, game.noise)
    distance = np.sqrt(((bids - aim) ** 2).sum(axis=-1) * game.players / 3).mean(axis=0)
    if not game.subsidy:
        return TAKEN_WEIGHT * (payoffs.min(axis=-1) > 0).mean(axis=0) - AIM_WEIGHT * distance
    taken = np.clip((payoffs.min(axis=-1) * game.players - 1) / game.subsidy, 0, 1)
    return TAKEN_WEIGHT * taken.mean(axis=0) - AIM_WEIGHT * distance


@cache
def best_equal_bid(players: int, subsidy: float, noise: float) -> float:
    """Just inside the highest paid point. Under noise it is lower: whichever earns most."""
    highest = (1 + subsidy - max(SPARED_SHARE * subsidy, LEAST_SPARED)) / players
    if not noise:
        return highest
    shocks = noise * np.random.default_rng(0).standard_normal((players, NOISE_DRAWS))
    aims = np.linspace(0, highest, AIMS_TRIED)
    return float(max(aims, key=lambda aim: settle(np.clip(aim + shocks, 0, 1), subsidy).payoffs.mean()))


def fitting_in(played: Played, seat: int, elapsed: float) -> Array:
    """The share of the room that the last bid earns, less its distance from the bid that just fits.

    A slope stands in for the payoff cliff, which would give the search no direction.
    """
    game = cast("DivideTheDollar", played.game)
    bids, margin = played.record.actions["bid"][-1], played.record.details["margin"][-1]
    own, left = bids[:, seat], 1 - bids.sum(axis=1) + bids[:, seat]
    room = np.maximum(left - NOISE_MARGIN * game.noise * game.players**0.5, 0)
    own, room, margin = own * game.players, room * game.players, margin * game.players
    width = SOFT_EDGE[0] * (SOFT_EDGE[1] / SOFT_EDGE[0]) ** elapsed
    paid = 0.5 + 0.5 * np.tanh(margin / (2 * width))
    pull = PULL + EARLY_PULL * max(1 - 2 * elapsed, 0)
    return STRANGER_WEIGHT * (own * paid / np.maximum(room, LEAST_ROOM) - pull * np.abs(own - room))


def weight_decay(game: DivideTheDollar) -> float:
    """Keeps players smooth, so that trees can follow them. The same turn needs a weight for each opponent."""
    return WEIGHT_DECAY * min(2 / (game.players - 1), 1)


_FAIR, _AMONG_STRANGERS = Term(fair_share, rounds=16), Term(fitting_in, matches=32, script=strangers)
TEAM = Objective((_FAIR,))
FIELD = Objective(
    (Term(taking_the_subsidy, rounds=16, among_copies=True), _AMONG_STRANGERS),
    weight_decay=weight_decay,
    search={"hidden": (6, 4), "generations": 1500, "population": 48, "step_size": 0.3},
    terms_against_a_field=(_FAIR, _AMONG_STRANGERS),
)
