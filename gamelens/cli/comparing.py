"""The commands that set agents or runs beside each other."""

from pathlib import Path
from typing import Annotated

import typer

from gamelens.cli.console import progress_display, show
from gamelens.cli.explaining import Agents, Background, Checkpoint, OutputName
from gamelens.cli.options import Bidder, Config, EditedGame, Encoding, Game, Overwrite, Seed, given, option
from gamelens.report.second_core import second_core
from gamelens.start_up import importing

ENTRANT_HELP = (
    "fair, greedy, modest, random, best-response, grudger, constant:BID, FILE.py:NAME or none; "
    "repeat for more. Default: the first six."
)


@second_core()
def tournament(
    context: typer.Context,
    runs: Annotated[
        list[Path] | None, typer.Argument(metavar="RUN", help="Runs whose agents enter.", show_default=False)
    ] = None,
    entrants: Annotated[list[str] | None, option(ENTRANT_HELP, "--entrant", metavar="NAME")] = None,
    out: Annotated[Path, option("Folder to write. Default: runs/tournament.")] = Path("runs/tournament"),
    seed: Seed = None,
    matches: Annotated[int | None, option("For each line-up. Default: 100, or 5000 auctions.")] = None,
    rounds: Annotated[int | None, option("In a match. Default: the game's own.")] = None,
    noise: Annotated[float | None, option("Standard deviation of noise on every bid. Default: 0.")] = None,
    players: Annotated[int | None, option("Default: that of the runs, or 3.")] = None,
    subsidy: Annotated[float | None, option("Default: that of the runs, or 0.10.")] = None,
    max_lineups: Annotated[int | None, option("Sample this many if there are more. Default: 20000.")] = None,
    simplex: Annotated[tuple[str, str, str] | None, option("Three entrants to draw. Default: the best.")] = None,
    exploit: Annotated[bool | None, option("Also evolve an exploiter of each trained player.", "--exploit")] = None,
    game: Game = None,
    bidder: Bidder = None,
    edited_game: EditedGame = False,
    config: Config = None,
    overwrite: Overwrite = False,
) -> None:
    """Play every line-up of trained and scripted agents."""
    options = given(context)
    with importing():
        from gamelens.workflows.tournament import tournament

    with progress_display() as progress:
        result = tournament(**options, progress=progress)
    show([result])


@second_core()
def compare(
    context: typer.Context,
    runs: Annotated[list[Path], typer.Argument(metavar="RUN", help="Run folders, or a sweep's folder.")],
    out: Annotated[Path, option("Folder to write. Default: runs/compare.")] = Path("runs/compare"),
    agents: Agents = None,
    of: Annotated[str | None, option("actions (the default), or gap: why one bidder earns more than another.")] = None,
    seed: Seed = None,
    run: Annotated[int | None, option("Which replicate of an auction run. Default: all of a lone run, else 0.")] = None,
    checkpoint: Checkpoint = None,
    output: OutputName = None,
    background: Background = None,
    encoding: Encoding = None,
    game: Game = None,
    bidder: Bidder = None,
    edited_game: EditedGame = False,
    config: Config = None,
    overwrite: Overwrite = False,
) -> None:
    """See how far the explanations of several runs agree."""
    options = given(context)
    with importing():
        from gamelens.workflows.compare import compare

    with progress_display() as progress:
        result = compare(**options, progress=progress)
    show([result])


def study(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Studies, all, or sweep files.", show_default=False)
    ] = None,
    listing: Annotated[bool, option("Show the studies.", "--list")] = False,
    seeds: Annotated[int | None, option("How many seeds. Default: 10, or a sweep's own.")] = None,
    seed: Annotated[int | None, option("The first seed. Default: 0.")] = None,
    workers: Annotated[int | None, option("Local processes. Default: one for each core.")] = None,
    scheduler: Annotated[str | None, option("Use an existing Dask cluster instead.", metavar="ADDRESS")] = None,
    out: Annotated[Path, option("Each study writes OUT/NAME. Default: runs/studies.")] = Path("runs/studies"),
    game: Game = None,
    overwrite: Overwrite = False,
) -> None:
    """Run the papers' experiments, or a sweep, on many seeds.

    Finished jobs are kept: repeat the command to resume.
    """
    options = given(context)
    from gamelens.studies import STUDIES

    with importing():
        from gamelens.workflows.study import study

    if options.pop("listing"):
        print(*(f"{name:23}{own.about}" for name, own in STUDIES.items()), sep="\n")
        return
    with progress_display() as progress:
        results = study(options.pop("names") or [], **options, progress=progress)
    show(results)
    if any(result.summary["failed"] for result in results):
        raise typer.Exit(1)
