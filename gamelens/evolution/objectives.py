"""What evolution rewards. An objective is a sum of terms, each a function of what was played."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.games import DivideTheDollar, Game, Played
from gamelens.games.subsidy_rule import SUBSIDISED


@dataclass(frozen=True)
class Term:
    # (played, seat, share of the run that has passed) -> (matches,) scores, higher is better
    score: Callable[[Played, int, float], Array]
    among_outsiders: bool = False  # otherwise against the other seats' current players
    rounds: int | None = None  # by default whole matches
    matches: int = 1  # a multiple of the run's matches for each candidate


Objective = tuple[Term, ...]

WORST_PAYOFF_WEIGHT = 9.0
SUBSIDY_WEIGHT = 0.5
OUTSIDER_WEIGHT = 3.25
SOFT_EDGE = (0.05, 0.004)  # width of the payoff cliff among outsiders, at the start and the end of a run


def own_payoff(played: Played, seat: int, elapsed: float) -> Array:
    return played.mean_payoffs[:, seat]


def fair_share(played: Played, seat: int, elapsed: float) -> Array:
    """The worst-paid player's payoff, nearness to the equal split, and, phased in, the share of subsidised rounds."""
    worst = played.mean_payoffs.min(axis=1) * played.game.players / 3  # the weights were set for three players
    distance = played.record.details["distance"].mean(axis=0)
    subsidised = played.outcome_rates[:, SUBSIDISED]
    return WORST_PAYOFF_WEIGHT * worst - distance + SUBSIDY_WEIGHT * min(2 * elapsed, 1) * subsidised


def soft_outsider_score(played: Played, seat: int, elapsed: float) -> Array:
    """The outsider score with a slope in place of the payoff cliff, which would give the search no direction."""
    first = min(1, played.record.rounds - 1)  # the opening says nothing about these outsiders
    bids, margin = played.record.actions["bid"][first:], played.record.details["margin"][first:]
    width = SOFT_EDGE[0] * (SOFT_EDGE[1] / SOFT_EDGE[0]) ** elapsed
    paid = 0.5 + 0.5 * np.tanh(margin / (2 * width))
    return OUTSIDER_WEIGHT * (bids[..., seat] * paid).mean(axis=0) / left_by_others(bids, seat)


def left_by_others(bids: Array, seat: int) -> float:
    """The mean of what the other seats leave of the dollar. `bids` is (rounds, matches, players)."""
    means = bids.mean(axis=(0, 1), dtype=float)
    return float(1 - means.sum() + means[seat])


SELFISH: Objective = (Term(own_payoff),)
TEAM: Objective = (Term(fair_share, rounds=16),)
FIELD: Objective = (*TEAM, Term(soft_outsider_score, among_outsiders=True, rounds=12, matches=6))


def objectives_of(game: Game) -> dict[str, Objective]:
    """The objectives on offer for a game, its default first."""
    own = {name: _as_objective(objective) for name, objective in game.objectives.items()}
    built_in = {"field": FIELD, "team": TEAM} if isinstance(game, DivideTheDollar) else {}
    offered = own | {name: objective for name, objective in built_in.items() if name not in own}
    offered.setdefault("selfish", SELFISH)
    return offered


def choose_objective(game: Game, name: str | None) -> tuple[str, Objective]:
    offered = objectives_of(game)
    name = name or next(iter(offered))
    if name not in offered:
        raise InputError(f"Unknown objective {name!r}. This game offers: {', '.join(offered)}.")
    return name, offered[name]


def _as_objective(score: Callable[[Played, int], Array]) -> Objective:
    return (Term(lambda played, seat, elapsed: score(played, seat)),)
