"""What leaves the report: images, rows and paper."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pypdfium2
from PIL import Image

from gamelens.runs.tables import from_csv
from tests.report.reading import INCOME, REGION, REGIONS, choose, tables, texts


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path().read_bytes()


def test_a_chart_is_saved_with_whose_numbers_it_shows(page):
    choose(page, agent="Player 1", outcome="uncoordinated")
    for chart in ("overview", "dependence", "waterfall", "response", "pairs", "settling", "payoff-main"):
        image = ElementTree.fromstring(saved(page, f"[data-chart={chart}][data-format=svg]"))
        words = "".join(image.itertext())
        assert "Player 1" in words
        assert all(label in words for label in texts(page, f"#{chart} :is(.xtitle, .ytitle)"))
        assert ("outcome uncoordinated" in words) == (chart in ("overview", "dependence", "waterfall"))
    picture = Image.open(io.BytesIO(saved(page, "[data-chart=overview][data-format=png]")))
    assert picture.width > 2000
    assert (np.array(picture.convert("RGB")) == (0x00, 0x72, 0xB2)).all(axis=2).mean() > 0.01  # the chosen bar


def test_the_filtered_rows_are_saved_and_text_stays_text(model_page, awkward):
    values, rows, _ = tables(awkward / "plain")
    choose(model_page, filter="member", **{"is": "True"})
    content = saved(model_page, "#save-rows")
    table, kept = from_csv(content), rows["member"]
    assert list(table["Row"]) == list(rows.index[kept])
    assert list(table[REGION]) == list(rows[REGION][kept])
    np.testing.assert_allclose(table[INCOME], rows[INCOME][kept], rtol=1e-6)
    np.testing.assert_allclose(table[[f"Contribution of {name}" for name in rows]], values[kept][rows.columns])
    as_written = pd.read_csv(io.BytesIO(content))
    assert set(as_written[f"'{REGION}"]) == {f"'{name}" if name[0] in "=@" else name for name in REGIONS}
    assert REGIONS[2] in "".join(
        ElementTree.fromstring(saved(model_page, "[data-chart=response][data-format=svg]")).itertext()
    )


def test_charts_are_whole_on_paper(open_report, players):
    """From a window so wide that a chart is wider than the paper."""
    page = open_report(players / "report.html", "#values=Direct", width=1500)
    last_tick = texts(page, "#curves .xtick")[-1]
    sheets = pypdfium2.PdfDocument(page.pdf(format="A5"))
    words = [sheet.get_textpage().get_text_bounded() for sheet in sheets]
    training = next(own for own in words if "mean fitness" in own)
    assert f" {last_tick}" in training.partition("Training")[2]
    assert "generation" in training
    assert "Player 0 · Direct values · bid" in words[0]
    for sheet in sheets:
        assert np.array(sheet.render().to_pil().convert("L"))[:, -2:].min() > 200  # no ink at the edge
