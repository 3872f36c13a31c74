"""`gamelens surrogate RUN`: explain each trained agent through trees that are checked against it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gamelens.aliases import Progress, no_progress
from gamelens.api import of_agents
from gamelens.api.explained import Explained
from gamelens.api.learners import LearnerSources
from gamelens.api.own import Against, GameSource
from gamelens.runs.store import Result
from gamelens.settings.base import Config
from gamelens.settings.commands import SurrogateSettings
from gamelens.workflows.each_agent import EachAgent, Task


def surrogate(
    folder: Path | str = "runs/gdd",
    out: Path | str | None = None,
    *,
    agents: Sequence[int] | None = None,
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
    """A result for each of `agents`, by default all."""
    settings = of_agents.load_settings(SurrogateSettings, config, flags.pop("background", None), flags)

    def of(task: Task) -> Explained:
        progress(label := f"Fitting trees to {task.subject.name}", 0, 1)
        found = of_agents.by_trees(task.subject, task.origin, None, settings)
        progress(label, 1, 1)
        return found

    each = EachAgent(folder, agents, game, edited_game, settings, bidder=bidder, against=against)
    return each.store(of, out, overwrite, figures)
