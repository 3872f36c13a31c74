"""`gamelens study`: run the papers' studies, or a user's sweep, over several seeds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gamelens.aliases import Progress, no_progress
from gamelens.api.own import choose_game
from gamelens.errors import InputError, require_count
from gamelens.runs.store import Contents, Earlier, Output, Request, Result, is_finished, locked, store
from gamelens.runs.user_code import UserCode
from gamelens.studies.execution import Workshop
from gamelens.studies.jobs import OwnGame
from gamelens.studies.planning import WORK, Plan, chosen_studies, plan_study
from gamelens.studies.results import POINTERS, study_contents
from gamelens.studies.sweep_settings import MAX_SEEDS
from gamelens.studies.workers import workers_for

DEFAULT_OUT = Path("runs/studies")


def study(
    names: Sequence[str | Path],
    out: Path | str = DEFAULT_OUT,
    *,
    seeds: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    game: str | None = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
) -> list[Result]:
    """`names` are studies, "all", or sweep files. Each writes `out`/NAME, on `seeds` seeds that count up from `seed`.

    A study with failed jobs lists them under "failed" in its summary, and a repeat tries them again.
    """
    for name, value, least, most in (
        ("seeds", seeds, 1, MAX_SEEDS),
        ("seed", seed, 0, 2**31),
        ("workers", workers, 1, 1024),
    ):
        if value is not None:
            require_count(name, value, least, most)
    if game is not None and not isinstance(game, str):
        raise InputError("A study's workers load the game themselves, so give it as FILE.py:NAME, not as an object.")
    with UserCode() as code:
        chosen = choose_game(game, code)
        shipped = OwnGame.of(game, code, travels=scheduler is not None) if game and chosen.own else None
        plans = {
            Path(out) / own.name: plan_study(own, seeds, seed, chosen, shipped) for own in chosen_studies(names, chosen)
        }
        requests = {
            path: Request("study", plan.identity, Earlier.CONTINUED, overwrite, code, pointers=POINTERS)
            for path, plan in plans.items()
        }
        jobs = [job for path, plan in plans.items() if not is_finished(path, requests[path]) for _, job in plan.jobs]
        workshop = Workshop(Path(out) / WORK, code)

        def contents(plan: Plan, folder: Output) -> Contents:
            return study_contents(plan, workshop, folder.path, figures)

        with workers_for(workers, scheduler) as hands, locked(workshop.path):
            workshop.complete(jobs, overwrite, hands, progress)
            first, *rest = (store(path, requests[path], partial(contents, plan)) for path, plan in plans.items())
        return [replace(first, remarks=(*workshop.remarks, *first.remarks)), *rest]
