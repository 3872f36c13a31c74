"""An environment's observations as features and rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from gamelens.aliases import Array
from gamelens.errors import RESERVED_NAMES, InputError
from gamelens.games import Feature
from gamelens.policies.policy import Observations
from gamelens.policies.spaces import MASK_KEY

MASK_GROUP = "action mask"
MOST_INPUTS = 1000
LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
LEAST_IMAGE_SIDE = 24  # a smaller table of bytes is more likely a board


@dataclass(frozen=True)
class _Part:
    key: str | int | None  # in a Dict or a Tuple
    space: spaces.Space
    columns: slice

    def usual_names(self) -> list[str]:
        if isinstance(self.key, int):  # the numbers of a Tuple are counted through
            return [f"observation {column}" for column in range(self.columns.start, self.columns.stop)]
        stem, count = self.key or "observation", self.columns.stop - self.columns.start
        return [stem] if count == 1 else [f"{stem} {k}" for k in range(count)]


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
    def mask_group(self) -> dict[str, list[str]]:
        return {MASK_GROUP: self.mask_names} if self.mask else {}

    @property
    def keyed_names(self) -> dict[str, list[str]]:
        """The inputs under each key of a Dict that has several, unless one key holds them all."""
        keyed = [part for part in self.parts if isinstance(part.key, str) and part.key != MASK_KEY]
        members = {str(part.key): [feature.name for feature in self.features[part.columns]] for part in keyed}
        return {key: names for key, names in members.items() if len(names) > 1 and len(keyed) > 1}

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
        features = []
        for part in self.parts:
            is_discrete = np.dtype(part.space.dtype).kind != "f"
            features += [Feature(name, discrete=is_discrete) for name in part.usual_names()]
        features += [Feature(MASK_GROUP, discrete=True)] * (self.width - self.size)
        masked = range(self.width)[self.mask] if self.mask else range(0)
        names = {column: f"{MASK_GROUP} {k}" for k, column in enumerate(masked)}
        if given is not None:
            inputs = [column for column in range(self.width) if column not in masked]
            require_names(given, len(inputs), "--features", f"an observation {self.space} has")
            names.update(zip(inputs, given, strict=True))
        return tuple(replace(own, name=names.get(column, own.name)) for column, own in enumerate(features))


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
        parts.append(_Part(key, own, slice(start, start + math.prod(shape))))
        start += math.prod(shape)
    if not 0 < start <= MOST_INPUTS:
        raise InputError(f"An observation has {start:,} numbers, and from 1 to {MOST_INPUTS:,} can be explained.")
    return parts


def require_names(names: Sequence[str], count: int, option: str, holder: str) -> None:
    if len(names) != count:
        raise InputError(f"{option} gives {len(names)} names, but {holder} {count}.")
    if len(set(names)) < count or not all(names) or set(names) & set(RESERVED_NAMES):
        raise InputError(f"The names of {option} must all differ, and none may be empty, base_value or prediction.")
