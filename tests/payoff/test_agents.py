"""`agent_values`, and the gap between two bidders."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from examples.public_goods import PublicGoods
from gamelens import InputError, agent_values, payoff_values
from gamelens.agents.bidding import Bidder, shading
from gamelens.agents.bidding.allocator import Allocator
from gamelens.aliases import no_progress
from gamelens.analysis.payoff.company import Company
from gamelens.games import AdAuction, DivideTheDollar, PrisonersDilemma, play
from gamelens.games.ad_world import ContextFeature, draw_catalogues
from gamelens.scenarios.auction.gap import credit_gap
from gamelens.settings.commands import PayoffSettings
from tests.solved_games import shapley
from tests.unlike_games import Counts, Cycles, Hands, Offers, takes_above


def constant(value):
    return lambda rows: value


@pytest.mark.parametrize("players", [4, 12])
def test_in_public_goods_welfare_gains_the_surplus_on_each_gift(players):
    game, gifts = PublicGoods(), np.linspace(0, 0.9, players)
    game.players, game.multiplier, game.rounds = players, 1.6, 2
    credit = agent_values(game, [constant(gift) for gift in gifts], constant(0), matches=2200)
    np.testing.assert_allclose(credit.welfare, 0.6 * gifts, atol=1e-9)
    np.testing.assert_allclose(credit.values, gifts[:, None] * (1.6 / players - np.eye(players)), atol=1e-9)
    assert not credit.values[0].any()


@pytest.mark.parametrize(("bids", "effects"), [([0.2, 0.3, 0.4], [0.2, 0.3, 0.4]), ([0.5] * 3, [0, 0, 0])])
def test_in_divide_the_dollar_the_default_stand_in_bids_nothing(bids, effects):
    credit = agent_values(DivideTheDollar(rounds=3), [constant(bid) for bid in bids], matches=64)
    np.testing.assert_allclose(credit.values.sum(axis=1), effects, atol=1e-6)
    np.testing.assert_allclose(credit.base_value + credit.values.sum(axis=0), credit.payoff, atol=1e-12)
    assert "a bid of 0" in credit.findings[0]
    assert ("No agent has an effect on welfare that can be told from zero." in credit.findings) == (not any(effects))


def test_agents_with_memory_match_plain_play_of_every_coalition():
    game, agents, stand_in = Hands(), [Counts(), constant(0)], Cycles()
    credit = agent_values(game, agents, stand_in, matches=4000)

    @cache
    def worth(present):
        table = [agent if own else stand_in for agent, own in zip(agents, present, strict=True)]
        return play(game, table, matches=20_000).payoffs.mean(axis=0)

    truth = np.column_stack([shapley(lambda present, k=k: worth(present)[k], 2) for k in range(2)])
    np.testing.assert_allclose(credit.values, truth, atol=0.005)
    assert np.abs(truth).max() > 0.1


def test_an_agent_that_is_its_stand_in_gives_exactly_nothing_although_it_draws():
    game = DivideTheDollar(players=7, noise=0.01, rounds=4)
    credit = agent_values(
        game, ["random", "grudger", "fair", "best-response", "random", "modest", "greedy"], "random", matches=200
    )
    assert [bool(row.any()) for row in credit.values] == [False, True, True, True, False, True, True]


def test_a_stand_in_may_be_a_choice_and_a_game_may_end_early():
    credit = agent_values(PrisonersDilemma(rounds=10), ["tit-for-tat", "cooperator"], "defect", matches=64)
    np.testing.assert_allclose([credit.base_value, credit.payoff], [[1, 1], [3, 3]])
    assert credit.stand_in == "the move defect"
    offers = agent_values(Offers(), [takes_above(0.5)], "take")
    assert offers.per == "match"
    assert offers.values[0, 0] == pytest.approx(0.75 - 0.02 - 0.5, abs=3.5 * offers.stderr[0, 0])


@pytest.mark.parametrize(
    ("stand_in", "message"),
    [(2, "must lie in"), ("nobody", "no entrant"), (lambda rows: {"offer": 0}, "needs 'bid'"), ([0], "must be a")],
)
def test_a_stand_in_that_cannot_play_is_refused(stand_in, message):
    with pytest.raises(InputError, match=message):
        agent_values(DivideTheDollar(), ["fair"] * 3, stand_in)


def test_too_many_agents_are_refused_before_any_acts():
    game = PublicGoods()
    game.players = 101
    with pytest.raises(InputError, match="at most 100"):
        agent_values(game, [lambda rows: pytest.fail("it acted")] * 101, 0)


def market(scales=(1, 1), blurs=(0.5, 0.5), shadings=(0.6, 0.6)):
    """Two bidders who differ only as told, and a third. A scale multiplies the values, and a blur the click model."""
    own, other = draw_catalogues([6, 6], 3, 2.0, seed=3)
    catalogues = [*(replace(own, values=own.values * scale) for scale in scales), other]
    game = AdAuction(catalogues, [ContextFeature(name) for name in "abc"])
    bidders = []
    for k, (catalogue, blur, share) in enumerate(zip(catalogues, [*blurs, 1], [*shadings, 0.5], strict=True)):
        allocator = Allocator.oracle(catalogue)
        allocator.means[:, 0] *= blur
        bidders.append(Bidder(tuple("abc"), k, catalogue.values, allocator, shading.Empirical(share, 0.0)))
    return game, bidders


@pytest.mark.parametrize(
    ("part", "difference"), list(enumerate([{"scales": (1.5, 1)}, {"blurs": (1, -1)}, {"shadings": (0.6, 1)}]))
)
def test_the_gap_goes_to_the_one_thing_in_which_two_bidders_differ(part, difference):
    game, bidders = market(**{"blurs": (1, 1)} | difference)
    settings = PayoffSettings(matches=20_000)
    gap = credit_gap(Company(game, bidders, ""), "ABC", (0, 1), settings, no_progress)
    assert gap.table["told_from_zero"].tolist() == [k == part for k in range(3)]
    np.testing.assert_allclose(np.delete(gap.values.mean, part), 0, atol=1e-9)

    lineup = game.draw_lineup(300_000, np.random.default_rng(1))
    paid = play(game, bidders, lineup=lineup).payoffs
    first, second = (paid[lineup == k].mean() for k in (0, 1))
    assert gap.values.mean.sum() == pytest.approx(gap.full.mean - gap.base.mean)
    assert gap.values.mean[part] == pytest.approx(first - second, abs=4 * gap.gain.stderr + 0.003)
    assert first - second > 0.02


def test_an_auction_draws_its_seats_from_all_bidders():
    game, bidders = market(scales=(1.5, 1))
    lineup = game.draw_lineup(300_000, np.random.default_rng(1))
    paid = play(game, bidders, lineup=lineup).payoffs
    of_agents = agent_values(game, bidders, matches=20_000)
    per_auction_held = [paid[lineup == k].sum() / len(lineup) for k in range(3)]
    assert np.all(np.abs(of_agents.payoff - per_auction_held) < 4 * of_agents.payoff_stderr)
    assert "keeps its own" in of_agents.summary["notes"][0]
    for k in (0, 2):
        credit = payoff_values(game, bidders, k, matches=20_000)
        assert credit.payoff == pytest.approx(paid[lineup == k].mean(), abs=4 * credit.payoff_stderr)
    assert payoff_values(game, bidders[1:], 1, matches=64).summary["among"] == "against Bidder (agent 0)"


def test_a_stand_in_may_be_any_number_as_text():
    credit = agent_values(DivideTheDollar(rounds=2), ["constant:0.25"] * 3, "1e-2", matches=64)
    assert credit.stand_in == "a bid of 0.01"
    np.testing.assert_allclose(credit.welfare, 0.24, atol=1e-6)


def test_the_heat_maps_key_stays_clear_of_its_title():
    figure = agent_values(Offers(), [takes_above(0.5)], "take", matches=64).plot.gifts()
    figure.draw_without_rendering()
    key = figure.axes[-1]
    assert key.yaxis.label.get_window_extent().height <= key.get_window_extent().height
