"""Options that several commands share. None means "not given", so that a settings file or the default decides."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


Seed = Annotated[int | None, option("Seed of all random numbers. Default: 0.")]
Config = Annotated[Path | None, option("A JSON or TOML settings file. Flags override it.", metavar="FILE")]
Overwrite = Annotated[bool, option("Replace what gamelens wrote in the folder before.", "--overwrite")]
Game = Annotated[
    str | None,
    option("A game of your own, or a built-in one: dollar (the default) or dilemma.", metavar="FILE.py:NAME"),
]
Bidder = Annotated[
    list[str] | None, option("A learner of your own in the auction. Repeat for more.", metavar="FILE.py:NAME")
]
Encoding = Annotated[str | None, option("The encoding of your text files, such as cp1252. Default: utf-8.")]
EditedGame = Annotated[
    bool, option("Use a run although the source of its game or learner has changed.", "--edited-game")
]


def given(context: typer.Context) -> dict[str, Any]:
    """A command's options by name, for its workflow."""
    return {name: None if value == () else value for name, value in context.params.items()}
