"""What an explanation says, draws and saves about pairs must be true of the model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import gamelens
from gamelens.analysis import direct
from gamelens.analysis.findings import findings
from gamelens.errors import InputError
from gamelens.games import PrisonersDilemma
from gamelens.runs.tables import from_csv

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(150, 3)), columns=["a", "b", "c"]).assign(
    lane=RNG.choice(["in", "mid", "out", "_x", "y", "z"], 150, p=[0.1, 0.2, 0.2, 0.1, 0.2, 0.2])
)
OWN, THEIRS = "own defection at t-1", "opponent's defection at t-1"


def about_pairs(lines):
    return [line for line in lines if " interact" in line]


def legends(figure):
    """For each panel's feature: the legend's title, then its labels."""
    panels = {axes.get_xlabel().split(" (")[0]: axes.get_legend() for axes in figure.axes if axes.get_visible()}
    return {name: own and [text.get_text() for text in (own.get_title(), *own.texts)] for name, own in panels.items()}


def test_win_stay_lose_shift_is_all_interaction():
    game = PrisonersDilemma()
    in_play = gamelens.explain_agent("win-stay-lose-shift", game)
    (line,) = about_pairs(in_play.findings)
    assert OWN in line
    assert THEIRS in line
    assert legends(in_play.plot.dependence())[OWN] == [f"Colour: {THEIRS}", "0", "0.5", "1"]

    even = pd.DataFrame({OWN: [0.0, 0, 1, 1], THEIRS: [0.0, 1, 0, 1]})
    found = gamelens.explain_agent("win-stay-lose-shift", game, rows=even, background=even)
    assert not found.interactions.main_effects.any()
    assert "by 0.5 on average, beside main effects of 0 and 0." in about_pairs(found.findings)[0]
    assert not about_pairs(gamelens.explain_agent("tit-for-tat", game).findings)


@pytest.mark.parametrize(
    "model",
    [
        lambda d: np.sin(3 * d.a) + d.b**3 + (d.lane == "in"),
        lambda d: (1000.5 + (d.a + d.b + d.c) / 5000).astype(np.float32),  # its rounding is a third of an effect
        lambda d: (d.a + d.b).astype(np.float32).astype(float),
    ],
)
def test_an_additive_model_has_no_pair_and_no_partner(model):
    found = gamelens.explain_model(model, TABLE, TABLE[:2])
    assert not about_pairs(found.findings)
    assert found.strongest_pairs().empty
    assert not any(legends(found.plot.dependence()).values())
    assert not any(text.get_position()[0] != text.get_position()[1] for text in found.plot.interactions().axes[0].texts)


def test_a_strong_pair_is_named_with_its_size_and_a_weak_one_is_not():
    zero = pd.DataFrame({"a": [0.0], "b": 0.0, "c": 0.0, "lane": "mid"})
    found = gamelens.explain_model(lambda d: 2 * d.a * d.b + 3 * d.c + 0.01 * d.c * d.a, TABLE, zero)
    size = (2 * TABLE.a * TABLE.b).abs().mean()
    (line,) = about_pairs(found.findings)
    assert line.startswith(("a and b interact", "b and a interact"))
    assert f"by {size:.3g} on average, beside main effects of 0 and 0." in line
    assert found.strongest_pairs()["strength"].tolist() == pytest.approx([size, (TABLE.a * TABLE.c).abs().mean() / 100])
    assert legends(found.plot.dependence())["c"] is None

    one = gamelens.explain_model(lambda d: -2 * d.a * d.b, zero.assign(a=1.0, b=3.0), zero)
    assert about_pairs(one.findings) == ["a and b interact: the pair contributes -6, half through each."]


def test_strong_pairs_beyond_those_named_are_counted():
    found = gamelens.explain_model(lambda x: x.sum(axis=1) ** 2 - (x**2).sum(axis=1), RNG.normal(size=(100, 4)))
    lines = about_pairs(found.findings)
    assert len(lines) == 3
    assert lines[-1].endswith("These are the strongest of 6 strong pairs.")


def test_a_pair_that_rests_on_one_row_says_so():
    rows = TABLE.assign(b=np.arange(150) == 17)
    found = gamelens.explain_model(lambda d: 100.5 * d.b * (d.a + 3) + d.c, rows, rows[:10])
    assert "rests largely on row 17" in about_pairs(found.findings)[0]


@pytest.mark.parametrize(("noise", "named"), [(0.02, 1), (1.0, 0), (np.nan, 0), (np.inf, 0)])
def test_a_sampled_pair_is_named_only_clear_of_its_error(noise, named):
    found = gamelens.explain_model(lambda d: d.a * d.b + d.c, TABLE).analysis
    errors = np.random.default_rng(1).normal(size=found.interactions.values.shape) * np.nan_to_num(noise, posinf=0)
    pairs = found.interactions.values + (errors + errors.swapaxes(1, 2)) / 2**0.5
    sampled = replace(found.interactions.attribution, pairs=pairs, pair_stderr=np.full(pairs.shape, noise))
    found = replace(found, interactions=found.interactions.of(sampled))
    lines = about_pairs(findings(found, found.output))
    assert len(lines) == named == found.pair_strengths[found.output].is_real.sum() / 2
    assert all("by about" in line for line in lines)


def test_a_choice_is_judged_across_its_alternatives():
    def choose(d):
        return np.where(d.c > 0, "wait", np.where(d.a * d.b > 0, "left", "right"))

    found = gamelens.explain_model(choose, TABLE, output="wait")
    assert found.strongest_pairs().empty
    assert any(line.startswith(("a and b", "b and a")) for line in about_pairs(found.findings))
    assert "the chances of every" in found.plot.interactions().axes[0].get_xlabel()


def test_partners_that_are_categories_have_gaps_or_are_groups():
    rows = TABLE.assign(b=TABLE.b.where(TABLE.c < 1))
    found = gamelens.explain_model(lambda d: d.c * d.lane.isin(["in", "_x"]) + d.a * d.b.fillna(2), rows, rows[:40])
    keys = legends(found.plot.dependence())
    assert {"Colour: lane", "in", "_x", "other"} < set(keys["c"])
    assert keys["a"][-1] == "none"
    dots = found.plot.dependence("a", ax=Figure().add_subplot()).axes[0].collections[0]
    np.testing.assert_array_equal(~dots.get_facecolors()[:, :3].any(axis=1), rows.b.isna())

    grouped = gamelens.explain_model(lambda d: d.a * (d.b + d.c), TABLE, groups={"both": ["b", "c"]})
    assert legends(grouped.plot.dependence())["a"][0] == "Colour: both"


def test_the_folder_holds_the_pairs(tmp_path):
    found = gamelens.explain_model(lambda d: {"sum": d.a + d.b, "product": d.a * d.c}, TABLE)
    found.save(tmp_path)
    with np.load(tmp_path / "interactions.npz") as saved:
        np.testing.assert_array_equal(saved["values"], found.interactions.values)
        assert saved["outputs"].tolist() == ["sum", "product"]
        assert saved["features"].tolist() == list(TABLE)
    (pair,) = from_csv((tmp_path / "interactions.csv").read_bytes()).to_dict("records")
    assert (pair["output"], {pair["feature"], pair["partner"]}) == ("product", {"a", "c"})
    assert found.summary["other_outputs"]["product"]["interactions"][0]["strength"] == pytest.approx(pair["strength"])
    assert (tmp_path / "interactions.png").exists()


def test_an_explanation_too_large_for_pairs_goes_without(monkeypatch, tmp_path):
    monkeypatch.setattr(direct, "MOST_PAIR_CELLS", 4 * 4 * 2 * 7)
    found = gamelens.explain_model(lambda d: {"sum": d.a + d.b, "product": d.a * d.c}, TABLE[:8], TABLE)
    assert found.interactions is None
    assert any("at most 7 rows" in note for note in found.summary["notes"])
    assert "dependence" in found.figures()
    assert not list(found.save(tmp_path, figures=False).glob("interactions*"))
    with pytest.raises(InputError, match="has no interactions"):
        found.plot.interactions()
