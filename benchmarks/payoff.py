"""Explaining the payoff, on one core and in CPU seconds: speed, memory, coverage, and error beside shapiq.

Usage: payoff.py train FOLDER [SEED]   trains the agents that the other parts read
       payoff.py speed FOLDER
       payoff.py memory FOLDER
       payoff.py coverage [SEEDS [FIRST]]
       payoff.py peers FOLDER [RUN...]   in the peers' environment
"""

import resource
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import gamelens
from gamelens.analysis.payoff.company import company_of
from gamelens.analysis.payoff.hiding import HiddenInputs
from gamelens.games import play
from gamelens.settings.commands import ExplanationSettings
from tests import solved_games as solved

THESIS_WEIGHTS = (-4, -2, -1, 0, 1, 2, 4, 8)
# For each run: its company, our matches, the numbers of coalitions that suit shapiq best, and its repeats.
CONTESTS = {
    "player-16": ("outsiders", 4096, (256, 1024), 3),
    "bidder-16": ("self-play", 40_000, (128, 256), 3),
    "bidder-40": ("self-play", 30_000, (320, 640), 1),
}
FEWER = 5  # shapiq gets this many times our matches
FOR_TRUTH = 4  # times our matches, in each of two runs


def train(folder: str, seed: str = "0") -> None:
    def weighted(copies: int) -> dict:
        return {"features": [{"weight": weight} for weight in THESIS_WEIGHTS * copies]}

    runs = {
        "player": lambda: gamelens.evolve(seed=int(seed)),
        "player-16": lambda: gamelens.evolve(seed=int(seed), memory=8),
        "bidder": lambda: gamelens.train(seed=int(seed)),
        "bidder-16": lambda: gamelens.train(weighted(2), seed=int(seed)),
        "bidder-40": lambda: gamelens.train(weighted(5), seed=int(seed)),
        "bidder-40-unweighted": lambda: gamelens.train({"obs_embedding_size": 40}, seed=int(seed)),
    }
    for name, run in runs.items():
        run().save(Path(folder, name), overwrite=True, figures=False)


def cpu_timed(function: Callable) -> tuple[object, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def relative_stderr(credit) -> float:
    return np.linalg.norm(credit.stderr) / np.linalg.norm(credit.values)


def speed(folder: str) -> None:
    """Whole calls of `payoff_values`, with its checks, the losses and the shares of the action."""
    for name in ("player", "bidder", "bidder-40", "bidder-40-unweighted"):
        run = gamelens.load(Path(folder, name))
        game, agents, matches = run.game, run.agents, 4096 if name == "player" else None
        gamelens.payoff_values(game, agents, matches=64)
        if matches:  # shows how fast the machine is just now
            plain = min(cpu_timed(partial(play, game, agents, matches=matches))[1] for _ in range(9))
            print(f"{name}: one plain play takes {plain:.4f} s")
        for seat in range(len(agents)):
            call = partial(gamelens.payoff_values, game, agents, seat, matches=matches)
            credit, seconds = min((cpu_timed(call) for _ in range(1 if "40" in name else 3)), key=lambda own: own[1])
            errors = relative_stderr(credit)
            print(f"{name:22} {seat}: {seconds:6.3f} s, {credit.matches:7,} matches, errors {errors:.2%}", flush=True)


def peak_at_ten_times(folder: Path, matches: int | None) -> str:
    run = gamelens.load(folder)
    with threadpool_limits(1):
        matches = 10 * (matches or run.payoff().matches)
        _, seconds = cpu_timed(lambda: run.payoff(matches=matches))
    return f"{matches:9,} matches, {seconds:5.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB"


def memory(folder: str) -> None:
    for name, matches in (("player", 4096), ("bidder", None), ("bidder-40", None)):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(f"{name:10}", process.submit(peak_at_ten_times, Path(folder, name), matches).result(), flush=True)


def coverage(seeds: str = "100", first: str = "1000") -> None:
    """The share of 95% intervals that hold the truth. Those of values that are zero all do, and are left out."""

    def guessing(votes: list[float], matches: int | None, **rules: object) -> tuple[Callable, np.ndarray]:
        game = solved.Guessing(votes, **rules)
        table = [solved.says_no, game.voter()]
        return lambda seed: gamelens.payoff_values(game, table, 1, matches=matches, seed=seed), game.values()

    def gridworld(seed: int) -> object:
        return gamelens.payoff_values(solved.GridworldB(), [solved.heads_home], removal="conditional", seed=seed)

    def echo(seed: int) -> object:
        return gamelens.payoff_values(solved.Echo(), [solved.Recalls()], seed=seed)

    cases = {
        "Gridworld B, conditional": (gridworld, np.array([2.5, 1])),
        "named memory": (echo, np.array([0, 0, 0.4])),
        "3 inputs, 200 matches": guessing([3, 2, 2], 200),
        "rare coins that last 20 rounds": guessing([3, 2, 2], 4096, chance=0.1, rounds=20, lasting=True),
        "7 inputs, with luck, in millions": guessing([5, 3, 2, 2, 1, 1, 0], 2000, luck="all", prize=1e6, wage=1e9),
        "12 inputs, 10,000 matches": guessing([5, 4, 3, 3, 2, 2, 2, 1, 1, 1, 1, 0], 10_000),
        "draws that depend on actions": guessing([3, 2, 2], 1000, luck="yes", chance=0.3),
    }
    for name, (explain, truth) in cases.items():
        credits = [explain(seed) for seed in range(int(first), int(first) + int(seeds))]
        misses = np.array([(own.values - truth) / own.stderr for own in credits])[:, np.abs(truth) > 1e-9]
        held = np.abs(misses) <= 1.96
        print(
            f"{name:34} {held.mean():6.1%} ({held.mean(axis=0).min():.0%} to {held.mean(axis=0).max():.0%} by input); "
            f"largest bias {np.abs(misses.mean(axis=0)).max():.2f} standard errors",
            flush=True,
        )


def counting(game) -> list[int]:
    """Counts the game's rounds, in all matches."""
    rounds, step = [0], game.step

    def counted(state, actions, rng):
        rounds[0] += len(state)
        return step(state, actions, rng)

    game.step = counted
    return rounds


def mean_payoff(run, among: str, matches: int, seed: int) -> Callable:
    """Our own payoff function for shapiq: the mean over these matches, on common random numbers."""
    subject, rng = run.subject(0, ExplanationSettings.load()), np.random.default_rng(seed)
    company = company_of(subject, among)
    hiding = HiddenInputs(company, np.arange(len(subject.features)), company, False, "round")
    hiding.prepare(matches, rng)
    batch = hiding.batch(rng.integers(hiding.blocks, size=matches), rng)
    return lambda masks: np.array(
        [hiding.payoffs(np.tile(mask, (matches, 1)), batch).mean() for mask in np.atleast_2d(masks).astype(bool)]
    )


def peers(folder: str, *names: str) -> None:
    """We pay for every match, with background, checks and losses. shapiq pays only for its coalitions."""
    from shapiq.approximator import LeverageSHAP, OddSHAP

    warnings.simplefilter("ignore")
    for name in names or CONTESTS:
        (among, matches, (fewer, more), repeats), run = CONTESTS[name], gamelens.load(Path(folder, name))
        truths = [run.payoff(among=among, matches=FOR_TRUTH * matches, seed=seed).values for seed in (98, 99)]

        def error(estimates: list[np.ndarray], truths: list[np.ndarray] = truths) -> float:
            """The two truths err independently, so their own errors cancel in these products."""
            first, second = (np.array(estimates) - truth for truth in truths)
            return np.sqrt((first * second).sum(axis=1).mean() / (truths[0] @ truths[1]))

        rounds = counting(run.game)
        ours = [run.payoff(among=among, matches=matches, seed=seed).values for seed in range(2 * repeats)]
        played, inputs = rounds[0] // (len(ours) * run.game.rounds), len(ours[0])
        print(f"{name}: gamelens {error(ours):.2%} with {played:,} matches in all", flush=True)
        for kind, budget in ((LeverageSHAP, fewer), (LeverageSHAP, more), (OddSHAP, more)):
            each = FEWER * played // budget
            estimates = [
                kind(inputs, random_state=seed).approximate(budget, mean_payoff(run, among, each, seed))
                for seed in range(repeats)
            ]
            theirs = error([own.get_n_order_values(1) for own in estimates])
            print(f"  {kind.__name__} {theirs:.2%} with {budget:,} coalitions of {each:,} matches", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        {part.__name__: part for part in (train, speed, memory, coverage, peers)}[sys.argv[1]](*sys.argv[2:])
