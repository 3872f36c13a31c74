"""Evolution as a run: checked before it starts, assessed on the way, and resumable from its checkpoints."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gamelens import evolution
from gamelens.agents import Agent, Blueprint
from gamelens.aliases import Progress
from gamelens.errors import InputError
from gamelens.evolution.objectives import choose_objective
from gamelens.games import Game
from gamelens.runs.trained import Checkpoint
from gamelens.scenarios.scenario import NO_ONE
from gamelens.settings.commands import EvolveSettings

CURVE_POINTS, CURVE_MATCHES = 50, 128
MAX_TURNS_AT_ONCE = 20_000_000  # rounds x matches x players in one record
MAX_COVARIANCES = 10**8  # numbers in the seats' CMA-ES matrices
MAX_TURNS = 10**12  # in a whole run


def checked(game: Game, settings: EvolveSettings) -> EvolveSettings:
    """With the objective named, and the search that suits it. What is too large is refused before any work."""
    opponents = [name for name in settings.against or () if name != NO_ONE]
    name, objective = choose_objective(game, settings.objective, bool(opponents))
    unset = {key: value for key, value in objective.search.items() if key not in settings.model_fields_set}
    settings = settings.model_copy(update=unset | {"objective": name})
    searches = 1 if objective.shares_a_network else game.players
    if (size := Blueprint(game, settings.hidden).size) ** 2 * searches > MAX_COVARIANCES:
        raise InputError(f"{searches} searches over {size:,} parameters exceed the memory limit. Use fewer of either.")
    turns = settings.population * max(settings.matches, len(opponents)) * game.players
    turns *= max(term.matches * term.rounds_in(game) for term in objective.terms)
    if turns > MAX_TURNS_AT_ONCE or turns * searches * settings.generations > MAX_TURNS:
        raise InputError(
            f"A seat's generation would take {turns:,} turns. The limits are {MAX_TURNS_AT_ONCE:,}, and "
            f"{MAX_TURNS:.0e} for the run. Lower population, matches, rounds, players or generations."
        )
    return settings


def evolve(
    game: Game,
    settings: EvolveSettings,
    field: Sequence[Agent],
    shared: bool,
    numbers: Collection[int],
    earlier: Sequence[Checkpoint],
    progress: Progress,
) -> Iterator[Checkpoint]:
    """The generations up to the `earlier` checkpoints are replayed from their fitness."""
    known = np.array([fitness for checkpoint in earlier for fitness in checkpoint.state["fitness"]])
    saved = {checkpoint.number: checkpoint.state["parameters"] for checkpoint in earlier}
    options = settings.model_dump(include={"generations", "population", "matches", "hidden", "step_size", "seed"})
    last, numbers = settings.generations, set(numbers)
    metrics, fitness = [], []
    for generation in evolution.evolve(
        game, settings.objective, known_fitness=known, against=field, shared=shared, **options
    ):
        number, players = generation.number, generation.players
        parameters = np.array([player.parameters for player in players])
        if not np.array_equal(parameters, saved.get(number, parameters)):
            raise InputError(
                "This run cannot be resumed exactly, since it was started on another machine or with other "
                "library versions. Resume it there, or pass --overwrite to start again."
            )
        is_assessed = number in (1, last) or number % max(1, last // CURVE_POINTS) == 0
        metrics += _metrics(generation, assess(game, players, CURVE_MATCHES, settings.seed) if is_assessed else None)
        fitness.append(generation.fitness)
        if number in numbers:
            state = {"fitness": np.array(fitness), "parameters": parameters}
            yield Checkpoint(0, number, [player.to_arrays() for player in players], state, pd.DataFrame(metrics))
            metrics, fitness = [], []
        progress("Evolving", number, last)


def assess(game: Game, players: Sequence[Agent], matches: int, seed: int) -> dict[str, Any]:
    return evolution.assess(game, players, affordable(game, matches), seed)


def affordable(game: Game, matches: int) -> int:
    """As many of these matches as one record can hold."""
    return max(1, min(matches, MAX_TURNS_AT_ONCE // (game.rounds * game.players)))


def _metrics(generation: evolution.Generation, results: dict[str, Any] | None) -> list[dict[str, Any]]:
    rows = []
    for seat, fitness in enumerate(generation.candidate_fitness):
        row = {
            "generation": generation.number,
            "agent": seat,
            "mean_fitness": fitness.mean(),
            "best_fitness": fitness.max(),
        }
        if results:
            row["mean_payoff"] = results["mean_payoffs"][seat]
            row |= {f"{outcome}_rate": rate for outcome, rate in results["settled_outcome_rates"].items()}
            # A game's own scores of each seat, such as "x_scores", become columns too.
            row |= {name.removesuffix("s"): own[seat] for name, own in results.items() if name.endswith("_scores")}
        rows.append(row)
    return rows
