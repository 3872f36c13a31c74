"""Checks that a game keeps the engine's contract. Each raises an InputError that names the breach."""

import copy
from numbers import Integral

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.errors import RESERVED_NAMES, InputError, require_count
from gamelens.games.agent import Agent
from gamelens.games.engine import play
from gamelens.games.game import Action, Feature, Game, State

MATCHES, ROUNDS = 37, 6  # a number of matches that no count of seats or features is likely to equal
MAX_ROUNDS, MAX_PLAYERS = 100_000, 1000
LOW, HIGH = 3.0, 1 / 3  # powers of a uniform draw
TRIALS = 200
SURE = 6  # the standard errors that show a difference


class Dice(Agent):
    """Acts at random, and reads every feature."""

    def __init__(self, game: Game) -> None:
        self.feature_names, self.actions = [feature.name for feature in game.features], game.actions

    def policy(self, rows: Array) -> Arrays:
        return self.act(rows, None, np.random.default_rng(0))

    def act(self, rows: Array, memory: None, rng: np.random.Generator) -> Arrays:
        return {action.name: action.along(rng.random(len(rows))) for action in self.actions}


def check_game(game: Game) -> None:
    """Declarations, shapes, ranges, repeatability, and that matches do not affect each other."""
    _check_declarations(game)
    state = game.start(MATCHES, np.random.default_rng(0))
    require(
        all(isinstance(part, np.ndarray) and part.shape[:1] == (MATCHES,) for part in _parts(state)),
        "A game's state must be an array, or a dict of arrays, with the matches on the first axis.",
    )
    first, again = (play(game, [Dice(game)] * game.players, ROUNDS, MATCHES, record=True).record for _ in range(2))
    for seat in range(game.players):
        seen, seen_again = (record.experience(seat) for record in (first, again))
        assert seen and seen_again
        require(
            np.array_equal(seen.rows, seen_again.rows, equal_nan=True) and np.array_equal(first.payoffs, again.payoffs),
            "One seed gave two results. A game must draw only from the given generator, and keep all in its state.",
        )
        for feature, values in zip(game.features, seen.rows.T, strict=True):
            slack = 1e-6 * np.abs(values).max()
            require(
                feature.low - slack <= values.min() and values.max() <= feature.high + slack,
                f"The feature {feature.name!r} ranged over [{values.min()}, {values.max()}], outside its bounds.",
            )

    _check_independence(game, state)


def _check_independence(game: Game, state: State) -> None:
    """Only the first match keeps its state and actions, and its round must not change.

    The others may use up more or fewer random numbers, so one difference proves nothing, but a steady one does.
    """

    def first_match(others_act: float, seed: int) -> Array:
        other = game.start(MATCHES, np.random.default_rng([seed, int(others_act > 1)]))
        for part, kept in zip(_parts(other), _parts(state), strict=True):
            part[0] = kept[0]
        places = np.random.default_rng(seed).random((MATCHES, game.players)) ** others_act
        places[0] = np.linspace(0.2, 0.6, game.players)
        actions: Arrays = {a.name: a.along(places).astype(np.intp if a.integer else game.dtype) for a in game.actions}
        step = game.step(copy.deepcopy(other), actions, np.random.default_rng(seed))
        goes_on = step.done is None or not step.done[0]
        seen = game.observe(step.state, 0)[0] if goes_on else np.zeros(len(game.features))
        return np.append(step.payoffs[0], seen).astype(float)

    if np.allclose(first_match(LOW, 0), first_match(HIGH, 0), atol=0):
        return
    low, high = (np.array([first_match(others_act, seed) for seed in range(TRIALS)]) for others_act in (LOW, HIGH))
    margin = SURE * (high - low).std(axis=0) / TRIALS**0.5 + 1e-5 * np.abs(low).max(axis=0)
    require(
        not (np.abs((high - low).mean(axis=0)) > margin).any(),
        "One match's round depends on the other matches. Look for a sum or mean without an axis in step or observe.",
    )


def _check_declarations(game: Game) -> None:
    for name in ("players", "features", "actions", "outcomes"):
        require(bool(getattr(game, name, None)), f"A game must declare its `{name}`.")
    require_count("The game's players", game.players, most=MAX_PLAYERS)
    require(
        isinstance(game.rounds, Integral) and 1 <= game.rounds <= MAX_ROUNDS,
        f"The game's `rounds` must be a whole number from 1 to {MAX_ROUNDS:,}, not {game.rounds!r}. "
        "Every match must end: where `done` can end one sooner, `rounds` is the most that it may last.",
    )
    for name, kind in (("features", Feature), ("actions", Action), ("outcomes", str)):
        declared = getattr(game, name)
        require(
            isinstance(declared, tuple | list) and all(isinstance(one, kind) for one in declared),
            f"The game's `{name}` must be a tuple of {kind.__name__}.",
        )
        require(len({getattr(one, "name", one) for one in declared}) == len(declared), f"Two {name} share a name.")
    require(
        not set(RESERVED_NAMES) & {feature.name for feature in game.features},
        "Explanations need the names base_value and prediction, so no feature can have them.",
    )


def _parts(state: State) -> list[Array]:
    return list(state.values()) if isinstance(state, dict) else [state]


def require(kept: object, breach: str) -> None:
    if not kept:
        raise InputError(breach)
