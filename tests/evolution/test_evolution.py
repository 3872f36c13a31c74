import numpy as np
import pytest

import gamelens
from gamelens.evolution import assess, evolve, outsider_score
from gamelens.games import DivideTheDollar, FunctionAgent, play


def last(game, objective, **options):
    *_, generation = evolve(game, objective, **options)
    return generation.players


def test_default_players_take_the_subsidy_and_do_well_among_outsiders(default_run):
    game, players = DivideTheDollar(), [gamelens.load_agent(default_run, seat) for seat in range(3)]
    totals = play(game, players, matches=1000, seed=12345, record=True).record.payoffs[10:].sum(axis=-1)
    assert (totals > 1).mean() >= 0.9
    assert totals.mean() >= 1.075
    assert min(outsider_score(game, player, seed=54321) for player in players) >= 0.78


@pytest.mark.parametrize(("players", "memory", "subsidy"), [(3, 2, 0.05), (2, 2, 0.1), (5, 1, 0.1)])
def test_teams_take_the_subsidy(players, memory, subsidy):
    game = DivideTheDollar(players, subsidy, memory)
    assert assess(game, last(game, "team", generations=200), 200, 7)["subsidy_taken"] > 0.75


def test_the_outsider_score_of_a_constant_bid_has_a_closed_form():
    # Two outsiders on [0.10, 0.48] total at most 0.66 with the chance below, and leave 0.42 on average.
    chance = 1 - (0.96 - 0.66) ** 2 / (2 * 0.38**2)
    score = outsider_score(DivideTheDollar(subsidy=0), FunctionAgent(lambda rows: 0.34, []), matches=50_000)
    assert score == pytest.approx(0.34 * chance / 0.42, abs=0.006)


def test_a_seed_decides_the_players_and_global_state_is_untouched():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    runs = [last(DivideTheDollar(), "field", generations=4, population=8, seed=seed) for seed in (0, 0, 1)]
    first, again, other = (np.array([player.parameters for player in players]) for players in runs)
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
