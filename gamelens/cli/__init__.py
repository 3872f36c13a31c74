"""The command line: option parsing, progress and messages. Each command imports its workflow only when it runs."""

import sys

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


def main(command: str | None = None) -> None:
    """Run `gamelens`, or one of its commands as a program of its own."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=command is None, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    if command is None:
        app.callback(help="Train agents in repeated multi-agent games, and explain them with Shapley values.")(
            lambda: None
        )
    for function in COMMANDS:
        if command in (None, function.__name__):
            app.command()(function)
    # A name that the terminal cannot show is no reason to fail after the work is done.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with mistakes_as_messages():
        app()
