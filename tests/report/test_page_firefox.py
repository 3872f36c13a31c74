"""History, export and missing values in Firefox, where there is one."""

import shutil
import socket
from xml.etree import ElementTree

import pytest
from PIL import Image

from gamelens.runs.tables import from_csv
from tests.report.reading import ALL_SHOWN, INCOME, PLAIN, REGION, tables

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="Firefox is not installed")
marionette = pytest.importorskip("marionette_driver")
IN_CHOSEN_FOLDER = 2
PATIENCE = 30  # seconds


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    prefs = {
        "browser.download.folderList": IN_CHOSEN_FOLDER,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    workspace = str(tmp_path_factory.mktemp("firefox"))
    driver = marionette.marionette.Marionette(
        bin=PROGRAM, port=port, headless=True, prefs=prefs, workspace=workspace, gecko_log=f"{workspace}/gecko.log"
    )
    driver.start_session()
    yield driver
    driver.cleanup()


def choose(firefox, menu, name):
    firefox.find_element("css selector", f'#{menu} option[value="{name}"]').click()


def texts(firefox, selector):
    return [own.get_property("textContent") for own in firefox.find_elements("css selector", selector)]


def all_shown(firefox):
    return firefox.execute_script(f"return {ALL_SHOWN}")


def wait_until(firefox, holds):
    return marionette.Wait(firefox, timeout=PATIENCE).until(lambda _: holds())


def test_history(firefox, players):
    firefox.navigate((players / "report.html").as_uri())
    choose(firefox, "agent", "Player 1")
    unfiltered = all_shown(firefox)
    choose(firefox, "outcome", "uncoordinated")
    filtered = all_shown(firefox)
    assert "Player 1: the bid" in filtered[0]
    assert "outcome uncoordinated" in filtered[0]
    firefox.go_back()
    wait_until(firefox, lambda: all_shown(firefox) == unfiltered)
    firefox.go_forward()
    wait_until(firefox, lambda: all_shown(firefox) == filtered)
    firefox.refresh()
    assert all_shown(firefox) == filtered
    firefox.navigate("about:blank")
    firefox.go_back()
    assert all_shown(firefox) == filtered


def test_missing_values_and_export(firefox, awkward, downloads):
    _, rows, _ = tables(awkward / "plain")
    gaps = rows[INCOME].isna()
    firefox.navigate((awkward / "report.html").as_uri() + PLAIN)
    assert texts(firefox, "#dependence .xtick")[-1] == "missing"
    choose(firefox, "filter", INCOME)
    choose(firefox, "is", "missing")
    assert texts(firefox, "#count") == [f"{gaps.sum()} of 100 rows"]
    assert texts(firefox, "#rows td.missing") == ["missing"] * min(11, gaps.sum())

    def saved(button, extension):
        firefox.find_element("css selector", button).click()
        return wait_until(firefox, lambda: [own for own in downloads.glob(f"*.{extension}") if own.stat().st_size])[0]

    table = from_csv(saved("#save-rows", "csv").read_bytes())
    assert list(table[REGION]) == list(rows[REGION][gaps])
    assert table[INCOME].isna().all()
    image = ElementTree.parse(saved("[data-chart=dependence][data-format=svg]", "svg"))
    assert "is missing" in "".join(image.getroot().itertext())
    with Image.open(saved("[data-chart=dependence][data-format=png]", "png")) as picture:
        assert picture.convert("L").getextrema() == (0, 255)
