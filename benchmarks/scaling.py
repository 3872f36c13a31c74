"""Every command and public function at its usual size, and at ten times that in one dimension at a time.

Commands are timed whole, with start-up. Usage: scaling.py [commands|functions|workers]
"""

import contextlib
import json
import resource
import sys
import tempfile
from pathlib import Path

import models
import numpy as np
import pandas as pd
from timing import command, timed

from gamelens import explain, tournament
from gamelens.agents import Blueprint
from gamelens.games import DivideTheDollar, play


def settings(**values: object) -> str:
    Path("settings.json").write_text(json.dumps(values))
    return "settings.json"


def commands() -> None:
    def show(label: str, *arguments: object) -> None:
        print(f"{label:52}{command(*arguments)}", flush=True)

    show("--help", "--help")
    short = ("evolve", "--overwrite", "--out", "short", "--generations")
    show("evolve", "evolve")
    show("evolve, 10 generations", *short, 10)
    for name, value in (("players", 30), ("memory", 20), ("rounds", 500), ("population", 960), ("hidden", [80])):
        show(f"evolve, 10 generations, {name} {value}", *short, 10, "--config", settings(**{name: value}))
    short = ("train", "--overwrite", "--out", "short_auction", "--iterations", 5)
    show("train", "train")
    show("train, 5 iterations", *short)
    for label, values in (
        ("50,000 rounds", {"rounds_per_iter": 50_000}),
        ("80 features", {"obs_embedding_size": 80}),
        ("30 bidders", {"agents": [{"num_copies": 30}]}),
    ):
        show(f"train, 5 iterations, {label}", *short, settings(**values))

    for name, run, sizes in (("surrogate", "gdd", (2000, 1000)), ("explain", "auction", (2000, 8000))):
        show(f"{name} {run}", name, f"runs/{run}")
        for key, size in zip(("explained_rows", "background_rows"), sizes, strict=True):
            show(f"{name} {run}, {key} {size}", name, f"runs/{run}", "--overwrite", "--config", settings(**{key: size}))
    show("explain gdd", "explain")
    show("report gdd", "report")
    Path("m.py").write_text(
        "import numpy as np\nmodel = lambda x: np.tanh(np.asarray(x) @ 0.9 ** np.arange(x.shape[1]) / 2)"
    )
    for rows, background, features in ((200, 800, 8), (2000, 800, 8), (200, 8000, 8), (200, 800, 80)):
        for file, size in (("rows.csv", rows), ("background.csv", background)):
            pd.DataFrame(np.random.default_rng(size).normal(size=(size, features))).add_prefix("f").to_csv(file)
        files = ("--rows", "rows.csv", "--background", "background.csv", "--overwrite")
        show(f"explain --model, {rows} x {background} x {features}", "explain", "--model", "m.py:model", *files)

    show("tournament, 6 entrants", "tournament")
    show("tournament, 6 entrants, 500 rounds", "tournament", "--rounds", 500, "--overwrite")
    others = [f"--entrant={name}" for name in ("fair", "greedy", "modest", "random", "best-response", "grudger")]
    runs = [f"seed_{seed}" for seed in range(20)]
    for seed, run in enumerate(runs[:4]):
        command("evolve", "--generations", 20, "--seed", seed, "--out", run)
    show(
        "tournament, 20 entrants (12 networks)",
        "tournament",
        *runs[:4],
        *others,
        "--entrant=constant:0.3",
        "--entrant=constant:0.36",
        "--overwrite",
    )
    show(
        "tournament, 60 entrants (20,000 line-ups)",
        "tournament",
        *(f"--entrant=constant:0.{k + 11}" for k in range(54)),
        *others,
        "--overwrite",
    )
    show("compare, 4 runs", "compare", *runs[:4])


def workers() -> None:
    for count in (1, 2):
        print(
            f"study gdd-memory --seeds 4 --workers {count}",
            command("study", "gdd-memory", "--seeds", 4, "--workers", count, "--out", count),
        )
    print(
        "same results:", Path("1/gdd-memory/results.csv").read_bytes() == Path("2/gdd-memory/results.csv").read_bytes()
    )


def functions() -> None:
    rng = np.random.default_rng(0)

    def playing(players: int = 3, memory: int = 2, rounds: int = 50, matches: int = 4096):
        game = DivideTheDollar(players, memory=memory)
        agent = Blueprint(game).build(rng.normal(0, 0.1, Blueprint(game).size))
        return lambda: play(game, [agent] * players, rounds, matches)

    def explaining(rows: int = 20, background: int = 800, features: int = 16):
        tables = rng.normal(size=(rows, features)), rng.normal(size=(background, features))
        return lambda: explain.shapley_values(
            models.cheap(features, 0), *tables, budget=int(2.4 * features * background)
        )

    def ranking(rows: int = 1000, features: int = 40):
        return lambda values=rng.normal(size=(rows, features)): explain.importance(values)  # noqa: B008

    def summarising(background: int = 800, features: int = 8):
        return lambda table=rng.normal(size=(background, features)): explain.summarise_background(table, 80)  # noqa: B008

    def populations(entrants: int = 6):
        payoffs, start = rng.random([entrants] * 3), np.full(entrants, 1 / entrants)
        return lambda: (
            tournament.fixation_probabilities(payoffs),
            tournament.replicator_dynamics(payoffs, start, np.arange(300)),
        )

    for make in (playing, explaining, ranking, summarising, populations):
        usual = dict(zip(make.__code__.co_varnames, make.__defaults__, strict=False))
        make()()
        base = timed(make())[1]
        growth = ", ".join(f"{name} {timed(make(**{name: 10 * size}))[1] / base:.1f}x" for name, size in usual.items())
        print(f"{make.__name__} {usual}: {1000 * base:.0f} ms; at ten times the {growth}", flush=True)

    rows, background = rng.normal(size=(10_000, 8)), rng.normal(size=(8000, 8))
    seconds = timed(lambda: explain.shapley_values(models.cheap(8, 0), rows, background, budget=139_202))[1]
    print(
        f"10,000 rows against 8,000, least budget: {seconds:.0f} s, peak {resource.getrusage(0).ru_maxrss // 1024} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in (commands, functions, workers):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part()
