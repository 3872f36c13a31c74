"""Users' code is that of its own files, as they were when it was loaded."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gamelens
from gamelens.games import play
from gamelens.runs.user_code import UserCode
from tests.reference import TINY, market, write_files

LAZY = {
    "statement": "import params",
    "from a plain folder": "from src import params",
    "by name": "import importlib; params = importlib.import_module('params')",
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evolved(folder, demand, lazy):
    params = f"DEMAND = {demand}"
    write_files({f"{folder}/g.py": market("params.DEMAND", lazy)})
    write_files({f"{folder}/params.py": params, f"{folder}/src/params.py": params})
    return gamelens.evolve(game=f"{folder}/g.py:Market", **TINY)


@pytest.mark.parametrize("line", ["from src.deep import helper", "import src.deep.helper as helper"])
def test_a_helper_in_a_folder_without_init_is_read_again_and_listed(line):
    for value in (1, 2):
        write_files({"m.py": f"{line}\nvalue = helper.VALUE", "src/deep/helper.py": f"VALUE = {value}"})
        with UserCode() as code:
            assert code.load("m.py:value") == value
        assert list(code.listed()) == ["m.py", "src/deep/helper.py"]
        assert "src" not in sys.modules


def test_a_helper_in_a_package_that_a_library_shares_is_read_again(monkeypatch):
    write_files({"site-packages/shared_name/theirs.py": "", "m.py": "from shared_name import mine\nvalue = mine.VALUE"})
    monkeypatch.syspath_prepend(Path("site-packages").resolve())
    for value in (1, 2):
        write_files({"shared_name/mine.py": f"VALUE = {value}"})
        with UserCode() as code:
            assert code.load("m.py:value") == value
    del sys.modules["shared_name"]


@pytest.mark.parametrize("lazy", LAZY.values(), ids=LAZY)
def test_each_run_is_explained_with_its_own_modules(lazy):
    path = [*sys.path]
    runs = {1: evolved("a", 1, lazy), 3: evolved("b", 3, lazy), 2: evolved("a", 2, lazy)}
    for demand, run in runs.items():
        assert run.explain(0, explained_rows=20).rows["demand"].median() == pytest.approx(demand, abs=0.3)
    assert sys.path == path
    assert "params" not in sys.modules


def test_a_runs_game_has_its_own_modules_wherever_it_is_played():
    runs = {demand: evolved(folder, demand, "import params") for folder, demand in (("a", 1), ("b", 3))}
    for demand, run in runs.items():
        rows = play(run.game, run.agents, 8, 20, 0, record=True).record.experience(0).rows
        assert np.median(rows[:, 0]) == pytest.approx(demand, abs=0.3)


def test_a_file_that_changes_between_loading_and_its_import_is_refused():
    write_files({"m.py": "def late():\n    import helper", "helper.py": "VALUE = 1"})
    with UserCode() as trained:
        trained.load("m.py:late")()
    with UserCode() as code:
        late = code.load("m.py:late")
        assert not code.changed_since(trained.listed())
    write_files({"helper.py": "VALUE = 2"})
    with pytest.raises(gamelens.InputError, match=r"helper\.py has changed"):
        late()


def test_a_library_on_the_search_path_is_no_part_of_the_source(tmp_path):
    """As `pip install --target` leaves it, with a file of the user's beside it."""
    files = {
        "shelf/library/__init__.py": "",
        "shelf/library-1.0.dist-info/RECORD": "library/__init__.py,,\n../../bin/tool,,\n",
        "shelf/mine.py": "",
        "model.py": "import library, mine\nmodel = 1\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    program = f"""
import sys
sys.path.append({str(tmp_path / "shelf")!r})
import library
from gamelens.runs.user_code import UserCode
with UserCode() as code:
    code.load({f"{tmp_path}/model.py:model"!r})
    print(*code.listed(), sys.modules["library"] is library)
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["model.py", "shelf/mine.py", "True"]
