"""`gamelens train`: train agents that learn as they play, with checkpoints."""

from pathlib import Path
from typing import Any

from gamelens.aliases import Progress, no_progress
from gamelens.api.learners import LearnerSources
from gamelens.api.training import Training
from gamelens.runs.store import Result
from gamelens.runs.user_code import UserCode
from gamelens.settings.base import Config

DEFAULT_OUT = Path("runs/auction")


def train(
    config: Config = None,
    out: Path | str | None = None,
    *,
    bidder: LearnerSources = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> Result:
    """Train the agents that `config` describes. `flags` are those of the command, or keys of that file."""
    with UserCode() as code:
        training = Training.with_learners(config, flags, bidder, code)
        return training.run_in(out or training.identity.get("output_dir") or DEFAULT_OUT, overwrite, figures, progress)
