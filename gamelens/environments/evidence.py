"""A policy's return and episode length, by which its owner can tell that it was set up right."""

from dataclasses import dataclass

from gamelens.aliases import Array
from gamelens.environments.game import EnvironmentGame
from gamelens.errors import InputError
from gamelens.games import play

FIRST_EPISODES, LEAST_EPISODES, MOST_EPISODES = 2, 50, 500
LEAST_STEPS = 1000  # short episodes are cheap, and their returns are often mostly luck
LONGEST_EPISODE = 10_000  # steps, where the environment states no limit
ROOM, LEAST_ROUNDS = 10, 200  # there, play with hidden inputs may last this many times the longest episode


@dataclass(frozen=True)
class Evidence:
    returns: Array
    lengths: Array

    @property
    def mean_return(self) -> float:
        return float(self.returns.mean())

    @property
    def return_stderr(self) -> float:
        return float(self.returns.std(ddof=1) / len(self.returns) ** 0.5)

    @property
    def episode_length(self) -> float:
        return float(self.lengths.mean())

    @property
    def ample_rounds(self) -> int:
        return min(max(ROOM * int(self.lengths.max()), LEAST_ROUNDS), LONGEST_EPISODE)


def evidence_of(game: EnvironmentGame, seed: int) -> Evidence:
    """A few episodes go first, so that one which never ends is found soon."""
    enough = int(LEAST_STEPS / _played(game, FIRST_EPISODES, seed).episode_length)
    return _played(game, MOST_EPISODES if game.is_batched else min(max(enough, LEAST_EPISODES), MOST_EPISODES), seed)


def _played(game: EnvironmentGame, episodes: int, seed: int) -> Evidence:
    played = play(game, [game.seat], matches=episodes, seed=seed)
    if played.cut_off is not None and played.cut_off.any():
        raise InputError(
            f"An episode of {game.source.name} had not ended after {game.rounds:,} steps. "
            "Give --max-steps, the number of steps after which an episode is to be truncated."
        )
    return Evidence(played.total_payoffs[:, 0], played.lengths)
