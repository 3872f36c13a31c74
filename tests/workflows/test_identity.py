"""A folder records all that its result depends on, and is known again by that."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gamelens
from gamelens.games import DivideTheDollar
from gamelens.runs.files import digest, file_digest
from gamelens.workflows.compare import compare
from gamelens.workflows.evolve import evolve
from gamelens.workflows.explain import explain
from gamelens.workflows.study import study
from tests.reference import TINY, files_in, market, write_files

FEW = {"explained_rows": 10, "background_rows": 10}
GAME = "g.py:Market"


@pytest.fixture(autouse=True)
def game_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files({"g.py": "import params\n" + market("params.DEMAND"), "params.py": "DEMAND = 1"})


def as_first_format(folder, rewritten):
    """As release 0.1.0 would have left it: without `source`, and with these files as it wrote them."""
    manifest = json.loads((folder / "run.json").read_text())
    manifest = {key: value for key, value in manifest.items() if key not in ("source", "scenario", "seal")}
    manifest["settings"]["digests"] = {"the game's file": file_digest(Path("g.py"))}
    for name, text in rewritten.items():
        (folder / name).write_bytes(text.encode())
        manifest["files"][name] = digest(text.encode())
    (folder / "run.json").write_text(json.dumps(manifest | {"format_version": 1}))


@pytest.mark.parametrize("table", ["rows", "background"])
def test_an_explanation_on_a_table_in_memory_is_not_the_default_one(table):
    run = gamelens.evolve(**TINY)
    run.save("run", figures=False)
    run.explain(0, **{table: np.full((3, 4), 0.9)}, **FEW).save("run/explain/agent_0", figures=False)
    with pytest.raises(gamelens.InputError, match=f"{table} changed"):
        explain("run", agents=[0], figures=False, **FEW)


def test_a_file_of_rows_counts_as_it_was_when_it_was_explained():
    run = gamelens.evolve(**TINY)
    run.save("run", figures=False)
    rows = pd.DataFrame(np.full((1, 4), 0.2), columns=run.agents[0].feature_names)
    rows.to_csv("rows.csv", index=False)
    found = run.explain(0, rows="rows.csv", **FEW)
    (rows * 2).to_csv("rows.csv", index=False)
    found.save("found/agent_0", figures=False)
    with pytest.raises(gamelens.InputError, match="rows changed"):
        explain("run", "found", agents=[0], rows="rows.csv", figures=False, **FEW)


def test_a_built_in_game_given_as_an_object_records_its_rules():
    for seed, subsidy in enumerate((0, 0.3)):
        evolve(out=f"run{seed}", game=DivideTheDollar(subsidy=subsidy), seed=seed, figures=False, **TINY)
    assert gamelens.load("run1").game.subsidy == gamelens.load("run1", DivideTheDollar(subsidy=0.3)).game.subsidy == 0.3
    assert len(compare(["run0", "run1"], figures=False, **FEW).summary["conditions"]) == 2
    with pytest.raises(gamelens.InputError, match=r"subsidy is 0\.3"):
        gamelens.load("run1", DivideTheDollar())
    with pytest.raises(gamelens.InputError, match="contradict"):
        gamelens.evolve(game=DivideTheDollar(), subsidy=0.3, **TINY)


def test_a_variant_of_a_built_in_game_stays_the_users_and_records_its_rules():
    class Variant(DivideTheDollar):
        pass

    altered = DivideTheDollar()
    altered.step = altered.step
    assert gamelens.evolve(game=altered, **TINY).game is altered
    gamelens.evolve(game=Variant(subsidy=0.3), **TINY).save("run", figures=False)
    assert type(gamelens.load("run", Variant(subsidy=0.3)).game) is Variant
    with pytest.raises(gamelens.InputError, match=r"subsidy is 0\.3"):
        gamelens.load("run", Variant())


def test_runs_on_other_source_are_other_conditions():
    for seed, demand in enumerate((1, 1, 3)):
        write_files({"params.py": f"DEMAND = {demand}"})
        evolve(out=f"run{seed}", game=GAME, seed=seed, figures=False, **TINY)
    result = compare(["run0", "run1", "run2"], game=GAME, edited_game=True, figures=False, **FEW)
    conditions = pd.read_csv(result.folder / "importance_by_run.csv").groupby("seed")["condition"].first()
    assert conditions.tolist() == ["source=version 1", "source=version 1", "source=version 2"]


def test_a_released_run_on_a_users_game_is_confirmed_by_its_values_and_can_be_copied():
    first = evolve(game=GAME, figures=False, **TINY)
    released = {key: value for key, value in first.summary.items() if key != "shared_network"} | {"findings": ["Old."]}
    as_first_format(first.folder, {"summary.json": json.dumps(released, sort_keys=True)})
    before = files_in(first.folder)
    assert evolve(game=GAME, figures=False, **TINY).reused
    assert files_in(first.folder) == before
    gamelens.load(first.folder, GAME).save("copy", figures=False)
    assert gamelens.load("copy", GAME).summary == released
    assert evolve(out="copy", game=GAME, figures=False, **TINY).reused
    as_first_format(first.folder, {"summary.json": json.dumps(first.summary | {"mean_payoffs": [0, 0]})})
    with pytest.raises(gamelens.InputError, match="another result"):
        evolve(game=GAME, figures=False, **TINY)
    write_files({"g.py": market("3")})
    with pytest.raises(gamelens.InputError, match=r"g\.py has changed"):
        gamelens.load("copy", GAME)


def test_a_released_sweep_is_confirmed_wherever_its_jobs_lie():
    Path("sweep.json").write_text(json.dumps({"command": "evolve", "seeds": 1, "settings": TINY}))
    (first,) = study(["sweep.json"], game=GAME, workers=1, figures=False)
    names = ("runs.csv", "summary.json")
    as_first_format(first.folder, {name: (first.folder / name).read_text().replace("evolve-", "x-") for name in names})
    (again,) = study(["sweep.json"], game=GAME, workers=1, figures=False)
    assert again.reused
    assert "x-" in again.summary["runs"][0]


def test_a_loaded_run_says_that_its_folder_was_replaced():
    run = gamelens.load(evolve(figures=False, **TINY).folder)
    evolve(seed=1, overwrite=True, figures=False, **TINY)
    with pytest.raises(gamelens.InputError, match="replaced"):
        run.agent(0)


@pytest.mark.parametrize("finished", [True, False], ids=["replaced", "resumed"])
def test_a_note_in_a_manifest_is_kept(finished):
    folder = evolve(figures=False, **TINY).folder
    assert not evolve(overwrite=True, figures=False, **TINY).remarks
    manifest = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(manifest | {"note": "mine", "finished": finished}))
    (remark,) = evolve(overwrite=finished, figures=False, **TINY).remarks
    assert "run-edited.json" in remark
    assert json.loads((folder / "kept/run-edited.json").read_text())["note"] == "mine"
