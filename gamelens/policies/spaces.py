"""Whether a policy's spaces fit the environment's."""

from collections.abc import Callable

import numpy as np
from gymnasium import Space, spaces

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.policies.policy import Observations, Setting

OBSERVATION_KEY, MASK_KEY = "observation", "action_mask"  # PettingZoo's convention
IMAGE_AXES = 3
BRIGHTEST = 255


def each(change: Callable[[Array], Array], observations: Observations) -> Observations:
    if isinstance(observations, dict):
        return {key: change(part) for key, part in observations.items()}
    if isinstance(observations, tuple):
        return tuple(change(part) for part in observations)
    return change(observations)


def count_rows(observations: Observations) -> int:
    if isinstance(observations, dict):
        return len(next(iter(observations.values())))
    return len(observations[0] if isinstance(observations, tuple) else observations)


def take_rows(observations: Observations, rows: slice | Array) -> Observations:
    return each(lambda part: part[rows], observations)


def view(observations: Observations, key: str | None) -> Observations:
    return observations[key] if key is not None and isinstance(observations, dict) else observations


def views(space: Space) -> dict[str | None, Space]:
    """What a policy may look at, by key: the whole observation, or what is left of it without its action mask."""
    if isinstance(space, spaces.Dict) and set(space.spaces) == {OBSERVATION_KEY, MASK_KEY}:
        return {None: space, OBSERVATION_KEY: space[OBSERVATION_KEY]}
    return {None: space}


def parts(space: Space) -> list[Space]:
    if isinstance(space, spaces.Dict):
        return list(space.spaces.values())
    return list(space.spaces) if isinstance(space, spaces.Tuple) else [space]


def choices(space: Space) -> tuple[Array, Array]:
    """The first value and the number of alternatives of each discrete choice. Other spaces have none."""
    if isinstance(space, spaces.Discrete):
        return np.array([space.start], dtype=int), np.array([space.n], dtype=int)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.ravel().astype(int), space.nvec.ravel().astype(int)
    return np.empty(0, dtype=int), np.empty(0, dtype=int)


def is_single(space: Space) -> bool:
    return not isinstance(space, spaces.Dict | spaces.Tuple)


def flattened(space: Space, values: Array) -> Array:
    """Gymnasium's `flatten`, for a batch in a single space."""
    rows = values.reshape(len(values), -1)
    starts, sizes = choices(space)
    if not len(sizes):
        return rows
    return np.hstack([rows[:, [place]] - starts[place] == np.arange(size) for place, size in enumerate(sizes)])


def same(first: Space, second: Space) -> bool:
    """Bounds count: other bounds mean other units, or another environment. The precision of numbers does not."""
    if isinstance(first, spaces.Dict) and isinstance(second, spaces.Dict):
        return set(first.spaces) == set(second.spaces) and all(same(first[key], second[key]) for key in first.spaces)
    if isinstance(first, spaces.Box) and isinstance(second, spaces.Box):
        return first.shape == second.shape and np.allclose(_bounds(first), _bounds(second))
    return bool(first == second)


def _bounds(box: spaces.Box) -> Array:
    # Environments write "unbounded" as infinity or as the largest float, and change that between versions.
    largest = float(np.finfo(np.float32).max)
    return np.clip(np.array([box.low, box.high], dtype=float), -largest, largest)


def refuse_images(name: str, space: Space) -> None:
    for part in parts(space):
        is_grid = isinstance(part, spaces.Box) and len(part.shape) >= IMAGE_AXES
        if is_grid and isinstance(part, spaces.Box) and np.all(part.high == BRIGHTEST):
            raise InputError(f"{name} observes images, {part}. Image policies are not supported.")


def stacking_hint(wanted: int, space: Space) -> str:
    given = spaces.flatdim(space)
    if wanted > given and wanted % given == 0:
        return (
            f" That is {wanted // given} times as many numbers: if it was trained with frame stacking, "
            "give an environment that stacks frames in the same way."
        )
    return ""


def fitting_view(name: str, space: Space, setting: Setting) -> str | None:
    """The key of the view that has this space."""
    for key, offered in views(setting.observation_space).items():
        if same(space, offered):
            return key
    hint = stacking_hint(spaces.flatdim(space), setting.observation_space)
    raise InputError(
        f"{name} does not fit {setting.environment}: it was made for observations in {space}, "
        f"but the environment gives {setting.observation_space}."
        + (hint or " Give the environment of its training, with the same wrappers.")
    )


def require_same_actions(name: str, space: Space, setting: Setting) -> None:
    if not same(space, setting.action_space):
        raise InputError(
            f"{name} does not fit {setting.environment}: it acts in {space}, but the environment takes "
            f"{setting.action_space}. Give the environment of its training, with the same wrappers."
        )
