"""The commands that train agents."""

from pathlib import Path
from typing import Annotated

import typer

from gamelens.cli.console import progress_display, show
from gamelens.cli.options import Bidder, Config, Game, Overwrite, Seed, given, option
from gamelens.start_up import importing


def evolve(
    context: typer.Context,
    seed: Seed = None,
    out: Annotated[Path, option("Folder to write. Default: runs/gdd.")] = Path("runs/gdd"),
    players: Annotated[int | None, option("Default: 3.")] = None,
    memory: Annotated[int | None, option("Past rounds that a player sees. Default: 2.")] = None,
    subsidy: Annotated[float | None, option("The most that fair bids may total above 1. Default: 0.10.")] = None,
    objective: Annotated[
        str | None, option("selfish, or one of the game's. Divide the Dollar has field (its default) and team.")
    ] = None,
    against: Annotated[
        list[str] | None,
        option(
            "Evolve against a fixed field: a scripted player, all, none or FILE.py:NAME. Repeat for more.",
            metavar="ENTRANT",
        ),
    ] = None,
    generations: Annotated[
        int | None, option("Default: 1500 under the field objective, 60 in the dilemma, or else 500.")
    ] = None,
    game: Game = None,
    config: Config = None,
    overwrite: Overwrite = False,
) -> None:
    """Evolve neural players, by default for Divide the Dollar.

    Repeat the command to resume an interrupted run.
    """
    options = given(context)
    with importing():
        from gamelens.workflows.evolve import evolve

    with progress_display() as progress:
        result = evolve(**options, progress=progress)
    show([result])


def train(
    context: typer.Context,
    config: Annotated[
        Path | None, typer.Argument(help="A settings file, such as AuctionGym's.", show_default=False)
    ] = None,
    seed: Seed = None,
    world_seed: Annotated[int | None, option("Seed of the catalogues. Default: the same as --seed.")] = None,
    out: Annotated[Path | None, option("Folder to write. Default: the file's output_dir, or runs/auction.")] = None,
    estimator: Annotated[str | None, option("dm, ips or dr (the default), for every bidder.")] = None,
    bidder: Bidder = None,
    auction: Annotated[str | None, option("first (the default) or second price.")] = None,
    iterations: Annotated[int | None, option("Default: 50.")] = None,
    rounds: Annotated[int | None, option("Auctions in each iteration. Default: 5000.")] = None,
    checkpoint_every: Annotated[int | None, option("Iterations between checkpoints. Default: 5.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train bidders in the ad auction.

    Repeat the command to resume an interrupted run.
    """
    options = given(context)
    with importing():
        from gamelens.workflows.train import train

    with progress_display() as progress:
        result = train(**options, progress=progress)
    show([result])
