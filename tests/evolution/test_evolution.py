import numpy as np
import pytest
from scipy.stats import norm

import gamelens
from gamelens.evolution import assess, evolve, outsider_score
from gamelens.games import DivideTheDollar, FunctionAgent, play
from gamelens.games.dollar_objectives import best_equal_bid


def last(game, objective, **options):
    *_, generation = evolve(game, objective, **options)
    return generation.players


def test_default_players_take_the_subsidy_and_do_well_among_outsiders(default_run):
    game, players = DivideTheDollar(), [gamelens.load_agent(default_run, seat) for seat in range(3)]
    totals = play(game, players, matches=1000, seed=12345, record=True).record.payoffs[10:].sum(axis=-1)
    assert (totals > 1).mean() >= 0.9
    assert totals.mean() >= 1.075
    assert min(outsider_score(game, player, seed=54321) for player in players) >= 0.85


def test_default_players_grab_and_yield_in_every_way(default_run):
    player = gamelens.load_agent(default_run)

    def bid(first, second):
        return player.outputs(np.array([[first, second] * 2]))["bid"].item()

    assert 0.5 < bid(0.22, 0.22) <= 0.56
    for first, second in ((0.43, 0.43), (0.52, 0.33), (0.33, 0.52)):
        assert bid(first, second) < 0.22
    summary = gamelens.load(default_run).summary
    assert min(min(summary[name]) for name in ("greed", "altruism", "altruism_first", "altruism_second")) >= 0.5
    assert summary["findings"][0].startswith("Evolved one network, shared by the 3 seats")


def test_an_objective_brings_its_own_search_and_given_settings_win():
    quick = {"generations": 2, "population": 4}
    field, team = (gamelens.evolve(objective=name, **quick) for name in ("field", "team"))
    assert (field.settings["hidden"], field.settings["step_size"], field.settings["population"]) == ([6, 4], 0.3, 4)
    assert (team.settings["hidden"], team.settings["step_size"]) == ([8], 0.2)
    assert (field.summary["shared_network"], team.summary["shared_network"]) == (True, False)
    assert gamelens.evolve({"hidden": [8]}, **quick).agent().sizes.tolist() == [4, 8, 1]


@pytest.mark.parametrize(
    "rules", [{"players": 2}, {"memory": 1, "rounds": 1}, {"memory": 20, "rounds": 3}, {"subsidy": 0}, {"subsidy": 1}]
)
def test_the_field_objective_suits_any_rules(rules):
    generations = list(evolve(DivideTheDollar(**rules), generations=30, population=16))
    first, final = (generation.candidate_fitness.mean() for generation in (generations[0], generations[-1]))
    assert final > first


def test_under_noise_the_aim_lies_further_inside_the_cliff():
    # Two players and no subsidy: the total is normal, so the best equal bid nearly maximises b * P(total <= 1).
    bids = np.linspace(0.3, 0.5, 2001)
    best = bids[np.argmax(bids * norm.cdf((1 - 2 * bids) / (0.03 * 2**0.5)))]
    assert best_equal_bid(2, 0.0, 0.03) == pytest.approx(best, abs=0.008)


@pytest.mark.parametrize(("players", "memory", "subsidy"), [(3, 2, 0.05), (2, 2, 0.1), (5, 1, 0.1)])
def test_teams_take_the_subsidy(players, memory, subsidy):
    game = DivideTheDollar(players, subsidy, memory)
    assert assess(game, last(game, "team", generations=120, matches=4), 200, 7)["subsidy_taken"] > 0.75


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
