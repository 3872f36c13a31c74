"""What the engine and the explainers ask of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError

Rule = Callable[[Array], ArrayLike | dict[str, ArrayLike]]  # from rows to one action, or to several by name


class Agent(ABC):
    """Maps rows of named inputs to named outputs, which include the game's actions.

    Its inputs are the features that it reads, and then whatever it remembers under a name.
    """

    feature_names: Sequence[str]
    memory_names: Sequence[str] = ()
    action: str | None = None  # its main output; by default the game's first action, or its only one
    explores_widely = False  # whether `act` may draw far from `policy`, as Thompson sampling does
    thread_safe = False  # whether `policy` may run in several threads at once

    @abstractmethod
    def policy(self, rows: Array) -> Arrays:
        """The deterministic policy: (n, inputs) -> {name: (n,)}. A choice may be names, or chances (n, choices)."""

    def remember(self, rows: Array, last: Arrays | None) -> ArrayLike:
        """The named memory to act on in this round: (n, memories).

        `rows` holds this round's features and the memory so far, which begins as zeros. `last` is what the agent
        returned in the round before, with each choice as the position taken, and None in the first round.
        """
        raise InputError(f"{type(self).__name__} has `memory_names`, so it must define `remember(rows, last)`.")

    @property
    def policy_columns(self) -> tuple[str, ...]:
        return (*self.feature_names, *self.memory_names)

    def start(self, matches: int, rng: np.random.Generator) -> Any:
        """Whatever else the agent keeps during a batch of matches. `act` receives it and may change it in place."""
        return None

    def act(self, rows: Array, memory: Any, rng: np.random.Generator) -> Arrays:
        """The outputs in play, where the agent may explore and remember."""
        return self.policy(rows)

    def outputs(self, rows: Any) -> Arrays:
        """The deterministic policy on an array, a list of rows, or a data frame whose columns are matched by name."""
        if hasattr(rows, "columns"):
            if missing := [name for name in self.policy_columns if name not in rows.columns]:
                raise InputError(f"The rows lack the agent's features {missing}.")
            rows = rows[list(self.policy_columns)]
        rows = np.asarray(rows)
        if rows.ndim != 2 or rows.shape[1] != len(self.policy_columns):
            raise InputError(f"The agent takes rows of shape (n, {len(self.policy_columns)}), not {rows.shape}.")
        rows = rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False)
        if not np.isfinite(rows).all():
            raise InputError("The rows hold NaN or infinity, which an agent cannot observe.")
        return self.policy(rows)

    def __call__(self, rows: Any) -> Array:
        outputs = self.outputs(rows)
        if self.action is None and len(outputs) > 1:
            raise InputError(f"The agent has the outputs {list(outputs)}. Set its `action` to the main one.")
        return outputs[self.action or next(iter(outputs))]


class FunctionAgent(Agent):
    """An agent from a function of rows that returns one action, or a dict of them."""

    def __init__(self, function: Rule, feature_names: Sequence[str], action: str | None = None) -> None:
        self.function = function
        self.feature_names = tuple(feature_names)
        self.action = action

    def policy(self, rows: Array) -> Arrays:
        result = self.function(rows)
        named = result if isinstance(result, dict) else {self.action or "action": result}
        # One value stands for every row, as it does in play.
        return {name: np.asarray(own) if np.ndim(own) else np.full(len(rows), own) for name, own in named.items()}


Player = Agent | Rule  # whatever can take a seat
