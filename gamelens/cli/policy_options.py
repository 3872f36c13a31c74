"""The options by which explain, surrogate and payoff take a saved policy."""

import csv
from typing import TYPE_CHECKING, Annotated, Any, Literal

from gamelens.cli.console import progress_display
from gamelens.cli.options import option
from gamelens.errors import InputError
from gamelens.start_up import importing

if TYPE_CHECKING:
    from gamelens.runs.store import Result

Policy = Annotated[
    list[str] | None,
    option(
        "A saved policy (.zip, .onnx, .pt, .pt2) or FILE.py:NAME, with --env. Loading it may run code. "
        "Repeat for each of several agents.",
        metavar="FILE",
    ),
]
Env = Annotated[str | None, option("A Gymnasium or PettingZoo id, a PettingZoo module, or FILE.py:NAME.", metavar="ID")]
Normalise = Annotated[
    list[str] | None, option("The policy's saved VecNormalize, or none.", "--normalise", "--normalize", metavar="FILE")
]
Returns = Annotated[
    str | None, option("What a bare network gives: actions, squashed, probabilities, logits or q-values.")
]
Masks = Annotated[bool | None, option("Whether a bare network obeys the action masks.", "--masks/--no-masks")]
Actions = Annotated[str | None, option("Names for the policy's alternatives or actions, between commas.")]
MaxSteps = Annotated[int | None, option("Truncate the environment's episodes after this many steps.")]

ONLY_FOR_A_POLICY = ("policy", "env", "normalise", "returns", "masks", "actions", "max_steps")
NOT_FOR_A_POLICY = (
    "folder",
    "model",
    "game",
    "against",
    "bidder",
    "edited_game",
    "takes",
    "among",
    "stand_in",
    "target",
)


def names_in(text: str | None) -> list[str] | None:
    return [name.strip() for name in next(csv.reader([text]))] if text else None


def of_a_policy(command: Literal["explain", "surrogate", "payoff"], options: dict[str, Any]) -> "list[Result] | None":
    """Takes the policy's options out of `options`. None if they name no policy."""
    own = {name: options.pop(name) for name in ONLY_FOR_A_POLICY}
    if own["policy"] is None and own["env"] is None:
        if stray := [name for name, value in own.items() if value is not None]:
            raise InputError(f"{_flag(stray[0])} is for a saved policy, given with --policy and --env.")
        return None
    unfit = [*NOT_FOR_A_POLICY, *(["rows"] if command == "surrogate" else [])]
    if stray := [name for name in unfit if options.pop(name, None)]:
        raise InputError(f"{_flag(stray[0])} does not go with --policy and --env.")
    with importing():
        from gamelens.environments.options import PolicyOptions
        from gamelens.workflows.policy import for_policy

    own |= {"features": options.pop("features"), "actions": names_in(own["actions"])}
    chosen = PolicyOptions(**own)
    with progress_display() as progress:
        return for_policy(command, chosen, **options, progress=progress)


def _flag(name: str) -> str:
    return "RUN" if name == "folder" else f"--{name.replace('_', '-')}"
