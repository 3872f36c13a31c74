"""How a table of players does on fresh openings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gamelens.agents import Agent, among_outsiders
from gamelens.aliases import Seed
from gamelens.evolution.objectives import left_by_others
from gamelens.games import DivideTheDollar, Game, play
from gamelens.games.subsidy_rule import SUBSIDISED


def settled_from(rounds: int) -> int:
    """Play counts as settled after the first fifth of a match: rounds 11 to 50 by default."""
    return rounds // 5


def outsider_score(game: DivideTheDollar, agent: Agent, seat: int = 0, matches: int = 4096, seed: Seed = 0) -> float:
    """The agent's mean payoff among steady outsiders, over the mean of what they leave of the dollar."""
    played = play(game, among_outsiders(game, agent, seat), matches=matches, seed=seed, record="results")
    return float(played.mean_payoffs[:, seat].mean()) / left_by_others(played.record.actions["bid"], seat)


def assess(game: Game, players: Sequence[Agent], matches: int, seed: Seed) -> dict[str, Any]:
    """Results of self-play, and for Divide the Dollar also among outsiders. Lists have an entry for each seat."""
    rng = np.random.default_rng(seed)
    played = play(game, players, matches=matches, seed=rng, record="results")
    first = settled_from(game.rounds)
    outcomes, payoffs = played.record.outcomes[first:], played.record.payoffs[first:]
    results: dict[str, Any] = {
        "mean_payoffs": played.mean_payoffs.mean(axis=0).tolist(),
        "settled_payoffs": payoffs.mean(axis=(0, 1), dtype=float).tolist(),
        "settled_outcome_rates": {name: float((outcomes == k).mean()) for k, name in enumerate(game.outcomes)},
    }
    if isinstance(game, DivideTheDollar):
        subsidised = payoffs[outcomes == SUBSIDISED].sum(axis=-1, dtype=float)
        taken = (subsidised - 1).sum() / outcomes.size
        results["settled_total_paid"] = sum(results["settled_payoffs"])
        results["subsidy_taken"] = float(taken / game.subsidy) if game.subsidy else 0.0
        results["outsider_scores"] = [outsider_score(game, p, seat, matches, rng) for seat, p in enumerate(players)]
    return results
