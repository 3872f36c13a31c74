"""`gamelens compare`: explain several runs on shared rows, and see how far their seeds agree."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gamelens.aliases import Progress, no_progress
from gamelens.api.comparing import compare_runs
from gamelens.api.comparing_gaps import compare_gaps
from gamelens.api.learners import LearnerSources
from gamelens.api.loading import open_run
from gamelens.api.of_agents import load_settings
from gamelens.api.own import ChosenGame, GameSource, choose_game
from gamelens.api.run import Run, run_labels
from gamelens.errors import InputError
from gamelens.runs.files import file_digests
from gamelens.runs.folder import RunFolder
from gamelens.runs.store import Earlier, Request, Result, store
from gamelens.runs.tables import from_csv
from gamelens.runs.user_code import UserCode
from gamelens.settings.base import Config
from gamelens.settings.commands import CompareSettings

DEFAULT_OUT = Path("runs/compare")
FOR_ACTIONS = ("output", "background", "explained_rows", "background_rows")


def compare(
    runs: Sequence[Path | str],
    out: Path | str = DEFAULT_OUT,
    *,
    agents: Sequence[int] | None = None,
    config: Config = None,
    game: GameSource = None,
    bidder: LearnerSources = None,
    edited_game: bool = False,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> Result:
    """`runs` are run folders or sweeps. Runs that differ only in their seeds form a condition.

    With `of="gap"`, `agents` are the two bidders whose gap is split in each seed.
    """
    settings = load_settings(CompareSettings, config, flags.pop("background", None), flags)
    if settings.of == "gap" and (misplaced := [name for name in FOR_ACTIONS if getattr(settings, name) is not None]):
        raise InputError(
            f"--{misplaced[0].replace('_', '-')} is for comparing actions, and does not apply to --of gap."
        )
    with UserCode() as code:
        chosen = choose_game(game, code)
        trained, failed = _gather(runs, chosen, edited_game, bidder)
        if flags.get("run") is not None:
            settings = settings.model_copy(update={"every_replicate": None})
        elif not {"run", "every_replicate"} & settings.model_fields_set and any(
            run.replicates > 1 for run in trained.values()
        ):
            settings = settings.model_copy(update={"every_replicate": True})
        compared = [[label, run.digest(settings.run, settings.checkpoint)] for label, run in trained.items()]
        digests = {"the runs": [compared, failed], "the choice of agents": agents or None}
        identity = settings.model_dump() | {"digests": digests | file_digests(background=settings.background)}
        earlier = Earlier.REPLACED if any(run.has_own_code for run in trained.values()) else Earlier.REUSED
        request = Request("compare", identity, earlier, overwrite, inputs=[settings.background])
        comparison = compare_gaps if settings.of == "gap" else compare_runs
        compute = partial(comparison, trained, agents, settings, failed, progress, bool(settings.every_replicate))
        return store(out, request, lambda _: compute().contents(figures))


def _gather(
    paths: Sequence[Path | str], game: ChosenGame, edited_game: bool, bidder: LearnerSources
) -> tuple[dict[str, Run], dict[str, str]]:
    """The finished runs by their labels, and why any others are missing."""
    given, swept = [], {}
    failed: dict[str, str] = {}
    for folder in map(RunFolder, paths):
        if folder.kind == "study":
            for row in from_csv(folder.read("runs.csv")).itertuples():
                label = f"{folder.path.resolve().name}: {row.condition}, seed {row.seed}"
                swept[label] = open_run(folder.path / row.folder, game, edited_game, bidder)
            failed |= folder.summary["failed"]
        elif folder.finished:
            given.append(open_run(folder.path, game, edited_game, bidder))
        else:
            failed[str(folder.path)] = "it has not finished"
    if not given and not swept:
        raise InputError("None of these runs has finished. Repeat their commands to resume them.")
    return dict(zip(run_labels(given), given, strict=True)) | swept, failed
