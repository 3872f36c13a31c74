import os
import resource
import subprocess
import sys
import tomllib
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


def test_the_version_is_that_of_the_project(gamelens):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    assert gamelens("--version") == f"gamelens {project['version']}\n"


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    # Files stand where numba would make its folders, as permissions do not bind root.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "doubling.py").write_text(
        "from gamelens.compiling import kernel\n@kernel()\ndef twice(x): return 2 * x\n"
    )
    homeless = {name: str(tmp_path / "__pycache__") for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    finished = run("-c", "from doubling import twice; print(twice(21))", cwd=tmp_path, env=os.environ | homeless)
    assert finished.stdout == "42\n", finished.stderr


def test_no_kernel_asks_numba_for_a_cache_itself():
    sources = (Path(__file__).parents[2] / "gamelens").rglob("*.py")
    assert [file.name for file in sources if "cache=True" in file.read_text("utf-8")] == ["compiling.py"]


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
