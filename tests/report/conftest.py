"""Reports that are built once, and headless Chromium with the network off."""

import shutil
from itertools import count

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


class Tabs:
    """Tests share them, since a new tab costs more than most tests do."""

    def __init__(self, context, blank):
        self.context, self.blank, self.complaints = context, blank, []

    def tab(self, number):
        if number == len(self.context.pages):
            page, complain = self.context.new_page(), self.complain
            page.on("console", lambda message: complain(message.text))
            page.on("pageerror", lambda error: complain(error))
            page.on("dialog", lambda dialog: complain(dialog.message) or dialog.dismiss())
            page.on("request", lambda own: own.url.startswith(("file:", "data:", "blob:")) or complain(own.url))
        return self.context.pages[number]

    def complain(self, what):
        self.complaints.append(what)

    def clear(self):
        for page in self.context.pages:
            page.goto(self.blank.as_uri())
            page.emulate_media(media="null")
            page.mouse.move(0, 0)
        complaints, self.complaints = self.complaints, []
        return complaints


@pytest.fixture(scope="module")
def tabs(tmp_path_factory):
    if not (program := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("Neither Chromium nor Chrome is installed")
    (blank := tmp_path_factory.mktemp("tabs") / "blank.html").touch()
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=program).new_context(offline=True)
        context.set_default_timeout(60_000)
        yield Tabs(context, blank)


@pytest.fixture
def open_report(tabs):
    numbers = count()

    def opened(file, address="", width=None):
        page = tabs.tab(next(numbers))
        page.set_viewport_size({"width": width, "height": 800} if width else {"width": 1400, "height": 900})
        page.goto(file.as_uri() + address)
        return page

    yield opened
    assert not tabs.clear()


@pytest.fixture(scope="session")
def players(default_run, made_once):
    """A run with its report. Read only."""

    def make(folder):
        shutil.copytree(default_run, folder)
        surrogate(folder, agents=[0], figures=False)
        explain(folder, agents=[0, 1], figures=False)
        explain(folder, agents=[1], checkpoint=100, figures=False)
        for agent in (0, 1):
            payoff(folder, agents=[agent], among=["outsiders"], matches=100, figures=False)
        report(folder)

    return made_once("players", make)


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
