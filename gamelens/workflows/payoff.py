"""`gamelens payoff`: what earns an agent's payoff, what the agents do for each other, or why one bidder earns more."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gamelens.aliases import Progress, no_progress
from gamelens.api import payoffs
from gamelens.api.credited import KIND, Credited, request_for
from gamelens.api.explained import Origin
from gamelens.api.learners import LearnerSources
from gamelens.api.loading import open_run
from gamelens.api.own import GameSource, choose_game
from gamelens.api.run_payoff import RunPayoff
from gamelens.errors import InputError
from gamelens.runs.naming import choices_of
from gamelens.runs.store import Earlier, Result, store_each
from gamelens.runs.user_code import UserCode, is_reference
from gamelens.settings.base import Config
from gamelens.workflows.each_agent import EachAgent, Task


def payoff(
    folder: Path | str,
    out: Path | str | None = None,
    *,
    agents: Sequence[int] | None = None,
    among: Sequence[str] | None = None,
    background: str | None = None,
    stand_in: str | None = None,
    config: Config = None,
    game: GameSource = None,
    bidder: LearnerSources = None,
    edited_game: bool = False,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> list[Result]:
    """A folder for each of a run's `agents`, by default all; with `of` "agents" or "gap", one folder."""
    settings = payoffs.load_settings(config, flags, among or None, background, stand_in)
    names_code = any(is_reference(name) for name in (*(among or ()), stand_in or ""))
    with UserCode() as code:
        jobs: dict[str, tuple[Origin, Callable[[], Credited]]] = {}
        if settings.of == "inputs":
            tasks = EachAgent(folder, agents, game, edited_game, settings.place, bidder=bidder).tasks(code)

            def of_inputs(task: Task) -> Credited:
                company = payoffs.chosen_company(task.subject, among or None, settings, code)
                return payoffs.of_inputs(task.subject, task.origin, company, None, settings, progress)

            run = tasks[0].run
            jobs = {f"agent_{task.subject.index}": (task.origin, partial(of_inputs, task)) for task in tasks}
        elif is_reference(folder):
            raise InputError(f"--of {settings.of} needs a RUN. For agents of your own, use gamelens.agent_values.")
        else:
            run = open_run(folder, choose_game(game, code), edited_game, bidder)
            whole = RunPayoff(run, settings, agents or (), code, progress)
            jobs = {whole.subfolder: (whole.origin, partial(whole.credit, stand_in))}

        root = Path(out) if out else (run.path if run and run.path else Path("runs")) / KIND / choices_of(settings)
        earlier = Earlier.REUSED if run and not run.has_own_code and not names_code else Earlier.REPLACED
        folders = [
            (
                root / name,
                request_for(origin, settings, earlier, overwrite),
                lambda _, credit=credit: credit().contents(figures),
            )
            for name, (origin, credit) in jobs.items()
        ]
        return store_each(folders)
