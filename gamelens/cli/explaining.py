"""The commands that explain agents."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gamelens.cli import policy_options as saved
from gamelens.cli.console import progress_display, show
from gamelens.cli.options import Bidder, Config, EditedGame, Encoding, Game, Overwrite, Seed, given, option
from gamelens.errors import InputError
from gamelens.report.second_core import second_core
from gamelens.start_up import importing

DEFAULT_RUN = "runs/gdd"

Agents = Annotated[
    list[int] | None, option("An agent's number; repeat for more. Default: all.", "--agent", metavar="K")
]
Replicate = Annotated[int | None, option("Which replicate of an auction run. Default: 0.", "--run")]
Checkpoint = Annotated[int | None, option("The agents after this generation or iteration. Default: the last.")]
OutputName = Annotated[str | None, option("Which output to explain. Default: the action.")]
Background = Annotated[str | None, option("self-play, outsiders, or a file of rows.")]


Run = Annotated[Path | None, typer.Argument(metavar="RUN", help="A run folder. Default: runs/gdd.", show_default=False)]
Model = Annotated[
    str | None,
    option(
        "A model or agent of your own, or with --game a scripted player, in place of a run.", metavar="FILE.py:NAME"
    ),
]
Against = Annotated[
    list[str] | None,
    option("An agent of your own that the run was evolved against. Repeat for more.", metavar="FILE.py:NAME"),
]
Rows = Annotated[Path | None, option("The rows to explain, under a header of feature names.", metavar="FILE")]
Features = Annotated[
    str | None, option("The columns that your model or log uses, or names for a policy's inputs, between commas.")
]
Verbatim = Annotated[bool | None, option("Keep NA among text, and 01234, as typed.", "--verbatim/--no-verbatim")]
Takes = Annotated[str | None, option("What your function needs: arrays, tensors or frames. Default: frames.")]
WholeNumbers = Annotated[str | None, option("What outputs in whole numbers are: choices or amounts.")]
ExplainedRows = Annotated[
    int | None, option("How many rows to explain. Default: 200; of a file, all, or up to 500 if it is split.")
]


@second_core()
def surrogate(
    context: typer.Context,
    folder: Run = None,
    agents: Agents = None,
    out: Annotated[Path | None, option("Folder to write. Default: RUN/surrogate, or runs/surrogate.")] = None,
    seed: Seed = None,
    background: Background = None,
    trees: Annotated[str | None, option("xgboost (the default) or random-forest.")] = None,
    max_error: Annotated[float | None, option("The most attribution error to accept. Default: 0.05.")] = None,
    plain: Annotated[bool | None, option("Fit only the perturbed dataset, with no gate.", "--plain")] = None,
    path_dependent: Annotated[bool | None, option("Path-dependent TreeSHAP.", "--path-dependent")] = None,
    noise: Annotated[float | None, option("Size of the perturbations. Default: 0.03.")] = None,
    run: Replicate = None,
    checkpoint: Checkpoint = None,
    output: OutputName = None,
    model: Model = None,
    rows: Annotated[Path | None, option("Rows that your model meets, or a log.", metavar="FILE")] = None,
    target: Annotated[str | None, option("For a log: the column of decisions.", metavar="COLUMN")] = None,
    features: Features = None,
    encoding: Encoding = None,
    verbatim: Verbatim = None,
    takes: Takes = None,
    whole_numbers: WholeNumbers = None,
    time: Annotated[str | None, option("For a log: hold out the latest rows.", metavar="COLUMN")] = None,
    group: Annotated[str | None, option("For a log: hold out whole groups.", metavar="COLUMN")] = None,
    policy: saved.Policy = None,
    env: saved.Env = None,
    normalise: saved.Normalise = None,
    returns: saved.Returns = None,
    masks: saved.Masks = None,
    actions: saved.Actions = None,
    max_steps: saved.MaxSteps = None,
    game: Game = None,
    against: Against = None,
    bidder: Bidder = None,
    edited_game: EditedGame = False,
    config: Config = None,
    overwrite: Overwrite = False,
) -> None:
    """Explain agents through a checked tree surrogate and TreeSHAP."""
    options = _with_feature_list(given(context))
    if results := saved.of_a_policy("surrogate", options):
        return show(results)
    with progress_display() as progress:
        if rows or target:
            with importing():
                from gamelens.workflows.own_surrogate import surrogate_of_rows

            results = [surrogate_of_rows(**_without_run(options))]
        else:
            with importing():
                from gamelens.workflows.surrogate import surrogate

            del options["rows"]
            results = surrogate(_source(options), **options, progress=progress)
    show(results)


@second_core()
def explain(
    context: typer.Context,
    folder: Run = None,
    agents: Agents = None,
    out: Annotated[Path | None, option("Folder to write. Default: RUN/explain, or runs/explain.")] = None,
    seed: Seed = None,
    method: Annotated[
        str | None, option("auto (the default), exact, interpolation, permutation, kernel, sampling or partition.")
    ] = None,
    budget: Annotated[int | None, option("The most model rows to spend on each explained row.")] = None,
    tolerance: Annotated[float | None, option("Stop sampling at this relative standard error. Default: 0.02.")] = None,
    instance: Annotated[str | None, option("One row to explain: values, or NAME=VALUE pairs, between commas.")] = None,
    run: Replicate = None,
    checkpoint: Checkpoint = None,
    output: OutputName = None,
    model: Model = None,
    rows: Rows = None,
    explained_rows: ExplainedRows = None,
    features: Features = None,
    encoding: Encoding = None,
    verbatim: Verbatim = None,
    takes: Takes = None,
    whole_numbers: WholeNumbers = None,
    background: Background = None,
    weights: Annotated[str | None, option("A column of the background that weighs its rows.", metavar="COLUMN")] = None,
    summarise: Annotated[str | None, option("Shrink the background, by kmeans or sample.")] = None,
    background_rows: Annotated[int | None, option("The size of a drawn or summarised background.")] = None,
    stochastic: Annotated[bool | None, option("Your model is noisy: explain its mean.", "--stochastic")] = None,
    policy: saved.Policy = None,
    env: saved.Env = None,
    normalise: saved.Normalise = None,
    returns: saved.Returns = None,
    masks: saved.Masks = None,
    actions: saved.Actions = None,
    max_steps: saved.MaxSteps = None,
    game: Game = None,
    against: Against = None,
    bidder: Bidder = None,
    edited_game: EditedGame = False,
    config: Config = None,
    overwrite: Overwrite = False,
) -> None:
    """Explain agents, a saved policy or your own model with Shapley values."""
    options = _with_feature_list(given(context))
    if results := saved.of_a_policy("explain", options):
        return show(results)
    with importing():
        from gamelens.workflows.explain import explain, explain_model

    with progress_display() as progress:
        if model and not game and (rows or (instance and background)):
            results = [explain_model(**_without_run(options), progress=progress)]
        else:
            results = explain(_source(options), **options, progress=progress)
    show(results)


@second_core()
def payoff(
    context: typer.Context,
    folder: Run = None,
    agents: Agents = None,
    of: Annotated[
        str | None, option("inputs (the default), agents, or gap: why one bidder earns more than another.")
    ] = None,
    among: Annotated[
        list[str] | None,
        option("self-play, outsiders, or an entrant; repeat for more entrants. Default: those it trained with."),
    ] = None,
    stand_in: Annotated[
        str | None, option("Who plays for an absent agent: an entrant, or one action. Default: a bid of 0, or random.")
    ] = None,
    out: Annotated[Path | None, option("Folder to write. Default: RUN/payoff, or runs/payoff.")] = None,
    seed: Seed = None,
    matches: Annotated[int | None, option("Matches under each coalition. Default: until the tolerance.")] = None,
    tolerance: Annotated[
        float | None, option("Stop at this relative standard error. Default: 0.02; past 20 inputs, 0.04.")
    ] = None,
    removal: Annotated[str | None, option("interventional (the default), or conditional for discrete inputs.")] = None,
    per: Annotated[str | None, option("round, or match: the default in a game that can end early.")] = None,
    background: Background = None,
    encoding: Encoding = None,
    run: Replicate = None,
    checkpoint: Checkpoint = None,
    model: Model = None,
    features: Features = None,
    policy: saved.Policy = None,
    env: saved.Env = None,
    normalise: saved.Normalise = None,
    returns: saved.Returns = None,
    masks: saved.Masks = None,
    actions: saved.Actions = None,
    max_steps: saved.MaxSteps = None,
    game: Game = None,
    bidder: Bidder = None,
    edited_game: EditedGame = False,
    config: Config = None,
    overwrite: Overwrite = False,
) -> None:
    """Explain what earns the payoff: an agent's inputs, or the agents."""
    options = _with_feature_list(given(context))
    if results := saved.of_a_policy("payoff", options):
        return show(results)
    if options.pop("features"):
        raise InputError("--features is for a saved policy. An agent names its own.")
    with importing():
        from gamelens.workflows.payoff import payoff

    with progress_display() as progress:
        results = payoff(_source(options), **options, progress=progress)
    show(results)


def report(
    folder: Annotated[
        Path,
        typer.Argument(
            help="An explained run, an explanation, a tournament, a comparison, a study, or a folder of these. "
            "Default: runs/gdd.",
            show_default=False,
        ),
    ] = Path(DEFAULT_RUN),
    out: Annotated[Path | None, option("File to write. Default: FOLDER/report.html.")] = None,
    overwrite: Annotated[bool, option("Replace a file that is not a gamelens report.", "--overwrite")] = False,
) -> None:
    """Write a report of the results in a folder, as one offline HTML file."""
    with importing():
        from gamelens.api.folder_report import report_folder

    file, remarks = report_folder(folder, out or folder, overwrite)
    print(*remarks, f"Wrote {file}", "  Open it in a browser; it needs no network.", sep="\n")


def _with_feature_list(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"features": saved.names_in(options["features"])}


def _source(options: dict[str, Any]) -> str:
    """Takes the run folder, or the user's agent, out of the options."""
    folder, model = options.pop("folder"), options.pop("model")
    if model and (folder or not (".py:" in model or options["game"])):
        raise InputError("Give a RUN or --model, not both." if folder else f"Expected FILE.py:NAME, not {model!r}.")
    return model or folder or DEFAULT_RUN


def _without_run(options: dict[str, Any]) -> dict[str, Any]:
    if any([options.pop(name) for name in ("folder", "agents", "game", "against", "bidder", "edited_game")]):  # noqa: C419
        raise InputError(
            "RUN, --agent, --game, --against and --bidder do not go with --rows for your own model or log."
        )
    return options
