"""An environment's spaces as features and actions, and its observations as rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from gamelens.aliases import Array, Arrays
from gamelens.errors import RESERVED_NAMES, InputError
from gamelens.games import Action, Feature
from gamelens.policies.policy import Observations

MASK_KEY, MASK_GROUP = "action_mask", "action mask"
MOST_INPUTS, MOST_ALTERNATIVES = 1000, 1000
LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
LEAST_IMAGE_SIDE = 24  # a smaller table of bytes is more likely a board


@dataclass(frozen=True)
class _Part:
    key: str | int | None  # in a Dict or a Tuple
    space: spaces.Space
    columns: slice


class ObservationColumns:
    """A column for each number of an observation, and then for a mask that the environment gives beside it."""

    def __init__(self, space: spaces.Space, separate_mask: int = 0, names: Sequence[str] | None = None) -> None:
        self.space, self.parts = space, _parts(space)
        self.size = self.parts[-1].columns.stop
        self.width = self.size + separate_mask
        inside = next((part.columns for part in self.parts if part.key == MASK_KEY), None)
        self.mask = slice(self.size, self.width) if separate_mask else inside
        self._has_separate_mask = bool(separate_mask)
        self.features = self._features(names)

    @property
    def mask_names(self) -> list[str]:
        return [feature.name for feature in self.features[self.mask]] if self.mask else []

    @property
    def groups(self) -> dict[str, list[str]]:
        """Each key of a Dict, unless one would hold every input; and the mask."""
        keyed = [part for part in self.parts if isinstance(part.key, str) and part.key != MASK_KEY]
        members = {str(part.key): [feature.name for feature in self.features[part.columns]] for part in keyed}
        groups = {key: names for key, names in members.items() if len(names) > 1 and len(keyed) > 1}
        return groups | ({MASK_GROUP: self.mask_names} if self.mask else {})

    def write(self, rows: Array, observations: Any, masks: Any = None) -> None:
        """Of one observation into one row, or of a batch into a table."""
        for part in self.parts:
            own = observations if part.key is None else observations[part.key]
            rows[..., part.columns] = np.asarray(own).reshape(*rows.shape[:-1], part.columns.stop - part.columns.start)
        if self._has_separate_mask:
            rows[..., self.mask] = masks

    def observations(self, rows: Array) -> Observations:
        parts = {part.key: self._typed(rows[:, part.columns], part) for part in self.parts}
        if isinstance(self.space, spaces.Dict):
            return {str(key): own for key, own in parts.items()}
        return tuple(parts.values()) if isinstance(self.space, spaces.Tuple) else parts[None]

    def masks(self, rows: Array) -> Array | None:
        return rows[:, self.mask] > 0 if self.mask else None

    def _typed(self, cells: Array, part: _Part) -> Array:
        space: Any = part.space
        typed = cells.astype(space.dtype, order="C")
        if space.dtype.kind != "f":
            wrong = typed != cells
            if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
                count = space.n if isinstance(space, spaces.Discrete) else space.nvec.ravel()
                wrong |= (cells < np.ravel(space.start)) | (cells >= np.ravel(space.start) + count)
            if wrong.any():
                row, column = np.argwhere(wrong)[0]
                name = self.features[part.columns][column].name
                raise InputError(f"{name} cannot be {cells[row, column]:g}: its space is {space}.")
        return typed.reshape(len(cells), *space.shape)

    def _features(self, given: Sequence[str] | None) -> tuple[Feature, ...]:
        """They get no bounds, as environments often overstep those that they declare."""
        names, discrete = [], []
        for part in self.parts:
            count, space = part.columns.stop - part.columns.start, part.space
            stem = part.key if isinstance(part.key, str) else "observation"
            first = part.columns.start if isinstance(part.key, int) else 0
            is_alone = count == 1 and not isinstance(part.key, int)
            names += [stem] if is_alone else [f"{stem} {first + j}" for j in range(count)]
            discrete += [np.dtype(space.dtype).kind != "f"] * count
        names, discrete = [*names, *[""] * (self.width - self.size)], [*discrete, *[True] * (self.width - self.size)]
        masked = range(self.width)[self.mask] if self.mask else range(0)
        inputs = [j for j in range(self.width) if j not in masked]
        chosen = _checked_names(given, len(inputs), "--features", f"an observation {self.space} has") or ()
        renamed = dict(zip(inputs, chosen, strict=False)) | {j: f"{MASK_GROUP} {k}" for k, j in enumerate(masked)}
        return tuple(Feature(renamed.get(j, name), discrete=discrete[j]) for j, name in enumerate(names))


def _parts(space: spaces.Space) -> list[_Part]:
    keyed: list[tuple[str | int | None, spaces.Space]] = [(None, space)]
    if isinstance(space, spaces.Dict):
        keyed = list(space.items())
    elif isinstance(space, spaces.Tuple):
        keyed = list(enumerate(space))
    parts, start = [], 0
    for key, own in keyed:
        if not isinstance(own, LEAVES):
            raise InputError(
                f"Observations of the kind {type(own).__name__} cannot be explained. They may be a Box, Discrete, "
                "MultiDiscrete or MultiBinary, or one Dict or Tuple of those. FlattenObservation may help."
            )
        shape = own.shape or ()
        if len(shape) > 1 and own.dtype == np.uint8 and sorted(shape)[-2] >= LEAST_IMAGE_SIDE:
            raise InputError(f"The observations are images ({own}), which cannot be explained.")
        parts.append(_Part(key, own, slice(start, start := start + math.prod(shape))))
    if not 0 < start <= MOST_INPUTS:
        raise InputError(
            f"An observation has {start:,} numbers, and from 1 to {MOST_INPUTS:,} can be explained, so no images."
        )
    return parts


class ActionColumns:
    """A game's action for each number that is chosen. A discrete one is a choice."""

    def __init__(self, space: spaces.Space, names: Sequence[str] | None = None) -> None:
        self.space: Any = space
        if isinstance(space, spaces.Box) and np.dtype(space.dtype).kind == "f":
            self.counts, self._starts = [], np.zeros(math.prod(space.shape))
        elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            self.counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()
            self._starts = np.ravel(space.start)
        else:
            raise InputError(f"Actions may be a Box of floats, Discrete or MultiDiscrete, and these are {space}.")
        if min(self.counts, default=2) < 2 or (sum(self.counts) or len(self._starts)) > MOST_ALTERNATIVES:
            raise InputError(
                f"Each choice needs two alternatives, and all may have {MOST_ALTERNATIVES:,}, not {space}."
            )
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
            names = _checked_names(given, self.counts[0], "--actions", f"{space} has")
            return (Action("action", choices=names or _numbers(self._starts[0], self.counts[0])),)
        usual = ["action"] if size == 1 else [f"action {k}" for k in range(size)]
        named = _checked_names(given, size, "--actions", f"an action {space} has") or usual
        if self.counts:
            choices = map(_numbers, map(int, self._starts), self.counts)
            return tuple(Action(name, choices=own) for name, own in zip(named, choices, strict=True))
        return tuple(map(Action, named, space.low.ravel().tolist(), space.high.ravel().tolist()))


def _numbers(start: int, count: int) -> tuple[str, ...]:
    return tuple(map(str, range(start, start + count)))


def _checked_names(names: Sequence[str] | None, count: int, option: str, holder: str) -> tuple[str, ...] | None:
    if names is None:
        return None
    if len(names) != count:
        raise InputError(f"{option} gives {len(names)} names, but {holder} {count}.")
    if len(set(names)) < count or not all(names) or set(names) & set(RESERVED_NAMES):
        raise InputError(f"The names of {option} must all differ, and none may be empty, base_value or prediction.")
    return tuple(names)
