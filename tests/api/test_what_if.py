"""What-if questions to a model, against closed forms."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import gamelens
from gamelens.analysis.of_log import explain_log
from gamelens.api.explained import Explained, Origin
from gamelens.api.of_models import ModelOnRows
from gamelens.settings.commands import SurrogateSettings
from tests.plain_models import AWKWARD, FEW, TABLE, awkward, product


@pytest.fixture(scope="module")
def found():
    return gamelens.explain_model(product, TABLE)


@pytest.fixture(scope="module")
def of_awkward():
    return gamelens.explain_model(awkward, AWKWARD, **FEW)


def test_the_mean_and_spread_are_over_the_other_inputs(found):
    frame = found.what_if({"a": [0.2, 3], "b": [0.5, 0.1, 0.9]})
    a, b = np.array(list(itertools.product([0.2, 3], [0.5, 0.1, 0.9]))).T
    np.testing.assert_array_equal(frame[["a", "b"]].T, [a, b])
    ascending = np.sort(TABLE["c"])
    for column, rest in {"output": ascending.mean(), "output low": ascending[9], "output high": ascending[189]}.items():
        np.testing.assert_allclose(frame[column], 10 * a * b + rest)
    assert not frame["output stderr"].any()


def test_a_background_counts_with_its_weights():
    found = gamelens.explain_model(product, TABLE[:5], TABLE[5:8], weights=[3, 1, 0])
    frame = found.what_if({"a": [TABLE["a"][0], TABLE["a"][7]]})
    np.testing.assert_allclose(frame["output"][0], product(TABLE[5:7].assign(a=TABLE["a"][0])) @ [0.75, 0.25])
    assert frame["met"].tolist() == [True, False]


def test_values_are_met_only_where_they_occur_together():
    x = np.concatenate([np.linspace(0, 1, 150), np.linspace(3, 4, 50)])
    found = gamelens.explain_model(lambda rows: rows["x"] + rows["far"], pd.DataFrame({"x": x, "far": x > 2}))
    frame = found.what_if({"x": [0.5, 2, 3.5, 4.01], "far": [False, True]})
    assert frame["met"].tolist() == [True, False, False, False, False, True, False, False]
    assert frame["share"][0] == pytest.approx(np.mean(abs(x - 0.5) <= 0.1))
    assert found.what_if({"far": True})["share"][0] == pytest.approx(0.25)


def test_a_drawn_mean_keeps_rare_rows_and_lies_within_its_error():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.random(9000), "y": rng.random(9000), "rare": np.arange(9000) < 2})
    found = gamelens.explain_model(lambda rows: rows["x"] * (rows["y"] + 5000 * rows["rare"]), table, **FEW)
    (row,) = found.what_if({"x": 1}).to_dict("records")
    assert row["output"] == pytest.approx(table["y"].mean() + 5000 * 2 / 9000, abs=0.02)
    assert row["output stderr"] > 0


@pytest.mark.parametrize(
    ("name", "value", "met"),
    [
        ("size", None, True),
        ("size", 7.5, False),
        ("city", "Oslo", True),
        ("city", None, True),
        ("tier", "top", True),
        ("tier", "unused", False),
        ("flag", True, True),
        ("age", 99, False),
        ("age", None, False),
        ("rooms", 2, True),
        ("rooms", 9, False),
        ("day", "2024-02-10", True),
        ("day", pd.Timestamp("2024-08-01"), False),
    ],
)
def test_every_type_of_column_can_be_set(of_awkward, name, value, met):
    frame = of_awkward.what_if({name: [value]})
    truth = awkward(AWKWARD.assign(**{name: pd.Series([value] * 120, dtype=AWKWARD[name].dtype)}))
    assert (frame["output"][0], frame["met"][0]) == (pytest.approx(truth.mean()), met)
    assert frame[name].dtype == AWKWARD[name].dtype


def test_a_pipeline_gives_the_probability_of_each_class():
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    table = AWKWARD[["tier", "rooms"]].astype({"tier": str})
    encoder = make_column_transformer((OneHotEncoder(), ["tier"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression()).fit(table, table["rooms"] % 3)
    found = gamelens.explain_model(model, table, **FEW)
    for own in (found, pickle.loads(pickle.dumps(found))):
        chances = own.what_if({"tier": "top"})[sorted(found.outputs)]
        np.testing.assert_allclose(chances.iloc[0], model.predict_proba(table.assign(tier="top")).mean(axis=0))
    assert list(found.what_if({"tier": "top"}, output="2"))[1:-2:4] == [sorted(found.outputs)[2]]


def test_a_torch_model_is_refused_once_it_has_changed():
    import torch

    torch.manual_seed(0)
    model, rows = torch.nn.Linear(3, 1), torch.rand(50, 3)
    found = gamelens.explain_model(model, rows)
    moved = torch.cat([torch.full((50, 1), 2.0), rows[:, 1:]], dim=1)
    frame = found.what_if({"feature 0": torch.tensor([2.0])})
    assert frame[found.outputs[0]][0] == pytest.approx(model(moved).mean().item(), rel=1e-5)
    model.bias.data += 1
    with pytest.raises(gamelens.InputError, match="changed"):
        found.what_if({"feature 0": 2})
    assert "response" in found.figures()


def test_a_group_is_set_as_a_whole():
    table = pd.get_dummies(AWKWARD["tier"], dtype=float)[["low", "top"]].assign(x=TABLE["a"])
    found = gamelens.explain_model(lambda rows: 5 * rows["top"] + rows["x"], table, groups={"tier": ["top", "low"]})
    frame = found.what_if({"tier": [(1, 0), {"low": 1, "top": 0}, (1, 1)]})
    np.testing.assert_allclose(frame["output"], np.array([5, 0, 5]) + table["x"].mean())
    assert frame["met"].tolist() == [True, True, False]
    assert [text.get_text() for text in found.figures()["response"].axes[0].get_legend().texts] == ["low", "top"]
    for values, message in [({"tier": [1]}, "tuple"), ({"tier": (1, 0), "top": 1}, "twice")]:
        with pytest.raises(gamelens.InputError, match=message):
            found.what_if(values)


def test_a_noisy_model_gives_its_mean_with_an_error():
    rng = np.random.default_rng(0)
    found = gamelens.explain_model(
        lambda rows: rows["a"] + rng.normal(size=len(rows)), TABLE[:1], TABLE[1:2], stochastic=True, budget=200
    )
    frame = found.what_if({"a": 4})
    assert frame["output"][0] == pytest.approx(4, abs=0.1)
    assert frame["output stderr"][0] == pytest.approx(2000**-0.5, rel=0.1)


def test_an_input_keeps_its_name_beside_a_result():
    found = gamelens.explain_model(lambda rows: 2 * rows["output"], TABLE.set_axis(["output", "met", "c"], axis=1))
    frame = found.what_if({"output": 3, "met": 5})
    assert frame[["output", "output (result)", "met", "met (result)"]].iloc[0].tolist() == [3, 6, 5, False]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sise": 1}, "no input 'sise'.*size"),
        ({}, "dict"),
        (["size"], "dict"),
        ({"size": []}, "from 1 to 1,000"),
        ({"size": itertools.count()}, "from 1 to 1,000"),
        ({"size": range(101), "rooms": range(100)}, "10,100 combinations.*10,000"),
        ({"size": "1"}, "finite numbers"),
        ({"size": np.inf}, "finite numbers"),
        ({"size": 10**400}, "finite numbers"),
        ({"size": [[1, 2]]}, "finite numbers"),
        ({"rooms": 2.5}, "whole numbers"),
        ({"rooms": None}, "whole numbers"),
        ({"age": 2.5}, "Int64"),
        ({"age": "old"}, "numbers"),
        ({"flag": 2}, "True or False"),
        ({"city": "oslo"}, "never 'oslo'.*'Oslo'"),
        ({"tier": 1}, "never 1"),
        ({"day": 3}, "times"),
        ({"day": "soon"}, "soon"),
    ],
)
def test_a_mistake_is_named(of_awkward, values, message):
    with pytest.raises(gamelens.InputError, match=message):
        of_awkward.what_if(values)


def test_there_must_be_a_model_to_ask():
    settings = SurrogateSettings.load(target="c")
    log = Explained(explain_log(TABLE, ["a", "b"], "log.csv", settings), Origin("log"), settings)
    copy = pickle.loads(pickle.dumps(gamelens.explain_model(lambda rows: rows["a"], TABLE)))
    for found, message in [(log, "no agent or model"), (copy, "pickled")]:
        with pytest.raises(gamelens.InputError, match=message):
            found.what_if({"a": 1})
        with pytest.raises(gamelens.InputError, match=message):
            found.plot.response("b")
    assert "response" in copy.figures()
    assert "response" not in log.figures()


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_booster_gets_its_own_categories(library):
    table, module = AWKWARD[["tier", "size"]], pytest.importorskip(library)
    if library == "xgboost":
        model = module.XGBRegressor(enable_categorical=True, n_estimators=9)
    else:
        model = module.LGBMRegressor(n_estimators=9, verbose=-1, min_data_per_group=2)
    model.fit(table, 5 * table["tier"].cat.codes)
    frame = gamelens.explain_model(model, table, **FEW).what_if({"tier": ["top", "low"]})
    truth = model.predict(table)[[(table["tier"] == tier).argmax() for tier in ("top", "low")]]
    np.testing.assert_allclose(frame["output"], truth, rtol=1e-5)
    assert truth[0] > truth[1] + 1


def test_the_surrogate_of_a_model_asks_the_model():
    given = ModelOnRows(lambda rows: {"other": rows["c"], "product": product(rows)}, Origin("two"), TABLE)
    found = given.by_trees(SurrogateSettings.load(output="product", plain=True, dataset_rows=100, max_error=100))
    frame = found.what_if({"a": 30, "b": 1})
    assert frame["product"][0] == pytest.approx(300 + TABLE["c"].mean())


def test_a_repeated_row_counts_each_time():
    found = gamelens.explain_model(product, TABLE.loc[[0] * 9 + [1]])
    assert found.what_if({"a": 0})["output"][0] == pytest.approx(TABLE["c"][:2] @ [0.9, 0.1])


def stance(rows):
    usual = np.select([rows["a"] > 0.7, rows["a"] > 0.3], ["fight", "wait"], "hide")
    return np.where((rows["a"] > rows["b"] + 0.5) & (rows["b"] > 0.1), "flee", usual)


def test_a_choice_that_only_the_asked_values_bring_about_has_its_chance():
    table = TABLE.assign(b=TABLE["a"] * 0.9)
    found = gamelens.explain_model(stance, table, **FEW)
    chances = [f"chance of choice {name}" for name in ("fight", "flee", "hide", "wait")]
    answer = found.what_if({"a": [0.2, 1.0]})
    assert "chance of choice flee" not in found.outputs
    assert answer["chance of choice flee"].tolist() == pytest.approx([0, table["b"].between(0.1, 0.5).mean()])
    np.testing.assert_allclose(answer[chances].sum(axis=1), 1)
    assert "chance of choice flee" not in found.what_if({"a": 1.0}, output="chance of choice wait")
    np.testing.assert_allclose(sum(line.get_ydata() for line in found.plot.response("a").axes[0].lines), 1)


@pytest.mark.parametrize(("when_explained", "when_asked"), [(0.5, 0), (0, 0.5)])
def test_a_noisy_model_need_not_make_the_same_choices_again(when_explained, when_asked):
    rng, chance = np.random.default_rng(0), [when_explained]

    def erratic(rows):
        return np.where(rng.random(len(rows)) < chance[0], "sulk", np.where(rows["a"] > 0.5, "fight", "wait"))

    found = gamelens.explain_model(erratic, TABLE, stochastic=True, budget=2000, **FEW)
    chance[0] = when_asked
    answer = found.what_if({"a": 1})
    assert answer["chance of choice sulk"].item() == pytest.approx(when_asked, abs=0.05)
    assert answer["chance of choice sulk"].item() + answer["chance of choice fight"].item() == pytest.approx(1)
