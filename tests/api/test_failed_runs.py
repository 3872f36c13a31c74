"""A run whose training ended badly says so first, wherever it is described."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gamelens
from gamelens.api.run import Run
from gamelens.evolution import assess
from gamelens.games import Action, DivideTheDollar, Feature, FunctionAgent, Game, Step
from gamelens.runs.files import to_json
from gamelens.scenarios.auction.failure import endings
from gamelens.scenarios.auction.scenario import AuctionScenario
from gamelens.scenarios.dollar.scenario import DollarScenario
from gamelens.workflows.tournament import tournament

QUICK = {"generations": 2, "population": 4}


class Needle(Game):
    """Pays `prize` for a guess that no search finds, and `otherwise` for a guess above a half."""

    players, rounds, outcomes = 2, 5, ("any",)
    features, actions = (Feature("hint", 0, 1),), (Action("guess", 0, 1, start=0.4),)

    def __init__(self, otherwise):
        self.otherwise = otherwise

    def start(self, matches, rng):
        return rng.random((matches, 1))

    def observe(self, state, seat):
        return state

    def step(self, state, actions, rng):
        payoffs = (actions["guess"] == state) + self.otherwise * (actions["guess"] > 0.5)
        return Step(state, payoffs.astype(float), np.zeros(len(state), int))


def failure_of(rule, objective="field", **rules):
    game = DivideTheDollar(**rules)
    summary = assess(game, [FunctionAgent(rule, ["opponent 1 at t-1", "opponent 2 at t-1"])] * 3, 64, 0)
    return DollarScenario().failure(summary | {"objective": objective}, DollarScenario().rules(game))


def test_each_way_to_fail_is_named():
    assert failure_of(lambda rows: 0.36) == ""
    assert failure_of(lambda rows: 0.5, "selfish") == "its players earn nothing in 100% of settled rounds"
    assert "take 0% of the subsidy" in failure_of(lambda rows: 0.33)
    assert failure_of(lambda rows: 0.33, "selfish") == failure_of(lambda rows: 0.33, subsidy=0) == ""
    assert "cycle" in failure_of(lambda rows: np.where(np.sum(np.asarray(rows), axis=1) > 0.5, 0.1, 0.3), "selfish")


def test_an_echo_of_noise_or_of_the_opening_is_no_cycle():
    def follows(rows):
        return 0.25 + 0.1 * np.asarray(rows)[:, 0]

    assert failure_of(lambda rows: 0.05 + 0.8 * np.asarray(rows)[:, 0], noise=0.03) == ""
    assert failure_of(follows, "selfish", rounds=2) == ""


def test_earning_nothing_is_a_failure_only_where_nothing_is_the_least():
    barren = gamelens.evolve(game=Needle(0), **QUICK)
    assert barren.summary["findings"][0] == "Training ended badly: its players earn nothing."
    costly = gamelens.evolve(game=Needle(-1), generations=20, population=16, step_size=1)
    assert not any(costly.summary["settled_payoffs"])
    assert costly.summary["findings"][0].startswith("Evolved")


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    return gamelens.evolve(out=tmp_path_factory.mktemp("runs") / "short", subsidy=1, **QUICK)


def test_explanations_and_tournaments_repeat_it(failed, tmp_path):
    alarm, run = failed.summary["findings"][0], gamelens.load(failed.path)
    assert alarm.startswith("Training ended badly")
    assert run.explain(explained_rows=20, background_rows=10).findings[0].startswith(alarm)
    assert alarm in run.surrogate(plain=True).findings[0]
    held = tournament([failed.path], tmp_path, entrants=["none"], matches=2, figures=False)
    assert held.summary["notes"][0] == f"short: {alarm}"


def test_a_good_run_raises_no_alarm(failed):
    good = {"settled_swing": 0, "settled_outcome_rates": {"uncoordinated": 0}, "subsidy_taken": 0.9}
    run = Run(replace(failed.trained, summary=failed.summary | good))
    assert "badly" not in " ".join(run.explain(explained_rows=20, background_rows=10).findings)


TRUTHFUL = {"bidder": {"type": "TruthfulBidder"}}


@pytest.mark.parametrize(
    ("first", "second", "keys", "expected"),
    [
        ((50, 0.85), (40, 1.02), {}, ""),
        ((50, 0.9), (40, 0.58), {}, "B ends far from a best response, with a typical best-response ratio of 0.58"),
        ((5, 0.1), (-12, -0.5), {}, "B ends at a loss of 12.0 an iteration, and 1 other bidder did badly too"),
        ((50, 0.9), (0, None), {}, "B earns nothing"),
        ((50, 0.9), (-0.5, 0.95), {}, ""),  # unlucky clicks
        ((50, 0.9), (-3, 0), TRUTHFUL, ""),
        ((50, 0.9), (-3, 0), TRUTHFUL | {"allocation": "SecondPrice"}, "B ends at a loss of 3.0 an iteration"),
    ],
)
def test_the_worst_bidder_that_was_meant_to_learn_is_named(first, second, keys, expected):
    keys = dict(keys)
    settings = {"allocation": keys.pop("allocation", "FirstPrice"), "agents": [{"name": "A"}, {"name": "B"} | keys]}
    bidders = {
        name: {"net_utility": earned, "best_response_ratio": ratio}
        for name, (earned, ratio) in {"A": first, "B": second}.items()
    }
    assert AuctionScenario().failure({"bidders": bidders}, settings) == expected


def test_a_bidder_that_has_not_learned_to_shade_leads_the_findings():
    oracle = {"allocator": {"type": "OracleAllocator"}}
    agents = [{"name": "Honest"} | oracle | TRUTHFUL, {"name": "Novice"} | oracle]
    run = gamelens.train({"agents": agents}, iterations=1, rounds=2000)
    assert run.summary["findings"][0].startswith("Training ended badly: Novice ends far from a best response")
    assert run.summary["findings"][0] in run.explain(1, explained_rows=2, background_rows=2).findings[0]


@pytest.mark.parametrize(
    ("replicates", "expected"),
    [
        ([[0.9, 1.1, -2.55, 0.95, 0.85]], ""),
        ([[-2.55, 0.9]], ""),
        ([[np.nan, np.nan, -2.55, np.nan, np.nan]], ""),
        ([[0.5, 0.6, -2.55, 0.7, 0.65]], "A ends far from a best response, with a typical best-response ratio of 0.60"),
        ([[0.5, 0.6, 9.0, 0.4, 0.65]], "A ends far from a best response, with a typical best-response ratio of 0.60"),
        ([[-2.55]], "A ends far from a best response, with bids that lose on average"),
        ([[1.0], [1.0], [0.5]], "A in run 2 ends far from a best response, with a typical best-response ratio of 0.50"),
    ],
)
def test_no_wild_iteration_decides_and_no_replicate_hides_behind_the_others(replicates, expected):
    last = pd.DataFrame(
        {"run": run, "agent": "A", "net_utility": 1.0, "best_response_ratio": ratio}
        for run, ratios in enumerate(replicates)
        for ratio in ratios
    )
    summary = json.loads(to_json({"endings": endings(last), "bidders": {}}))
    assert AuctionScenario().failure(summary, {"agents": [{"name": "A"}, {"name": "B"} | TRUTHFUL]}) == expected


def test_a_released_run_that_failed_says_so_first():
    run = gamelens.load(Path(__file__).parents[1] / "format_1/auction")
    assert run.findings[0].startswith("Training ended badly: empirical ends at a loss")
    assert run.findings[1:] == run.summary["findings"]


class Taxed(DivideTheDollar):
    def step(self, state, actions, rng):
        step = super().step(state, actions, rng)
        step.payoffs[...] *= 0.9
        return step


@pytest.mark.parametrize(("bid", "expected"), [(0.36, ""), (0.33, "only 0% of its players' settled rounds")])
def test_a_subclass_that_pays_on_another_scale_is_judged_by_its_outcomes(bid, expected):
    game, scenario = Taxed(), DollarScenario()
    summary = assess(game, [FunctionAgent(lambda rows: bid, ["opponent 1 at t-1"])] * 3, 64, 0) | {"objective": "team"}
    why = scenario.failure(summary, scenario.rules(game) | {"game": "Taxed"})
    assert why.removesuffix(" are subsidised") == expected
    assert "subsidy" not in scenario.results_in_words(summary)[0]
