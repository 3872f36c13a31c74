"""All the agents of a batch of matches, who are asked for their actions in each round."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.games.game import Game, State
from gamelens.games.lineup import Post
from gamelens.games.record import Record
from gamelens.games.turns import Turns

TurnTaker = Callable[[Game, Post, np.random.Generator], Turns]


def usual_turns(game: Game, post: Post, rng: np.random.Generator) -> Turns:
    return Turns(post.agent, game, post.size, rng)


class Seating:
    def __init__(
        self,
        game: Game,
        posts: Sequence[Sequence[Post]],
        rngs: Sequence[np.random.Generator],
        turn_taker: TurnTaker,
        steady: Collection[int],
    ) -> None:
        """`posts` and `rngs` have an entry for each seat. The `steady` seats are asked only once."""
        self._game, self._rngs, self._steady = game, rngs, set(steady)
        self._matches = sum(post.size for post in posts[0])
        self._turns = {
            seat: [(post, turn_taker(game, post, rngs[seat])) for post in own] for seat, own in enumerate(posts)
        }
        # At a large table of outsiders, who read nothing, most of the time would go to showing them the game.
        self._is_shown = [
            turn_taker is not usual_turns or any(len(post.agent.feature_names) for post in own) for own in posts
        ]
        self._unread: Array = np.empty((self._matches, len(game.features)), game.dtype)
        self._first_choices: Arrays | None = None  # kept only for the steady seats

    def choices(self, state: State, going: Array | None, round_index: int, log: Record | None) -> Arrays:
        """Each action as (players, matches). `log` gets what each agent saw and returned."""
        chosen = self._unchosen()
        for seat, turns in self._turns.items():
            observation = self._observation(state, seat)
            for post, own in turns:
                rows, outputs = own.take_post(post, observation, self._rngs[seat], going)
                _enter(chosen, post, outputs)
                if log:
                    log.add_turn(round_index, post, rows, outputs)
        if self._steady and self._first_choices is None:
            self._first_choices = {name: table.copy() for name, table in chosen.items()}
            self._turns = {seat: turns for seat, turns in self._turns.items() if seat not in self._steady}
        return chosen

    def _unchosen(self) -> Arrays:
        if self._first_choices is not None:
            return {name: table.copy() for name, table in self._first_choices.items()}
        game = self._game
        return {action.name: np.empty((game.players, self._matches), game.dtype) for action in game.actions}

    def _observation(self, state: State, seat: int) -> Array:
        observation = self._game.observe(state, seat) if self._is_shown[seat] else self._unread
        if observation.shape != self._unread.shape:
            raise InputError(f"The game's observe must return (matches, features), not {observation.shape}.")
        return observation


def _enter(chosen: Arrays, post: Post, outputs: Arrays) -> None:
    for name, table in chosen.items():
        if name not in outputs:
            raise InputError(f"The agent in seat {post.seat} returned {list(outputs)}, but the game needs {name!r}.")
        values = np.asarray(outputs[name])
        if values.shape not in ((post.size,), ()):
            raise InputError(f"The {name} of seat {post.seat} has shape {values.shape}, not {(post.size,)}.")
        table[post.seat][post.matches] = values
