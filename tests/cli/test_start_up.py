import resource
import subprocess
import sys
from pathlib import Path

import pytest

from gamelens.workflows.evolve import evolve
from tests.reference import files_in

SCRIPTS = sorted((Path(__file__).parents[2] / "scripts").glob("*.py"))


def run(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


@pytest.mark.parametrize("program", [["-m", "gamelens"], *([script] for script in SCRIPTS)], ids=str)
def test_help_loads_no_numerical_library(program):
    finished = run("-X", "importtime", *program, "--help")
    assert "Usage:" in finished.stdout
    assert "numpy" not in finished.stderr


def test_a_full_disk_gives_one_message_and_loses_nothing(tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    whole = evolve(out=tmp_path / "whole", generations=3).folder
    finished = run("-m", "gamelens", "evolve", "--generations", 3, "--out", tmp_path / "out", preexec_fn=little_room)
    assert finished.returncode == 2
    assert finished.stderr.splitlines()[-1].endswith("File too large. Finished work is kept.")
    assert files_in(evolve(out=tmp_path / "out", generations=3).folder) == files_in(whole)


def test_what_a_model_writes_to_a_file_that_it_never_closes_is_kept(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")  # so that a second process draws
    (tmp_path / "rows.csv").write_text("a,b\n" + "".join(f"{k},{k % 3}\n" for k in range(20)))
    (tmp_path / "own.py").write_text(
        "log = open('log.txt', 'a')\nlog.write('loaded')\n\ndef model(rows):\n    return 0.5 * rows['a'] + rows['b']\n"
    )
    finished = run("-m", "gamelens", "explain", "--model", "own.py:model", "--rows", "rows.csv", cwd=tmp_path)
    assert "beeswarm" in finished.stdout, finished.stderr
    assert (tmp_path / "log.txt").read_text() == "loaded"
