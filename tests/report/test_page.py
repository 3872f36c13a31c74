"""The report in headless Chromium, with the network off."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from gamelens.explain import importance
from gamelens.report import html
from gamelens.runs.tables import from_csv, to_csv
from gamelens.workflows.explain import explain, explain_model
from gamelens.workflows.payoff import payoff
from gamelens.workflows.report import report
from gamelens.workflows.surrogate import surrogate

NAMES = ["</script><b>x", "=1+1", "$a_$", "价格"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_report(browser):
    context, complaints = browser.new_context(offline=True, viewport={"width": 1400, "height": 1400}), []

    def opened(file):
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or complaints.append(request.url))
        page.goto(file.as_uri())
        return page

    yield opened
    context.close()
    assert not complaints


@pytest.fixture(scope="module")
def run(default_run, tmp_path_factory):
    folder = shutil.copytree(default_run, tmp_path_factory.mktemp("report") / "gdd")
    surrogate(folder, agents=[0], figures=False)
    explain(folder, figures=False)
    explain(folder, agents=[1], checkpoint=100, figures=False)
    report(folder)
    return folder


@pytest.fixture
def page(open_report, run):
    return open_report(run / "report.html")


def tables(folder):
    return [from_csv((folder / f"{name}.csv").read_bytes()) for name in ("attributions", "rows", "labels")]


def click(page, selector, k):
    """As a mouse does: Plotly listens on a layer above its marks, and ignores a quick second click."""
    box = page.locator(selector).nth(k).bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*place)
    page.wait_for_timeout(350)
    page.mouse.click(*place)


def waterfall(page):
    labels, sizes = (page.locator(f"#waterfall {part}").all_text_contents() for part in (".ytick text", ".bartext"))
    return {label.rsplit(" = ", 1)[0]: float(size.split(" ±")[0]) for label, size in zip(labels, sizes, strict=True)}


def chosen_row(page):
    row = int(page.text_content("#waterfall-title").split()[1])
    assert page.text_content("tr[aria-current=true] td") == str(row)
    return row


def assert_waterfall_shows(page, folder):
    values, rows, _ = tables(folder)
    assert waterfall(page) == pytest.approx(values.loc[chosen_row(page), rows.columns].to_dict(), rel=6e-4)


def test_bars_points_and_rows_are_linked(page, run):
    folder = run / "surrogate/agent_0"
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
    assert page.evaluate("$('dependence').layout.shapes[0].yanchor") == values[third][chosen_row(page)]
    assert_waterfall_shows(page, folder)

    click(page, "#waterfall .bars .point", 0)
    assert page.text_content("#dependence .xtitle") == next(iter(waterfall(page))) != third


def test_filters_update_every_panel(page, run):
    values, rows, labels = tables(run / "surrogate/agent_0")
    page.select_option("#outcome", "uncoordinated")
    page.select_option("#filter-feature", label=rows.columns[0])
    page.fill("#filter-low", "0.35")
    kept = values.loc[(labels["outcome"] == "uncoordinated") & (rows.iloc[:, 0] >= 0.35), rows.columns]
    assert page.text_content("#count") == f"{len(kept)} of 200 rows"
    assert page.locator("#dependence .scatterlayer .point").count() == len(kept)
    assert chosen_row(page) in kept.index
    bars = page.evaluate("$('overview').data[0]")
    np.testing.assert_allclose(bars["x"], kept.abs().mean().sort_values(ascending=False))
    bootstrap = importance(kept.to_numpy(), labels["match"][kept.index].to_numpy())
    assert max(bars["error_x"]["array"]) == pytest.approx(max(bootstrap.high - bootstrap.low) / 2, rel=0.2)

    page.fill("#filter-low", "7")
    for kind in ("beeswarm", "decision", "importance"):
        page.select_option("#overview-kind", kind)
    assert (page.text_content("#count"), waterfall(page)) == ("0 of 200 rows", {})
    page.click("#clear")
    assert page.text_content("#count") == "200 of 200 rows"


def test_the_table_and_the_waterfall_work_by_keyboard(page, run):
    values, rows, _ = tables(run / "surrogate/agent_0")
    page.select_option("#cells", "contribution")
    page.focus("[data-key=prediction]")
    for key in ("Enter", "Enter", *["Tab"] * 5, "Enter", *["ArrowDown"] * 12):
        page.keyboard.press(key)
    row = chosen_row(page)
    assert row == values["prediction"].nlargest(13).index[-1]
    names, cells = (page.locator(part).all_text_contents()[3:] for part in ("#rows th", "tr[aria-current=true] td"))
    assert list(map(float, cells)) == pytest.approx(list(values.loc[row, names]), rel=6e-4)

    sizes = values.loc[row, rows.columns].sort_values(key=abs, ascending=False)
    page.fill("#threshold", str(sizes.abs().iloc[1:3].mean()))
    assert waterfall(page) == pytest.approx({**sizes[:2], "2 other features": sizes[2:].sum()}, rel=6e-4)
    page.fill("#waterfall-features", "1")
    assert list(waterfall(page)) == [sizes.index[0], "3 other features"]


def test_switches_between_values_agents_checkpoints_and_views(page, run):
    assert "Attribution error" in page.text_content("#trust")
    page.select_option("#variant", "Direct")
    assert_waterfall_shows(page, run / "explain/agent_0")
    page.select_option("#agent", "Player 1")
    page.select_option("#checkpoint", "100")
    assert_waterfall_shows(page, run / "explain/checkpoint-100/agent_1")
    values, rows, _ = tables(run / "explain/checkpoint-100/agent_1")
    page.select_option("#overview-kind", "beeswarm")
    extreme = int(values[values[rows.columns].abs().mean().idxmax()].abs().argmax())
    click(page, "#overview .scatterlayer .point", extreme)
    assert chosen_row(page) == extreme
    page.select_option("#overview-kind", "decision")
    path = page.evaluate("$('overview').data.at(-1).x")
    assert [path[0], path[-2]] == pytest.approx(list(values.loc[extreme, ["prediction", "base_value"]]))
    page.select_option("#measure", label="outsider score")
    assert page.locator("#curves .legendtext").all_text_contents() == ["Player 0", "Player 1", "Player 2"]


def test_a_bidders_other_outputs(open_report, auction):
    (result,) = explain(auction, agents=[0], figures=False)
    page = open_report(report(auction))
    page.select_option("#variant", "Direct: shading")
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


def test_nothing_to_report_names_the_command_and_other_files_are_kept(gamelens, gdd, run, tmp_path):
    assert "gamelens evolve" in gamelens("report", tmp_path / "absent", fails=True)
    assert f"gamelens surrogate {gdd}" in gamelens("report", gdd, fails=True)
    (tmp_path / "mine.html").write_text("mine")
    assert "--overwrite" in gamelens("report", run, "--out", "mine.html", fails=True)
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
