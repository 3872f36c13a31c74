import json

import numpy as np
import pandas as pd
import pytest

from gamelens import load_agent
from gamelens.workflows.explain import explain, explain_model
from gamelens.workflows.own_surrogate import surrogate_of_rows
from tests.cheaply import fit_small_trees, leave_out_figures
from tests.reference import brute_force_shapley, files_in

MODELS = """
def by_position(rows):
    return 2 * rows[:, 0] - rows[:, 1]

def by_name(frame):
    return {"bid": 2 * frame["a"] - frame["b"], "other": frame["c"]}

def broken(rows):
    return rows.nothing
"""
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)).round(4), columns=list("abc"))
TRUTH = ((TABLE[:10] - TABLE.mean()) * [2, -1, 0]).to_numpy()
FILES = ("--rows", "rows.csv", "--background", "background.csv")


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    leave_out_figures(monkeypatch)
    (tmp_path / "m.py").write_text(MODELS)
    TABLE[:10].to_csv("rows.csv", index=False)
    TABLE.to_csv("background.csv", index=False)
    return tmp_path


def values_in(folder, name="attributions"):
    return pd.read_csv(folder / f"{name}.csv").drop(columns=["base_value", "prediction"])


def test_a_player_is_explained_exactly(gamelens, gdd):
    assert "Exact Shapley values" in gamelens("explain", gdd, "--agent", 2)
    folder = gdd / "explain/agent_2"
    truth = brute_force_shapley(load_agent(gdd, 2), *(pd.read_csv(folder / f"{n}.csv") for n in ("rows", "background")))
    np.testing.assert_allclose(values_in(folder), truth, atol=1e-12)
    drawn = {figure.stem for figure in folder.glob("*.pdf")}
    assert drawn >= {"beeswarm", "importance", "dependence", "waterfall", "decision_subsidised"}
    before = files_in(gdd)
    assert "Already finished" in gamelens("explain", gdd, "--agent", 2)
    assert "seed was 0, now 1" in gamelens("explain", gdd, "--agent", 2, "--seed", 1, fails=True)
    assert files_in(gdd) == before


def test_one_typed_row_and_other_methods_coexist(gamelens, gdd, monkeypatch):
    leave_out_figures(monkeypatch)
    bid = load_agent(gdd, 0)([[0.1, 0.2, 0.3, 0.4]])[0]
    assert f"{bid:.4g}" in gamelens("explain", gdd, "--agent", 0, "--instance", "0.1,0.2,0.3,0.4")
    assert "needs 4" in gamelens("explain", gdd, "--instance", "0.1,0.2", fails=True)
    (sampled,) = explain(gdd, agents=[0], method="sampling", explained_rows=5, figures=False)
    assert sampled.folder == gdd / "explain/method-sampling/agent_0"
    assert pd.read_csv(sampled.folder / "stderr.csv").to_numpy().min() > 0


def test_a_users_model_from_csv_files(gamelens, own):
    assert "driven most by a" in gamelens("explain", "--model", "m.py:by_position", *FILES)
    np.testing.assert_allclose(values_in(own / "runs/explain"), TRUTH, atol=1e-12)
    (own / "m.py").write_text(MODELS.replace("2 *", "3 *"))
    gamelens("explain", "--model", "m.py:by_position", *FILES)
    np.testing.assert_allclose(values_in(own / "runs/explain"), TRUTH * [1.5, 1, 1], atol=1e-12)
    assert "the model's name changed" in gamelens("explain", "--model", "m.py:by_name", *FILES, fails=True)


def test_reordered_columns_are_matched_by_name_or_refused(own):
    TABLE[["c", "b", "a"]].to_csv("background.csv", sep=";", decimal=",", encoding="utf-8-sig")
    options = {"rows": "rows.csv", "background": "background.csv", "figures": False}
    named = explain_model("m.py:by_name", **options).folder
    np.testing.assert_allclose(values_in(named), TRUTH, atol=1e-12)
    np.testing.assert_allclose(values_in(named, "attributions_other")["c"], (TABLE - TABLE.mean())["c"][:10])
    with pytest.raises(ValueError, match="--features"):
        explain_model("m.py:by_position", out="b", **options)
    np.testing.assert_allclose(
        values_in(explain_model("m.py:by_position", out="b", features=list("abc"), **options).folder), TRUTH, atol=1e-12
    )


def test_without_a_background_the_rows_are_split_and_the_summary_says_so(own):
    result = explain_model("m.py:by_position", "background.csv", figures=False)
    assert "240 as background, 60 explained" in result.summary["notes"][0]
    both = pd.concat([pd.read_csv(result.folder / f"{name}.csv") for name in ("rows", "background")])
    assert sorted(both["a"]) == sorted(TABLE["a"])


def test_a_weighted_background(own):
    TABLE.assign(w=np.arange(300) < 7).astype({"w": int}).to_csv("background.csv", index=False)
    result = explain_model("m.py:by_position", "rows.csv", background="background.csv", weights="w", figures=False)
    np.testing.assert_allclose(values_in(result.folder), (TABLE[:10] - TABLE[:7].mean()) * [2, -1, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--model", "m.py:absent", *FILES], "defines no 'absent'"),
        (["--model", "m.py", *FILES], "FILE.py:NAME"),
        (["--model", "m.py:broken", *FILES], "AttributeError"),
        (["--model", "m.py:by_name"], "--rows"),
        (["--model", "m.py:by_name", *FILES, "--out", "."], "did not write it"),
        (["--model", "m.py:by_name", *FILES, "--output", "x"], "bid, other"),
        (["--model", "m.py:by_name", *FILES, "--budget", 5], "least"),
    ],
)
def test_mistakes_change_nothing(gamelens, own, flags, cause):
    before = files_in(own)
    assert cause in gamelens("explain", *flags, fails=True)
    assert files_in(own) == before


def test_a_surrogate_of_a_users_model_is_checked_against_it(gamelens, own, monkeypatch):
    fit_small_trees(monkeypatch, 30_000, 50)
    (own / "few.json").write_text(json.dumps({"explained_rows": 30, "background_rows": 20}))
    gamelens("surrogate", "--model", "m.py:by_position", "--rows", "background.csv", "--config", "few.json")
    folder = own / "runs/surrogate"
    truth = (pd.read_csv(folder / "rows.csv") - pd.read_csv(folder / "background.csv").mean()) * [2, -1, 0]
    error = np.linalg.norm(values_in(folder) - truth) / np.linalg.norm(truth)
    assert json.loads((folder / "summary.json").read_text())["attribution_error"] == pytest.approx(error)
    assert error < 0.05


def test_a_log_is_described_and_held_out_by_time_or_group(gamelens, own):
    rng = np.random.default_rng(0)
    user = rng.integers(40, size=2000)
    log = pd.DataFrame({"day": rng.permutation(2000), "user": user, "trait": rng.normal(size=40)[user]})
    log.assign(bid=rng.normal(size=40)[user], kind=rng.choice(["x", "y"], 2000)).to_csv("log.csv", index=False)
    printed = gamelens("surrogate", "--rows", "log.csv", "--target", "bid", "--time", "day", "--features", "trait,kind")
    assert printed.startswith("This is a description of the log")
    assert log["day"][pd.read_csv(own / "runs/surrogate/labels.csv")["row"]].min() >= 1600
    assert json.loads((own / "runs/surrogate/summary.json").read_text())["r2"] > 0.9
    # The trait only identifies the user, which holding out whole users exposes.
    grouped = surrogate_of_rows("log.csv", out="b", target="bid", group="user", features=["trait"], figures=False)
    assert grouped.summary["r2"] < 0.3
    assert "poorly" in grouped.summary["findings"][0]


def test_overwrite_spares_trained_agents_and_the_commands_own_input(gamelens, own, gdd):
    assert "gamelens evolve" in gamelens(
        "explain", "--model", "m.py:by_name", *FILES, "--out", gdd, "--overwrite", fails=True
    )
    explain_model("m.py:by_name", "background.csv", "a", figures=False)
    with pytest.raises(ValueError, match="would replace the input"):
        explain_model("m.py:by_name", "a/rows.csv", "a", overwrite=True)


@pytest.mark.parametrize(("column", "cells"), [("region", "NA,EU,,AS"), ("zip", "01234,20000,31000,00501")])
def test_cells_with_two_readings_are_asked_about_only_if_the_model_tells_them_apart(gamelens, own, column, cells):
    cells = cells.split(",") * 5
    (own / "t.csv").write_text(f"x,{column}\n" + "".join(f"{k / 8},{cell}\n" for k, cell in enumerate(cells)))
    (own / "t.py").write_text(f"typed = lambda d: d.x + 4 * (d.{column} == {cells[0]!r})\nblind = lambda d: d.x\n")
    files = {"rows": "t.csv", "background": "t.csv", "figures": False}
    with pytest.raises(ValueError, match="--verbatim"):
        explain_model("t.py:typed", **files)
    assert values_in(explain_model("t.py:typed", verbatim=True, **files).folder)[column][:2].round(9).tolist() == [
        3,
        -1,
    ]
    assert not values_in(explain_model("t.py:blind", out="b", **files).folder)[column].any()


def test_another_encoding_is_named_and_never_guessed(gamelens, own):
    TABLE.assign(c="é").to_csv("rows.csv", index=False, encoding="cp1252")
    (own / "t.py").write_text("f = lambda d: d.a * (d.c == 'é')\n", "utf-8")
    flags = ("explain", "--model", "t.py:f", "--rows", "rows.csv")
    assert "--encoding" in gamelens(*flags, fails=True)
    assert "a higher value raises" in gamelens(*flags, "--encoding", "cp1252")


@pytest.mark.parametrize(
    ("source", "flag"),
    [
        ("W = np.diag([1.0, 2, 3])\nf = lambda x: (x * (x @ W)).sum(axis=1)", "--takes"),
        (
            "import lightgbm, pandas\nt = pandas.read_csv('background.csv')[['c', 'b', 'a']]\n"
            "m = lightgbm.LGBMRegressor(verbose=-1, n_jobs=1).fit(t, t.a)\nf = lambda x: m.predict(x)",
            "--features",
        ),
    ],
)
def test_a_function_that_would_misread_its_frame_is_refused(gamelens, own, source, flag):
    (own / "t.py").write_text(f"import numpy as np\n{source}\n")
    assert flag in gamelens("explain", "--model", "t.py:f", *FILES, fails=True)
