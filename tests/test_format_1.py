"""Folders written in format version 1, one of each kind, go on opening whole. They are never regenerated."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import gamelens
from gamelens.runs.files import file_digest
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


@pytest.mark.parametrize("run", ["gdd", "auction"])
def test_weights_written_with_numpy_before_2_2_open(released, run):
    """There `np.savez` took `allow_pickle=False` for one more array."""
    agent = gamelens.load_agent(released / run)
    rows = np.random.default_rng(0).random((5, len(agent.feature_names)))
    file, manifest = released / run / "agents/agent_0.npz", released / run / "run.json"
    with zipfile.ZipFile(file, "a") as archive, archive.open("allow_pickle.npy", "w") as member:
        np.save(member, False)
    listed = json.loads(manifest.read_bytes())
    listed["files"]["agents/agent_0.npz"] = file_digest(file)
    manifest.write_text(json.dumps(listed))
    np.testing.assert_array_equal(gamelens.load_agent(released / run)(rows), agent(rows))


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


def test_each_replicate_of_a_released_run_is_judged_by_its_own_metrics():
    run = gamelens.train(config={"num_runs": 2}, iterations=1, rounds=100)
    released = {key: value for key, value in run.summary.items() if key != "endings"}
    is_bad = (run.metrics["run"] == 1) & (run.metrics["agent"] == run.names[2])
    metrics = run.metrics.assign(net_utility=10.0, best_response_ratio=np.where(is_bad, 0.5, 1.0))
    judged = [run.scenario.failed_agents(released, run.settings, metrics, replicate) for replicate in (0, 1)]
    assert [list(own) for own in judged] == [[], [2]]
