"""Evolve and explain with the defaults over several seeds, as whole commands: quality, time and memory.

Usage: main_job.py [FIRST_SEED [SEEDS [FLAGS OF EVOLVE]]]
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from timing import command

ALTRUISM = ("altruism", "altruism_first", "altruism_second")


def main(first: int = 300, seeds: int = 10, flags: Sequence[str] = ()) -> None:
    print("seed  evolve          taken  greed  altruism        outsider  surrogate      R²      error  additivity")
    for seed in range(first, first + seeds):
        with tempfile.TemporaryDirectory() as folder:
            evolving = command("evolve", "--seed", seed, "--out", folder, *flags)
            explaining = command("surrogate", folder, "--seed", seed)
            run = json.loads(Path(folder, "summary.json").read_text())
            seats = [json.loads(file.read_text()) for file in Path(folder).glob("surrogate/*/summary.json")]
        altruism = " ".join(f"{min(run[way]):.2f}" for way in ALTRUISM if None not in run[way])
        print(
            f"{seed:4}  {evolving}  {run['subsidy_taken']:.3f}  {min(run['greed']):5.2f}  {altruism}  "
            f"{min(run['outsider_scores']):8.3f}  {explaining}  "
            f"{min(s['r2'] for s in seats):.4f}  {max(s['attribution_error'] for s in seats):5.1%}  "
            f"{max(s['additivity_error'] for s in seats):.1e}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), flags=sys.argv[3:])
