"""`gamelens explain`: Shapley values of the agent or model itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gamelens.aliases import Progress, no_progress
from gamelens.api import of_agents
from gamelens.api.explained import Explained
from gamelens.api.learners import LearnerSources
from gamelens.api.own import Against, GameSource
from gamelens.errors import InputError
from gamelens.runs.store import Result
from gamelens.settings.base import Config
from gamelens.settings.commands import ExplainSettings
from gamelens.workflows.each_agent import EachAgent, Task
from gamelens.workflows.own_model import store_for_model


def explain(
    folder: Path | str,
    out: Path | str | None = None,
    *,
    agents: Sequence[int] | None = None,
    rows: Path | str | None = None,
    config: Config = None,
    game: GameSource = None,
    against: Against = None,
    bidder: LearnerSources = None,
    edited_game: bool = False,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> list[Result]:
    """Explain each of a run's `agents`, by default all, on rows that it meets or on those in the file `rows`."""
    settings = of_agents.load_settings(ExplainSettings, config, flags.pop("background", None), flags)

    def of(task: Task) -> Explained:
        found = of_agents.directly(task.subject, task.origin, rows, None, settings, progress)
        return task.run.with_settling(found, task.subject.index, settings) if task.run else found

    each = EachAgent(folder, agents, game, edited_game, settings, rows, bidder, against)
    return each.store(of, out, overwrite, figures)


def explain_model(
    model: str,
    rows: Path | str | None = None,
    out: Path | str | None = None,
    *,
    config: Config = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> Result:
    """Explain the user's own `model`, given as FILE.py:NAME, on the rows of a file."""
    settings = ExplainSettings.load(config, **flags)
    if rows is None and settings.instance is None:
        raise InputError("--model needs --rows, a file of the rows to explain, or one row as --instance.")
    if rows and settings.instance and settings.background:
        raise InputError("With --background, give --rows or --instance, not both.")
    return store_for_model(model, rows, settings, lambda own: own.directly(settings, progress), out, overwrite, figures)
