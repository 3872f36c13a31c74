"""What the figures hold."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.dates import date2num
from matplotlib.figure import Figure
from matplotlib.text import Text

import gamelens
from gamelens.report.style import BLUE, LOW_TO_HIGH, RED

SLOPES = pd.Series({"small": 1.0, "large": -9.0, "middle": 3.0})
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=SLOPES.index)
VALUES = ((TABLE - TABLE.mean()) * SLOPES)[["large", "middle", "small"]]
BASE = TABLE.mean() @ SLOPES + 20


@pytest.fixture(scope="module")
def plot():
    return gamelens.explain_model(lambda rows: rows @ SLOPES + 20, TABLE, TABLE).plot


def from_the_top(axes):
    labels = sorted(axes.get_yticklabels(), key=lambda label: -axes.transData.transform(label.get_position())[1])
    return [label.get_text() for label in labels]


@pytest.mark.parametrize("kind", ["importance", "beeswarm", "decision"])
def test_the_most_important_feature_is_on_top(plot, kind):
    assert from_the_top(getattr(plot, kind)().axes[0]) == ["large", "middle", "small"]


def test_bars_are_importance_within_its_interval(plot):
    axes = plot.importance().axes[0]
    np.testing.assert_allclose([bar.get_width() for bar in axes.patches], VALUES.abs().mean())
    low, high = np.array(axes.collections[0].get_segments())[..., 0].T
    assert ((low < VALUES.abs().mean()) & (VALUES.abs().mean() < high)).all()


def test_the_beeswarms_colours_mean_what_its_bar_says(plot):
    axes, bar = plot.beeswarm().axes
    points = axes.collections[0]
    np.testing.assert_allclose(points.get_offsets()[:, 0], VALUES.to_numpy().T.ravel())
    named = {
        label.get_text(): LOW_TO_HIGH(float(place))
        for label, place in zip(bar.get_yticklabels(), bar.get_yticks(), strict=True)
    }
    np.testing.assert_allclose(points.get_facecolors()[TABLE["large"].argmax()], named["high"])
    np.testing.assert_allclose(points.get_facecolors()[TABLE["large"].argmin()], named["low"])


def test_the_waterfall_climbs_from_the_base_value_to_the_prediction(plot):
    row = VALUES.iloc[5].sort_values(key=abs, ascending=False)
    axes = plot.waterfall(5).axes[0]
    assert [label.split(" = ")[0] for label in from_the_top(axes)] == list(row.index)
    level = BASE
    for bar, value in zip(axes.patches[::-1], row[::-1], strict=True):
        assert (bar.get_x(), bar.get_width()) == pytest.approx((min(level, level + value), abs(value)))
        assert to_hex(bar.get_facecolor()).upper() == (RED if value > 0 else BLUE)
        level += value


def test_paths_end_at_the_predictions(plot):
    paths = np.array(plot.decision().axes[0].collections[0].get_segments())
    np.testing.assert_allclose(paths[:, [0, -1], 0], np.column_stack([np.full(60, BASE), TABLE @ SLOPES + 20]))


@pytest.mark.parametrize("kind", ["importance", "beeswarm", "decision", "waterfall", "dependence"])
def test_each_plot_draws_on_the_users_axes(plot, kind):
    figure = Figure()
    unused, axes = figure.subplots(1, 2)
    assert getattr(plot, kind)(ax=axes) is figure
    assert axes.has_data()
    assert not unused.has_data()


def test_dependence_is_contribution_against_value(plot):
    points = plot.dependence("middle").axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(points, np.column_stack([TABLE["middle"], VALUES["middle"]]))


def test_outputs_side_by_side_lead_with_the_most_important_feature():
    found = gamelens.explain_model(lambda rows: {"up": rows @ SLOPES, "down": -2 * rows @ SLOPES}, TABLE, TABLE)
    first, second = found.figures()["outputs"].axes
    assert from_the_top(first) == ["large", "middle", "small"]
    np.testing.assert_allclose([bar.get_width() for bar in second.patches], 2 * VALUES.abs().mean())


def test_a_waterfall_on_the_users_axes_has_its_title_above_its_legend(plot):
    axes = Figure().add_subplot()
    plot.waterfall(ax=axes).draw_without_rendering()
    (title,) = [text for text in axes.findobj(Text) if text.get_text() == axes.get_title("left")]
    assert title.get_window_extent().y0 >= axes.get_legend().get_window_extent().y1


def test_the_users_axes_say_that_values_are_a_surrogates():
    run = gamelens.evolve(generations=2, population=4)
    found = run.surrogate(dataset_rows=100, plain=True, max_error=100)
    for kind in ("beeswarm", "importance", "decision", "waterfall", "dependence"):
        getattr(found.plot, kind)(ax=(axes := Figure().add_subplot()))
        assert "surrogate" in axes.get_title("left")


def test_dates_flags_and_large_numbers_read_as_such():
    days, start = np.random.default_rng(0).permutation(900)[:40], pd.Timestamp("2020-01-01")
    rows = pd.DataFrame({"when": start + pd.to_timedelta(days, "D"), "lift": days % 2 == 0, "built": 1987.0 + days % 5})

    def price(own):
        return (own["when"] - start).dt.days * 1000.5 + 30_000 * own["lift"] + own["built"]

    plot = gamelens.explain_model(price, rows, background=rows).plot
    first = rows.iloc[0]
    axes = plot.waterfall(0).axes[0]
    shown = {f"when = {first['when']:%Y-%m-%d}", f"lift = {first['lift']}", f"built = {first['built']:.0f}"}
    assert set(from_the_top(axes)) == shown
    assert not [text.get_text() for text in axes.findobj(Text) if "e+" in text.get_text()]
    np.testing.assert_allclose(
        plot.dependence("when").axes[0].collections[0].get_offsets()[:, 0], date2num(rows["when"])
    )
    assert [label.get_text() for label in plot.dependence("lift").axes[0].get_xticklabels()] == ["False", "True"]
    colours = plot.beeswarm().axes[0].collections[0].get_facecolors()
    np.testing.assert_allclose(colours[[days.argmin(), days.argmax()]], LOW_TO_HIGH([0.0, 1.0]))
