"""How Divide the Dollar's players do with the subsidy, and among strangers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gamelens.agents import Agent, among_outsiders
from gamelens.aliases import Seed
from gamelens.evolution.assessment import own_measures, settled_from
from gamelens.games import DivideTheDollar, Record, play
from gamelens.games.subsidy_rule import SUBSIDISED

SETTLING_ROUNDS = 10  # before which a moving bid is no sign of a cycle, however short the match


def outsider_score(game: DivideTheDollar, agent: Agent, seat: int = 0, matches: int = 4096, seed: Seed = 0) -> float:
    """The agent's mean payoff among steady outsiders, over the mean of what they leave of the dollar."""
    table, others = among_outsiders(game, agent, seat), set(range(game.players)) - {seat}
    played = play(game, table, matches=matches, seed=seed, record="results", steady=others)
    bids = played.record.actions["bid"].mean(axis=(0, 1), dtype=float)
    return float(played.mean_payoffs[:, seat].mean() / (1 - bids.sum() + bids[seat]))


@own_measures.register
def _dollar_measures(
    game: DivideTheDollar, players: Sequence[Agent], record: Record, rng: np.random.Generator
) -> dict[str, Any]:
    first = settled_from(game.rounds)
    outcomes, payoffs = record.outcomes[first:], record.payoffs[first:]
    taken = (payoffs[outcomes == SUBSIDISED].sum(axis=-1, dtype=float) - 1).sum() / outcomes.size
    matches = outcomes.shape[1]
    steps = np.abs(np.diff(record.actions["bid"][max(first, SETTLING_ROUNDS) :], axis=0))
    return {
        "settled_swing": float(steps.mean(axis=(0, 1), dtype=float).max()) if steps.size else 0.0,
        "settled_total_paid": sum(payoffs.mean(axis=(0, 1), dtype=float).tolist()),
        "subsidy_taken": float(taken / game.subsidy) if game.subsidy else 0.0,
        "outsider_scores": [outsider_score(game, player, seat, matches, rng) for seat, player in enumerate(players)],
    }
