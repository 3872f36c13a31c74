"""The report has one state, which the address mirrors."""

from urllib.parse import quote

import numpy as np
import pandas as pd

from gamelens.api.of_models import explain_model
from gamelens.workflows.report import report
from tests.report.reading import (
    INCOME,
    REGION,
    all_shown,
    assert_waterfall_shows,
    bars,
    choose,
    chosen_row,
    tables,
    texts,
)

ATTACK = quote("<img src=x onerror=alert(1)>")
UNKNOWN_ADDRESSES = [
    f"agent={ATTACK}",
    f"agent=Player+1&outcome={ATTACK}",
    f"agent=Player+1&{ATTACK}=1",
    "agent=Player+1&__proto__=x&constructor=y",
    "agent=Player+1&measure=constructor",
    "agent=Player+1&kind=toString",
    "agent=Player+1&row=200",
    "agent=Player+1&row=1.5",
    "agent=Player+1&top=-1",
    "agent=Player+1&from=3",
    "filter=opponent+1+at+t-1&to=alert(1)",
    "agent=Player+1&values=Surrogate",
    "%E0%A4%A",
]


def move(page, action):
    """Waits until the page has answered the change of address."""
    page.evaluate(
        f"new Promise((done) => {{ addEventListener('hashchange', () => done(), {{once: true}}); {action} }})"
    )


def test_back_and_forward_show_the_agent_that_the_menus_name(page, players):
    first = all_shown(page)
    choose(page, agent="Player 1")
    second = all_shown(page)
    choose(page, outcome="uncoordinated")
    third = all_shown(page)
    for step, expected in (("back", second), ("back", first), ("forward", second), ("forward", third)):
        move(page, f"history.{step}()")
        assert all_shown(page) == expected
    page.goto("about:blank")
    page.go_back()
    assert all_shown(page) == third
    _, _, labels = tables(players / "explain/agent_1")
    assert page.text_content("#count") == f"{(labels['outcome'] == 'uncoordinated').sum()} of 200 rows"
    assert page.text_content("#headline").startswith("Player 1")
    assert_waterfall_shows(page, players / "explain/agent_1")


def test_an_address_reopens_the_view_and_back_undoes_a_typed_number_at_once(page, players, open_report):
    choose(page, agent="Player 1", checkpoint="100", kind="Beeswarm", feature="opponent 1 at t-2")
    choose(page, cells="Contributions", measure="outsider score", filter="opponent 2 at t-1")
    untyped = all_shown(page)
    page.locator("#from").press_sequentially("0.21")
    move(page, "history.back()")
    assert all_shown(page) == untyped
    move(page, "history.forward()")
    page.click("[data-key=prediction]")
    page.click("#next")
    page.fill("#steps", "2")
    shown = all_shown(page)
    assert "0.21" in shown[1]
    assert all_shown(open_report(players / "report.html", page.evaluate("location.hash"))) == shown
    page.reload()
    assert all_shown(page) == shown


def test_an_unknown_or_hostile_address_opens_the_default_view(players, open_report):
    page = open_report(players / "report.html")
    default = all_shown(page)
    for address in UNKNOWN_ADDRESSES:
        move(page, f"location.hash = {address!r}")
        text, controls = all_shown(page)
        notice, _, rest = text.partition("\n\n")
        assert "default view" in notice, address
        assert [rest, controls] == default
    fresh = open_report(players / "report.html", f"#{UNKNOWN_ADDRESSES[1]}")
    assert all_shown(fresh) == all_shown(page)
    assert not fresh.locator("img").count()


def test_whose_values_they_are_stays_in_view(page):
    assert "surrogate" in page.inner_text("#caption")
    for menus, words in (
        ({}, "Player 0 · Surrogate values · bid · final checkpoint"),
        ({"values": "Direct"}, "Player 0 · Direct values · bid · final checkpoint"),
        ({"agent": "Player 1", "checkpoint": "100"}, "Player 1 · Direct values · bid · checkpoint 100"),
    ):
        choose(page, **menus)
        page.evaluate("scrollTo(0, 1500)")
        assert texts(page, ".scope") == [words] * 4
        for menu in ("#agent", "#values", "#output", "#checkpoint"):
            assert 0 <= page.locator(menu).bounding_box()["y"] < 50
            assert page.input_value(menu) in words


def test_a_filter_stays_on_its_input_in_a_view_with_groups(model_page, awkward):
    page, (_, rows, _) = model_page, tables(awkward / "plain")
    for name, level, kept in ((REGION, "north", rows[REGION] == "north"), ("member", "True", rows["member"])):
        choose(page, values="Direct [plain]", filter=name, **{"is": level})
        choose(page, values="Direct [grouped]")
        assert "person" in bars(page)
        assert (page.input_value("#filter"), page.input_value("#is")) == (name, level)
        assert page.text_content("#count") == f"{kept.sum()} of 100 rows"


def test_a_filter_on_an_input_that_another_model_lacks_is_cleared_aloud(open_report, tmp_path):
    for name, columns in {"first": ["x", "y"], "second": ["z", "x"]}.items():
        rows = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=columns)
        found = explain_model(lambda table: table.sum(axis=1), rows, background=rows, name=name)
        found.save(tmp_path / "both" / name, figures=False)
    page = open_report(report(tmp_path / "both"), "#agent=first&filter=y&from=0")
    choose(page, agent="second")
    assert "(y from 0) do not all fit" in page.inner_text("#notice")
    assert (page.input_value("#filter"), page.text_content("#count")) == ("nothing", "20 of 20 rows")


def test_the_findings_say_what_they_cover_and_the_filtered_rows_get_their_own(page, players):
    values, rows, _ = tables(players / "surrogate/agent_0")
    sizes = values[rows.columns].abs()
    first = sizes.mean().idxmax()
    assert f"driven most by {first}" in page.inner_text("#headline")
    assert not page.is_visible("#filtered")
    bounds = ((name, low) for name in rows for low in (0.3, 0.4, 0.45) if (rows[name] >= low).sum() > 2)
    name, low = next(own for own in bounds if sizes[rows[own[0]] >= own[1]].mean().idxmax() != first)
    choose(page, filter=name)
    page.fill("#from", str(low))
    leader = sizes[rows[name] >= low].mean().idxmax()
    assert next(iter(bars(page))) == leader
    assert f"({name} from {low}), {leader} moves the bid most" in page.inner_text("#filtered")
    assert "over all 200 explained rows" in page.inner_text("#findings-scope")


def test_the_waterfall_shows_a_row_in_sight(page, players):
    values, _, _ = tables(players / "surrogate/agent_0")
    page.locator("#rows tbody tr").nth(3).click()
    page.click("[data-key=prediction]")
    assert chosen_row(page) == values["prediction"].idxmin()
    page.click("#next")
    assert chosen_row(page) == values["prediction"].nsmallest(12).index[-1]
    choose(page, agent="Player 1")
    assert page.text_content("#page") == "1 of 19"
    assert chosen_row(page) == tables(players / "explain/agent_1")[0]["prediction"].idxmin()
    assert_waterfall_shows(page, players / "explain/agent_1")


def test_a_value_as_displayed_finds_its_row_and_an_empty_range_says_so(model_page):
    page = model_page
    for name in ("prediction rate", INCOME):
        choose(page, filter="nothing")
        place = texts(page, "#rows th").index(name) + 1
        shown = texts(page, f"#rows td:nth-child({place})")
        choose(page, filter=name)
        for row, value in [(row, value) for row, value in enumerate(shown) if value != "missing"][:3]:
            page.fill("#from", value)
            page.fill("#to", value)
            assert (page.text_content("#count"), chosen_row(page)) == ("1 of 100 rows", row)
    page.fill("#from", "-123456789.12")
    page.fill("#to", "-0.00001234")
    assert page.evaluate("[$('from'), $('to')].every((box) => box.scrollWidth <= box.clientWidth)")
    assert page.inner_text("#filtered").startswith(f"No row has {INCOME} from -123456789.12 to -0.00001234.")
    assert not any(map(page.is_visible, ("#overview", "#dependence", "#waterfall", "#rows")))
    page.click("#clear")
    assert page.text_content("#count") == "100 of 100 rows"
    assert page.is_visible("#overview")


def test_the_payoff_follows_the_agent_or_says_whose_it_is(page):
    choose(page, agent="Player 1")
    assert page.inner_text("#payoff-headline").startswith("Player 1 among outsiders")
    assert not page.is_visible("#payoff-whose")
    choose(page, payoff="Player 0 among outsiders")
    page.reload()
    assert page.inner_text("#payoff-headline").startswith("Player 0 among outsiders")
    assert "not of Player 1" in page.inner_text("#payoff-whose")
