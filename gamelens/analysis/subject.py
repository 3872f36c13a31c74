"""An agent as something to explain: whom it meets, and the rows that it meets among them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from gamelens.agents import Agent, against_field, among_outsiders
from gamelens.aliases import Array
from gamelens.analysis.agent_model import Outputs
from gamelens.analysis.situations import FEW_DISTINCT, Background, Situations, as_often_as_met
from gamelens.analysis.wording import cut_off_in_words, listing
from gamelens.errors import InputError
from gamelens.explain.adapters.choices import WholeNumbers
from gamelens.explain.drawing import rarity
from gamelens.explain.inputs import Inputs, read_inputs
from gamelens.explain.models import Model
from gamelens.games import Feature, Game, Played, Record, play
from gamelens.games.agent_conformance import check_policy_is_played
from gamelens.games.engine import MAX_RECORDED_TURNS
from gamelens.games.lineup import feature_columns
from gamelens.settings.commands import ExplanationSettings
from gamelens.surrogate import Domain, Recipe, States
from gamelens.surrogate.dataset import Sample

SOURCES = ("self-play", "outsiders")  # that --background can name
ENOUGH_ROWS, LEAST_MATCHES, MOST_CELLS = 200_000, 32, 20_000_000  # for each source; cells are what all seats see
MOST_OVERRUN, FEWEST_MATCHES = 10, 2  # past so many times MOST_CELLS, even LEAST_MATCHES give way
RESTLESS_SHARE = 0.5  # of the outsiders
HARDLY_VARIES = 0.01  # standard deviation of an action, as a share of its usual range


@dataclass
class Subject:
    name: str
    game: Game
    table: list[Agent]  # an agent for each seat
    index: int
    notes: Sequence[str] = ()
    entrants: Mapping[str, Agent] = field(default_factory=dict)  # a field that it meets in place of the usual company
    alarms: Sequence[str] = ()  # about its training
    stays_at_table: bool = False  # it meets no outsiders
    is_users: bool = False  # so nothing vouches for its policy
    opening: Sequence[str] = ()  # sentences that every result begins with
    facts: Mapping[str, object] = field(default_factory=dict)  # for every summary
    always_seen: Sequence[str] = ()  # inputs that it may not play without, such as an action mask
    _cut_off: dict[str, float] = field(default_factory=dict)  # the share of its matches, in each company

    default_sizes: ClassVar[tuple[int, int]] = (400, 200)  # of the explained rows and the background
    most_matches: ClassVar[int] = 4096

    def __post_init__(self) -> None:
        if not self.agent.policy_columns:
            raise InputError(f"{self.name} reads no feature and names no memory, so there is nothing to explain.")

    @property
    def agent(self) -> Agent:
        return self.table[self.index]

    @property
    def action(self) -> str:
        return self.agent.action or self.game.actions[0].name

    @property
    def outputs(self) -> list[str]:
        """What a direct explanation covers by default, the action first."""
        return list(dict.fromkeys([self.action, *(action.name for action in self.game.actions)]))

    @property
    def features(self) -> list[Feature]:
        """One for each input. Nothing is known of the values that a memory can take, so none is perturbed."""
        read = [self.game.features[j] for j in feature_columns(self.game, self.agent.feature_names)]
        return [*read, *(Feature(name, discrete=True) for name in self.agent.memory_names)]

    @property
    def sources(self) -> Sequence[str]:
        if self.stays_at_table or self.game.players == 1:
            return ["self-play"]
        return ["field"] if self.entrants else SOURCES

    def met(self, seed: int, sources: Iterable[str] | None = None) -> States:
        """What the agent sees in its own seat, from the first round to the last, with the outcome of each round."""
        rng, parts = np.random.default_rng(seed), []
        for place, source in enumerate(sources or self.sources):
            record, index = self._record(source, rng)
            if self.is_users:
                check_policy_is_played(self.agent, self.game, record, index)
            (round_of, match_of, _), experience = record.turns_of(index), record.experience(index)
            assert experience is not None
            outcomes = np.array(self.game.outcomes)[record.outcomes[round_of, match_of]]
            parts.append((experience.rows.astype(float), outcomes, match_of + place * 2 * self.most_matches))
        return States(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))

    def situations(self, settings: ExplanationSettings, met: States | None = None) -> Situations:
        """A sample of what it has `met`, of the sizes that the settings ask for."""
        return self._as_often_as_met(met or self.met(settings.seed), settings, self.sources)

    def _as_often_as_met(self, met: States, settings: ExplanationSettings, sources: Iterable[str]) -> Situations:
        most_distinct = min(filter(None, (settings.explained_rows, settings.background_rows)), default=FEW_DISTINCT)
        outputs = self.wrapped(self.outputs, met.rows[:1], met.rows[:1], ExplanationSettings.load())[0].on(met.rows)
        rng = np.random.default_rng(settings.seed)
        return as_often_as_met(met, outputs, *self.sizes(settings), most_distinct, self.among(sources), rng)

    def sizes(self, settings: ExplanationSettings) -> tuple[int, int]:
        return settings.explained_rows or self.default_sizes[0], settings.background_rows or self.default_sizes[1]

    def among(self, sources: Iterable[str] | None = None) -> str:
        words = {
            "self-play": "at its own table" if self.game.players > 1 else "in its play",
            "outsiders": "among outsiders",
            "field": f"against {listing(list(self.entrants) or [''])}",
        }
        return " and ".join(words[source] for source in sources or self.sources)

    def background_from(self, source: str, settings: ExplanationSettings) -> Background:
        """Rows from one of SOURCES, as often as they occur there."""
        own = settings.model_copy(update={"explained_rows": None})
        return self._as_often_as_met(self.met(settings.seed + 1, [source]), own, [source]).background

    def sample_for_trees(self, met: States, outputs: Array, recipe: Recipe, seed: int) -> tuple[Sample, Domain]:
        """Perturbed copies of what it `met`, on which it gave these `outputs`."""
        seen, rarities = Domain.of_table(met.rows), rarity(met.rows, outputs, recipe.background_rows)
        domain = Domain(seen.low, seen.high, np.where([feature.discrete for feature in self.features], 0, seen.scale))
        return recipe.sample_of_table(met.rows, rarities, domain, np.random.default_rng(seed)), domain

    def wrapped(
        self, outputs: Sequence[str], rows: Array, background: Array, settings: ExplanationSettings
    ) -> tuple[Model, Inputs]:
        inputs = read_inputs(rows, background, self.agent.policy_columns)
        return self.wrapper(outputs, settings)(inputs), inputs

    def wrapper(self, outputs: Sequence[str], settings: ExplanationSettings) -> Callable[[Inputs], Model]:
        """The game says which of its actions are choices. Of any other output in whole numbers the user must."""
        unstated: WholeNumbers = "amounts" if set(outputs) <= set(self.outputs) else "ask"
        model = Outputs(self.agent, outputs, self.game.actions)
        return partial(Model, model, whole_numbers=settings.whole_numbers or unstated)

    def constant_below(self, output: str) -> float:
        """An output whose standard deviation is no larger counts as constant. Outer bounds say nothing of that."""
        widths = [np.ptp(action.usual) for action in self.game.actions if action.name == output and action.usual]
        return HARDLY_VARIES * float(widths[0]) if widths else 0.0

    def cautions(self, rows: pd.DataFrame, outputs: Iterable[str]) -> list[str]:
        """If training failed, the rows hold what the game can never show, or an action's numbers may only be names."""
        amounts = [action for action in self.game.actions if action.name in outputs and not action.choices]
        numbers = [action.name for action in amounts if action.integer and action.high - action.low > 1]
        return [
            *self.alarms,
            *(f"These rows never occur: {bound}." for bound in self.broken_bounds(rows)[:1]),
            *(
                f"The game makes the {name} an amount. If it names choices, give the action `choices`."
                for name in numbers
            ),
        ]

    def broken_bounds(self, rows: pd.DataFrame) -> list[str]:
        beyond = [own for own in self.features if not rows[own.name].between(own.low, own.high).all()]
        return [f"{own.name} lies in [{own.low:g}, {own.high:g}]" for own in beyond]

    def about_its_matches(self) -> list[str]:
        """Those that it has `met`."""
        return cut_off_in_words(float(np.mean([*self._cut_off.values()] or 0)), self.game.rounds)

    def _record(self, source: str, rng: np.random.Generator) -> tuple[Record, int]:
        """Enough whole matches among that company, and the agent's place in their list of agents."""
        game, length = self.game, float(self.game.rounds)

        def recorded(matches: int) -> tuple[Played, int]:
            if source == "field":
                agents, lineup = against_field(game, self.agent, self.index, list(self.entrants.values()), matches, rng)
                return play(game, agents, seed=rng, lineup=lineup, record=True), 0
            table = (
                self.table if source == "self-play" else among_outsiders(game, self.agent, self.index, RESTLESS_SHARE)
            )
            return play(game, table, matches=matches, seed=rng, record=True), self.index

        def enough(mean: float, longest: float) -> int:
            affordable = MOST_CELLS / (longest * game.players * len(game.features))
            least = np.clip(MOST_OVERRUN * affordable, FEWEST_MATCHES, LEAST_MATCHES)
            return int(max(least, min(self.most_matches, ENOUGH_ROWS / mean / game.slowness, affordable)))

        played, index = recorded(enough(length, length))
        if (more := enough(played.lengths.mean(), played.record.rounds)) > 2 * len(played.lengths):  # they end early
            played, index = recorded(min(more, MAX_RECORDED_TURNS // (2 * game.rounds * game.players)))
        self._cut_off[source] = 0.0 if played.cut_off is None else played.cut_off.mean()
        return played.record, index


class SubjectWithDistinctStates(Subject):
    """For a game with continuous features, whose surrogate is fitted around each distinct state, even over outcomes."""

    def sample_for_trees(self, met: States, outputs: Array, recipe: Recipe, seed: int) -> tuple[Sample, Domain]:
        low, high, discrete = (
            np.array([getattr(own, part) for own in self.features]) for part in ("low", "high", "discrete")
        )
        domain = Domain.around(met.rows, low, high, discrete)
        return recipe.sample(met, domain, np.random.default_rng(seed)), domain
