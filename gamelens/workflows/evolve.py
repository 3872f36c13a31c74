"""`gamelens evolve`: evolve a table of neural players, with checkpoints."""

from pathlib import Path
from typing import Any

import numpy as np

from gamelens import evolution
from gamelens.agents import Blueprint, NeuralPlayer
from gamelens.aliases import Array, Progress, no_progress
from gamelens.errors import InputError
from gamelens.evolution.assessment import settled_from
from gamelens.evolution.objectives import choose_objective
from gamelens.games import DivideTheDollar, Game, play
from gamelens.games.conformance import fingerprint
from gamelens.runs.files import to_npz
from gamelens.runs.output import Output, claim
from gamelens.runs.settings import EvolveSettings
from gamelens.runs.tables import to_csv
from gamelens.runs.user_code import reference_digest
from gamelens.workflows.loading import DOLLAR_SETTINGS, agent_file, dollar_game, trained_for, user_game
from gamelens.workflows.result import Result

DEFAULT_OUT = Path("runs/gdd")
CURVE_POINTS, CURVE_MATCHES, FINAL_MATCHES = 50, 128, 4096
MAX_TURNS_AT_ONCE = 20_000_000  # rounds x matches x players in one record
MAX_COVARIANCES = 10**8  # numbers in the seats' CMA-ES matrices
MAX_TURNS = 10**12  # in a whole run


def evolve(
    config: Path | str | dict[str, Any] | None = None,
    out: Path | str = DEFAULT_OUT,
    *,
    game: str | Game | None = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> Result:
    """Evolve players for Divide the Dollar, or for the user's `game`. `flags` override the settings in `config`."""
    settings = EvolveSettings.load(config, **flags)
    rules, objective, identity = prepare(settings, game)
    with claim(out, "evolve", identity, overwrite) as folder:
        if folder.finished:
            return Result.of(folder, reused=True)
        folder.reserve("metrics.csv", *(agent_file(seat) for seat in range(rules.players)))
        players, metrics, checkpoints = _run(folder, rules, objective, settings, progress)
        files = _player_files(players) | {"metrics.csv": to_csv(metrics)}
        if figures:
            files |= _figures(rules, players, metrics, objective, settings.seed)
        folder.write_all(files)
        results = _assess(rules, players, FINAL_MATCHES, settings.seed)
        summary = {
            "game": type(rules).__name__,
            "objective": objective,
            "agents": [f"Player {seat}" for seat in range(rules.players)],
            "checkpoints": checkpoints,
            **results,
            "findings": _findings(rules, objective, results),
        }
        folder.finish(summary, scratch=tuple(_fitness_file(number) for number in checkpoints))
        return Result.of(folder)


def prepare(settings: EvolveSettings, game: str | Game | None) -> tuple[Game, str, dict[str, Any]]:
    """Check everything before any work. Returns the game, the objective, and the settings that identify the run."""
    identity = settings.model_dump(mode="json")
    if game is None:
        if settings.game is not None:
            raise InputError(f"The settings name the game {settings.game}, but run no code. Pass it with --game.")
        rules: Game = dollar_game(settings)
    else:
        if misplaced := sorted(DOLLAR_SETTINGS & settings.model_fields_set):
            raise InputError(f"{', '.join(misplaced)}: only Divide the Dollar has such a setting. Set it in your game.")
        rules = user_game(game)
        identity = {name: value for name, value in identity.items() if name not in DOLLAR_SETTINGS}
        identity["game"] = Path(game).name if isinstance(game, str) else type(game).__name__
        source = reference_digest(game) if isinstance(game, str) else None
        identity["digests"] = {"the game's file": source, "the rules": fingerprint(rules)}
    identity["objective"], terms = choose_objective(rules, settings.objective)
    if (size := Blueprint(rules, settings.hidden).size) ** 2 * rules.players > MAX_COVARIANCES:
        raise InputError(
            f"{rules.players} searches over {size:,} parameters exceed the memory limit. Use fewer of either."
        )
    turns = settings.population * settings.matches * rules.players
    turns *= max(term.matches * min(term.rounds or rules.rounds, rules.rounds) for term in terms)
    if turns > MAX_TURNS_AT_ONCE or turns * rules.players * settings.generations > MAX_TURNS:
        raise InputError(
            f"A seat's generation would take {turns:,} turns. The limits are {MAX_TURNS_AT_ONCE:,}, and "
            f"{MAX_TURNS:.0e} for the run. Lower population, matches, rounds, players or generations."
        )
    return rules, identity["objective"], identity


def _run(
    folder: Output, game: Game, objective: str, settings: EvolveSettings, progress: Progress
) -> tuple[list[NeuralPlayer], list[dict[str, Any]], list[int]]:
    last = settings.generations
    checkpoints = [*range(settings.checkpoint_every, last, settings.checkpoint_every), last]
    known, saved_parameters = _saved_search(folder, checkpoints)
    options = settings.model_dump(include={"generations", "population", "matches", "hidden", "step_size", "seed"})
    metrics, unsaved = [], []
    for generation in evolution.evolve(game, objective, known_fitness=known, **options):
        number, players = generation.number, generation.players
        parameters = np.array([player.parameters for player in players])
        if number == len(known) and not np.array_equal(parameters, saved_parameters):
            raise InputError(
                f"{folder.path} cannot be resumed exactly, since it was started on another machine or with other "
                "library versions. Resume it there, or pass --overwrite to start again."
            )
        if number > len(known):
            unsaved.append(generation.fitness)
            if number % settings.checkpoint_every == 0 or number == last:
                search = to_npz({"fitness": np.array(unsaved), "parameters": parameters})
                folder.write_all(_player_files(players, number) | {_fitness_file(number): search})
                unsaved = []
        assessed = number in (1, last) or number % max(1, last // CURVE_POINTS) == 0
        metrics += _metrics(generation, _assess(game, players, CURVE_MATCHES, settings.seed) if assessed else None)
        progress("Evolving", number, last)
    return players, metrics, checkpoints


def _saved_search(folder: Output, checkpoints: list[int]) -> tuple[Array, Array]:
    """The fitness of every generation up to the last whole checkpoint, and the players there."""
    fitness: list[Array] = []
    parameters = np.empty(0)
    for number in checkpoints:
        if not folder.has(_fitness_file(number)):
            break
        try:
            saved = folder.arrays(_fitness_file(number))
            for seat in range(len(saved["parameters"])):
                folder.arrays(agent_file(seat, checkpoint=number))
        except InputError:
            break  # damaged: these generations are played again
        fitness.extend(saved["fitness"])
        parameters = saved["parameters"]
    return np.array(fitness), parameters


def _fitness_file(checkpoint: int) -> str:
    return f"agents/checkpoint_{checkpoint}/search.npz"


def _player_files(players: list[NeuralPlayer], checkpoint: int | None = None) -> dict[str, bytes]:
    return {agent_file(seat, checkpoint=checkpoint): to_npz(player.to_arrays()) for seat, player in enumerate(players)}


def _assess(game: Game, players: list[NeuralPlayer], matches: int, seed: int) -> dict[str, Any]:
    matches = max(1, min(matches, MAX_TURNS_AT_ONCE // (game.rounds * game.players)))
    return evolution.assess(game, players, matches, seed)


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
            if "outsider_scores" in results:
                row["outsider_score"] = results["outsider_scores"][seat]
        rows.append(row)
    return rows


def _figures(
    game: Game, players: list[NeuralPlayer], metrics: list[dict], objective: str, seed: int
) -> dict[str, bytes]:
    import pandas as pd

    from gamelens.report import style, training_figures

    table = pd.DataFrame(metrics)
    table["player"] = "Player " + table["agent"].astype(str)
    measures = [name for name in ("mean_fitness", "mean_payoff", "subsidised_rate", "outsider_score") if name in table]
    caption = (
        "Fitness is the candidates' mean in training. The other measures come from openings that training never saw."
    )
    title = f"Evolution under the {objective} objective"
    figures = {"learning_curves": training_figures.curves(table, "generation", "player", measures, title, caption)}
    if isinstance(game, DivideTheDollar):
        record = play(game, players, min(game.rounds, 50), 60, seed, record="results").record
        title = f"Bids of players evolved under the {objective} objective"
        figures["bid_space"] = training_figures.bid_space(record.actions["bid"], record.outcomes, game.subsidy, title)
    return style.as_files(figures)


def _findings(game: Game, objective: str, results: dict[str, Any]) -> list[str]:
    rates = ", ".join(f"{rate:.1%} {outcome}" for outcome, rate in results["settled_outcome_rates"].items())
    lines = [
        f"Evolved {game.players} players under the `{objective}` objective.",
        f"On fresh openings, rounds {settled_from(game.rounds) + 1} to {game.rounds} are {rates}.",
        f"Payoffs in those rounds: {', '.join(f'{payoff:.3f}' for payoff in results['settled_payoffs'])}"
        + (f", in all {results['settled_total_paid']:.3f}." if "settled_total_paid" in results else "."),
    ]
    if "outsider_scores" in results:
        lines.append(f"Outsider scores: {', '.join(f'{score:.3f}' for score in results['outsider_scores'])}.")
    return lines + trained_for(type(game).__name__, objective)
