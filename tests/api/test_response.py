"""The figure and the table of a response."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import gamelens
from tests.plain_models import AWKWARD, FEW, TABLE, awkward, product
from tests.unlike_games import Clock, FearsRock, Hands, Offers, takes_above


def test_every_type_of_column_can_be_drawn():
    of_awkward = gamelens.explain_model(awkward, AWKWARD, **FEW)
    pairs = [("size", "age"), ("day", "size"), ("flag", "size"), ("city", "tier"), ("rooms",), ("day",)]
    for names in pairs:
        of_awkward.plot.response(*names).draw_without_rendering()
    ticks = of_awkward.plot.response("size").axes[0].get_xticklabels()
    assert ticks[-1].get_text() == "missing"


def test_a_choice_among_three_has_a_line_for_each():
    axes = gamelens.explain_agent(FearsRock(), Hands()).figures()["response"].axes[0]
    assert axes.get_xlabel() == "they played rock"
    assert {line.get_label(): line.get_ydata().tolist() for line in axes.lines} == {
        "chance of hand = rock": [1, 0],
        "chance of hand = paper": [0, 1],
        "chance of hand = scissors": [0, 0],
    }


def test_the_saved_table_and_map_are_the_response_to_the_two_main_inputs(tmp_path):
    found = gamelens.explain_model(product, TABLE)
    table = pd.read_csv(found.save(tmp_path, figures=False) / "response.csv")
    assert list(table)[:2] == list(found.importance.index[:2])
    np.testing.assert_allclose(table["output"], 10 * table["a"] * table["b"] + TABLE["c"].mean())
    pd.testing.assert_frame_equal(table, found.what_if({name: table[name].unique() for name in list(table)[:2]}))


def test_the_map_has_the_first_input_across_and_hatches_what_is_never_met():
    table = TABLE[TABLE["c"] < TABLE["a"]]
    figure = Figure()
    axes = figure.add_subplot()
    assert gamelens.explain_model(product, table).plot.response("a", "c", ax=axes) is figure
    mesh, hatched, dots = axes.collections
    a, c = (np.linspace(table[name].min(), table[name].max(), 21) for name in "ac")
    np.testing.assert_allclose(mesh.get_array(), 10 * table["b"].mean() * a + c[:, None])
    assert (np.diff(dots.get_offsets()) < 0.05).all()
    assert len(hatched.get_paths()[0].to_polygons()) + len(dots.get_offsets()) == 21 * 21


def test_one_input_is_saved_if_only_one_matters_and_none_for_a_constant():
    table = gamelens.explain_agent(takes_above(0.7), Offers())._tables()["response.csv"]
    assert "weather" not in table
    np.testing.assert_array_equal(table["chance of answer = take"], table["offer"] > 0.7)
    constant = gamelens.explain_agent(lambda rows: np.full(len(rows), 7), Clock())
    assert "response" not in constant.figures()
    assert constant.what_if({"coin": 1})["count"][0] == 7


def test_a_model_that_fails_between_its_rows_is_still_explained():
    known = set(TABLE["a"])
    found = gamelens.explain_model(lambda rows: rows["a"].where(rows["a"].isin(known)), TABLE, takes="frames")
    assert "response" not in found.figures()
    assert any("no figure of the response to a" in note for note in found.summary["notes"])
