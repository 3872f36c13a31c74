"""A small sweep."""

import json

from gamelens.workflows.study import study

SWEEP = {
    "command": "evolve",
    "settings": {"generations": 5, "population": 8},
    "vary": {"subsidy": [0, 0.1]},
    "seeds": 4,
}


def write_sweep(folder, **changes):
    (folder / "sweep.json").write_text(json.dumps(SWEEP | changes))
    return folder / "sweep.json"


def results_of(file, out, **options):
    (result,) = study([file], out, figures=False, **options)
    assert not result.summary["failed"]
    return (result.folder / "results.csv").read_bytes()
