"""An environment's action space as the actions of a game."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from gamelens.aliases import Array, Arrays
from gamelens.environments.observations import require_names
from gamelens.errors import InputError
from gamelens.games import Action
from gamelens.policies.spaces import choices

MOST_ALTERNATIVES = 1000


class ActionColumns:
    """A game's action for each number that is chosen. A discrete one is a choice."""

    def __init__(self, space: spaces.Space, names: Sequence[str] | None = None) -> None:
        self.space: Any = space
        starts, counts = choices(space)
        if not len(counts) and not (isinstance(space, spaces.Box) and np.dtype(space.dtype).kind == "f"):
            raise InputError(f"Actions may be a Box of floats, Discrete or MultiDiscrete, and these are {space}.")
        self.counts: list[int] = counts.tolist()  # of each choice's alternatives
        self._starts = starts if self.counts else np.zeros(spaces.flatdim(space))
        if 1 in self.counts:
            raise InputError(f"Each choice needs at least two alternatives, and the actions are {space}.")
        if (size := sum(self.counts) or len(self._starts)) > MOST_ALTERNATIVES:
            raise InputError(f"There are {size:,} actions or alternatives, and the limit is {MOST_ALTERNATIVES:,}.")
        self.actions = self._actions(names)

    def by_name(self, actions: Array) -> Arrays:
        """From the environment's form to the game's, in which a choice is a position."""
        columns = actions.reshape(len(actions), -1) - self._starts
        return {action.name: column for action, column in zip(self.actions, columns.T, strict=True)}

    def for_environment(self, columns: Sequence[Array]) -> Array:
        """The reverse, from a column for each action."""
        actions = np.column_stack(columns) + self._starts
        return actions.astype(self.space.dtype).reshape(len(actions), *self.space.shape)

    def _actions(self, given: Sequence[str] | None) -> tuple[Action, ...]:
        space, size = self.space, len(self._starts)
        if isinstance(space, spaces.Discrete):
            names = _numbers(int(self._starts[0]), self.counts[0]) if given is None else tuple(given)
            require_names(names, self.counts[0], "--actions", f"{space} has")
            return (Action("action", choices=names),)
        usual = ("action",) if size == 1 else tuple(f"action {k}" for k in range(size))
        names = usual if given is None else tuple(given)
        require_names(names, size, "--actions", f"an action {space} has")
        if self.counts:
            each = zip(names, self._starts, self.counts, strict=True)
            return tuple(Action(name, choices=_numbers(int(start), count)) for name, start, count in each)
        return tuple(map(Action, names, space.low.ravel().tolist(), space.high.ravel().tolist()))


def _numbers(start: int, count: int) -> tuple[str, ...]:
    return tuple(map(str, range(start, start + count)))
