"""What the report's panels show."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gamelens.api.of_agents import explain_agent
from gamelens.api.of_models import explain_model as explain_function
from gamelens.explain import importance
from gamelens.report import html
from gamelens.runs.tables import from_csv, to_csv
from gamelens.workflows.explain import explain, explain_model
from gamelens.workflows.payoff import payoff
from gamelens.workflows.report import report
from tests.report.reading import (
    INCOME,
    PLAIN,
    REGION,
    REGIONS,
    assert_waterfall_shows,
    bars,
    choose,
    chosen_row,
    click,
    tables,
    texts,
    waterfall,
)
from tests.unlike_games import Counts, Hands

NAMES = ["</script><b>x", "=1+1", "$a_$", "价格"]
# The texts that stick out of their chart, and those that a line runs through.
CLIPPED = """[...document.querySelectorAll(".chart text")].filter((text) => {
  const [own, chart] = [text, text.closest(".chart")].map((part) => part.getBoundingClientRect());
  return own.width && (own.left < chart.left || own.right > chart.right
    || own.top < chart.top || own.bottom > chart.bottom + 1);
}).map((text) => text.textContent)"""
CROSSED = """[...document.querySelectorAll("#waterfall .bartext")].filter((text) => {
  const own = text.getBoundingClientRect();
  return [...document.querySelectorAll("#waterfall :is(.js-line, .shapelayer path, .xgrid)")]
    .map((line) => line.getBoundingClientRect())
    .some((line) => line.right > own.left && line.left < own.right
      && line.bottom > own.top + 2 && line.top < own.bottom - 2);
}).map((text) => text.textContent)"""


def assert_is_ringed(page, chart, dot):
    boxes = (
        page.locator(f"{chart} .ring").first.bounding_box(),
        page.locator(f"{chart} .scatterlayer .point").nth(dot).bounding_box(),
    )
    ring, point = ([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] for box in boxes)
    assert ring == pytest.approx(point, abs=1)


def test_bars_points_and_rows_are_linked(page, players):
    folder = players / "surrogate/agent_0"
    values, rows, _ = tables(folder)
    third = values[rows.columns].abs().mean().nlargest(3).index[-1]
    click(page, "#overview .bars .point", 2)
    assert page.text_content("#dependence .xtitle") == page.text_content("th.chosen") == third
    np.testing.assert_array_equal(page.evaluate("$('dependence').data[0].y"), values[third])

    extreme = int(rows[third].argmax())
    click(page, "#dependence .scatterlayer .point", extreme)
    assert chosen_row(page) == extreme
    assert_waterfall_shows(page, folder)

    page.locator("#rows tbody tr:not([aria-current=true])").first.click()
    assert chosen_row(page) != extreme
    assert_is_ringed(page, "#dependence", chosen_row(page))
    assert_waterfall_shows(page, folder)

    click(page, "#waterfall .bars .point", 0)
    assert page.text_content("#dependence .xtitle") == next(iter(waterfall(page))) != third


def test_filters_update_every_panel(page, players):
    values, rows, labels = tables(players / "surrogate/agent_0")
    page.select_option("#outcome", "uncoordinated")
    page.select_option("#filter", rows.columns[0])
    page.fill("#from", "0.35")
    kept = values.loc[(labels["outcome"] == "uncoordinated") & (rows.iloc[:, 0] >= 0.35), rows.columns]
    assert page.text_content("#count") == f"{len(kept)} of 200 rows"
    assert page.locator("#dependence .scatterlayer .point").count() == len(kept)
    assert chosen_row(page) in kept.index
    assert bars(page) == pytest.approx(kept.abs().mean().to_dict())


def intervals(page):
    drawn = page.evaluate("$('overview').data[0]")
    means, errors = np.array(drawn["x"]), drawn["error_x"]
    return np.array([means - errors["arrayminus"], means + errors["array"]])


def test_intervals_are_the_bootstrap_of_the_figures(open_report, tmp_path):
    """So skewed that a symmetric interval would miss."""
    rows = pd.DataFrame(np.random.default_rng(1).normal(size=(60, 2)), columns=["x", "y"])
    found = explain_function(lambda table: np.exp(2.5 * table["x"]) + table["y"], rows, background=rows[:3] - 3)
    page = open_report(found.report(tmp_path / "report.html"))
    np.testing.assert_allclose(intervals(page), found.importance[["ci_low", "ci_high"]].T)
    choose(page, filter="y")
    page.fill("#from", "-1")
    expected = importance(found.to_frame()[found.rows["y"] >= -1].to_numpy())
    widths = expected.high - expected.low
    assert (expected.high - expected.mean)[0] > 1.3 * (expected.mean - expected.low)[0]
    assert np.abs((intervals(page) - [expected.low, expected.high]) / widths).max() < 0.07


def test_a_missing_value_is_named_drawn_and_filtered(model_page, awkward):
    page, (values, rows, labels) = model_page, tables(awkward / "plain")
    gaps = rows[INCOME].isna()
    assert texts(page, "#dependence .xtick")[-1] == "missing"
    assert page.locator("#dependence .scatterlayer .point").count() == len(rows)
    said = f"missing in {gaps.sum()} rows, where it contributes {values[INCOME][gaps].mean():+.4g}"
    assert said in page.inner_text("#dependence-note")
    choose(page, kind="Beeswarm")
    assert texts(page, "#overview .legendtext") == ["missing", "text or a group"]
    choose(page, filter=INCOME, **{"is": "missing"})
    assert page.text_content("#count") == f"{gaps.sum()} of 100 rows"
    assert texts(page, "#rows td.missing") == ["missing"] * min(11, gaps.sum())
    assert texts(page, "#waterfall .ytick")[0].endswith("= missing")

    line = int(texts(page, "tr[aria-current=true] td")[1]) + 2
    assert "from 0, without the header: row 0 is line 2" in page.inner_text("#source-note")
    assert line - 2 == labels["row"][chosen_row(page)]
    assert (awkward.parent / "rows.csv").read_text("utf-8").splitlines()[line - 1].endswith(",")


@pytest.mark.parametrize(("name", "raises"), [(REGION, REGIONS[1]), ("member", "True")])
def test_each_text_or_flag_is_named_with_its_rows_and_its_direction(model_page, awkward, name, raises):
    page, (values, rows, _) = model_page, tables(awkward / "plain")
    choose(page, feature=name)
    expected = {f"{level} ({size} rows)" for level, size in rows[name].value_counts().items()}
    assert set(texts(page, "#dependence .ytick")) == expected
    mean = values[name][rows[name].astype(str) == raises].mean()
    assert page.inner_text("#dependence-note").startswith(f"Raises the output on average: {raises} ({mean:+.4g}).")
    places = page.eval_on_selector_all(
        "#dependence .scatterlayer .point", "(all) => all.map((own) => own.getAttribute('transform'))"
    )
    assert len(set(places)) > 0.9 * len(rows)


def test_the_chart_of_checkpoints_says_why_their_own_bars_differ(page, players):
    choose(page, agent="Player 1")
    settling = from_csv((players / "explain/agent_1/settling.csv").read_bytes())
    line = page.evaluate("$('settling').data[0]")
    assert line["y"] == pytest.approx(list(settling["importance"][settling["feature"] == line["name"]]))
    assert line["y"][-1] == pytest.approx(bars(page)[line["name"]])
    assert "on the final agent's rows" in page.inner_text("#settling-note")
    assert "own bars differ, as they use the rows and the background that it meets" in page.inner_text("#settling-note")


def test_a_measure_of_the_market_has_one_line_in_a_folder_of_the_first_format(open_report, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "format_1/auction", tmp_path / "auction")
    page, metrics = open_report(report(folder)), pd.read_csv(folder / "metrics.csv")
    for measure in ("revenue", "social welfare"):
        choose(page, measure=measure)
        assert texts(page, "#curves .legendtext") == ["The same for every agent"]
    drawn = page.evaluate("[...$('curves').data.at(-1).y]")
    assert drawn == pytest.approx(list(metrics.groupby("iteration")["social_welfare"].mean()))
    choose(page, measure="net utility")
    assert texts(page, "#curves .legendtext") == list(metrics["agent"].unique())


def test_a_choice_is_ranked_whole_as_in_the_headline(open_report, tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).random((120, 2)), columns=["x", "y"])

    def pick(table):
        return np.where(table["x"] > 0.85, "a", np.where(table["y"] > 0.5, "b", "c"))

    found = explain_function(pick, rows, background=rows[:40], output="0")
    page = open_report(found.report(tmp_path / "report.html"))
    whole = sum(found.to_frame(name).abs() for name in found.outputs) / 2
    assert "driven most by y" in page.inner_text("#headline")
    assert list(bars(page)) == ["y", "x"]
    assert bars(page) == pytest.approx(whole.mean().to_dict())
    choose(page, filter="x")
    page.fill("#from", "0.7")
    assert bars(page) == pytest.approx(whole[rows["x"] >= 0.7].mean().to_dict(), rel=1e-5)
    choose(page, kind="Importance")
    assert list(bars(page)) == ["x", "y"]
    assert "of one alternative" in page.inner_text("#overview-note")


def test_dots_grow_with_frequency_and_each_alternative_has_a_response(open_report, tmp_path):
    found = explain_agent(Counts(), Hands())
    page = open_report(found.report(tmp_path / "report.html"))
    widths = page.eval_on_selector_all(
        "#dependence .scatterlayer .point", "(all) => all.map((own) => own.getBBox().width)"
    )
    assert np.corrcoef(np.square(widths), found.row_weights)[0, 1] > 0.999
    assert set(texts(page, "#response .legendtext")) == set(found.outputs)


def test_the_response_and_the_pairs_are_those_of_the_folder(page, players):
    choose(page, values="Direct")
    response, pairs = (pd.read_csv(players / f"explain/agent_0/{name}.csv") for name in ("response", "interactions"))
    assert texts(page, "#response :is(.xtitle, .ytitle)") == list(response.columns[:2])
    drawn = page.evaluate("$('response').data[0]")
    np.testing.assert_allclose([drawn[part] for part in "xyz"], response.iloc[:, :3].T, atol=1e-6)
    assert page.locator("#response .scatterlayer .point").count() == response["met"].sum()
    assert texts(page, "#pairs .ytick") == list(pairs["feature"] + "× " + pairs["partner"])  # noqa: RUF001
    assert page.evaluate("$('pairs').data[0].x") == pytest.approx(list(pairs["strength"]))
    click(page, "#pairs .bars .point", 1)
    assert texts(page, "#dependence .xtitle") == [pairs["feature"][1]]
    assert texts(page, "#dependence .cbtitle") == [pairs["partner"][1]]


def test_it_opens_on_a_minutes_reading_with_warnings_first(open_report, tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
    found = explain_function(lambda table: table["x"] + table["y"], rows, background=rows)
    lines = found.summary["findings"] = ["A warning.", *found.findings[:-1], *(f"{k} " * 30 for k in range(9))]
    page = open_report(found.report(tmp_path / "report.html"))
    opening = texts(page, "#headline, #findings li")
    assert opening + texts(page, "#more-findings li") == lines
    assert len(" ".join(opening).split()) <= 120
    assert not page.is_visible("#more-findings")


@pytest.mark.parametrize("width", [390, 1400])
def test_no_text_is_clipped_or_crossed(open_report, players, awkward, width):
    for file, address in ((players, "#values=Direct"), (awkward, f"{PLAIN}&feature=%3Dregion&kind=beeswarm")):
        page = open_report(file / "report.html", address, width)
        assert page.evaluate(CLIPPED) == page.evaluate(CROSSED) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_focus_stays_on_the_last_page(model_page):
    model_page.focus("#next")
    for _ in range(10):
        model_page.keyboard.press("Enter")
    assert model_page.text_content("#page") == "10 of 10"
    assert model_page.locator("#next:focus:not(:disabled)").count() == 1
    model_page.keyboard.press("Shift+Tab")
    model_page.keyboard.press("Enter")
    assert (model_page.text_content("#page"), model_page.evaluate("document.activeElement.id")) == (
        "9 of 10",
        "previous",
    )


def test_the_table_and_the_waterfall_work_by_keyboard(page, players):
    values, rows, _ = tables(players / "surrogate/agent_0")
    page.select_option("#cells", "Contributions")
    page.focus("[data-key=prediction]")
    for key in ("Enter", "Enter", *["Tab"] * 5, *["ArrowDown"] * 12):
        page.keyboard.press(key)
    row = chosen_row(page)
    assert row == values["prediction"].nlargest(13).index[-1]
    names, cells = (page.locator(part).all_text_contents()[3:] for part in ("#rows th", "tr[aria-current=true] td"))
    assert list(map(float, cells)) == pytest.approx(list(values.loc[row, names]), rel=6e-4)

    sizes = values.loc[row, rows.columns].sort_values(key=abs, ascending=False)
    page.fill("#threshold", str(sizes.abs().iloc[1:3].mean()))
    assert waterfall(page) == pytest.approx({**sizes[:2], "2 other features": sizes[2:].sum()}, rel=6e-4)
    page.fill("#steps", "1")
    assert list(waterfall(page)) == [sizes.index[0], "3 other features"]


def test_switches_between_values_agents_checkpoints_and_views(page, players):
    assert "Attribution error" in page.text_content("#trust")
    page.select_option("#values", "Direct")
    assert_waterfall_shows(page, players / "explain/agent_0")
    page.select_option("#agent", "Player 1")
    page.select_option("#checkpoint", "100")
    assert_waterfall_shows(page, players / "explain/checkpoint-100/agent_1")
    values, rows, _ = tables(players / "explain/checkpoint-100/agent_1")
    page.select_option("#kind", "Beeswarm")
    extreme = int(values[values[rows.columns].abs().mean().idxmax()].abs().argmax())
    click(page, "#overview .scatterlayer .point", extreme)
    assert chosen_row(page) == extreme
    page.set_viewport_size({"width": 1200, "height": 900})
    page.wait_for_selector("#overview .main-svg[width^='5']")
    assert_is_ringed(page, "#overview", extreme)
    page.select_option("#kind", "Decision")
    path = page.evaluate("$('overview').data.at(-1).x")
    assert [path[0], path[-2]] == pytest.approx(list(values.loc[extreme, ["prediction", "base_value"]]))
    page.select_option("#measure", label="outsider score")
    assert page.locator("#curves .legendtext").all_text_contents() == ["Player 0", "Player 1", "Player 2"]


def test_a_bidders_other_outputs(open_report, auction):
    (result,) = explain(auction, agents=[0], figures=False)
    page = open_report(report(auction))
    assert page.input_value("#output") == "bid"
    page.select_option("#output", "shading")
    assert "the shading is driven" in page.text_content("#headline")
    shading = pd.read_csv(result.folder / "attributions_shading.csv").filter(like="feature")
    assert waterfall(page) == pytest.approx(shading.loc[0].to_dict(), rel=6e-4)


def test_users_text_stays_text_and_a_sample_is_named(open_report, tmp_path, monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=NAMES).assign(kind=NAMES * 15)
    (tmp_path / "rows.csv").write_bytes(to_csv(table))
    (tmp_path / "m.py").write_text(
        f"globals()[{NAMES[0]!r}] = lambda f: f.iloc[:, :4].sum(axis=1) + (f.kind == '=1+1')"
    )
    folder = explain_model(f"{tmp_path}/m.py:{NAMES[0]}", tmp_path / "rows.csv", tmp_path / "out").folder
    for file in folder.glob("*.csv"):
        assert not any(
            cell.startswith("=") for line in file.read_text("utf-8").splitlines() for cell in line.split(",")
        )
    monkeypatch.setattr(html, "MOST_CELLS_EACH", 40)
    page = open_report(report(folder))
    assert page.input_value("#agent") == NAMES[0]
    assert set(page.locator("#overview .ytick text").all_text_contents()) == set(waterfall(page)) == {*NAMES, "kind"}
    assert set(NAMES) < set(page.locator("#rows th").all_text_contents())
    assert "random sample of 8 of the 12" in page.text_content("#trust")
    assert_waterfall_shows(page, folder)


def test_nothing_to_report_names_the_command_and_other_files_are_kept(gamelens, gdd, players, tmp_path):
    assert "gamelens evolve" in gamelens("report", tmp_path / "absent", fails=True)
    assert f"gamelens surrogate {gdd}" in gamelens("report", gdd, fails=True)
    (tmp_path / "mine.html").write_text("mine")
    assert "--overwrite" in gamelens("report", players, "--out", "mine.html", fails=True)
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_payoffs_have_a_section_even_without_other_explanations(open_report, gdd):
    groups = {NAMES[0]: [0, 2], NAMES[1]: [1, 3]}
    (inputs,) = payoff(gdd, agents=[1], among=["outsiders"], config={"groups": groups}, matches=500, figures=False)
    (agents,) = payoff(gdd, of="agents", matches=64, figures=False)
    page = open_report(report(gdd))
    assert page.inner_text("#payoff-headline") == inputs.summary["findings"][0]
    assert set(NAMES[:2]) < set(page.locator("#payoff-main .ytick").all_text_contents())
    assert page.locator("#payoff-shares .point").count() == 4
    assert not page.is_visible("#overview")
    page.select_option("#payoff", label="The agents at their own table")
    assert page.inner_text("#payoff-headline") == agents.summary["findings"][0]
    assert page.locator("#payoff-main .heatmap-label").count() == 12
    assert not page.is_visible("#payoff-shares")
