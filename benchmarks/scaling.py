"""Commands and public functions at a usual size, and at ten times that in one dimension at a time.

    python benchmarks/scaling.py [commands] [functions] [workers]

A job is a function whose parameters are its dimensions, and whose defaults are the usual size. It prepares the work and
returns it. Commands are timed whole, with start-up.
"""

import contextlib
import inspect
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import gymnasium
import models
import numpy as np
import pandas as pd
from timing import command, timed

import gamelens
from gamelens import explain, tournament
from gamelens.agents import Blueprint
from gamelens.games import DivideTheDollar, play

OUT = ("--out", "out", "--overwrite")
MODEL = "import numpy as np\nmodel = lambda x: np.tanh(np.asarray(x) @ 0.9 ** np.arange(x.shape[1]) / 2)"


def settings(**values: object) -> str:
    Path("settings.json").write_text(json.dumps(values))
    return "settings.json"


def normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).normal(size=shape)


def saved(run: gamelens.Run, name: str = "run") -> str:
    run.save(name, overwrite=True, figures=False)
    return name


def evolve(generations=20, players=3, memory=2, rounds=50, population=48):
    sizes = settings(generations=generations, players=players, memory=memory, rounds=rounds, population=population)
    return partial(command, "evolve", "--config", sizes, *OUT)


def evolve_dilemma(generations=5, memory=2, rounds=200):
    sizes = settings(generations=generations, memory=memory, rounds=rounds)
    return partial(command, "evolve", "--game", "dilemma", "--config", sizes, *OUT)


def train(iterations=5, rounds=5000, bidders=3, features=8):
    sizes = settings(
        num_iter=iterations, rounds_per_iter=rounds, agents=[{"num_copies": bidders}], obs_embedding_size=features
    )
    return partial(command, "train", sizes, *OUT)


def explain_player(rows=200, background=100, memory=2):
    run = saved(gamelens.evolve(generations=50, memory=memory))
    return partial(
        command, "explain", run, "--agent", 0, "--explained-rows", rows, "--background-rows", background, *OUT
    )


def explain_model(rows=200, background=800, features=8):
    Path("own.py").write_text(MODEL)
    for file, size in (("rows.csv", rows), ("background.csv", background)):
        pd.DataFrame(normal(size, features)).add_prefix("f").to_csv(file, index=False)
    files = ("--rows", "rows.csv", "--background", "background.csv")
    return partial(command, "explain", "--model", "own.py:model", *files, *OUT)


def payoff(matches=2048, rounds=50, memory=2):
    run = saved(gamelens.evolve(generations=50, rounds=rounds, memory=memory))
    return partial(command, "payoff", run, "--agent", 0, "--matches", matches, *OUT)


def payoff_gap(bidders=3, items=12):
    run = saved(gamelens.train({"agents": [{"num_copies": bidders, "num_items": items}]}, iterations=5))
    return partial(command, "payoff", run, "--of", "gap", *OUT)


def hold_tournament(entrants=6, rounds=50, matches=100):
    constants = (f"--entrant=constant:{bid:.4f}" for bid in np.linspace(0.2, 0.5, entrants))
    return partial(command, "tournament", *constants, "--rounds", rounds, "--matches", matches, *OUT)


def compare(runs=3):
    folders = [saved(gamelens.evolve(generations=20, seed=seed), f"seed_{seed}") for seed in range(runs)]
    return partial(command, "compare", *folders, *OUT)


def report(rows=200, features=8):
    table = normal(rows, features)
    found = gamelens.explain_model(lambda own: np.asarray(own).sum(axis=1), table, table[:1])
    found.save("found", overwrite=True, figures=False)
    return partial(command, "report", "found")


def table_of(players: int, memory: int) -> tuple[DivideTheDollar, list]:
    game = DivideTheDollar(players, memory=memory)
    return game, [Blueprint(game).build(normal(Blueprint(game).size) / 10)] * players


def playing(players=3, memory=2, rounds=50, matches=4096):
    return partial(play, *table_of(players, memory), rounds, matches)


def shapley_values(rows=20, background=800, features=16):
    tables, one_pass = (normal(rows, features), normal(background, features)), int(2.4 * features * background)
    return partial(explain.shapley_values, models.cheap(features, 0), *tables, budget=one_pass)


def interaction_values(rows=5, background=20, features=6):
    tables = normal(rows, features), normal(background, features)
    return partial(explain.interaction_values, models.cheap(features, 0), *tables)


def what_if(values=30, rows=200):
    table = pd.DataFrame(normal(rows, 6)).add_prefix("f")
    found = gamelens.explain_model(lambda own: np.tanh(own.sum(axis=1)), table, table[:50])
    return partial(found.what_if, {"f0": np.linspace(-1, 1, values), "f1": [-1, 0, 1]})


def payoff_values(memory=2, matches=512):
    return partial(gamelens.payoff_values, *table_of(3, memory), matches=matches)


def agent_values(players=3, matches=512):
    return partial(gamelens.agent_values, *table_of(players, 2), 0.0, matches=matches)


def policy_payoff(steps=20, matches=128):
    def balancing(seen):
        return (seen[:, 2] + seen[:, 3] > 0).astype(int)

    one_at_a_time = gymnasium.make("CartPole-v1").unwrapped
    return partial(gamelens.load_policy(balancing, one_at_a_time, max_steps=steps).payoff, matches=matches)


def importance(rows=1000, features=40):
    return partial(explain.importance, normal(rows, features))


def summarise_background(background=800, features=8):
    return partial(explain.summarise_background, normal(background, features), 80)


def population_dynamics(entrants=6):
    payoffs, start = np.random.default_rng(0).random([entrants] * 3), np.full(entrants, 1 / entrants)
    return lambda: (
        tournament.fixation_probabilities(payoffs),
        tournament.replicator_dynamics(payoffs, start, np.arange(300)),
    )


def usual_size(job) -> dict[str, int]:
    return {name: own.default for name, own in inspect.signature(job).parameters.items()}


def commands() -> None:
    jobs = (evolve, evolve_dilemma, train, explain_player, explain_model, payoff, payoff_gap, hold_tournament)
    for job in (*jobs, compare, report):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            job()()  # compiles
            print(f"{job.__name__} {usual_size(job)}: {job()()}", flush=True)
            for name, size in usual_size(job).items():
                print(f"  {name} {10 * size}: {job(**{name: 10 * size})()}", flush=True)


def functions() -> None:
    jobs = (playing, shapley_values, interaction_values, what_if, payoff_values, agent_values, policy_payoff)
    for job in (*jobs, importance, summarise_background, population_dynamics):
        job()()
        base = timed(job())[1]
        growth = (f"{name} {timed(job(**{name: 10 * size}))[1] / base:.1f}x" for name, size in usual_size(job).items())
        print(
            f"{job.__name__} {usual_size(job)}: {1000 * base:.0f} ms; at ten times the {', '.join(growth)}", flush=True
        )


def workers() -> None:
    for count in (1, 2):
        took = command("study", "gdd-memory", "--seeds", 4, "--workers", count, "--out", count)
        print(f"study gdd-memory --seeds 4 --workers {count}: {took}")
    one, two = (Path(f"{count}/gdd-memory/results.csv").read_bytes() for count in (1, 2))
    print("same results:", one == two)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in (commands, functions, workers):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part()
