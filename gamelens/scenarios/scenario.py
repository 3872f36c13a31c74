"""What generic code asks of a game, and the answers that suit any game: those that users' games get."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd

from gamelens.agents import Agent, Blueprint, NeuralPlayer
from gamelens.agents.at_random import Random
from gamelens.aliases import Arrays, Progress
from gamelens.analysis.payoff.company import Company
from gamelens.analysis.payoff.credit import Credit
from gamelens.analysis.subject import Subject
from gamelens.analysis.wording import number_format
from gamelens.errors import InputError
from gamelens.games import Game
from gamelens.report.section import Drawings, Section
from gamelens.runs.trained import Checkpoint
from gamelens.settings.base import Config
from gamelens.settings.commands import EvolveSettings, PayoffSettings, TournamentSettings

FINAL_MATCHES = 4096
LEAST_MEMORY = 2  # the past rounds that a user's agent can count on in a tournament of a built-in game
EVERYONE, NO_ONE = "all", "none"  # in place of entrants

G = TypeVar("G", bound=Game)
Summary = dict[str, Any]
Field = Mapping[str, Agent]  # fixed opponents by name; empty if the agents train among themselves


@dataclass(frozen=True)
class Entrant:
    table: list[Agent]  # those it was trained with, or copies of itself
    seat: int = 0
    trained: bool = False

    @property
    def agent(self) -> Agent:
        return self.table[self.seat]


def is_as_made(game: Game, made: Game) -> bool:
    """Whether it is of the very same class, with the same public attributes."""
    own, theirs = (
        {name: value for name, value in vars(one).items() if not name.startswith("_")} for one in (game, made)
    )
    return type(game) is type(made) and own == theirs


class Scenario(Generic[G]):
    """Neural players, evolved and then met in self-play and among outsiders. A built-in game overrides what differs."""

    name: ClassVar[str] = "own"
    command: ClassVar[str] = "evolve"  # that trains it
    seed_key: ClassVar[str] = "seed"  # in its settings
    step: ClassVar[str] = "generation"  # the column of its metrics that counts time
    curves: ClassVar[tuple[str, ...]] = ("mean_fitness", "mean_payoff")  # the metrics that are drawn
    headline_labels: ClassVar[Mapping[str, str]] = {"payoff": "Settled payoff per round"}  # those that a sweep draws
    scales: ClassVar[Mapping[str, dict[str, object]]] = {}  # of the report's axes, for metrics that need one
    subject: ClassVar[type[Subject]] = Subject  # the situations in which its agents are explained
    tournament_matches: ClassVar[int] = 100  # of each line-up
    selection: ClassVar[float | None] = None  # its default strength in tournaments; None follows the payoffs' scale
    advice: ClassVar[Mapping[str, str]] = {}  # for runs that differ in one of `facts`
    stand_in: ClassVar[str] = "random"  # who plays for an absent agent: an entrant, or a value of the first action

    # Settings and rules

    def settings(self, config: Config, flags: Mapping[str, Any]) -> Any:
        return EvolveSettings.load(config, **flags)

    def game(self, settings: Any) -> G:
        """The built-in game that the settings describe."""
        raise NotImplementedError

    def rules(self, game: G) -> dict[str, Any]:
        """The settings that a game given as an object already fixes."""
        return {}

    def is_built_in(self, game: G) -> bool:
        """Whether its `rules` say all about it, so that settings can make it again."""
        return False

    def table_size(self, game: G) -> int:
        """The number of agents from which its seats are filled."""
        return game.players

    # Training

    def checked(self, game: G, settings: Any) -> Any:
        """The settings with nothing left open. What cannot work is refused before any work."""
        from gamelens.scenarios import evolving  # CMA-ES is slow to import, and only training needs it

        return evolving.checked(game, settings)

    def roster(self, game: G, settings: Any) -> list[str]:
        """The names of the agents that are trained."""
        return [f"Player {seat}" for seat in range(game.players)]

    def schedule(self, settings: Any) -> tuple[int, list[int]]:
        """The number of replicates, and the checkpoints of each."""
        every, last = settings.checkpoint_every, settings.generations
        return 1, [*range(every, last, every), last]

    def usual_field(self, game: G) -> Sequence[str]:
        """The entrants that players are evolved against and explained among, unless the user says otherwise."""
        return ()

    def train(
        self, game: G, settings: Any, field: Field, run: int, earlier: Sequence[Checkpoint], progress: Progress
    ) -> Iterator[Checkpoint]:
        """Every checkpoint of one replicate. The `earlier` ones spare the work that led to them."""
        from gamelens.scenarios import evolving

        shared = bool(field) and len({self.situation(game, seat) for seat in range(game.players)}) == 1
        return evolving.evolve(
            game, settings, list(field.values()), shared, self.schedule(settings)[1], earlier, progress
        )

    def with_learners(self, learners: Mapping[str, Callable[..., Any]]) -> "Scenario[G]":
        """One that can also train and restore these learners of the user's own, by name."""
        raise InputError("--bidder is for runs of `gamelens train`.")

    def agent(self, weights: Arrays) -> Agent:
        return NeuralPlayer.from_arrays(weights)

    # Judging a run

    def judge(self, game: G, settings: Any, field: Field, agents: Sequence[Agent], metrics: pd.DataFrame) -> Summary:
        """The results for its summary, with their `findings` in words."""
        from gamelens.scenarios import evolving, judging

        summary = {"objective": settings.objective, **evolving.assess(game, agents, FINAL_MATCHES, settings.seed)}
        summary["shared_network"] = judging.is_shared(agents)
        summary["ever_lost"] = bool((metrics[["mean_fitness", "mean_payoff"]] < 0).any(axis=None))
        findings = [f"Evolved {judging.networks_in_words(agents)} under the `{settings.objective}` objective."]
        if field:
            subjects = [
                self.subject(name, game, list(agents), seat, (), field)
                for seat, name in enumerate(self.roster(game, settings))
            ]
            results, findings = judging.against_the_field(subjects, settings)
            summary |= results
        findings += [
            judging.self_play_in_words(game, summary, bool(field)),
            *self.results_in_words(summary),
            *self.notes(summary),
        ]
        return summary | {"findings": findings}

    def results_in_words(self, summary: Summary) -> list[str]:
        payoffs = ", ".join(map(number_format(summary["settled_payoffs"]), summary["settled_payoffs"]))
        return [f"Payoffs {'per match' if 'mean_length' in summary else 'in those rounds'}: {payoffs}."]

    def notes(self, summary: Summary) -> list[str]:
        """What a reader of anything about these agents must know."""
        if summary["objective"] == "selfish":
            return ["The `selfish` objective pays each player its own payoff and nothing else."]
        return [f"What the `{summary['objective']}` objective pays for is trained for, and no evidence of emergence."]

    def failure(self, summary: Summary, settings: Mapping[str, Any]) -> str:
        """Why training plainly missed what it was for, if it did."""
        # Where payoffs can be negative, nothing may be a draw or the best that there is.
        earned = summary.get("field_payoffs") or summary["settled_payoffs"]
        return "" if any(earned) or summary.get("ever_lost", True) else "its players earn nothing"

    def failed_agents(
        self, summary: Summary, settings: Mapping[str, Any], metrics: pd.DataFrame, replicate: int
    ) -> dict[int, str]:
        """Those of one replicate, each with the reason. By default they fail together."""
        why = self.failure(summary, settings)
        return dict.fromkeys(range(len(summary["agents"])), why) if why else {}

    def alarms(self, summary: Summary, settings: Mapping[str, Any]) -> list[str]:
        """The failure as a sentence, which leads whatever is said about the run."""
        return [f"Training ended badly: {why}."] if (why := self.failure(summary, settings)) else []

    def headline(self, summary: Summary) -> dict[str, float]:
        """The numbers that a sweep compares."""
        rates = {f"{outcome}_rate": rate for outcome, rate in summary["settled_outcome_rates"].items()}
        return rates | {"payoff": float(np.mean(summary.get("field_payoffs") or summary["settled_payoffs"]))}

    def named_metrics(self, metrics: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """With each `agent` by name."""
        return metrics.assign(agent=np.array(names)[metrics["agent"]])

    def further_tables(self, settings: Any, metrics: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """By the name of their file."""
        return {}

    def drawings(self, game: G, settings: Any, agents: Sequence[Agent], metrics: pd.DataFrame) -> Drawings:
        """`metrics` has each agent by name."""
        from gamelens.report.training_figures import curves
        from gamelens.scenarios.judging import is_shared

        title = f"Evolution under the {settings.objective} objective"
        caption = (
            "Fitness is the candidates' mean in training. The other measures come from play among themselves, "
            "on openings that it never saw."
        )
        caption += " The seats share one network, so their lines differ only by chance." if is_shared(agents) else ""
        return {"learning_curves": partial(curves, metrics, self.step, "agent", self.curves, title, caption)}

    # Why one agent earns more than another

    def by_earnings(self, summary: Summary) -> list[int]:
        """The agents, the highest earner first, in a game that can split the gap between two."""
        raise InputError("--of gap splits the gap between two bidders of an auction. For this game use --of agents.")

    def gap(
        self, table: Company, names: Sequence[str], pair: tuple[int, int], settings: PayoffSettings, progress: Progress
    ) -> Credit:
        raise NotImplementedError

    # Setting runs side by side

    def situation(self, game: G, seat: int) -> Hashable:
        """Agents share their explained rows where this is equal. Each seat may have a role of its own."""
        return seat

    def facts(self, game: G) -> dict[str, object]:
        """What runs must have in common to meet in a tournament."""
        return {"number of players": game.players}

    def tournament_game(self, games: Sequence[G], settings: TournamentSettings) -> G:
        """The one game for runs that were trained on these, which may be none."""
        if settings.noise or settings.subsidy is not None:
            raise InputError("--noise and --subsidy do not apply to this game.")
        return games[0]

    def entrants(self, game: G) -> dict[str, Callable[[], Agent]]:
        """Scripted players by name. All of them enter a tournament that names none."""
        return {"random": partial(Random, game.actions)}

    def entrant(self, name: str, game: G, others: Sequence[str] = ()) -> Agent:
        """`others` are further forms of name, for the message."""
        if name not in (offered := self.entrants(game)):
            choices = ", ".join([*offered, *others, NO_ONE, "FILE.py:NAME"])
            raise InputError(f"{name!r} is no entrant for the game {type(game).__name__}. Choose from: {choices}.")
        return offered[name]()

    def require_exploitable(self, game: G) -> None:
        Blueprint(game)  # refuses a game that networks cannot play

    def tournament_section(self, game: G, entrants: Mapping[str, Entrant], seed: int) -> Section:
        """What a tournament measures beyond payoffs."""
        return Section()
