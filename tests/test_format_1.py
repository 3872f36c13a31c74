"""Folders written in format version 1, one of each kind, go on opening whole. They are never regenerated."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import gamelens
from gamelens.runs.folder import RunFolder
from gamelens.runs.tables import from_csv
from gamelens.workflows.compare import compare
from gamelens.workflows.explain import explain
from gamelens.workflows.report import report
from gamelens.workflows.tournament import tournament
from tests.reference import files_in


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "released")


def test_every_file_of_every_kind_is_read(released):
    folders = [RunFolder(manifest.parent) for manifest in released.rglob("run.json")]
    assert {folder.kind for folder in folders} == {
        "evolve",
        "train",
        "explain",
        "surrogate",
        "tournament",
        "compare",
        "study",
    }
    assert all(folder.read(name) for folder in folders for name in folder.manifest["files"])
    assert compare([released / "studies/sweep"], released / "again", figures=False).summary["conditions"]


@pytest.mark.parametrize(("run", "agent"), [("gdd", 0), *(("auction", k) for k in range(4))])
def test_saved_agents_act_as_they_did(released, run, agent):
    explained = RunFolder(released / run / f"explain/agent_{agent}")
    rows, then = (from_csv(explained.read(name)) for name in ("rows.csv", "attributions.csv"))
    np.testing.assert_allclose(gamelens.load_agent(released / run, agent)(rows), then["prediction"], rtol=1e-9)


@pytest.mark.parametrize("run", ["gdd", "auction"])
def test_later_commands_work_on_them(released, run):
    assert "Plotly" in report(released / run).read_text("utf-8")
    assert explain(released / run, released / "a", agents=[0], explained_rows=3, figures=False)[0].summary["importance"]
    assert tournament([released / run], released / "b", entrants=["none"], matches=2, figures=False).summary[
        "standings"
    ]


def test_a_file_cut_short_gives_the_same_result_or_is_named(released):
    run = released / "gdd"
    whole = report(run, released / "whole.html").read_bytes()
    for name, content in files_in(run).items():
        (run / name).write_bytes(content[: len(content) // 2])
        try:
            outcome = report(run, released / "again.html").read_bytes() == whole
        except gamelens.InputError as error:
            outcome = str(run / name) in str(error)
        assert outcome, name
        (run / name).write_bytes(content)
