import os
import shutil
import sys

# Tests run in several processes at once, and spinning thread pools would fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import hypothesis
import pytest
from filelock import FileLock

from gamelens.cli import main
from gamelens.runs import store
from gamelens.workflows.evolve import evolve
from gamelens.workflows.train import train
from tests.reference import files_in

hypothesis.settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """`made_once(name, make)` is a folder that `make(folder)` fills, once for all the processes that run tests."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def made(name, make):
        with FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.made").exists():
                make(root / name)
                (root / f"{name}.made").touch()
        return root / name

    return made


@pytest.fixture(scope="session")
def default_run(made_once):
    """`gamelens evolve` with its defaults. Read only: `gdd` is a copy to write in."""
    return made_once("gdd", lambda folder: evolve(out=folder))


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


@pytest.fixture(scope="session")
def default_auction(made_once):
    return made_once("auction", lambda folder: train(out=folder))


@pytest.fixture
def auction(default_auction, tmp_path):
    return shutil.copytree(default_auction, tmp_path / "auction")


class Killed(BaseException):
    pass


@pytest.fixture
def die_at_each_write(tmp_path, monkeypatch):
    """Check that a workflow, stopped before any one of its writes and repeated, leaves the same files."""
    write, writes, fatal = store.write_whole, [], [0]

    def mortal_write(file, content):
        writes.append(file)
        if len(writes) == fatal[0]:
            raise Killed
        write(file, content)

    def check(workflow):
        monkeypatch.setattr(store, "write_whole", mortal_write)
        whole = files_in(workflow(tmp_path / "whole").folder)
        for fatal[0] in range(1, len(writes) + 1):
            writes.clear()
            with pytest.raises(Killed):
                workflow(tmp_path / str(fatal[0]))
            assert files_in(workflow(tmp_path / str(fatal[0])).folder) == whole

    return check
