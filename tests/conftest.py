import os
import shutil
import sys

# Tests run in several processes at once, and spinning thread pools would fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import hypothesis
import pytest

from gamelens.cli import main
from gamelens.workflows.evolve import evolve

hypothesis.settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def default_run(tmp_path_factory):
    """`gamelens evolve` with its defaults. Read only: `gdd` is a copy to write in."""
    return evolve(out=tmp_path_factory.mktemp("default") / "gdd").folder


@pytest.fixture
def gdd(default_run, tmp_path):
    return shutil.copytree(default_run, tmp_path / "gdd")


@pytest.fixture
def gamelens(monkeypatch, capsys, tmp_path):
    """Run a command in an empty folder. Returns what it printed; with `fails`, its one error message."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["gamelens", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        assert ending.value.code == (2 if fails else 0), printed.err
        if fails:
            assert [line[:6] for line in printed.err.splitlines()].count("Error:") == 1
        return printed.err[printed.err.index("Error:") :] if fails else printed.out

    return run
