"""What `explain` and `surrogate` share: a folder for each agent of a run, or for an agent of the user's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gamelens.analysis.subject import Subject
from gamelens.api.explained import Explained, Origin, kind_of
from gamelens.api.learners import LearnerSources
from gamelens.api.loading import open_run
from gamelens.api.of_agents import own_subject, rules_of
from gamelens.api.own import Against, ChosenGame, GameSource, choose_game
from gamelens.api.run import Run
from gamelens.errors import InputError
from gamelens.games import Agent
from gamelens.runs.naming import choices_of
from gamelens.runs.store import Earlier, Result, store_each
from gamelens.runs.user_code import UserCode, is_reference
from gamelens.settings.commands import ExplanationSettings
from gamelens.workflows.own_model import origin_of


@dataclass(frozen=True)
class Task:
    subject: Subject
    origin: Origin
    run: Run | None = None  # if the agent was trained


@dataclass(frozen=True)
class EachAgent:
    source: Path | str  # a run folder, a user's agent as FILE.py:NAME, or the name of a scripted player
    agents: Sequence[int] | None
    game: GameSource
    edited_game: bool
    settings: ExplanationSettings
    rows: Path | str | None = None
    bidder: LearnerSources = None
    against: Against = None  # the user's own agents that a run was evolved against

    def store(
        self, explain: Callable[[Task], Explained], out: Path | str | None, overwrite: bool, figures: bool
    ) -> list[Result]:
        with UserCode() as code:
            tasks = self.tasks(code)
            run = tasks[0].run
            usual = (run.path if run and run.path else Path("runs")) / kind_of(self.settings)
            root = Path(out) if out else usual / choices_of(self.settings, self.rows)
            earlier = Earlier.REUSED if run and not run.has_own_code else Earlier.REPLACED
            jobs = [
                (
                    root / f"agent_{task.subject.index}",
                    task.origin.request(self.settings, self.rows, earlier, overwrite),
                    lambda _, task=task: explain(task).contents(figures),
                )
                for task in tasks
            ]
            return store_each(jobs)

    def tasks(self, code: UserCode) -> list[Task]:
        game = choose_game(self.game, code)
        if is_reference(self.source) or self._names_a_scripted_player(game):
            return [self._own_agent(game, code)]
        return self._trained_agents(game)

    def _names_a_scripted_player(self, game: ChosenGame) -> bool:
        if game.scenario is None or Path(self.source).exists():
            return False
        return self.source in game.scenario.entrants(rules_of(game))

    def _trained_agents(self, game: ChosenGame) -> list[Task]:
        run = open_run(self.source, game, self.edited_game, self.bidder, self.against)
        chosen = dict.fromkeys(self.agents or range(len(run.names)))
        return [Task(run.subject(k, self.settings), run.origin(k, self.settings), run) for k in chosen]

    def _own_agent(self, game: ChosenGame, code: UserCode) -> Task:
        if any(self.agents or ()):
            raise InputError("An agent of your own fills every seat, and is explained as --agent 0.")
        if self.against is not None:
            raise InputError("--against names the field that a RUN was evolved against, and does not go with --model.")
        source = str(self.source)
        if is_reference(source):
            agent, origin = code.load(source), origin_of(source, code)
        else:
            agent, origin = source, Origin(source, digests={"the model's name": source})
        is_agent = isinstance(agent, Agent) or (isinstance(agent, type) and issubclass(agent, Agent))
        if self.game is None and not is_agent:
            raise InputError("--model needs --rows, a file of the rows to explain, or a --game to meet them in.")
        origin = replace(
            origin, digests={**origin.digests, "the game's name": game.name or rules_of(game).scenario}, is_agent=True
        )
        return Task(own_subject(agent, rules_of(game), origin.agent, None, 0, self.settings), origin)
