"""Which alternatives of a choice the findings speak of."""

import numpy as np
import pandas as pd
import pytest

import gamelens
from tests.unlike_games import HANDS, Hands


def test_those_beside_the_leading_one_are_the_most_moved():
    rows = pd.DataFrame({"x": np.linspace(0, 1, 100), "y": 0.0})

    def pick(table):
        return np.array(list("abcdef"))[np.searchsorted([0.02, 0.04, 0.06, 0.3, 0.6], table["x"])]

    found = gamelens.explain_model(pick, rows, background=rows)
    beside = [line.partition(" is moved")[0][-1] for line in found.findings if line.startswith("Beside it")]
    assert beside[:2] == ["e", "d"]


@pytest.mark.parametrize("hand", HANDS)
def test_a_constant_choice_is_described_by_what_it_chooses(hand):
    found = gamelens.explain_agent(lambda rows: np.full(len(rows), hand), Hands())
    assert f"The chance of hand = {hand} is nearly constant at 1," in found.findings[0]
