"""What the user says about a policy and its environment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from gamelens.errors import InputError, require_count
from gamelens.policies.policy import Returns

MAX_STEPS = 100_000


@dataclass(frozen=True)
class PolicyOptions:
    """Only arguments and flags lead here, never a saved file."""

    policy: Any
    env: Any
    features: Sequence[str] | None = None
    actions: Sequence[str] | None = None
    normalise: Any = None
    returns: Returns | None = None
    masks: bool | None = None
    max_steps: int | None = None

    def __post_init__(self) -> None:
        if self.policy is None or self.env is None:
            raise InputError("--policy and --env go together: the policy, and the environment that it acts in.")
        if self.returns not in (None, *get_args(Returns)):
            raise InputError(f"--returns takes {', '.join(get_args(Returns))}, not {self.returns!r}.")
        if self.max_steps is not None:
            require_count("--max-steps", self.max_steps, most=MAX_STEPS)
        if isinstance(self.features, str) or isinstance(self.actions, str):
            raise InputError("features and actions must each be a list of names.")


def by_agent(given: Any, agents: Sequence[str], option: str) -> list[Any]:
    """From one for all, a list, or a dict by name."""
    if isinstance(given, Mapping) and set(given) == set(agents):
        return [given[agent] for agent in agents]
    each = list(given) if isinstance(given, list | tuple) else [given]
    if len(each) not in (1, len(agents)):
        raise InputError(f"Give {option} once, or once for each of the environment's agents: {', '.join(agents)}.")
    return each * (len(agents) // len(each))
