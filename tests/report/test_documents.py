"""The reports of tournaments, comparisons and studies."""

import base64
import io
import json
import re
import shlex
import shutil
import zipfile
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gamelens
from gamelens.cli import main
from gamelens.errors import InputError
from gamelens.report import document
from gamelens.runs.folder import RunFolder, sealed_manifest
from gamelens.runs.store import Contents, Earlier, Request, store
from gamelens.runs.tables import to_csv
from gamelens.studies.results import COLUMNS
from gamelens.workflows.report import report
from gamelens.workflows.tournament import tournament

TESTS = Path(__file__).parents[1]
# Their moves are fixed, so the payoffs follow from the dilemma's table.
ENTRANTS = {"<script>alert(1)</script>": "defector", "007": "cooperator", "=1+1": "cooperator"}


def text_of(file):
    body = file.read_text("utf-8").partition("<body")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def downloads(file):
    links = re.findall(r'download="([^"]+)" href="data:[^,]+,([^"]+)"', file.read_text("utf-8"))
    return {name: base64.b64decode(content) for name, content in links}


def rewrite_manifest(folder, **entries):
    (folder / "run.json").write_bytes(sealed_manifest(RunFolder(folder).manifest | entries))


@pytest.fixture(scope="module")
def played():
    return gamelens.run_tournament("dilemma", ENTRANTS, matches=2, rounds=5)


@pytest.fixture(scope="module")
def saved(played, tmp_path_factory):
    return played.save(tmp_path_factory.mktemp("documents") / "played")


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "played")


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(TESTS / "format_1", tmp_path / "runs")


def test_a_tournament_in_a_browser_wide_narrow_by_keyboard_and_on_paper(folder, open_report):
    page = open_report(report(folder))
    assert page.inner_text(".headline").startswith("<script>alert(1)</script> earns most, with 3.667 (3.667 to")
    standings = page.locator("[data-file='standings.csv']")
    assert standings.locator("th").all_inner_texts()[:3] == ["Entrant", "Mean payoff per round", "95% interval"]
    assert standings.locator("td:nth-child(1)").all_inner_texts() == list(ENTRANTS)
    assert standings.locator("td:nth-child(2)").all_inner_texts() == ["3.667", "2.000", "2.000"]
    assert page.locator("script").count() == 0

    for _ in range(page.locator("nav a").count() + 2):  # past the contents and the first figure
        page.keyboard.press("Tab")
    with page.expect_download() as saving:
        page.keyboard.press("Enter")
    assert saving.value.suggested_filename == "standings.csv"
    assert "\n'=1+1,2.0," in saving.value.path().read_text()

    for media, width in (("screen", 390), ("print", 680)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        images = page.evaluate("[...document.images].map(i => [i.naturalWidth, i.getBoundingClientRect().right])")
        assert len(images) == len(list(folder.glob("*.png"))) > 4
        assert all(pixels > width >= right for pixels, right in images)


def test_every_table_and_figure_can_be_saved_as_the_folder_holds_it(folder):
    ours = {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix in (".csv", ".pdf")}
    offered = downloads(report(folder))
    assert json.loads(offered.pop("settings.json"))["matches"] == 2
    assert offered == ours


def test_a_result_in_memory_has_a_report_that_names_no_false_winner(tmp_path):
    tied = gamelens.run_tournament("dilemma", {"007": "tit-for-tat", "1.50": "grudger"}, matches=2, rounds=3)
    shown = text_of(tied.report(tmp_path / "tied.html"))
    assert "007 heads the standings" in shown
    assert "do not establish which of 007 and 1.50 earns most" in shown
    assert "1.50 3.000 3.000 to 3.000" in shown
    assert "Seat 0 Seat 1" in shown and " 007 1.50 3.000 3.000 " in shown
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(InputError, match="no gamelens report"):
        report(TESTS / "format_1/tournament", tmp_path / "mine.html")


def test_edited_and_missing_files_are_left_out_and_named_first(folder):
    (folder / "standings.csv").write_text("entrant,mean_payoff\nforged,9\n")
    (folder / "fixation.png").unlink()
    (folder / "mine.csv").write_text("stranger\n1\n")
    with pytest.warns(UserWarning, match="left out"):
        shown = text_of(report(folder))
    assert "forged" not in shown and "stranger" not in shown
    assert shown.index("standings.csv was changed") < shown.index("earns most")
    assert "fixation.png is missing" in shown


@pytest.mark.parametrize("name", ["summary.json", "run.json"])
def test_an_edited_summary_or_manifest_is_refused(folder, name):
    (folder / name).write_text((folder / name).read_text().replace('"matches": 2', '"matches": 2000'))
    with pytest.raises(InputError, match=f"{name} .*changed"):
        report(folder)


def test_an_unfinished_folder_is_refused_alone_and_named_among_others(released):
    rewrite_manifest(released / "tournament", finished=False)
    with pytest.raises(InputError, match="has not finished"):
        report(released / "tournament")
    with pytest.warns(UserWarning):
        shown = text_of(report(released))
    assert "runs/tournament is left out" in shown
    assert "2 results" in shown and "Standings" not in shown


def test_long_tables_are_cut_on_the_page_and_whole_in_the_download(played, tmp_path, monkeypatch):
    lineups = played.tables["lineups"].sample(20_000, replace=True, random_state=0)
    monkeypatch.setitem(played.tables, "lineups", lineups)
    large = played.save(tmp_path / "large", figures=False)
    file = report(large)
    assert "The first 200 of 20,000 rows" in text_of(file)
    assert file.stat().st_size < (large / "lineups.csv").stat().st_size / 2
    assert zipfile.ZipFile(io.BytesIO(downloads(file)["lineups.csv.zip"])).read("lineups.csv") == to_csv(lineups)
    monkeypatch.setattr(document, "LARGEST_ZIPPED", 100)
    assert "lineups.csv is too large for this page" in text_of(report(large))


def test_the_command_on_the_page_gives_the_same_tournament(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tournament(out="first", game="dilemma", entrants=["random"], matches=3, seed=5, figures=False)
    file = report("first")
    Path("settings.json").write_bytes(downloads(file)["settings.json"])
    command = shlex.split(unescape(re.search("<pre>(.*)</pre>", file.read_text("utf-8"))[1]))
    monkeypatch.setattr("sys.argv", command)
    with pytest.raises(SystemExit, match="0"):
        main()
    assert Path("runs/tournament/standings.csv").read_bytes() == Path("first/standings.csv").read_bytes()


def test_released_folders_share_a_page_that_names_the_runs_it_leaves_out(released):
    with pytest.warns(UserWarning, match="runs/auction and runs/gdd"):
        shown = text_of(report(released))
    assert "3 results" in shown
    assert "fair heads the standings, with 0.3333 (0.3333 to 0.3333) per round" in shown
    assert "gdd all 0 opponent 1 at t-1 0.01856 no no" in shown
    assert "Read first gdd failed to train" in shown
    assert "With one seed there are no intervals" in shown
    assert shown.count("An earlier gamelens wrote this") == 3


def test_a_run_with_a_tournament_says_what_is_left_out_and_what_is_stale(tmp_path):
    run = shutil.copytree(TESTS / "format_2/dilemma", tmp_path / "dilemma")
    with pytest.warns(UserWarning, match="dilemma/tournament is left out"):
        assert "dilemma/tournament is left out" in report(run).read_text("utf-8")
    shutil.rmtree(run / "explain")
    with pytest.warns(UserWarning, match="no finished explanation"):
        shown = text_of(report(run))
    assert "grudger 3.000 3.000 to 3.000 100.0%" in shown and "other agents" not in shown
    for file in run.glob("*.*"):
        file.unlink()
    shutil.copytree(TESTS / "format_1/gdd", run, dirs_exist_ok=True)
    assert "The run dilemma now holds other agents" in text_of(report(run / "tournament"))


def study_folder(path, readings, verdicts=(), failed=None):
    failures = [f"Failed, and left out: {name}: {why}" for name, why in (failed or {}).items()]
    summary = {"seeds": [0, 1, 2], "verdicts": verdicts, "failed": failed or {}, "findings": ["A study.", *failures]}
    files = {"results.csv": to_csv(pd.DataFrame(readings, columns=COLUMNS))}
    files |= {"verdicts.csv": to_csv(verdicts)} if verdicts else {}
    contents = Contents(files, summary | {"measures": {"payoff": "Payoff per round"}}, finished=not failed)
    request = Request("study", {"study": "mine", "seeds": [0, 1, 2]}, Earlier.CONTINUED)
    return store(path, request, lambda _: contents).folder


def test_a_sweep_shows_student_intervals_and_its_failures_first(tmp_path):
    values = {"a=1": [1.0, 2.0, 4.0], "=b": [5.0, 5.5, 6.0]}
    readings = [(name, seed, "payoff", None, None, x) for name, own in values.items() for seed, x in enumerate(own)]
    with pytest.warns(UserWarning, match="unfinished"):
        file = report(study_folder(tmp_path / "mine", readings, failed={"a=3, seed 0": "it broke"}))
    shown = text_of(file)
    for name, own in values.items():
        low, high = stats.t.interval(0.95, 2, np.mean(own), stats.sem(own))
        assert f"{name} {np.mean(own):.3f} {low:.3f} to {high:.3f} 3" in shown
    assert re.search(r"is highest with =b, at 5.50 .*, and lowest with a=1, at 2.33 .* These intervals overlap", shown)
    assert shown.index("This study is unfinished") < shown.index("it broke") < shown.index("A study.")
    assert b"\n'=b,5.5," in downloads(file)["payoff_means.csv"]


def test_a_study_opens_on_the_claims_that_fail(tmp_path):
    common = {"paper_verdict": "claimed", "seeds": 3, "statistic": "gap", "rule": "above 0"}
    verdicts = [
        {"statement": "Large", "verdict": "supported", "estimate": 2500.5, "ci_low": 2e3, "ci_high": 3e3, **common},
        {
            "statement": "Small",
            "verdict": "not supported",
            "estimate": -2e-3,
            "ci_low": -3e-3,
            "ci_high": -1e-3,
            **common,
        },
    ]
    curve = [("a", seed, "error", "x", step, 1.0 + seed) for seed in range(3) for step in (10, 20)]
    shown = text_of(report(study_folder(tmp_path / "mine", curve, verdicts)))
    assert "Of 2 claims: 1 supported and 1 not supported. Not supported: Small. Supported: Large." in shown
    assert "Small not supported -0.002000 -0.003000 to -0.001000 above 0" in shown
    assert "Large supported 2500 2000 to 3000" in shown
    assert "a x 20 2.000 " in shown
    assert "gamelens study mine --seeds 3 --seed 0" in shown
