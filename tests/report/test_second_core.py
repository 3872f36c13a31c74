"""Figures that a second process helps to draw."""

import subprocess
import sys
import time
from functools import partial

import joblib
import matplotlib as mpl
import pandas as pd
import pytest

from gamelens.report import second_core as module
from gamelens.report.second_core import DRAWN, begin_figures, second_core
from gamelens.report.style import axes_for
from gamelens.report.training_figures import curves

pytestmark = pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")


def drawings(*titles, measure="y"):
    table = pd.DataFrame({"x": [0, 1], "line": "a", "y": [1.0, 3.0]})
    return {title: partial(curves, table, "x", "line", [measure], title, "") for title in titles}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def temporary(monkeypatch, tmp_path):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(module, "TemporaryDirectory", partial(module.TemporaryDirectory, dir=tmp_path))
    return tmp_path


def test_the_files_are_the_same_whoever_draws_them(temporary):
    batches = [drawings("a", "b"), {"local": lambda: axes_for(2, "c", "", None)[0]}, drawings("d", "e", "f")]
    alone = [begin_figures(batch)() for batch in batches]
    with second_core(), mpl.rc_context({"axes.facecolor": "red"}):
        first = begin_figures(batches[0])
        wait_until(lambda: list(temporary.rglob(DRAWN)))
        assert [finish() for finish in [first, *map(begin_figures, batches[1:])]] == alone
    assert list(temporary.iterdir()) == []


def test_an_error_in_the_second_process_is_raised_in_the_first(temporary):
    with second_core():
        finish = begin_figures(drawings("a", measure="absent") | drawings("b"))
        wait_until(lambda: list(temporary.rglob(DRAWN)))
        with pytest.raises(KeyError, match="absent"):
            finish()


def test_figures_come_although_the_second_process_dies(temporary, monkeypatch):
    takes_one_and_dies = "import os, sys; input(); os.mkdir(os.path.join(sys.argv[1], '0-0'))"
    monkeypatch.setattr(module, "WORKER", ("-c", takes_one_and_dies))
    alone = begin_figures(drawings("a", "b"))()
    with second_core():
        finish = begin_figures(drawings("a", "b"))
        wait_until(lambda: list(temporary.rglob("0-0")))
        assert finish() == alone == begin_figures(drawings("a", "b"))()


def test_the_second_process_ends_with_a_killed_command_and_leaves_nothing(temporary):
    program = f"import os, {module.__name__} as own\nwith own.second_core(): os._exit(0)"
    # The second process shares this pipe, so reading to its end waits for both.
    assert (
        subprocess.run([sys.executable, "-c", program], stderr=subprocess.PIPE, timeout=120, check=True).stderr == b""
    )
    assert list(temporary.iterdir()) == []


def test_a_command_without_matplotlib_leaves_its_last_figures_to_the_second_process(temporary):
    program = """
import sys, numpy, gamelens
from gamelens.report.second_core import begin_figures, second_core
rows = numpy.random.default_rng(0).random((9, 2))
drawings = gamelens.explain_model(lambda table: table.sum(axis=1), rows, rows).plot.drawings(None)
with second_core():
    print(*begin_figures({"a": drawings["waterfall"]})(), "matplotlib" in sys.modules)
    print(*begin_figures({"unpicklable": lambda: drawings["waterfall"]()})())
"""
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=True)
    assert output.stdout.split() == ["a.png", "a.pdf", "False", "unpicklable.png", "unpicklable.pdf"]
