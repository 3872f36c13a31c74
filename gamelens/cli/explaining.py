"""The commands that explain agents."""

from pathlib import Path
from typing import Annotated

import typer

from gamelens.cli.console import progress_display, show
from gamelens.cli.options import Config, Game, Overwrite, Seed, option

Agents = Annotated[list[int] | None, option("An agent's number; repeat for more. Default: all.", "--agent")]
Replicate = Annotated[int | None, option("Which replicate of an auction run. Default: 0.", "--run")]
Checkpoint = Annotated[int | None, option("The agents after this generation or iteration. Default: the last.")]
OutputName = Annotated[str | None, option("Which output to explain. Default: the action.")]
Background = Annotated[str | None, option("self-play, outsiders or a CSV file.")]


def surrogate(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[RUN]", help="Default: runs/gdd.", show_default=False)
    ] = None,
    agents: Agents = None,
    out: Annotated[Path | None, option("Folder to write. Default: RUN/surrogate.")] = None,
    seed: Seed = None,
    background: Background = None,
    trees: Annotated[str | None, option("xgboost (the default) or random-forest.")] = None,
    max_error: Annotated[float | None, option("The most attribution error to accept. Default: 0.05.")] = None,
    plain: Annotated[bool | None, option("The talk's recipe: no mixed rows and no gate.", "--plain")] = None,
    path_dependent: Annotated[bool | None, option("Path-dependent TreeSHAP.", "--path-dependent")] = None,
    noise: Annotated[float | None, option("Size of the perturbations. Default: 0.03.")] = None,
    run: Replicate = None,
    checkpoint: Checkpoint = None,
    output: OutputName = None,
    game: Game = None,
    config: Config = None,
    overwrite: Overwrite = False,
) -> None:
    """Explain agents through a checked tree surrogate and TreeSHAP."""
    options = locals().copy()
    from gamelens.workflows.surrogate import surrogate

    with progress_display() as progress:
        results = surrogate(options.pop("folder") or "runs/gdd", **options, progress=progress)
    show(results)
