"""Reports that are built once, and headless Chromium with the network off."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from gamelens.workflows.explain import explain, explain_model
from gamelens.workflows.payoff import payoff
from gamelens.workflows.report import report
from gamelens.workflows.surrogate import surrogate
from tests.report.reading import INCOME, PLAIN, REGION, REGIONS

BROWSERS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
AWKWARD_MODEL = f"""
import numpy as np

def risk(rows):
    income, is_first = rows[{INCOME!r}], rows[{REGION!r}] == "=1+1"
    return np.where(income.isna(), 5, income / 1e5) + is_first * (1 + rows["member"]) + rows["prediction rate"] / 50
"""


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("Neither Chromium nor Chrome is installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_report(browser):
    context, complaints = browser.new_context(offline=True, viewport={"width": 1400, "height": 900}), []
    context.set_default_timeout(60_000)

    def opened(file, address="", width=None):
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("dialog", lambda dialog: complaints.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda own: own.url.startswith(("file:", "data:", "blob:")) or complaints.append(own.url))
        if width:
            page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri() + address)
        return page

    yield opened
    context.close()
    assert not complaints


@pytest.fixture(scope="session")
def players(default_run, tmp_path_factory):
    """A run with its report. Read only."""
    folder = shutil.copytree(default_run, tmp_path_factory.mktemp("report") / "gdd")
    surrogate(folder, agents=[0], figures=False)
    explain(folder, agents=[0, 1], figures=False)
    explain(folder, agents=[1], checkpoint=100, figures=False)
    for agent in (0, 1):
        payoff(folder, agents=[agent], among=["outsiders"], matches=100, figures=False)
    report(folder)
    return folder


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A model with text, true-or-false and missing inputs, explained in `plain` and in `grouped`. Read only."""
    folder, rng, size = tmp_path_factory.mktemp("awkward"), np.random.default_rng(0), 500
    table = {
        "prediction rate": rng.normal(size=size),
        "member": rng.random(size) < 0.4,
        REGION: rng.choice(REGIONS, size),
        INCOME: np.where(rng.random(size) < 0.2, np.nan, rng.normal(52_000, 9000, size)),
    }
    pd.DataFrame(table).to_csv(folder / "rows.csv", index=False)
    (folder / "m.py").write_text(AWKWARD_MODEL)
    for name, config in {"plain": {}, "grouped": {"groups": {"person": ["prediction rate", "member"]}}}.items():
        explain_model(f"{folder}/m.py:risk", folder / "rows.csv", folder / "out" / name, config=config, figures=False)
    report(folder / "out")
    return folder / "out"


@pytest.fixture
def page(open_report, players):
    return open_report(players / "report.html", "#values=Surrogate")


@pytest.fixture
def model_page(open_report, awkward):
    return open_report(awkward / "report.html", PLAIN)
