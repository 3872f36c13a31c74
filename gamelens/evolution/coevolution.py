"""Seats take turns to evolve, each against the others' current players or against a fixed field."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from gamelens import search_defaults as usual
from gamelens.agents import Blueprint, NeuralPlayer
from gamelens.aliases import Array
from gamelens.evolution.objectives import choose_objective
from gamelens.evolution.search import EXTRA_NETWORKS, SeatSearch, fitness_of
from gamelens.games import Game
from gamelens.games.agent import Player
from gamelens.games.lineup import as_agent


@dataclass(frozen=True)
class Generation:
    number: int  # from 1
    players: list[NeuralPlayer]
    fitness: Array  # (seats, networks): the candidates, the mean of the search, and the player before

    @property
    def candidate_fitness(self) -> Array:
        return self.fitness[:, :-EXTRA_NETWORKS]


def evolve(
    game: Game,
    objective: str | None = None,
    *,
    generations: int | None = None,
    population: int | None = None,
    matches: int = usual.MATCHES,
    hidden: tuple[int, ...] | None = None,
    step_size: float | None = None,
    seed: int = 0,
    known_fitness: Array | None = None,
    against: Sequence[Player] = (),
    shared: bool = False,
) -> Iterator[Generation]:
    """Yield each generation in turn.

    `against` is a fixed field for the other seats. If all seats are alike, one `shared` search serves for all.
    An objective that plays copies of a candidate is always shared. What is left at None is as suits the objective.

    To resume, pass the (generations done, seats, networks) fitness of an earlier run with the same arguments.
    Those generations are replayed without play, which restores the whole state of CMA-ES from plain numbers.
    """
    _, goal = choose_objective(game, objective, bool(against))
    suited, shared = goal.search, shared or goal.shares_a_network
    generations = suited.get("generations", usual.GENERATIONS) if generations is None else generations
    population = suited.get("population", usual.POPULATION) if population is None else population
    step_size = suited.get("step_size", usual.STEP_SIZE) if step_size is None else step_size
    blueprint = Blueprint(game, suited.get("hidden", usual.HIDDEN) if hidden is None else hidden)
    field, seats = [as_agent(game, agent) for agent in against], range(1 if shared else game.players)
    searches = [SeatSearch(blueprint, population, step_size, _stream(seed, 0, seat)) for seat in seats]
    players = [searches[seat % len(searches)].player for seat in range(game.players)]
    # One thread: these matrices are too small to share, and the result must not depend on the number of cores.
    with threadpool_limits(1):
        for done in range(generations):
            fitness = np.empty((game.players, population + EXTRA_NETWORKS))
            for seat, search in enumerate(searches):
                candidates = search.ask()
                if known_fitness is not None and done < len(known_fitness):
                    fitness[seat] = known_fitness[done, seat]
                else:
                    rng = _stream(seed, 1 + done, seat)
                    fitness[seat] = fitness_of(
                        candidates, game, players, seat, goal, matches, done / generations, rng, field
                    )
                    fitness[seat] -= goal.weight_decay(game) * (search.genomes**2).sum(axis=1)
                search.tell(fitness[seat])
                players[seat] = search.player
            if shared:
                fitness[1:], players = fitness[0], players[:1] * game.players
            yield Generation(done + 1, list(players), fitness)


def _stream(seed: int, *purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=purpose))
