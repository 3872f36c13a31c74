"""The commands from start-up to exit, beside an earlier version on the same folders.

    python benchmarks/commands.py [--release FOLDER_OR_COMMIT] [--repeats N] [--keep FOLDER] [JOB ...]

The earlier version trains the agents. Each command runs once to compile, then the two take turns. Times are medians.
"""

import argparse
import io
import os
import resource
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parents[1]
RELEASE = "dd9faa8"
MODEL = """import numpy as np

WEIGHTS = np.random.default_rng(0).normal(size=8)


def model(rows):
    return np.tanh(np.asarray(rows) @ WEIGHTS)
"""
JOBS = {
    "players": "explain players",
    "bidders": "explain bidders",
    "model": "explain --model own.py:model --rows rows.csv",
    "surrogate": "surrogate players --agent 0",
    "tournament": "tournament players",
}


def checkout(release: str, work: Path) -> Path:
    if Path(release).is_dir():
        return Path(release).resolve()
    archive = subprocess.run(["git", "-C", HERE, "archive", release], capture_output=True, check=True).stdout
    if not (work / release).exists():
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(work / release, filter="data")
    return work / release


def seconds(version: Path, words: str, work: Path) -> tuple[float, float]:
    """Wall time, and the processor time of all its processes."""
    # Bytecode is kept, as in any installation.
    environment = os.environ | {"PYTHONPATH": str(version), "PYTHONDONTWRITEBYTECODE": ""}
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    command = [sys.executable, "-m", "gamelens", *words.split()]
    finished = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True, check=False)
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def make_inputs(release: Path, work: Path) -> None:
    seconds(release, "evolve --out players", work)
    seconds(release, "train --out bidders", work)
    (work / "own.py").write_text(MODEL)
    rows = np.random.default_rng(1).normal(size=(1000, 8))
    pd.DataFrame(rows).add_prefix("x").to_csv(work / "rows.csv", index=False)


def compare(job: str, versions: dict[str, Path], work: Path, repeats: int) -> None:
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in versions}
    for _ in range(1 + repeats):
        for name, version in versions.items():
            times[name].append(seconds(version, f"{JOBS[job]} --out {name}/{job} --overwrite", work))
    (then, then_cpu), (now, now_cpu) = (map(statistics.median, zip(*own[1:], strict=True)) for own in times.values())
    print(
        f"| `{JOBS[job]}` | {then:.1f} s ({then_cpu:.1f}) | {now:.1f} s ({now_cpu:.1f}) | {then / now:.2f} |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; by default all")
    parser.add_argument("--release", default=RELEASE, help="a folder that holds it, or a commit of this repository")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder to work in, so that the agents are trained only once")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (options.keep or Path(temporary)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        versions = {"release": checkout(options.release, work), "now": HERE}
        make_inputs(versions["release"], work)
        print("| Command | Release: wall (processor) | Now: wall (processor) | Times as fast |\n|---|---|---|---|")
        for job in options.jobs or JOBS:
            compare(job, versions, work, options.repeats)
