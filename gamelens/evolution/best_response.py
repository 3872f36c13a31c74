"""How much a newly evolved exploiter gains in a player's seat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from gamelens.agents import Agent, Blueprint, NeuralPlayer
from gamelens.aliases import Array
from gamelens.evolution.objectives import SELFISH
from gamelens.evolution.search import SeatSearch, fitness_of
from gamelens.games import Game, play

STEP_SIZES = (0.1, 0.4, 1.2)  # one search each: small steps polish, large ones find other basins
POPULATION, TRAINING_MATCHES, TEST_MATCHES = 32, 8, 2048


@dataclass(frozen=True)
class Gap:
    """A lower bound on the best-response gap: a longer search, or another kind of agent, may gain more."""

    payoff: float  # the player's own, per round, or per match in a game that can end early
    exploiter_payoff: float
    stderr: float  # of their difference
    exploiter: NeuralPlayer

    @property
    def lower_bound(self) -> float:
        """Never negative, since the player could always take its own place."""
        return max(self.exploiter_payoff - self.payoff, 0.0)


def best_response_gap(game: Game, table: Sequence[Agent], seat: int, generations: int = 150, seed: int = 0) -> Gap:
    """Evolve exploiters against the rest of `table`, pick one on new openings, and measure it on yet others."""
    rng, exploiters = np.random.default_rng(seed), []
    with threadpool_limits(1):
        for step_size in STEP_SIZES:
            search = SeatSearch(Blueprint(game), POPULATION, step_size, rng)
            for _ in range(generations):
                search.tell(fitness_of(search.ask(), game, table, seat, SELFISH, TRAINING_MATCHES, 0, rng))
            exploiters.append(search.player)
    choosing, measuring = rng.integers(2**63, size=2).tolist()

    def payoffs(agent: Agent, openings: int) -> Array:
        seated = [*table[:seat], agent, *table[seat + 1 :]]
        return play(game, seated, matches=TEST_MATCHES, seed=openings).payoffs[:, seat]

    best = max(exploiters, key=lambda exploiter: payoffs(exploiter, choosing).mean())
    own, theirs = payoffs(table[seat], measuring), payoffs(best, measuring)
    return Gap(float(own.mean()), float(theirs.mean()), float(np.std(theirs - own, ddof=1) / TEST_MATCHES**0.5), best)
