import numpy as np
import pytest

from gamelens.agents.dilemma import MemoryOne
from gamelens.agents.scripted import SCRIPTED, Constant
from gamelens.evolution import best_response_gap
from gamelens.games import DivideTheDollar, FunctionAgent, PrisonersDilemma, play
from gamelens.tournament import conduct, greed_and_altruism, round_robin, shock_response

GAME = DivideTheDollar()
EVERYONE = {name: make(GAME) for name, make in SCRIPTED.items()}


@pytest.mark.parametrize(
    ("lineup", "payoffs"),
    [
        ("fair fair grudger", [1 / 3] * 3),
        ("greedy modest modest", [0.5, 0.25, 0.25]),
        ("greedy fair modest", [0, 0, 0]),
        ("best-response modest modest", [0.5, 0.25, 0.25]),
        ("best-response greedy modest", [0.25, 0.5, 0.25]),
        ("best-response fair fair", [1 / 3 + 0.1 / 3**0.5, 1 / 3, 1 / 3]),
        ("grudger best-response fair", None),
    ],
)
def test_settled_payoffs_worked_out_by_hand(lineup, payoffs):
    settled = play(GAME, [EVERYONE[name] for name in lineup.split()], matches=50, record=True).record.payoffs[2:]
    if payoffs:
        np.testing.assert_allclose(settled, np.broadcast_to(payoffs, settled.shape), atol=1e-7)
    else:  # an opening that tempts the best response too far is never forgiven
        assert set(settled[..., 0].mean(axis=0, dtype=float).round(6)) == {0, 0.333333}


def test_standings_and_cross_play_worked_out_by_hand():
    played = round_robin(GAME, {name: EVERYONE[name] for name in ("modest", "greedy")}, matches=2)
    # Greedy is paid only beside two modest players; modest, unless beside two greedy ones.
    np.testing.assert_allclose(played.standings(), [[0.5 / 4, 0.25 * 3 / 4], [0, 0]], atol=1e-12)
    np.testing.assert_allclose(played.cross_play(), [[0, 0.25], [0.125, 0.25]])
    np.testing.assert_allclose(played.payoff_tensor(), [[[0, 0], [0, 0.5]], [[0, 0.25], [0.25, 0.25]]])


def test_the_order_of_entrants_changes_nothing():
    forward, backward = (
        round_robin(DivideTheDollar(noise=0.01), dict(list(EVERYONE.items())[::step]), 4, 5) for step in (1, -1)
    )
    np.testing.assert_array_equal(forward.standings(), backward.standings())


@pytest.mark.parametrize("max_lineups", [100, 216])
def test_intervals_cover_the_long_run_means(max_lineups):
    truth = round_robin(GAME, EVERYONE, 3000, 3, seed=999).standings()[0]
    samples = [round_robin(GAME, EVERYONE, 10, 3, max_lineups, seed).standings() for seed in range(80)]
    assert 0.9 <= np.mean([np.abs(means - truth) <= margins for means, margins in samples]) <= 0.99


def test_greed_and_altruism_of_scripted_players():
    classic = DivideTheDollar(subsidy=0)
    assert greed_and_altruism(classic, SCRIPTED["best-response"](classic)) == pytest.approx((1, 1), abs=1e-5)
    assert greed_and_altruism(GAME, EVERYONE["random"]) == greed_and_altruism(GAME, EVERYONE["fair"]) == (0, 0)
    assert greed_and_altruism(GAME, EVERYONE["grudger"])[1] < -1


def test_altruism_tells_the_opponents_apart():
    names = ["opponent 1 at t-1", "opponent 2 at t-1"]
    linear = FunctionAgent(lambda rows: np.clip(0.7 - np.asarray(rows) @ [0.8, 0.2], 0, 1), names)
    assert conduct(GAME, linear) == pytest.approx((0.5, 0.5, 0.8, 0.2), abs=1e-5)
    duel = conduct(DivideTheDollar(2), FunctionAgent(lambda rows: 1 - np.asarray(rows)[:, 0], names[:1]))
    assert duel == pytest.approx((1, 1, 1, np.nan), abs=1e-5, nan_ok=True)


def test_a_shock_shows_forgiveness_and_retaliation():
    forgiving = shock_response(GAME, [EVERYONE["best-response"], Constant(0.2), Constant(0.2)], 0, 0.15)
    np.testing.assert_allclose(
        forgiving["shocked_bid"] - forgiving["unshocked_bid"], -0.15 * (forgiving["round"] == 1), atol=1e-6
    )
    grudging = shock_response(GAME, [EVERYONE["grudger"]] * 3, 2, 0.15)
    np.testing.assert_allclose(grudging["shocked_bid"], np.where(grudging["round"] > 0, 1, 1 / 3))


def test_the_best_response_gap_approaches_the_truth_from_below():
    """Seeds and versions of cma reach 93 to 98% of it."""
    assert 0.9 * 0.25 < best_response_gap(GAME, [EVERYONE["modest"]] * 3, 1).lower_bound <= 0.25 + 1e-6


def test_a_lead_that_a_few_matches_agree_on_by_luck_is_not_established():
    game, coin = PrisonersDilemma(rounds=1), MemoryOne(0.5, (0.5,) * 4)
    tournaments = (round_robin(game, {"one": coin, "twin": coin}, matches=3, seed=seed) for seed in range(400))
    lucky = [own for own in tournaments if np.ptp(lead := own.by_opening[0] - own.by_opening[1]) == 0 and lead[0]]
    assert lucky
    assert all(own.leaders().all() for own in lucky)
