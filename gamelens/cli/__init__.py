"""The command line: option parsing, progress and messages. Each command imports its workflow only when it runs."""

import sys
from typing import Annotated

import typer

from gamelens.cli import comparing, explaining, training
from gamelens.cli.console import mistakes_as_messages

COMMANDS = (
    training.evolve,
    training.train,
    explaining.surrogate,
    explaining.explain,
    explaining.payoff,
    comparing.tournament,
    comparing.compare,
    explaining.report,
    comparing.study,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"gamelens {version('gamelens')}")
        raise typer.Exit


def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train agents in repeated multi-agent games, and explain them with Shapley values."""


def main(command: str | None = None) -> None:
    """Run `gamelens`, or one of its commands as a program of its own."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=command is None, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    if command is None:
        app.callback()(_before_any_command)
    for function in COMMANDS:
        if command in (None, function.__name__):
            app.command()(function)
    # A name that the terminal cannot show is no reason to fail after the work is done.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with mistakes_as_messages():
        app()
