"""Trained agents, with their game and how their training went."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from gamelens.aliases import Progress, no_progress
from gamelens.analysis.settling import settling_table
from gamelens.analysis.subject import Subject
from gamelens.api import of_agents, payoffs
from gamelens.api.credited import Credited
from gamelens.api.explained import Explained, Origin
from gamelens.api.learners import RECORDED_AS, Learners
from gamelens.api.of_agents import Rows
from gamelens.api.own import Against
from gamelens.api.run_payoff import RunPayoff
from gamelens.api.showing import Shown
from gamelens.errors import InputError
from gamelens.games import Agent, Game
from gamelens.report.section import Drawings
from gamelens.runs.files import digest, to_npz
from gamelens.runs.store import Earlier, Request
from gamelens.runs.trained import METRICS, Place, Trained
from gamelens.runs.user_code import UserCode
from gamelens.scenarios import scenario_of
from gamelens.scenarios.scenario import NO_ONE
from gamelens.settings.base import Config
from gamelens.settings.commands import ExplainSettings, ExplanationSettings, SurrogateSettings

FIELD_UNKNOWN = (
    "It was evolved against agents of your own, which a saved run does not hold, so it is explained in other company. "
    "Give them again with --against (for a payoff, --among), or with against= in gamelens.load."
)


class Run(Shown):
    """What `evolve`, `train` and `load` return."""

    def __init__(
        self,
        trained: Trained,
        own_game: Game | None = None,
        code: UserCode | None = None,
        field: Mapping[str, Agent] | None = None,
        learners: Learners | None = None,
    ) -> None:
        self.trained, self._own_game, self._own_field = trained, own_game, field
        self._code = code or UserCode()  # open whenever the game plays, so that it has its own modules
        self.settings, self.summary, self.path = trained.settings, trained.summary, trained.path
        self.names: list[str] = self.summary["agents"]
        self.checkpoints: list[int] = self.summary["checkpoints"]
        self.replicates: int = self.summary.get("runs", 1)
        self.has_own_game = self.settings.get("game") is not None
        self.met_own_agents = bool(self.summary.get("met_own_agents"))
        # No result on such code is reused.
        self.has_own_code = self.has_own_game or self.met_own_agents or bool(self.settings.get(RECORDED_AS))
        self.scenario, self._learners = scenario_of(trained, own_game), learners
        if learners:
            self.scenario = self.scenario.with_learners(learners)
        self.notes = self.scenario.notes(self.summary)
        self.alarms = self.scenario.alarms(self.summary, self.settings)

    def __repr__(self) -> str:
        return f"Run({len(self.names)} agents of {self.summary['game']}, seed {self.seed})"

    def __str__(self) -> str:
        return str(self.path) if self.path else repr(self)

    @property
    def findings(self) -> list[str]:
        """An alarm leads, also where an earlier version saved the summary without it."""
        return list(dict.fromkeys([*self.alarms, *self.summary["findings"]]))

    @property
    def seed(self) -> int:
        return self.settings[self.scenario.seed_key]

    @cached_property
    def game(self) -> Game:
        """A user's game must be given again, because loading a run executes no code."""
        if not self.has_own_game:
            return self.scenario.game(self._settings)
        if self._own_game is None:
            raise InputError(
                f"{self} was trained on the game {self.settings['game']}. Name it again with --game FILE.py:NAME, "
                "or in Python with game=."
            )
        return self._own_game

    @property
    def agents(self) -> list[Agent]:
        """The final agents of the first replicate."""
        return self.table()

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row for each generation or iteration, and agent."""
        return self.trained.metrics

    def agent(self, agent: int = 0, *, run: int = 0, checkpoint: int | None = None) -> Agent:
        return self.scenario.agent(self.trained.weights[self._place(agent, run, checkpoint)])

    def table(self, run: int = 0, checkpoint: int | None = None) -> list[Agent]:
        """All the agents that were trained together."""
        return [self.agent(k, run=run, checkpoint=checkpoint) for k in range(len(self.names))]

    def explain(
        self,
        agent: int = 0,
        *,
        rows: Rows | None = None,
        background: Rows | None = None,
        config: Config = None,
        out: Path | str | None = None,
        overwrite: bool = False,
        progress: Progress = no_progress,
        **settings: Any,
    ) -> Explained:
        """An agent's own Shapley values, by default on rows that it meets.

        `rows` and `background` are tables or files, and `background` may be "self-play" or "outsiders".
        `settings` are those of `gamelens explain`, such as `checkpoint`.
        """
        chosen = of_agents.load_settings(ExplainSettings, config, background, settings)
        subject, origin = self.subject(agent, chosen), self.origin(agent, chosen)
        with self._code:
            found = of_agents.directly(subject, origin, rows, background, chosen, progress)
        return self.with_settling(found, agent, chosen).saved_to(out, overwrite)

    def with_settling(self, found: Explained, agent: int, settings: ExplainSettings) -> Explained:
        """Let an explanation of a final agent follow it back through the checkpoints."""
        without_game = Run(self.trained, learners=self._learners)  # so that it pickles
        agent_at = partial(_agent_at, without_game, agent, settings.run)
        if settings.checkpoint is None and len(found.rows) > 1 and settings.whole_numbers != "choices":
            about = self.game.actions, agent_at, self.checkpoints
            found.measure_settling = partial(settling_table, found.analysis, *about, settings)
        return found

    def surrogate(
        self,
        agent: int = 0,
        *,
        background: Rows | None = None,
        config: Config = None,
        out: Path | str | None = None,
        overwrite: bool = False,
        **settings: Any,
    ) -> Explained:
        """TreeSHAP of trees that are checked against an agent. `settings` are those of `gamelens surrogate`."""
        chosen = of_agents.load_settings(SurrogateSettings, config, background, settings)
        subject, origin = self.subject(agent, chosen), self.origin(agent, chosen)
        with self._code:
            return of_agents.by_trees(subject, origin, background, chosen).saved_to(out, overwrite)

    def payoff(
        self,
        agent: int | None = None,
        *,
        rival: int | None = None,
        among: Against = None,
        background: Rows | None = None,
        stand_in: payoffs.StandIn = None,
        config: Config = None,
        out: Path | str | None = None,
        overwrite: bool = False,
        progress: Progress = no_progress,
        **settings: Any,
    ) -> Credited:
        """What each input earns an agent, by default the first, `among` "self-play", "outsiders" or entrants.

        With `of="agents"`, what the agents do for each other beside a `stand_in`. With `of="gap"`, why a bidder earns
        more than its `rival`. `settings` are those of `gamelens payoff`.
        """
        chosen = payoffs.load_settings(config, settings, among, background, stand_in)
        if rival is not None and (chosen.of != "gap" or agent is None):
            raise InputError('rival is for of="gap", and needs an agent to set beside it.')
        with self._code:
            if chosen.of == "inputs":
                place = chosen.place
                subject, origin = self.subject(agent or 0, place), self.origin(agent or 0, place)
                company = payoffs.chosen_company(subject, among, chosen, self._code)
                credit: Credited = payoffs.of_inputs(subject, origin, company, background, chosen, progress)
            else:
                pair = [k for k in (agent, rival) if k is not None]
                credit = RunPayoff(self, chosen, pair, self._code, progress).credit(stand_in)
        return credit.saved_to(out, overwrite)

    def qualifiers(self, settings: ExplanationSettings) -> list[str]:
        """The replicate and the checkpoint, where a name alone would not say which agent is meant."""
        replicate = [f"run {settings.run}"] if self.replicates > 1 else []
        return replicate + ([] if settings.checkpoint is None else [f"checkpoint {settings.checkpoint}"])

    def subject(self, agent: int, settings: ExplanationSettings) -> Subject:
        parts = [self.names[self._place(agent, settings.run, settings.checkpoint).agent]]
        parts += self.qualifiers(settings)
        table = self.table(settings.run, settings.checkpoint)
        notes = [*self.notes, *([FIELD_UNKNOWN] if self.met_own_agents and not self._own_field else [])]
        return self.scenario.subject(", ".join(parts), self.game, table, agent, notes, self._field, self.alarms)

    @cached_property
    def _field(self) -> Mapping[str, Agent]:
        """Those that it was evolved against. A user's own agents are known only if they were given."""
        if self._own_field is not None or self.met_own_agents:
            return self._own_field or self._scripted(self.scenario.usual_field(self.game))
        named = [name for name in self.settings.get("against") or () if name != NO_ONE]
        return self._scripted(named or self.scenario.usual_field(self.game))

    def _scripted(self, names: Sequence[str]) -> dict[str, Agent]:
        return {name: self.scenario.entrant(name, self.game) for name in names}

    def origin(self, agent: int, settings: ExplanationSettings) -> Origin:
        name = self.names[self._place(agent, settings.run, settings.checkpoint).agent]
        place = digest(bytes(self.path.resolve())) if self.path else None
        digests = {"agents": self.digest(settings.run, settings.checkpoint)}
        return Origin(name, place, self.digest(), digests, True, self._code.listed)

    def digest(self, run: int = 0, checkpoint: int | None = None) -> str:
        """Changes when the agents do."""
        places = [self._place(k, run, checkpoint) for k in range(len(self.names))]
        return digest(b"".join(to_npz(self.trained.weights[place]) for place in places))

    def _place(self, agent: int, run: int, checkpoint: int | None) -> Place:
        for what, wanted, offered in (
            ("agent", agent, range(len(self.names))),
            ("run", run, range(self.replicates)),
            ("checkpoint", checkpoint, (None, *self.checkpoints)),
        ):
            if wanted not in offered or isinstance(wanted, float):
                listed = ", ".join(str(one) for one in offered if one is not None) or "none"
                raise InputError(f"{self} has no {what} {wanted!r}. It has: {listed}.")
        return Place(agent, run, checkpoint)

    @cached_property
    def _settings(self) -> Any:
        return self.scenario.settings(self.settings, {})

    def _request(self, overwrite: bool) -> Request:
        about: dict[str, object] = {"scenario": self.scenario.name}
        about |= self.trained.source_entry | self.trained.versions_entry
        return Request(self.trained.kind, self.settings, Earlier.CONFIRMED, overwrite, about=about)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {METRICS: self.metrics} | self.scenario.further_tables(self._settings, self.metrics)

    def _other_files(self) -> dict[str, bytes]:
        return {place.file: to_npz(weights) for place, weights in self.trained.weights.items()}

    def _drawings(self) -> Drawings:
        metrics = self.scenario.named_metrics(self.metrics, self.names)
        with self._code:
            return self.scenario.drawings(self.game, self._settings, self.agents, metrics)


def _agent_at(run: Run, agent: int, replicate: int, checkpoint: int) -> Agent:
    return run.agent(agent, run=replicate, checkpoint=checkpoint)


def require_one_kind(runs: Sequence[Run], to: str) -> None:
    for run in runs[1:]:
        if (games := (runs[0].summary["game"], run.summary["game"]))[0] != games[1]:
            difference = f"they were trained on different games ({games[0]} and {games[1]})"
            raise InputError(f"The agents of {runs[0]} and {run} cannot {to}: {difference}.")


def run_labels(runs: Sequence[Run]) -> list[str]:
    """The shortest endings of the paths that tell the runs apart."""
    paths = [Path(str(run.path)).resolve() for run in runs]
    if len(set(paths)) < len(paths):
        raise InputError("The same run is given twice.")
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [Path(*path.parts[-depth:]).as_posix() for path in paths]
