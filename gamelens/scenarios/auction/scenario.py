"""How the ad auction is trained, judged and played in tournaments."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from gamelens.agents import Agent
from gamelens.agents.bidding import Bidder
from gamelens.agents.bidding.learner import MakeLearner
from gamelens.agents.bidding.own_bidder import LEARNER, OwnBidder
from gamelens.aliases import Arrays, Progress
from gamelens.analysis.payoff.company import Company
from gamelens.analysis.payoff.credit import Credit
from gamelens.errors import InputError
from gamelens.games import AdAuction
from gamelens.report.section import Drawings
from gamelens.runs.files import digest
from gamelens.runs.trained import Checkpoint
from gamelens.scenarios.auction import training
from gamelens.scenarios.auction.auctiongym_tables import auctiongym_tables
from gamelens.scenarios.auction.failure import endings, failure, faults_in
from gamelens.scenarios.auction.gap import credit_gap
from gamelens.scenarios.auction.settings import TrainSettings, train_settings
from gamelens.scenarios.auction.subject import BidderSubject
from gamelens.scenarios.auction.summary import last_iterations, summarise
from gamelens.scenarios.auction.world import auction_game
from gamelens.scenarios.scenario import Field, Scenario, Summary
from gamelens.settings.base import Config
from gamelens.settings.commands import PayoffSettings


class AuctionScenario(Scenario[AdAuction]):
    name = "auction"
    command = "train"
    seed_key = "random_seed"
    step = "iteration"
    # An untrained bidder is out by powers of ten, which would flatten the rest of these two.
    scales = MappingProxyType({"ctr_bias": {"type": "log"}, "best_response_ratio": {"range": [0, 1.1]}})
    subject = BidderSubject
    tournament_matches = 5000
    selection = 10.0
    stand_in = "0"
    headline_labels = MappingProxyType(
        {"social_welfare": "Social welfare", "revenue": "Revenue", "net_utility": "Net utility of a bidder"}
    )
    advice = MappingProxyType({"world": "Train them with one --world-seed, and the same features and items."})

    def __init__(self, learners: Mapping[str, MakeLearner] | None = None) -> None:
        self._learners = learners or {}

    def with_learners(self, learners: Mapping[str, MakeLearner]) -> "AuctionScenario":
        return AuctionScenario(learners)

    def settings(self, config: Config, flags: Mapping[str, Any]) -> TrainSettings:
        return train_settings(config, **flags)

    def game(self, settings: TrainSettings) -> AdAuction:
        return auction_game(settings)

    def table_size(self, game: AdAuction) -> int:
        return len(game.catalogues)

    def checked(self, game: AdAuction, settings: TrainSettings) -> TrainSettings:
        settings.require_room_for(len(self.schedule(settings)[1]))
        return settings

    def roster(self, game: AdAuction, settings: TrainSettings) -> list[str]:
        return settings.agent_names()

    def schedule(self, settings: TrainSettings) -> tuple[int, list[int]]:
        return settings.num_runs, [*range(0, settings.num_iter, settings.checkpoint_every), settings.num_iter]

    def train(
        self,
        game: AdAuction,
        settings: TrainSettings,
        field: Field,
        run: int,
        earlier: Sequence[Checkpoint],
        progress: Progress,
    ) -> Iterator[Checkpoint]:
        return training.train(game, settings, self._learners, run, set(self.schedule(settings)[1]), earlier, progress)

    def agent(self, weights: Arrays) -> Agent:
        return OwnBidder.from_arrays(weights, self._learners) if LEARNER in weights else Bidder.from_arrays(weights)

    def judge(
        self, game: AdAuction, settings: TrainSettings, field: Field, agents: Sequence[Agent], metrics: pd.DataFrame
    ) -> Summary:
        return summarise(metrics, settings)

    def notes(self, summary: Summary) -> list[str]:
        return []

    def failure(self, summary: Summary, settings: Mapping[str, Any]) -> str:
        replicates = summary.get("endings", [summary["bidders"]])  # 0.1.0 saved only the means
        return failure(replicates, TrainSettings.load(dict(settings)))

    def failed_agents(
        self, summary: Summary, settings: Mapping[str, Any], metrics: pd.DataFrame, replicate: int
    ) -> dict[int, str]:
        trained = TrainSettings.load(dict(settings))
        (own,) = endings(last_iterations(metrics[metrics["run"] == replicate], trained))
        faults = faults_in(own, trained)
        return {k: f"{name} {faults[name].words}" for k, name in enumerate(summary["agents"]) if name in faults}

    def headline(self, summary: Summary) -> dict[str, float]:
        numbers = {name: summary[name] for name in ("revenue", "social_surplus", "social_welfare")}
        for name in ("net_utility", "shading", "best_response_ratio"):
            numbers[name] = np.array([own[name] for own in summary["bidders"].values()], float).mean()
        return numbers

    def named_metrics(self, metrics: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        return metrics

    def further_tables(self, settings: TrainSettings, metrics: pd.DataFrame) -> dict[str, pd.DataFrame]:
        return auctiongym_tables(settings, metrics) if settings.output_dir else {}

    def drawings(
        self, game: AdAuction, settings: TrainSettings, agents: Sequence[Agent], metrics: pd.DataFrame
    ) -> Drawings:
        from gamelens.scenarios.auction.figures import training_drawings

        return training_drawings(metrics, settings)

    def by_earnings(self, summary: Summary) -> list[int]:
        earnings = [summary["bidders"][name]["net_utility"] for name in summary["agents"]]
        return np.argsort(np.negative(earnings), kind="stable").tolist()

    def gap(
        self, table: Company, names: Sequence[str], pair: tuple[int, int], settings: PayoffSettings, progress: Progress
    ) -> Credit:
        return credit_gap(table, names, pair, settings, progress)

    def situation(self, game: AdAuction, seat: int) -> Hashable:
        return game.context

    def facts(self, game: AdAuction) -> dict[str, object]:
        catalogues = b"".join(part.tobytes() for catalogue in game.catalogues for part in vars(catalogue).values())
        return super().facts(game) | {
            "world": digest(catalogues + repr(game.context).encode()),
            "payment rule": "first price" if game.first_price else "second price",
            "reserve price": game.reserve,
        }

    def entrants(self, game: AdAuction) -> dict[str, Callable[[], Agent]]:
        return {}

    def require_exploitable(self, game: AdAuction) -> None:
        raise InputError("--exploit evolves neural players. For bidders, see best_response_ratio in metrics.csv.")
