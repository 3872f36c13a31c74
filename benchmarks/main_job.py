"""Evolve and explain with the defaults over several seeds, as whole commands: quality, time and memory.

Usage: main_job.py [FIRST_SEED [SEEDS]]
"""

import json
import sys
import tempfile
from pathlib import Path

from timing import command


def main(first: int = 300, seeds: int = 10) -> None:
    print("seed  evolve         subsidised  paid    outsider  surrogate      R²      error  additivity")
    for seed in range(first, first + seeds):
        with tempfile.TemporaryDirectory() as folder:
            evolving = command("evolve", "--seed", seed, "--out", folder)
            explaining = command("surrogate", folder, "--seed", seed)
            run = json.loads(Path(folder, "summary.json").read_text())
            seats = [json.loads(file.read_text()) for file in Path(folder).glob("surrogate/*/summary.json")]
        print(
            f"{seed:4}  {evolving}  {run['settled_outcome_rates']['subsidised']:10.3f}  "
            f"{run['settled_total_paid']:.4f}  {min(run['outsider_scores']):8.3f}  {explaining}  "
            f"{min(s['r2'] for s in seats):.4f}  {max(s['attribution_error'] for s in seats):5.1%}  "
            f"{max(s['additivity_error'] for s in seats):.1e}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
