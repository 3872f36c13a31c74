"""Reading the report as it is shown, and the files that it must agree with."""

import pytest

from gamelens.runs.tables import from_csv

INCOME, REGION = "income before tax in the last fiscal year", "=region"
REGIONS = ["north", "=1+1", '<b>"south", 价格', "@home"]
PLAIN = "#values=Direct+[plain]"  # the address of that model's explanation without groups
SHOWN_DIGITS = 6e-4


def tables(folder):
    return [from_csv((folder / f"{name}.csv").read_bytes()) for name in ("attributions", "rows", "labels")]


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def click(page, selector, k):
    """As a mouse does: Plotly listens on a layer above its marks, and ignores a quick second click."""
    mark = page.locator(selector).nth(k)
    mark.evaluate("(mark) => mark.scrollIntoView({block: 'center'})")
    box = mark.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*place)
    page.wait_for_timeout(350)
    page.mouse.click(*place)


def choose(page, **menus):
    for menu, name in menus.items():
        page.select_option(f"#{menu}", name)


def bars(page):
    return dict(zip(texts(page, "#overview .ytick text"), page.evaluate("$('overview').data[0].x"), strict=True))


def waterfall(page):
    labels, sizes = texts(page, "#waterfall .ytick text"), texts(page, "#waterfall .bartext")
    return {label.split(" = ")[0]: float(size.split(" ±")[0]) for label, size in zip(labels, sizes, strict=True)}


def chosen_row(page):
    """Of the waterfall. It must be in sight in the table."""
    row = int(page.text_content("#waterfall-title").split()[1])
    assert texts(page, "tr[aria-current=true] td:first-child") == [str(row)]
    return row


def assert_waterfall_shows(page, folder):
    values, rows, _ = tables(folder)
    expected = values.loc[chosen_row(page), rows.columns].to_dict()
    assert waterfall(page) == pytest.approx(expected, rel=SHOWN_DIGITS)


ALL_SHOWN = """[
  document.querySelector("main").innerText,
  [...document.querySelectorAll("select, input")].filter((own) => own.checkVisibility()).map((own) => own.value),
]"""


def all_shown(page):
    """Every word and number, those of the charts and the controls included."""
    return page.evaluate(ALL_SHOWN)
