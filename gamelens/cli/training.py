"""The commands that train agents."""

from pathlib import Path
from typing import Annotated

from gamelens.cli.console import progress_display, show
from gamelens.cli.options import Config, Game, Overwrite, Seed, option


def evolve(
    seed: Seed = None,
    out: Annotated[Path, option("Folder to write. Default: runs/gdd.")] = Path("runs/gdd"),
    players: Annotated[int | None, option("Default: 3.")] = None,
    memory: Annotated[int | None, option("Past rounds that a player sees. Default: 2.")] = None,
    subsidy: Annotated[float | None, option("The most that fair bids may total above 1. Default: 0.10.")] = None,
    objective: Annotated[str | None, option("field (the default), team or selfish.")] = None,
    generations: Annotated[int | None, option("Default: 500.")] = None,
    game: Game = None,
    config: Config = None,
    overwrite: Overwrite = False,
) -> None:
    """Evolve neural players for Divide the Dollar.

    Repeat the command to resume an interrupted run.
    """
    options = locals().copy()
    from gamelens.workflows.evolve import evolve

    with progress_display() as progress:
        result = evolve(**options, progress=progress)
    show([result])
