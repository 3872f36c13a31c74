"""The result of `play`: totals, and on request every round."""

from dataclasses import dataclass, field

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.games.game import Game, Step
from gamelens.games.lineup import Post


@dataclass(frozen=True)
class Experience:
    """One agent's own part of a record, a row for each of its turns. Learners get this and nothing else."""

    rows: Array  # (turns, its features)
    outputs: Arrays  # what it returned, each (turns,)
    feedback: Arrays  # what the game told its seat, each (turns,), and its "payoff"


@dataclass
class Record:
    """Every round of a batch of matches. All arrays start with the axes (rounds, matches)."""

    rounds: int
    payoffs: Array = field(init=False)  # (..., players)
    outcomes: Array = field(init=False)
    actions: Arrays = field(default_factory=dict)  # each (..., players)
    feedback: Arrays = field(default_factory=dict)  # each (..., players)
    details: Arrays = field(default_factory=dict)
    _results: Arrays = field(default_factory=dict)
    _turns: list[tuple[int, Post, Array, Arrays]] = field(default_factory=list)

    def add_actions(self, round_index: int, actions: Arrays) -> None:
        self._store(self.actions, round_index, actions)

    def add_step(self, round_index: int, step: Step) -> None:
        self._store(self._results, round_index, {"payoffs": step.payoffs, "outcomes": step.outcomes})
        self._store(self.feedback, round_index, step.feedback)
        self._store(self.details, round_index, step.details)
        self.payoffs, self.outcomes = self._results["payoffs"], self._results["outcomes"]

    def add_turn(self, round_index: int, post: Post, rows: Array, outputs: Arrays) -> None:
        copies = {name: np.broadcast_to(values, post.size).copy() for name, values in outputs.items()}
        self._turns.append((round_index, post, rows.copy(order="K"), copies))

    def turns_of(self, agent: int) -> tuple[Array, Array, Array]:
        """The round, match and seat of each row of `experience(agent)`."""
        matches = np.arange(self.payoffs.shape[1])
        places = [
            np.broadcast_arrays(round_index, matches[post.matches], post.seat)
            for round_index, post, _, _ in self._turns
            if post.index == agent
        ]
        round_indices, match_indices, seats = np.concatenate([np.empty((3, 0), dtype=int), *places], axis=1)
        return round_indices, match_indices, seats

    def experience(self, agent: int) -> Experience | None:
        """What the agent at this place in `play`'s list saw, did and was told. None if it never played."""
        turns = [(rows, outputs) for _, post, rows, outputs in self._turns if post.index == agent]
        if not turns:
            return None
        places = self.turns_of(agent)
        return Experience(
            rows=np.concatenate([rows for rows, _ in turns]),
            outputs={name: np.concatenate([outputs[name] for _, outputs in turns]) for name in turns[0][1]},
            feedback={name: values[places] for name, values in {**self.feedback, "payoff": self.payoffs}.items()},
        )

    def _store(self, target: Arrays, round_index: int, arrays: Arrays) -> None:
        for name, values in arrays.items():
            if name not in target:
                # Matches lie side by side in memory, which makes copies and per-seat sums fast.
                reversed_axes = np.empty((self.rounds, *values.shape[::-1]), values.dtype)
                target[name] = reversed_axes.transpose(0, *range(values.ndim, 0, -1))
            elif values.dtype != target[name].dtype:
                target[name] = target[name].astype(np.result_type(values, target[name]), copy=False)
            target[name][round_index] = values


@dataclass(frozen=True)
class Played:
    """A batch of finished matches."""

    game: Game
    mean_payoffs: Array  # (matches, players), per round
    outcome_rates: Array  # (matches, outcomes), shares of the rounds
    _record: Record | None = None

    @property
    def record(self) -> Record:
        if self._record is None:
            raise ValueError("The rounds were not recorded: call play(..., record=True).")
        return self._record
