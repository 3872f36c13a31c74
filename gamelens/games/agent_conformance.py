"""Checks that an agent keeps the engine's contract, and that its `policy` is what it does."""

import math
from collections.abc import Iterator

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.games.agent import Agent, Player
from gamelens.games.conformance import MATCHES, ROUNDS, Dice, require
from gamelens.games.engine import play
from gamelens.games.game import Action, Game
from gamelens.games.lineup import as_agent, feature_columns
from gamelens.games.record import Record
from gamelens.games.turns import Turns

MOST_ROUNDS, MOST_CELLS = 2000, 20_000_000  # that are played against dice; cells are what all seats see
REPLAYED_MATCHES, REPLAYED_TURNS = 64, 100_000
POLICY_ROWS = 1000  # on which `policy` is checked
DRAWS = 64  # of each action, to see whether the policy is at their centre
STRAY_SHARE, STRAY_SHARE_OF_A_ROUND = 0.02, 0.25  # of the rows in which an exploring agent may seem to miss its policy
CLEARLY_COMMONER = 3 / DRAWS**0.5  # of the draws: three standard errors of a difference, at their largest
FENCE, STANDARD_ERRORS = 1.5, 4  # how far a policy may lie from the median in interquartile ranges, and from the mean
NEGLIGIBLE = 0.05  # of the standard deviation of a policy's amount, such as rounding
NAME_THE_MEMORY = (
    "Name that memory: list it in `memory_names`, update it in `remember(rows, last)`, "
    "and let `policy` read it from the columns after the features."
)


def check_agent(agent: Player, game: Game, *, seat: int = 0, explainable: bool = True) -> None:
    """Inputs that exist, legal actions, repeatable play, no state on `self`, and a policy for each row alone.

    If it is to be `explainable`, `act` may explore around `policy`, but not depend on memory that has no name.
    """
    agent = as_agent(game, agent)
    require(hasattr(agent, "feature_names"), "An agent must list the `feature_names` that it reads.")
    feature_columns(game, agent.feature_names)
    names = agent.policy_columns
    require(
        not isinstance(agent.memory_names, str) and len(set(names)) == len(names),
        "An agent's `memory_names` must be a tuple of names that differ from each other and from its features.",
    )
    table = [agent if place == seat else Dice(game) for place in range(game.players)]
    affordable = max(MOST_CELLS // (MATCHES * game.players * len(game.features)), ROUNDS)
    rounds = min(game.rounds, MOST_ROUNDS, affordable)
    record, repeated = (play(game, table, rounds, MATCHES, record=True).record for _ in range(2))
    first, again = record.experience(seat), repeated.experience(seat)
    assert first and again
    require(
        all(np.array_equal(first.outputs[a.name], again.outputs[a.name]) for a in game.actions),
        "One seed gave two results. An agent must draw only from the generator that `act` is given, "
        "and keep what it remembers in its memory, not on `self`.",
    )
    _check_nothing_is_shared(agent, game, record.inputs_of(seat))
    _check_policy(agent, game, first.rows[:: math.ceil(len(first.rows) / POLICY_ROWS)].astype(float))
    if explainable:
        check_policy_is_played(agent, game, record, seat)


def plays_its_policy(agent: Agent, game: Game, seat: int) -> bool:
    """Whether an explanation of its `policy` would be true of it."""
    try:
        if getattr(agent.act, "__func__", None) is not Agent.act:
            check_agent(agent, game, seat=seat)
    except InputError:
        return False
    return True


def check_policy_is_played(agent: Agent, game: Game, record: Record, index: int) -> None:
    """In every round of some matches of a record, in which the agent had this place in the list."""
    if getattr(agent.act, "__func__", None) is Agent.act:
        return
    matches = int(np.clip(REPLAYED_TURNS // record.rounds, 2, REPLAYED_MATCHES))
    some = slice(None, None, math.ceil(record.outcomes.shape[1] / matches))
    history, live = [rows[some] for rows in record.inputs_of(index)], record.outcomes[:, some] >= 0
    _check_the_past_is_nothing(agent, game, history, live)
    if not agent.explores_widely:
        _check_policy_is_central(agent, game, history, live)


def _check_policy_is_central(agent: Agent, game: Game, history: list[Array], live: Array) -> None:
    turns, rng = Turns(agent, game, live.shape[1] * DRAWS, np.random.default_rng(0)), np.random.default_rng(1)
    played = [turns.act(np.tile(rows, (DRAWS, 1)), rng) for rows in history]
    policy = agent.outputs(np.concatenate(history)[live.ravel()])
    for action in game.actions:
        draws = np.array(
            [np.broadcast_to(own[action.name], live.shape[1] * DRAWS).reshape(DRAWS, -1) for own in played]
        )
        draws = draws.transpose(0, 2, 1)[live].astype(float)
        strays = (_choice_strays if action.choices else _amount_strays)(action, draws, policy[action.name])
        by_round = np.bincount(live.nonzero()[0], strays) / np.maximum(live.sum(axis=1)[live.any(axis=1)], MATCHES)
        explores = np.ptp(draws, axis=1).any()
        require(
            strays.mean() <= STRAY_SHARE * explores and by_round.max() <= STRAY_SHARE_OF_A_ROUND,
            "What this agent does in `act` is neither its `policy` nor exploration around it, so an explanation of it "
            "would be false. If it only explores, and `policy` is what to explain, set `explores_widely = True`. "
            f"If it follows a count of the rounds or another memory: {NAME_THE_MEMORY}",
        )


def _check_the_past_is_nothing(agent: Agent, game: Game, history: list[Array], live: Array) -> None:
    """With the same random numbers, it must act alike in a round after it was shown another match's earlier ones."""

    def replay(is_own: Array) -> Array:
        turns = Turns(agent, game, live.shape[1], np.random.default_rng(0))
        shown = [rows if own else np.roll(rows, 1, axis=0) for rows, own in zip(history, is_own, strict=True)]
        return np.array(
            [_numbers(turns.act(rows, np.random.default_rng(k)), game, len(rows)) for k, rows in enumerate(shown)]
        )

    truth, coins = replay(np.ones(len(history), bool)), np.random.default_rng(0).random(len(history)) < 0.5
    for is_own in (coins, ~coins):
        compared = live & is_own[:, None]
        require(
            np.allclose(replay(is_own)[compared], truth[compared], rtol=1e-5, atol=0),
            "What this agent does depends on memory of earlier rounds that it does not name, so `policy` is not "
            f"the agent, and an explanation of it would be false. {NAME_THE_MEMORY}",
        )


def _choice_strays(action: Action, draws: Array, policy: Array) -> Array:
    """The rows in which what it most often does is clearly not what its policy favours. Draws are (rows, draws)."""
    chances = np.broadcast_to(action.chances(policy), (len(draws), len(action.choices or ())))
    taken = np.column_stack([(draws == position).mean(axis=1) for position in range(chances.shape[1])])
    favoured = np.where(chances >= chances.max(axis=1, keepdims=True) - 1e-6, taken, 0).max(axis=1)
    return taken.max(axis=1) - favoured > CLEARLY_COMMONER


def _amount_strays(action: Action, draws: Array, policy: Array) -> Array:
    """The rows in which its policy is neither the median nor the mean of what it does."""
    low, median, high = np.quantile(draws, [0.25, 0.5, 0.75], axis=1)
    slack = NEGLIGIBLE * np.std(policy) + 1e-5 * np.abs(policy).max()
    unseen = np.ptp(draws, axis=1).max() / DRAWS  # what a rare draw would add to a mean
    off_median = np.abs(median - policy) > FENCE * (high - low) + slack
    error = draws.std(axis=1) / DRAWS**0.5 + unseen
    return off_median & (np.abs(draws.mean(axis=1) - policy) > STANDARD_ERRORS * error + slack)


def _numbers(outputs: Arrays, game: Game, rows: int) -> Array:
    """(rows, numbers): each amount, and each choice as its chances."""
    parts = [
        a.chances(outputs[a.name]) if a.choices else np.asarray(outputs[a.name], float)[..., None] for a in game.actions
    ]
    return np.concatenate([np.broadcast_to(part, (rows, part.shape[-1])) for part in parts], axis=1)


def _check_nothing_is_shared(agent: Agent, game: Game, history: list[Array]) -> None:
    """Seats and batches share the agent, so play elsewhere must change nothing."""

    def replay(interrupted: bool) -> Iterator[Array]:
        rng, others_rng = np.random.default_rng(0), np.random.default_rng(1)
        own = Turns(agent, game, len(history[0]), rng)
        for rows in history:
            if interrupted:
                features = np.roll(history[0], 1, axis=0)[:, : len(agent.feature_names)]
                Turns(agent, game, len(rows), others_rng).take(features, others_rng)
            outputs = own.act(rows, rng)
            yield np.array([np.broadcast_to(outputs[action.name], len(rows)) for action in game.actions])

    require(
        all(map(np.array_equal, list(replay(False)), replay(True))),
        "This agent keeps state on `self`, which all seats and matches would share. Return it from `start`, or name it "
        "in `memory_names`.",
    )


def _check_policy(agent: Agent, game: Game, rows: Array) -> None:
    whole, few = agent.outputs(rows), agent.outputs(rows[:3])
    require(
        agent.action in (None, *whole), f"The agent's `action` is {agent.action!r}, but its outputs are {list(whole)}."
    )
    for action in game.actions:
        shape = np.shape(whole.get(action.name, ()))
        require(
            shape == (len(rows),) or (action.choices and shape[:1] == (len(rows),)),
            f"The agent's policy must return one {action.name} for each row.",
        )
    require(
        np.allclose(_numbers(whole, game, len(rows))[:3], _numbers(few, game, 3), atol=1e-6),
        "The agent's policy must be deterministic, and must treat each row on its own.",
    )
