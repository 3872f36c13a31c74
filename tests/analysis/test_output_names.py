"""What an explanation calls its outputs and numbers, and the names by which an output is chosen."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import gamelens
from gamelens.analysis.of_log import explain_log
from gamelens.settings.commands import SurrogateSettings
from tests.plain_models import AWKWARD, FEW, TABLE
from tests.unlike_games import FearsRock, Hands


@pytest.mark.parametrize("output", [None, "rent", "0"])
def test_a_single_output_keeps_its_name(output):
    found = gamelens.explain_model(lambda rows: {"rent": rows["a"]}, TABLE, output=output, **FEW)
    assert found.outputs == ["rent"]
    assert found.what_if({"a": 0.5})["rent"].item() == pytest.approx(0.5)
    with pytest.raises(gamelens.InputError, match=r"no output 'price'\. It has: rent"):
        gamelens.explain_model(lambda rows: {"rent": rows["a"]}, TABLE, output="price", **FEW)


@pytest.mark.parametrize("hand", ["paper", "scissors"])
def test_an_agents_alternative_can_be_chosen(hand):
    found = gamelens.explain_agent(FearsRock(), Hands(), output=f"hand = {hand}")
    assert (found.outputs[0], len(found.outputs)) == (f"chance of hand = {hand}", 3)


@pytest.mark.parametrize("output", ["hold", "move = hold", "chance of move = hold"])
def test_a_logs_alternative_can_be_chosen_by_its_name_or_wording(output):
    log = TABLE.assign(move=np.select([TABLE["a"] > 0.5, TABLE["a"] > 0.4], ["buy", "hold"], "sell"))
    found = explain_log(log, ["a"], "log", SurrogateSettings.load(target="move", output=output))
    assert found.output == "chance of move = hold"


def test_the_other_of_two_classes_gets_no_sentence():
    model = LogisticRegression().fit(TABLE, np.where(TABLE["a"] > 0.5, "yes", "no"))
    findings = " ".join(gamelens.explain_model(model, TABLE, **FEW).findings)
    assert "probability of yes" in findings
    assert "probability of no" not in findings


def test_large_amounts_and_dates_are_written_as_people_write_them():
    prices = pd.DataFrame({"lift": [0.0, 1.0]})
    found = gamelens.explain_model(lambda rows: 41_234.5 * rows["lift"], prices, prices)
    assert "lift moves it by 20,600 on average" in found.findings[1]
    middle = AWKWARD["day"].sort_values().iloc[60]
    days = AWKWARD[["day"]]
    found = gamelens.explain_model(lambda rows: (rows["day"] - middle).dt.days.abs() / 7, days, days)
    assert f"lowest near {middle:%Y-%m-%d}, and" in found.findings[1]
