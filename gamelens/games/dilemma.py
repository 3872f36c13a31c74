"""The iterated prisoner's dilemma."""

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError, require_count
from gamelens.games.game import Action, Feature, Game, Step

COOPERATE, DEFECT = 0, 1
NO_MOVE = 0.5  # what a player sees of a round before the first
MAX_MEMORY = 100
# Parts of the state. The kept moves are the older ones of the next round.
LAST_MOVES, OLDER_MOVES, KEPT_MOVES, SHARES, ROUND = slice(2), slice(2, -3), slice(-5), slice(-3, -1), -1


def defected(side: str, rounds_ago: int = 1) -> str:
    """The name of a feature. The side is "own" or "opponent's"."""
    return f"{side} defection at t-{rounds_ago}"


class PrisonersDilemma(Game):
    """Two players cooperate or defect at once. `noise` is the chance that a move is flipped, and both see the result.

    The state is what seat 0 sees: each side's last `memory` moves, each side's share of defections, and the round.
    """

    players = 2
    actions = (Action("move", choices=("cooperate", "defect")),)
    outcomes = ("both cooperate", "one defects", "both defect")
    dtype = np.float32
    scenario = "dilemma"

    def __init__(
        self,
        memory: int = 2,
        noise: float = 0.0,
        rounds: int = 200,
        reward: float = 3,
        punishment: float = 1,
        temptation: float = 5,
        sucker: float = 0,
    ) -> None:
        require_count("memory", memory, most=MAX_MEMORY)
        require_count("rounds", rounds)
        if not 0 <= noise <= 1:
            raise InputError(f"noise must lie in [0, 1], not {noise!r}.")
        if not temptation > reward > punishment > sucker:
            raise InputError("A prisoner's dilemma has temptation > reward > punishment > sucker.")
        self.memory, self.noise, self.rounds = memory, noise, rounds
        self.reward, self.punishment, self.temptation, self.sucker = reward, punishment, temptation, sucker
        self._payoffs = np.array([reward, sucker, temptation, punishment], float)  # by 2 x own move + the other's
        sides = ("own", "opponent's")
        self.features = (
            *(Feature(defected(side, ago + 1), 0, 1, discrete=True) for ago in range(memory) for side in sides),
            *(Feature(f"{side} share of defections", 0, 1) for side in sides),
            Feature("round", 1, np.inf, discrete=True, centre=(rounds + 1) / 2, spread=rounds / 4),
        )
        self._mirrored = np.append(np.arange(len(self.features) - 1) ^ 1, -1)

    def start(self, matches: int, rng: np.random.Generator) -> Array:
        opening = np.array([*[NO_MOVE] * (2 * self.memory), 0, 0, 1], np.float32)
        return opening[:, None].repeat(matches, axis=1).T

    def observe(self, state: Array, seat: int) -> Array:
        return state.T[self._mirrored].T if seat else state

    def step(self, state: Array, actions: Arrays, rng: np.random.Generator) -> Step:
        # Matches lie side by side in memory throughout.
        moves, before = actions["move"].T, state.T
        if self.noise:
            moves = moves ^ (rng.random(moves.shape, np.float32) < self.noise)
        after, played = np.empty(before.shape, np.float32), before[ROUND]
        after[LAST_MOVES], after[OLDER_MOVES], after[ROUND] = moves, before[KEPT_MOVES], played + 1
        defections = np.rint(before[SHARES] * (played - 1)) + after[LAST_MOVES]  # whole, so that no error builds up
        after[SHARES] = defections / played
        return Step(after.T, self._payoffs.take(2 * moves + moves[::-1]).T, moves[0] + moves[1])
