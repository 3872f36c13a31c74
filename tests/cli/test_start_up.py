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
