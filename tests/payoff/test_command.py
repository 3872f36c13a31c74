"""`gamelens payoff` and `run.payoff`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gamelens as library
from gamelens.workflows.evolve import evolve
from gamelens.workflows.payoff import payoff

EXAMPLES = Path(__file__).parents[2] / "examples"
FEW = ("--matches", 128)


def test_the_command_writes_what_python_gives_and_is_not_repeated(gamelens, gdd):
    arguments = ("payoff", gdd, "--agent", 1, "--among", "outsiders", "--matches", 1000)
    assert "Player 1 among outsiders: opponent" in gamelens(*arguments)
    folder, credit = (
        gdd / "payoff/among-outsiders/agent_1",
        library.load(gdd).payoff(1, among="outsiders", matches=1000),
    )
    np.testing.assert_allclose(pd.read_csv(folder / "values.csv")["value"], credit.values)
    assert {file.name for file in folder.glob("*.png")} == {"waterfall.png", "shares.png"}
    assert all("among outsiders" in " ".join(own.get_suptitle().split()) for own in credit.figures().values())
    assert credit.payoff - credit.base_value > 0.05
    credit.save(folder)
    assert "Already finished" in gamelens(*arguments)
    assert "different settings" in gamelens(*arguments, "--seed", 1, fails=True)


def test_the_company_may_be_entrants(gdd):
    run = library.load(gdd)
    credit = run.payoff(2, among=["modest", lambda rows: np.full(len(rows), 0.25)], matches=128)
    assert credit.summary["among"].startswith("against modest and ")
    assert credit.payoff > 0.4  # both bid a quarter, which leaves it a half
    assert run.payoff(2, among="modest", background="outsiders", matches=128).base_value != credit.base_value


def test_an_empty_company_is_not_taken_for_the_default(gdd):
    with pytest.raises(library.InputError, match="no one"):
        library.load(gdd).payoff(among=[])


def test_agents_get_a_heat_map_and_their_stand_in_is_named(gamelens, gdd):
    assert "with fair as the stand-in" in gamelens("payoff", gdd, "--of", "agents", "--stand-in", "fair", *FEW)
    folder = gdd / "payoff/of-agents_stand-in-fair"
    values, welfare = (pd.read_csv(folder / f"{name}.csv") for name in ("values", "welfare"))
    np.testing.assert_allclose(values.groupby("giver")["value"].sum(), welfare["value"])
    assert (folder / "gifts.pdf").exists()


def test_the_gap_is_by_default_between_the_highest_and_lowest_earner(gamelens, auction):
    run = library.load(auction)
    earnings = [own["net_utility"] for own in run.summary["bidders"].values()]
    gamelens("payoff", auction, "--of", "gap")
    folder = auction / f"payoff/of-gap/agent_{np.argmax(earnings)}_agent_{np.argmin(earnings)}"
    summary = json.loads((folder / "summary.json").read_text())
    gap = (max(earnings) - min(earnings)) / (5000 * 2 / 3)
    assert summary["payoff"] - summary["base_value"] == pytest.approx(gap, abs=0.03)
    there, back = (run.payoff(a, rival=b, of="gap", matches=20_000) for a, b in ((0, 1), (1, 0)))
    assert np.all(np.abs(there.values + back.values) < 4 * np.hypot(there.stderr, back.stderr))


def test_a_bidder_earns_nothing_from_a_feature_without_weight(auction):
    credit = library.load(auction).payoff(1)
    assert (credit.values[3], credit.values.argmax()) == (0, 7)
    assert np.linalg.norm(credit.stderr) < 0.02 * np.linalg.norm(credit.values)


def test_a_users_game_and_agents_are_played_afresh(gamelens):
    game, matcher = (f"{EXAMPLES}/public_goods.py:{name}" for name in ("PublicGoods", "Matcher"))
    evolve(out="goods", game=game, generations=2, figures=False)
    for _ in range(2):
        results = payoff("goods", agents=[3], among=[matcher], game=game, matches=64, figures=False)
        assert not results[0].reused
    assert "Matcher at its own table" in gamelens("payoff", "--model", matcher, "--game", game, *FEW)
    assert "run no code" in gamelens("payoff", "goods", "--config", results[0].folder / "run.json", fails=True)


def test_new_agents_take_their_old_payoffs_away(gamelens, gdd):
    payoff(gdd, agents=[0], matches=64, figures=False)
    payoff(gdd, of="agents", matches=64, figures=False)
    evolve(out=gdd, generations=1, overwrite=True, figures=False)
    assert not list(gdd.glob("payoff/**/*.csv"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--of", "gap"], "two bidders"),
        (["--of", "agents", "--agent", 0], "leave out --agent"),
        (["--of", "agents", "--among", "outsiders"], "is for --of inputs"),
        (["--stand-in", "fair"], "is for --of agents"),
        (["--among", "strangers"], "self-play, outsiders"),
        (["--among", "fair", "--among", "outsiders"], "its own answer"),
        (["--agent", 7], "no agent 7"),
        (["--removal", "conditional"], "discrete"),
        (["--matches", 10**8], "Shrink it with at most"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(gamelens, gdd, arguments, message):
    assert message in gamelens("payoff", gdd, *arguments, fails=True)
    assert not (gdd / "payoff").exists()


def test_a_failed_run_says_so_first():
    run = library.evolve(generations=1, seed=0)
    assert run.alarms
    for of in ("inputs", "agents"):
        assert run.payoff(of=of, matches=64).findings[0] == run.alarms[0]


def test_a_users_learner_is_credited_like_ours(gamelens):
    bandit = f"{EXAMPLES}/bandit_bidder.py:Bandit"
    library.train(bidder=bandit, iterations=1, rounds=500).save("market", figures=False)
    assert "Name it again" in gamelens("payoff", "market", *FEW, fails=True)
    for of, agents in (("inputs", [3]), ("agents", None), ("gap", [3, 0])):
        for _ in range(2):
            (result,) = payoff("market", of=of, agents=agents, bidder=bandit, matches=64, figures=False)
        assert not result.reused
        assert np.isfinite(pd.read_csv(result.folder / "values.csv")["value"]).all()
    assert (
        library.load("market", bidder=bandit).payoff(3, among="outsiders", matches=64).summary["among"]
        == "among outsiders"
    )
