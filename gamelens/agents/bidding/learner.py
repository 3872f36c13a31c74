"""What a bidding learner of the user's own must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.games import Experience


class Learner(ABC):
    """Made as `Class(features, values, rng)`: the names of a row's columns, and the value of a click on each item."""

    @abstractmethod
    def policy(self, rows: Array) -> Arrays:
        """Without exploring, for each row: the `item` to show, its estimated click rate `ctr`, and the `bid`."""

    def act(self, rows: Array, rng: np.random.Generator) -> Arrays:
        """The same in an auction, where it may explore. Further outputs come back in its experience."""
        return self.policy(rows)

    @abstractmethod
    def update(self, experience: Experience, rng: np.random.Generator) -> None:
        """Learn from its own auctions of one iteration."""

    def state(self) -> Arrays:
        """All that it has learned and bids by. By default its attributes, except those that start with `_`."""
        return {name: storable(name, value) for name, value in _attributes(self) if value is not None}

    def restore(self, state: Arrays) -> None:
        """Take on a `state`, straight after being made."""
        for name, saved in _with_lists_joined(state).items():
            *path, key = name.split(".")
            holder = vars(self)
            for step in path:
                holder = vars(holder[step])
            holder[key] = _like(holder.get(key), saved)


MakeLearner = Callable[[tuple[str, ...], Array, np.random.Generator], Learner]


def storable(name: str, value: object) -> Array:
    """A copy, as an array that can be saved without a pickle."""
    is_plain = isinstance(value, np.ndarray | np.generic | int | float | str | list | tuple)
    try:
        array = np.array(value if is_plain else None)
    except ValueError:  # rows of different lengths
        array = np.array(None)
    if array.dtype == object:
        raise InputError(
            f"its {name}, a {type(value).__name__}, cannot be saved as an array. Define `state` and `restore`, "
            "or start the attribute's name with _ if bidding does not depend on it"
        )
    return array


def _attributes(owner: object, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in vars(owner).items():
        if key.startswith("_"):
            continue
        if is_dataclass(value):
            yield from _attributes(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple) and any(isinstance(part, np.ndarray) for part in value):
            yield from ((f"{prefix}{key}.{place}", part) for place, part in enumerate(value))  # shapes may differ
        else:
            yield prefix + key, value


def _with_lists_joined(state: Arrays) -> dict[str, Any]:
    """The arrays `layers.0` and `layers.1` become the list `layers`."""
    whole: dict[str, Any] = {}
    lists: dict[str, dict[int, Array]] = {}
    for name, array in state.items():
        owner, _, place = name.rpartition(".")
        if place.isdecimal():
            lists.setdefault(owner, {})[int(place)] = array
        else:
            whole[name] = array
    return whole | {owner: [parts[place] for place in sorted(parts)] for owner, parts in lists.items()}


def _like(untrained: object, saved: Array | list[Array]) -> object:
    """In the type that the attribute has in a new learner."""
    if isinstance(saved, list):
        return tuple(saved) if isinstance(untrained, tuple) else saved
    if type(untrained) in (list, tuple):
        return tuple(saved.tolist()) if isinstance(untrained, tuple) else saved.tolist()
    if saved.ndim or isinstance(untrained, np.ndarray):
        return saved
    return saved[()] if isinstance(untrained, np.generic) else saved.item()
