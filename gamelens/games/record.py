"""The result of `play`: totals, and on request every round."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.games.game import Game, Step
from gamelens.games.lineup import Post


@dataclass(frozen=True)
class Experience:
    """One agent's own part of a record, a row for each of its turns. Learners get this and nothing else."""

    rows: Array  # (turns, its inputs)
    outputs: Arrays  # what it returned, each (turns,)
    feedback: Arrays  # what the game told its seat, each (turns,), and its "payoff"


@dataclass
class Record:
    """Every round of a batch of matches. All arrays start with the axes (rounds, matches).

    After the end of a match its payoffs, feedback and details are 0, its outcome is -1, and its actions mean nothing.
    """

    rounds: int
    payoffs: Array = field(init=False)  # (..., players)
    outcomes: Array = field(init=False)
    actions: Arrays = field(default_factory=dict)  # each (..., players)
    feedback: Arrays = field(default_factory=dict)  # each (..., players)
    details: Arrays = field(default_factory=dict)
    _results: Arrays = field(default_factory=dict)
    _turns: dict[int, list[tuple[int, Post, Array, Arrays]]] = field(default_factory=dict)  # by agent

    def add_actions(self, round_index: int, actions: Arrays) -> None:
        self._store(self.actions, round_index, actions)

    def add_step(self, round_index: int, step: Step) -> None:
        self._store(self._results, round_index, {"payoffs": step.payoffs, "outcomes": step.outcomes})
        self._store(self.feedback, round_index, step.feedback)
        self._store(self.details, round_index, step.details)
        self.payoffs, self.outcomes = self._results["payoffs"], self._results["outcomes"]

    def add_turn(self, round_index: int, post: Post, rows: Array, outputs: Arrays) -> None:
        copies = {
            name: np.broadcast_to(values, (post.size, *np.shape(values)[1:])).copy() for name, values in outputs.items()
        }
        self._turns.setdefault(post.index, []).append((round_index, post, rows.copy(order="K"), copies))

    def end_after(self, rounds: int) -> None:
        """Every match has ended by then."""
        self.rounds, self.payoffs, self.outcomes = rounds, self.payoffs[:rounds], self.outcomes[:rounds]
        for tables in (self.actions, self.feedback, self.details):
            tables |= {name: table[:rounds] for name, table in tables.items()}

    def inputs_of(self, agent: int) -> list[Array]:
        """What an agent that held one seat was given in each round, also after the end of a match."""
        return [rows for _, _, rows, _ in self._turns.get(agent, ())]

    def turns_of(self, agent: int) -> tuple[Array, Array, Array]:
        """The round, match and seat of each row of `experience(agent)`."""
        places, played = self._places(agent)
        return places[0][played], places[1][played], places[2][played]

    def _places(self, agent: int) -> tuple[Array, Array | slice]:
        """Of every turn, and which of them came before the end of their match."""
        matches = np.arange(self.payoffs.shape[1])
        places = [
            np.broadcast_arrays(round_index, matches[post.matches], post.seat)
            for round_index, post, _, _ in self._turns.get(agent, ())
        ]
        joined = np.concatenate([np.empty((3, 0), dtype=int), *places], axis=1)
        played = self.outcomes[joined[0], joined[1]] >= 0
        return joined, slice(None) if played.all() else played

    def experience(self, agent: int) -> Experience | None:
        """What the agent at this place in `play`'s list saw, did and was told. None if it never played."""
        turns = [(rows, outputs) for _, _, rows, outputs in self._turns.get(agent, ())]
        if not turns:
            return None
        every, played = self._places(agent)
        places = tuple(every[:, played])
        return Experience(
            rows=np.concatenate([rows for rows, _ in turns])[played],
            outputs={name: np.concatenate([outputs[name] for _, outputs in turns])[played] for name in turns[0][1]},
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
    total_payoffs: Array  # (matches, players)
    outcome_rates: Array  # (matches, outcomes), shares of the rounds
    lengths: Array  # (matches,): the rounds that each lasted
    cut_off: Array | None = None  # (matches,), in a game that can end early: those that had not by their last round
    _record: Record | None = None

    @cached_property
    def mean_payoffs(self) -> Array:
        """(matches, players), per round."""
        return self.total_payoffs / self.lengths[:, None]

    @property
    def per(self) -> str:
        """What `payoffs` are for. Where play decides how long a match lasts, a mean per round is not what it earns."""
        return "round" if self.cut_off is None else "match"

    @property
    def payoffs(self) -> Array:
        return self.mean_payoffs if self.cut_off is None else self.total_payoffs

    @property
    def record(self) -> Record:
        if self._record is None:
            raise ValueError("The rounds were not recorded: call play(..., record=True).")
        return self._record
