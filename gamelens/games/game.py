"""What a game must say for the engine, evolution and the explainers to work with it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.games.objective import Objective, Score

if TYPE_CHECKING:
    from gamelens.games.pettingzoo import GameEnv

# One array, or a dict of arrays, each with the matches on its first axis.
State = Any


@dataclass(frozen=True)
class Feature:
    """One number that a seat observes.

    Networks read it as `(value - centre) / spread`, by default from its range. Only oracles read a hidden feature.
    """

    name: str
    low: float = -math.inf
    high: float = math.inf
    discrete: bool = False  # the surrogate never perturbs it
    hidden: bool = False
    centre: float | None = None
    spread: float | None = None

    def normalisation(self) -> tuple[float, float]:
        width = self.high - self.low
        centre, spread = (self.low + width / 2, width / 4 or 1.0) if math.isfinite(width) else (0.0, 1.0)
        return centre if self.centre is None else self.centre, self.spread or spread


@dataclass(frozen=True)
class Action:
    """One number that a seat chooses, or one of some `choices`, of which `step` gets the position.

    Untrained networks choose `start`, by default mid-range. Outsiders choose within `usual`, by default anywhere.
    """

    name: str
    low: float = math.nan
    high: float = math.nan
    integer: bool = False
    start: float | None = None  # of choices, a position
    usual: tuple[float, float] | None = None
    choices: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.choices is None:
            if math.isnan(self.low) or math.isnan(self.high):
                raise InputError(f"The action {self.name!r} needs `low` and `high`, or `choices`.")
            return
        names = tuple(self.choices) if isinstance(self.choices, tuple | list) else ()
        if len(names) < 2 or not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
            raise InputError(
                f"The choices of {self.name!r} must be a tuple of two or more different names, not {self.choices!r}."
            )
        if not (math.isnan(self.low) and math.isnan(self.high)) and (self.low, self.high) != (0, len(names) - 1):
            raise InputError(f"The action {self.name!r} has choices, so it takes no `low` or `high`.")
        if self.usual is not None or self.start not in (None, *range(len(names))):
            raise InputError(
                f"The action {self.name!r} has choices, so it takes no `usual`, and `start` is a position."
            )
        for part, value in {"choices": names, "low": 0, "high": len(names) - 1, "integer": True}.items():
            object.__setattr__(self, part, value)

    def chances(self, output: ArrayLike) -> Array:
        """(n, choices), from what an agent returns for a choice: positions, names, or chances already."""
        values, count = np.asarray(output), len(self.choices or ())
        if values.ndim < 2:
            return (self.positions(values)[..., None] == np.arange(count)).astype(float)
        is_shaped = values.shape[1:] == (count,)
        if not (is_shaped and (values >= 0).all() and (np.abs(values @ np.ones(count) - 1) < 1e-4).all()):
            raise InputError(
                f"Chances for the {self.name} must have a column for each of {self.choices}, and rows that sum to 1."
            )
        return values

    def positions(self, output: Array) -> Array:
        """From the names of choices, or from their positions, which are checked."""
        choices = self.choices or ()
        is_named, output = output.dtype.kind in "UOT", output.astype(object) if output.dtype.kind == "T" else output
        matching = output[..., None] == (np.array(choices, object) if is_named else np.arange(len(choices)))
        if not (known := matching.any(axis=-1)).all():
            raise InputError(
                f"The {self.name} '{output[~known].flat[0]}' is no choice. "
                f"Return one of {choices}, or its position from 0."
            )
        return matching.argmax(axis=-1)

    def along(self, places: Array) -> Array:
        """Places in [0, 1] -> actions, evenly over the usual range."""
        low, high = self.usual or (self.low, self.high)
        if not math.isfinite(high - low):
            raise InputError(f"The action {self.name!r} is unbounded, so it must give a `usual` range.")
        if self.integer:
            return np.minimum(np.floor(low + places * (high - low + 1)), high)
        return low + places * (high - low)


@dataclass(frozen=True)
class Step:
    """What one round led to, in every match."""

    state: State
    payoffs: Array  # (matches, players)
    outcomes: Array  # (matches,), positions in `Game.outcomes`
    feedback: Arrays = field(default_factory=dict)  # each (matches, players): what a seat is told of its own round
    details: Arrays = field(default_factory=dict)  # each (matches, ...): for objectives and metrics, never for agents
    done: Array | None = None  # (matches,) flags, in a game whose matches can end before their last round


class Game(ABC):
    """The rules of a repeated game with simultaneous moves, over a batch of independent matches."""

    players: int
    features: tuple[Feature, ...]
    actions: tuple[Action, ...]
    outcomes: tuple[str, ...]
    rounds: int = 50  # in a match; the most, if `step` can end one sooner
    dtype: type = np.float64  # the precision in which actions reach `step`
    # Objectives for evolution besides `selfish`: name -> function(played, seat) -> (matches,) scores.
    objectives: Mapping[str, Score | Objective] = {}
    ends_early = False  # true if `step` is sure to give `done`; otherwise a trial tells
    slowness = 1  # about how many times as long a match takes as one in NumPy; default jobs shrink by as much
    scenario = "own"  # the name under which gamelens.scenarios knows how to train, judge and explain it

    @abstractmethod
    def start(self, matches: int, rng: np.random.Generator) -> State:
        """Draw the opening state of each match."""

    @abstractmethod
    def observe(self, state: State, seat: int) -> Array:
        """What a seat sees: (matches, features)."""

    @abstractmethod
    def step(self, state: State, actions: Arrays, rng: np.random.Generator) -> Step:
        """Play one round. Each action is (matches, players), and the engine has checked its bounds."""

    @property
    def visible_features(self) -> tuple[Feature, ...]:
        return tuple(feature for feature in self.features if not feature.hidden)

    def parallel_env(self, rounds: int | None = None) -> "GameEnv":
        """This game for PettingZoo, with an agent for each seat."""
        from gamelens.games.pettingzoo import GameEnv

        return GameEnv(self, rounds or self.rounds)
