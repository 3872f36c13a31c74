"""Train agents, in memory or with checkpoints in a folder."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gamelens.aliases import Arrays, Progress, no_progress
from gamelens.api.learners import RECORDED_AS, GivenLearners, Learners, LearnerSources
from gamelens.api.own import Against, ChosenGame, Entry, GameSource, choose_game, field_of, named_entries
from gamelens.api.run import Run
from gamelens.api.showing import say
from gamelens.errors import InputError
from gamelens.games import Game
from gamelens.runs.files import to_json
from gamelens.runs.store import Contents, Earlier, Output, Request, Result, store
from gamelens.runs.trained import METRICS, Place, Trained, read_checkpoints, read_trained, write_checkpoint
from gamelens.runs.user_code import UserCode, is_reference
from gamelens.scenarios.scenario import NO_ONE, Field, Scenario
from gamelens.settings.base import Config, Settings
from gamelens.settings.commands import EvolveSettings


def evolve(
    config: Config = None,
    *,
    game: GameSource = None,
    against: Against = None,
    out: Path | str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> Run:
    """Evolve neural players for a built-in game or the user's own. `settings` override those in `config`.

    `against` is a fixed field for the other seats: names of scripted players, or agents, in a list or by name.
    With `out`, checkpoints are written as they come, and an interrupted run resumes.
    """
    with UserCode() as code:
        training = Training.prepared("evolve", choose_game(game, code), config, settings, against, code)
        return _run(training, out, overwrite, progress)


def train(
    config: Config = None,
    *,
    bidder: LearnerSources = None,
    out: Path | str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **settings: Any,
) -> Run:
    """Train agents that learn as they play. `settings` are the flags of `gamelens train`, or keys of `config`.

    `bidder` enters one or several learners of your own beside ours, each as its class or as FILE.py:NAME.
    """
    with UserCode() as code:
        return _run(Training.with_learners(config, settings, bidder, code), out, overwrite, progress)


@dataclass
class Training:
    """A run that has been checked, and can start."""

    scenario: Scenario
    game: Game
    settings: Settings
    chosen: ChosenGame
    field: Field
    code: UserCode  # that it depends on
    has_own_objects: bool  # a game or agents of the user's that came from no file
    met_own_agents: bool
    finished: Run | None = None
    learners: Learners | None = None

    @classmethod
    def with_learners(cls, config: Config, flags: dict[str, Any], given: LearnerSources, code: UserCode) -> "Training":
        """A run of `train`, with any learners of the user's own."""
        own = GivenLearners(given)
        training = cls.prepared("train", ChosenGame(), config, flags | {RECORDED_AS: own.labels or None}, code=code)
        if not own.labels:
            return training
        learners = own.load(own.labels, code)
        scenario = training.scenario.with_learners(learners)
        return replace(training, scenario=scenario, learners=learners, has_own_objects=own.has_objects)

    @classmethod
    def prepared(
        cls,
        command: str,
        chosen: ChosenGame,
        config: Config,
        flags: dict[str, Any],
        against: Against = None,
        code: UserCode | None = None,
    ) -> "Training":
        scenario, code = chosen.scenario_for(command), code or chosen.code or UserCode()
        chosen, settings = _with_settings(chosen, scenario, config, flags)
        game = chosen.own or scenario.game(settings)
        entries: dict[str, Entry] = {}
        if isinstance(settings, EvolveSettings):
            entries = named_entries(against, settings.against, scenario, game)
            no_field = (NO_ONE,) if scenario.usual_field(game) else None
            settings = settings.model_copy(update={"against": tuple(entries) or no_field})
        # Settings hold only the names, which say all about a scripted player that enters under its own.
        own = [entry for name, entry in entries.items() if is_reference(entry) or entry != name]
        has_own_objects = not all(map(is_reference, own)) or bool(chosen.own and not chosen.code)
        field = field_of(entries, game, code)
        return cls(scenario, game, scenario.checked(game, settings), chosen, field, code, has_own_objects, bool(own))

    @property
    def identity(self) -> dict[str, Any]:
        """Every setting, so that equal runs are known for equal."""
        return self.settings.model_dump(mode="json")

    def run(self, progress: Progress = no_progress, folder: Output | None = None) -> Run:
        """With a `folder`, go on from its checkpoints, and add the new ones to it."""
        scenario, game, settings = self.scenario, self.game, self.settings
        names, (replicates, numbers) = scenario.roster(game, settings), scenario.schedule(settings)
        weights: dict[Place, Arrays] = {}
        parts = []
        for run in range(replicates):
            earlier = list(read_checkpoints(folder, run, numbers, len(names))) if folder else []
            for checkpoint in scenario.train(game, settings, self.field, run, earlier, progress):
                if folder:
                    write_checkpoint(folder, checkpoint)
                weights |= {Place(k, run, checkpoint.number): own for k, own in enumerate(checkpoint.agents)}
                parts.append(checkpoint.metrics)
            weights |= {Place(k, run): weights[Place(k, run, numbers[-1])] for k in range(len(names))}
        metrics = pd.concat([part for part in parts if len(part)], ignore_index=True)
        agents = [scenario.agent(weights[Place(k)]) for k in range(len(names))]
        about: dict[str, object] = {"game": type(game).__name__, "agents": names, "checkpoints": numbers}
        if self.met_own_agents:
            about["met_own_agents"] = True
        summary = json.loads(to_json(about | scenario.judge(game, settings, self.field, agents, metrics)))
        summary["findings"][:0] = scenario.alarms(summary, self.identity)
        source = self.code.listed() or None
        trained = Trained(scenario.command, scenario.name, self.identity, summary, weights, metrics, source)
        return Run(trained, self.chosen.own, self.code if source else None, self.field, self.learners)

    def run_in(self, out: Path | str, overwrite: bool, figures: bool, progress: Progress) -> Result:
        """A game that is an object has no source to compare, so its run is repeated, and must come out the same."""
        earlier = Earlier.CONFIRMED if self.has_own_objects else Earlier.CONTINUED
        agents = range(len(self.scenario.roster(self.game, self.settings)))
        about, reserved = {"scenario": self.scenario.name}, [METRICS, *(Place(k).file for k in agents)]
        request = Request(self.scenario.command, self.identity, earlier, overwrite, self.code, about, reserved)

        def compute(folder: Output) -> Contents:
            self.finished = self.run(progress, folder)
            return self.finished.contents(figures)

        return store(out, request, compute)


def _with_settings(
    chosen: ChosenGame, scenario: Scenario, config: Config, flags: dict[str, Any]
) -> tuple[ChosenGame, Settings]:
    """A game that is an object adds its rules to the settings, which may then be all that is needed of it."""
    if rules := chosen.rules:
        if other := chosen.other_rules(scenario.settings(config, flags).model_dump(exclude_unset=True)):
            raise InputError(f"The settings contradict the game: {other}.")
        chosen, flags = chosen.as_built_in(), flags | rules
    if chosen.own:
        flags = flags | {"game": chosen.name}
        return chosen, scenario.settings(config, flags) if rules else EvolveSettings.load(config, **flags)
    settings = scenario.settings(config, flags)
    if named := getattr(settings, "game", None):
        raise InputError(f"The settings name the game {named}, but run no code. Pass it with --game.")
    if (named := getattr(settings, RECORDED_AS, None)) and not flags.get(RECORDED_AS):
        raise InputError(f"The settings name the learner {named[0]}, but run no code. Pass it with --bidder.")
    return chosen, settings


def _run(training: Training, out: Path | str | None, overwrite: bool, progress: Progress) -> Run:
    if out is None:
        return training.run(progress)
    result = training.run_in(out, overwrite, True, progress)
    say(result.remarks)
    trained = replace(training.finished.trained, path=result.folder) if training.finished else read_trained(out)
    code = training.code if trained.source else None
    return Run(trained, training.chosen.own, code, training.field, training.learners)
