"""What-if questions to an agent, whose other inputs are as in its play."""

import numpy as np
import pandas as pd
import pytest

import gamelens
from tests.plain_models import FEW
from tests.unlike_games import Counts, Hands


def test_an_agents_other_inputs_are_as_often_as_it_meets_them():
    def always_rock(rows):
        return np.full(len(rows), "rock")

    found = gamelens.explain_agent(Counts(), Hands(), table=[always_rock] * 2)
    frame = found.what_if({"rocks seen": [9, 10, 50]})
    assert frame["chance of hand = paper"].tolist() == [0, 1, 1]
    assert frame["chance of hand = scissors"].tolist() == [1, 0, 0]
    assert frame["met"].tolist() == [True, True, False]
    # It has seen ten rocks in the last 20 of 30 rounds, or 21 after the third of openings that show one.
    paper = found.what_if({"they played rock": 1})["chance of hand = paper"][0]
    assert paper == pytest.approx((20 + 1 / 3) / 30, abs=0.003)


def test_a_surrogates_response_is_the_agents_own_in_real_play():
    run = gamelens.evolve(generations=3, population=6)
    found = run.surrogate(dataset_rows=100, plain=True, max_error=100)
    names = list(run.agents[0].feature_names)
    frame = found.what_if(dict.fromkeys(names, (0.1, 0.4)))
    np.testing.assert_allclose(frame["bid"], run.agents[0](frame[names].to_numpy()))
    one = {names[0]: [0.3, 0.45]}
    pd.testing.assert_frame_equal(found.what_if(one), run.explain(explained_rows=4).what_if(one))
    assert "response" in found.figures()


def test_a_bidder_answers_with_each_output():
    run = gamelens.train(iterations=1, rounds=100)
    found = run.explain(**FEW)
    frame = found.what_if(dict(found.rows.iloc[0]))
    for name in ("bid", "estimated_value", "shading"):
        assert frame[name][0] == pytest.approx(run.agents[0].outputs(found.rows.to_numpy())[name][0])
    with pytest.raises(gamelens.InputError, match="missing"):
        found.what_if({found.rows.columns[0]: None})
