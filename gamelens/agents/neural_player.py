"""A player that is a small network: tanh hidden layers, and a sigmoid scaled to each action's bounds.

It rounds a whole number. For a choice it has a score for each alternative, and takes the best.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from gamelens.agents import network
from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError, require_count
from gamelens.games import Action, Agent, Game
from gamelens.search_defaults import HIDDEN

MAX_PARAMETERS = 5_000  # CMA-ES keeps a square matrix of this side
AMOUNT, WHOLE = 0, 1  # kinds of action; a choice has the number of its alternatives


class NeuralPlayer(Agent):
    """One network, or a population: with (networks, parameters), network k plays the k-th equal block of rows."""

    thread_safe = True

    def __init__(
        self,
        feature_names: Sequence[str],
        action_names: Sequence[str],
        bounds: Array,
        hidden: Sequence[int],
        parameters: Array,
        kinds: Sequence[int] | None = None,
    ) -> None:
        """`bounds` has a row for each output. `kinds` gives each action's number of choices, or AMOUNT or WHOLE."""
        self.feature_names = tuple(str(name) for name in feature_names)
        self.action_names = tuple(str(name) for name in action_names)
        self.action = self.action_names[0]
        self.bounds = np.asarray(bounds, float)
        self.kinds = [AMOUNT] * len(self.action_names) if kinds is None else [int(kind) for kind in kinds]
        self.sizes = np.array([len(self.feature_names), *hidden, sum(max(kind, 1) for kind in self.kinds)], np.int64)
        self.parameters = np.atleast_2d(np.asarray(parameters, float))
        expected = parameter_count(self.sizes)
        if self.parameters.shape[1] != expected or self.bounds.shape != (self.sizes[-1], 2):
            raise InputError(f"Layers of sizes {self.sizes.tolist()} take {expected} parameters and a bound each.")
        self._single = self.parameters.astype(np.float32), self.bounds.astype(np.float32)

    def __repr__(self) -> str:
        return f"NeuralPlayer(layers of {self.sizes.tolist()}, choosing {', '.join(self.action_names)})"

    def policy(self, rows: Array) -> Arrays:
        if len(rows) % len(self.parameters):
            raise InputError(f"{len(rows)} rows do not divide among {len(self.parameters)} networks.")
        single = rows.dtype == np.float32
        parameters, bounds = self._single if single else (self.parameters, self.bounds)
        columns = np.ascontiguousarray(rows.T, parameters.dtype)
        columns.setflags(write=False)  # numba would compile again for a writable array
        outputs, actions, first = network.forward(parameters, self.sizes, bounds, columns), {}, 0
        for name, kind in zip(self.action_names, self.kinds, strict=True):
            if kind == AMOUNT:
                actions[name] = outputs[first]
            elif kind == WHOLE:  # its bounds lie a half further out, so that the ends are as wide as the rest
                low, high = self.bounds[first]
                actions[name] = np.clip(np.rint(outputs[first]), low + 0.5, high - 0.5)
            else:
                actions[name] = outputs[first : first + kind].argmax(axis=0)
            first += max(kind, 1)
        return actions

    @property
    def fast_path_holds(self) -> bool:
        return self.action == self.action_names[0] and len(self.parameters) == 1 and not any(self.kinds)

    def coalition_means(
        self,
        rows: Array,
        background: Array,
        masks: Array,
        weights: Array | None = None,
        outputs: Sequence[str] | None = None,
    ) -> Array:
        """The mean action over the background, with the masked features from the row: (rows, masks[, outputs])."""
        weights = np.full(len(background), 1 / len(background)) if weights is None else weights
        (parameters,) = self.parameters
        features, units = self.sizes[:2]
        layer = parameters[: (features + 1) * units].reshape(units, features + 1)
        from_rows = (masks[:, None] * rows) @ layer[:, :-1].T + layer[:, -1]
        from_background = (~masks[:, None] * layer[:, :-1]) @ background.T
        means = network.mean_over_background(parameters, self.sizes, self.bounds, from_rows, from_background, weights)
        return means[..., 0 if outputs is None else [self.action_names.index(name) for name in outputs]]

    def to_arrays(self) -> Arrays:
        return {
            "feature_names": np.array(self.feature_names),
            "action_names": np.array(self.action_names),
            "bounds": self.bounds,
            "hidden": self.sizes[1:-1],
            "parameters": self.parameters,
        } | ({"kinds": np.array(self.kinds)} if any(self.kinds) else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(**arrays)  # type: ignore[arg-type]


def parameter_count(sizes: Sequence[int] | Array) -> int:
    return sum((int(inputs) + 1) * int(units) for inputs, units in pairwise(sizes))


class Blueprint:
    """Builds a game's players from genomes: parameters for inputs that are centred and scaled, which search well."""

    def __init__(self, game: Game, hidden: Sequence[int] = HIDDEN) -> None:
        for units in hidden:
            require_count("Each hidden size", units)
        for action in game.actions:
            if not 0 < action.high - action.low < math.inf:
                raise InputError(f"Neural players need actions with finite bounds, which {action.name!r} lacks.")
        self.game, self.hidden = game, tuple(hidden)
        self._kinds = [len(a.choices) if a.choices else WHOLE if a.integer else AMOUNT for a in game.actions]
        outputs = np.concatenate([_outputs_for(action) for action in game.actions])
        self._bounds, self._start_logits = outputs[:, :2], outputs[:, 2]
        self.sizes = (len(game.visible_features), *hidden, len(outputs))
        self.size = parameter_count(self.sizes)
        if self.size > MAX_PARAMETERS:
            raise InputError(
                f"A network of sizes {self.sizes} has {self.size:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
                "Use fewer players, less memory or smaller hidden layers."
            )
        self._centres, self._spreads = np.reshape([f.normalisation() for f in game.visible_features], (-1, 2)).T

    def build(self, genomes: Array) -> NeuralPlayer:
        """(size,) or (networks, size) -> a player that reads raw features. Zeros give each action's `start`."""
        parameters = np.array(genomes, float, ndmin=2)
        features, units, *_ = self.sizes
        first = parameters[:, : (features + 1) * units].reshape(len(parameters), units, features + 1)
        first[..., :-1] /= self._spreads
        first[..., -1] -= first[..., :-1] @ self._centres
        stride = self.sizes[-2] + 1
        parameters[:, self.size - stride * (self.sizes[-1] - 1) - 1 :: stride] += self._start_logits
        actions = self.game.actions
        return NeuralPlayer(
            [feature.name for feature in self.game.visible_features],
            [action.name for action in actions],
            self._bounds,
            self.hidden,
            parameters,
            self._kinds,
        )


def _outputs_for(action: Action) -> Array:
    """For each of its outputs: the bounds, and the bias that gives its `start`."""
    if action.choices:
        return np.array([(0, 0, position == action.start) for position in range(len(action.choices))], float)
    low, high = (action.low - 0.5, action.high + 0.5) if action.integer else (action.low, action.high)
    start = 0.5 if action.start is None else (action.start - low) / (high - low)
    return np.array([(low, high, 2 * np.arctanh(2 * np.clip(start, 0.001, 0.999) - 1))])
