import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gamelens import load
from gamelens.errors import InputError
from gamelens.workflows.evolve import evolve
from tests.reference import files_in

SMALL = {"generations": 6, "population": 6, "checkpoint_every": 2, "rounds": 8}


def test_a_run_that_dies_at_any_write_resumes_to_the_same_files(die_at_each_write):
    die_at_each_write(lambda out: evolve(SMALL | {"players": 2}, out, figures=False))


def test_the_script_resumes_after_a_kill(tmp_path):
    settings = SMALL | {"generations": 60, "checkpoint_every": 10}
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    script = Path(__file__).parents[2] / "scripts" / "evolve_gdd.py"
    with subprocess.Popen([sys.executable, script, "--config", "settings.json"], cwd=tmp_path) as process:
        while not (tmp_path / "runs/gdd/agents/checkpoint_30").exists():
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    assert not json.loads((tmp_path / "runs/gdd/run.json").read_text())["finished"]
    (tmp_path / "runs/gdd/agents/checkpoint_20/search.npz").write_bytes(b"cut short")
    resumed, whole = (evolve(settings, tmp_path / out, figures=False).folder for out in ("runs/gdd", "whole"))
    assert files_in(resumed) == files_in(whole)


def test_a_finished_run_stays_as_it_is(gamelens, gdd):
    before = files_in(gdd)
    assert "Already finished" in gamelens("evolve", "--out", gdd, "--config", gdd / "run.json")
    assert "subsidy was 0.1, now 0.05" in gamelens("evolve", "--out", gdd, "--subsidy", 0.05, fails=True)
    assert "players" in gamelens("evolve", "--out", gdd, "--players", 1, "--overwrite", fails=True)
    assert files_in(gdd) == before


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--players", 1], "players"),
        (["--subsidy", "nan"], "subsidy"),
        (["--seed", -1], "seed"),
        (["--generations", 0], "generations"),
        (["--objective", "kind"], "field, team, selfish"),
        (["--players", 100, "--memory", 100], "limit"),
        (["--config", "absent.json"], "absent.json"),
    ],
)
def test_impossible_settings_write_nothing(gamelens, tmp_path, flags, cause):
    assert cause in gamelens("evolve", *flags, fails=True)
    assert not list(tmp_path.iterdir())


def test_another_versions_work_is_never_continued_by_other_learners(tmp_path, monkeypatch):
    def stop(task, done, total):
        if done == 5:
            raise KeyboardInterrupt

    with monkeypatch.context() as earlier:
        earlier.setattr("gamelens.runs.store._versions", lambda: {"gamelens": "0.1.0"})
        earlier.setattr("gamelens.games.dollar_objectives.AIM_WEIGHT", -1.0)
        finished = evolve(SMALL, tmp_path / "finished", figures=False)
        for objective in ("field", "team"):
            with pytest.raises(KeyboardInterrupt):
                evolve(SMALL, tmp_path / objective, objective=objective, figures=False, progress=stop)
    assert "another version" in evolve(SMALL, finished.folder, figures=False).remarks[0]
    load(finished.folder).save(tmp_path / "copy", figures=False)
    assert "another version" in evolve(SMALL, tmp_path / "copy", figures=False).remarks[0]
    before = files_in(tmp_path / "field")
    with pytest.raises(InputError, match="another result"):
        evolve(SMALL, tmp_path / "field", objective="field", figures=False)
    assert files_in(tmp_path / "field") == before
    unchanged, whole = (evolve(SMALL, tmp_path / out, objective="team", figures=False) for out in ("team", "whole"))
    assert unchanged.summary == whole.summary
