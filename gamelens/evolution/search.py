"""CMA-ES (Hansen, 2016) for one seat, and the scoring of its candidates in one batch."""

from collections.abc import Iterator, Sequence

import numpy as np

from gamelens.agents import Agent, Blueprint, NeuralPlayer, against_field
from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.games import Game, play
from gamelens.games.objective import Objective

EXTRA_NETWORKS = 2  # scored beside the candidates
CLIFF = 0.05  # a loss of fitness, as a share of the spread among candidates
FIRST_SPREAD = 0.1  # of the genome that a search starts from
LEAST_STEP = 1e-3  # keeps players further from a payoff cliff than rounding can move them


class SeatSearch:
    def __init__(self, blueprint: Blueprint, population: int, step_size: float, rng: np.random.Generator) -> None:
        import cma  # slow to import, and most tournaments search for nothing

        self.blueprint = blueprint
        options = {
            "popsize": population,
            # NaN keeps cma from seeding NumPy's global generator; it draws from ours instead.
            "seed": np.nan,
            "randn": lambda *shape: rng.standard_normal(shape),
            "CMA_mirrors": 0,
            "minstd": LEAST_STEP,
            "verbose": -9,
        }
        self._strategy = cma.CMAEvolutionStrategy(rng.normal(0, FIRST_SPREAD, blueprint.size), step_size, options)
        self._asked: list[Array] = []
        self._genome = np.array(self._strategy.mean)
        self.player = blueprint.build(self._genome)

    def ask(self) -> NeuralPlayer:
        """One population: the next generation's candidates, then the search's mean, then the current player."""
        self._asked = self._strategy.ask()
        return self.blueprint.build(self.genomes)

    @property
    def genomes(self) -> Array:
        """Of the population last asked for."""
        return np.array([*self._asked, self._strategy.mean, self._genome])

    def tell(self, fitness: Array) -> None:
        """The mean becomes the player, as it owes nothing to lucky openings, unless it has gone over a cliff."""
        candidates, (mean, current) = fitness[:-EXTRA_NETWORKS], fitness[-EXTRA_NETWORKS:]
        if mean >= current - CLIFF * np.ptp(candidates):
            self._genome = np.array(self._strategy.mean)
            self.player = self.blueprint.build(self._genome)
        self._strategy.tell(self._asked, (-candidates).tolist())


def fitness_of(
    candidates: NeuralPlayer,
    game: Game,
    table: Sequence[Agent],
    seat: int,
    objective: Objective,
    matches: int,
    elapsed: float,
    rng: np.random.Generator,
    field: Sequence[Agent] = (),
) -> Array:
    """Each candidate's score in `seat` of `table`, or against a `field`. All of them meet the same openings."""
    population = len(candidates.parameters)
    fitness = np.zeros(population)
    for term in objective.terms:
        each, lineup = matches * term.matches, None
        agents: list[Agent]
        if term.script:
            script = term.script(game, each, rng)
            agents = [_Scripted(game, own) for own in script.transpose(1, 0, 2)]
            agents.insert(seat, candidates)
        elif term.among_copies:
            agents = [candidates] * game.players
        elif field:
            agents, lineup = against_field(game, candidates, seat, field, each, rng)
            each, lineup = len(lineup), np.tile(lineup, (population, 1))
        else:
            agents = [*table[:seat], candidates, *table[seat + 1 :]]
        rounds = len(script) if term.script else term.rounds_in(game)
        played = play(game, agents, rounds, population * each, rng, lineup=lineup, openings=each, record="results")
        scores = np.asarray(term.score(played, seat, elapsed))
        if scores.shape != (population * each,) or not np.isfinite(scores).all():
            raise InputError("An objective must return one finite score for each match.")
        fitness += scores.reshape(population, each).mean(axis=1)
    return fitness


class _Scripted(Agent):
    """Plays (rounds, matches) values of the first action, again for each candidate. Any other stays mid-range."""

    feature_names = ()

    def __init__(self, game: Game, script: Array) -> None:
        self.name, self.script = game.actions[0].name, script
        self.others = {action.name: action.along(np.array(0.5)) for action in game.actions[1:]}

    def policy(self, rows: Array) -> Arrays:
        return {self.name: np.resize(self.script[0], len(rows))} | self.others

    def start(self, matches: int, rng: np.random.Generator) -> Iterator[Array]:
        return iter(np.tile(self.script, matches // self.script.shape[1]))

    def act(self, rows: Array, memory: Iterator[Array], rng: np.random.Generator) -> Arrays:
        return {self.name: next(memory)} | self.others
