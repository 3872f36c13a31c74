"""How Divide the Dollar is trained, judged and played in tournaments."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from gamelens.agents import Agent
from gamelens.agents.divide_the_dollar import SCRIPTED, Constant
from gamelens.games import DivideTheDollar, play
from gamelens.report.section import Drawings, Section
from gamelens.scenarios.dollar.settings import DollarSettings
from gamelens.scenarios.dollar.subject import PlayerSubject
from gamelens.scenarios.scenario import LEAST_MEMORY, Entrant, Field, Scenario, Summary, is_as_made
from gamelens.settings.base import Config
from gamelens.settings.commands import EvolveSettings, TournamentSettings

DRAWN_ROUNDS, DRAWN_MATCHES = 50, 60
MOST_UNPAID, LEAST_TAKEN = 0.4, 0.5  # shares of the settled rounds, and of the subsidy
LEAST_SWING, NOISE_ECHO = 0.05, 4.0  # a cycle moves a bid by this many equal shares, beyond that many times the noise
TRAINED_FOR = {
    "field": "The `field` objective pays for fairness, and for grabbing and yielding among outsiders: "
    "such behaviour is trained for, and no evidence of emergence.",
    "team": "The `team` objective pays for fairness: fair play is trained for, and no evidence of emergence.",
}


class DollarScenario(Scenario[DivideTheDollar]):
    name = "dollar"
    subject = PlayerSubject
    selection = 10.0
    stand_in = "0"
    curves = (*Scenario.curves, "subsidised_rate", "outsider_score")
    headline_labels = MappingProxyType(
        {**Scenario.headline_labels, "subsidy_taken": "Share of the subsidy taken", "outsider_score": "Outsider score"}
    )
    advice = MappingProxyType({"subsidy": "Choose the tournament's with --subsidy."})

    def settings(self, config: Config, flags: Mapping[str, Any]) -> DollarSettings:
        return DollarSettings.load(config, **flags)

    def game(self, settings: DollarSettings) -> DivideTheDollar:
        return DivideTheDollar(settings.players, settings.subsidy, settings.memory, settings.noise, settings.rounds)

    def rules(self, game: DivideTheDollar) -> dict[str, Any]:
        return {name: getattr(game, name) for name in ("players", "subsidy", "memory", "noise", "rounds")}

    def is_built_in(self, game: DivideTheDollar) -> bool:
        return is_as_made(game, DivideTheDollar(**self.rules(game)))

    def judge(
        self, game: DivideTheDollar, settings: Any, field: Field, agents: Sequence[Agent], metrics: pd.DataFrame
    ) -> Summary:
        from gamelens.scenarios.dollar.behaviour import conduct_of_seats

        summary = super().judge(game, settings, field, agents, metrics)
        measures, lines = conduct_of_seats(game, agents, self.roster(game, settings), settings.seed)
        last = len(summary["findings"]) - len(self.notes(summary))
        summary["findings"][last:last] = lines
        return summary | measures

    def results_in_words(self, summary: Summary) -> list[str]:
        payoffs, scores = (
            ", ".join(f"{number:.3f}" for number in summary[key]) for key in ("settled_payoffs", "outsider_scores")
        )
        total = summary["settled_total_paid"]
        share = summary["subsidy_taken"]  # no share at all, if a subclass pays on another scale
        taken = f", which takes {share:.0%} of the subsidy" if 0 < round(share, 2) <= 1 else ""
        return [f"Payoffs in those rounds: {payoffs}, in all {total:.3f}{taken}.", f"Outsider scores: {scores}."]

    def notes(self, summary: Summary) -> list[str]:
        return [TRAINED_FOR[summary["objective"]]] if summary["objective"] in TRAINED_FOR else super().notes(summary)

    def failure(self, summary: Summary, settings: Mapping[str, Any]) -> str:
        if "field_payoffs" in summary:  # how they do among themselves is not what they were evolved for
            return "" if any(summary["field_payoffs"]) else "its players earn nothing against their field"
        unpaid, swing = summary["settled_outcome_rates"]["uncoordinated"], summary.get("settled_swing", 0)
        if swing > LEAST_SWING / len(summary["settled_payoffs"]) + NOISE_ECHO * settings.get("noise", 0):
            return f"its players cycle, with bids that move by {swing:.2g} a round, and {unpaid:.0%} of rounds unpaid"
        if unpaid > MOST_UNPAID:
            return f"its players earn nothing in {unpaid:.0%} of settled rounds"
        # Under noise, it pays to stay well inside the cliff.
        aims_at_it = summary["objective"] in TRAINED_FOR and settings.get("subsidy") and not settings.get("noise")
        if aims_at_it and settings.get("game"):  # a subclass may pay on another scale, so only its outcomes count
            rate = summary["settled_outcome_rates"]["subsidised"]
            return f"only {rate:.0%} of its players' settled rounds are subsidised" if rate < LEAST_TAKEN else ""
        if aims_at_it and summary["subsidy_taken"] < LEAST_TAKEN:
            return f"its players take {summary['subsidy_taken']:.0%} of the subsidy that they were trained to take"
        return ""

    def headline(self, summary: Summary) -> dict[str, float]:
        score = {"outsider_score": float(np.mean(summary["outsider_scores"]))}
        return {"subsidy_taken": summary["subsidy_taken"]} | super().headline(summary) | score

    def drawings(
        self, game: DivideTheDollar, settings: EvolveSettings, agents: Sequence[Agent], metrics: pd.DataFrame
    ) -> Drawings:
        from gamelens.scenarios.dollar.figures import bid_space

        record = play(
            game, agents, min(game.rounds, DRAWN_ROUNDS), DRAWN_MATCHES, settings.seed, record="results"
        ).record
        title = f"Bids of players evolved under the {settings.objective} objective"
        own = partial(bid_space, record.actions["bid"], record.outcomes, game.subsidy, title)
        return super().drawings(game, settings, agents, metrics) | {"bid_space": own}

    def situation(self, game: DivideTheDollar, seat: int) -> Hashable:
        return None  # all seats are alike

    def facts(self, game: DivideTheDollar) -> dict[str, object]:
        return super().facts(game) | {"subsidy": game.subsidy}

    def tournament_game(self, games: Sequence[DivideTheDollar], settings: TournamentSettings) -> DivideTheDollar:
        """With the longest memory and matches of any run."""
        games = games or [DivideTheDollar(settings.players) if settings.players else DivideTheDollar()]
        return DivideTheDollar(
            games[0].players,
            games[0].subsidy if settings.subsidy is None else settings.subsidy,
            max(LEAST_MEMORY, *(game.memory for game in games)),
            settings.noise,
            settings.rounds or max(game.rounds for game in games),
        )

    def entrants(self, game: DivideTheDollar) -> dict[str, Callable[[], Agent]]:
        return {name: partial(make, game) for name, make in SCRIPTED.items()}

    def entrant(self, name: str, game: DivideTheDollar, others: Sequence[str] = ()) -> Agent:
        kind, _, bid = name.partition(":")
        if kind == "constant" and bid.replace(".", "", 1).isdecimal() and float(bid) <= 1:
            return Constant(float(bid))
        return super().entrant(name, game, ["constant:BID (from 0 to 1)", *others])

    def tournament_section(self, game: DivideTheDollar, entrants: Mapping[str, Entrant], seed: int) -> Section:
        from gamelens.scenarios.dollar.behaviour import behaviour

        return behaviour(game, entrants, seed)
