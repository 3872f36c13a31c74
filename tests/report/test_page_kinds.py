"""Dates, colours and saved policies, as the page shows them."""

import numpy as np
import pandas as pd

import gamelens
from tests.report.reading import PLAIN, texts


def test_a_date_lies_along_a_time_axis(open_report, tmp_path):
    days = np.random.default_rng(0).permutation(900)[:40]
    start = pd.Timestamp("2020-01-01")
    rows = pd.DataFrame({"when": start + pd.to_timedelta(days, "D"), "x": days % 2 / 10})
    found = gamelens.explain_model(lambda own: (own["when"] - start).dt.days / 100 + own["x"], rows, background=rows)
    page = open_report(found.report(tmp_path / "dates.html"))
    assert texts(page, "#dependence .xtick")[::2] == [f"{day:%Y-%m-%d}" for day in rows["when"].agg(["min", "max"])]
    dots = np.array([dot.bounding_box()["x"] for dot in page.locator("#dependence .scatterlayer .point").all()])
    np.testing.assert_allclose(
        np.sort(dots - dots.min()) / np.ptp(dots), np.sort(days - days.min()) / np.ptp(days), atol=0.01
    )


def test_no_filter_changes_a_values_colour(open_report, awkward):
    def colours(address):
        page = open_report(awkward / "report.html", f"{PLAIN}{address}")
        page.select_option("#colour", "member")
        return dict(
            page.evaluate("document.getElementById('dependence').data.map((own) => [own.name, own.marker.color])")
        )

    assert colours("&filter=member&is=True")["member: True"] == colours("")["member: True"]


def test_a_policys_page_begins_with_its_return_and_is_headed_by_its_finding(open_report, tmp_path):
    policy = gamelens.load_policy(lambda seen: (seen[:, 2] > 0).astype(int), "CartPole-v1")
    page = open_report(policy.explain(explained_rows=20, background_rows=20).report(tmp_path / "policy.html"))
    assert "has a mean return of" in page.text_content("#evidence")
    assert "driven most by observation 2" in page.text_content("#headline")


def test_an_agent_opens_on_its_own_values_and_not_on_a_surrogates(open_report, players):
    assert "Direct values" in texts(open_report(players / "report.html"), ".scope")[0]
