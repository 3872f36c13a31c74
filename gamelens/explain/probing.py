"""A first look at a game: how strong each player is, and whether those that seem idle are."""

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.coalition_game import CoalitionGame, Draws
from gamelens.explain.design import highest

MOST_SOURCES, MOST_SOURCES_FOR_PAIRS = 30, 256
FEW_MOVE, ALIKE = 0.35, 0.5  # of the players, in a source; and the spread of their strengths, over the mean
OWN_EFFECT = 0.1  # its say in a ranking for pairs
RULE_LIKE = 0.5  # share of the moving players' steps that were nothing
MASKS_IN_A_CHECK = 4


def can_rank(sources: int, pairs: bool) -> bool:
    """Pairs gain more by ranking, and are noisier, so that its bias shows only with more sources."""
    return sources <= (MOST_SOURCES_FOR_PAIRS if pairs else MOST_SOURCES)


def probed_sources(sources: int, pairs: bool) -> int:
    return sources if can_rank(sources, pairs) else MOST_SOURCES


class Probe:
    """Each live player alone, and all but each, for the heaviest sources."""

    def __init__(self, game: CoalitionGame, pairs: bool) -> None:
        features = int(game.live.sum())
        sources = np.sort(np.argsort(-game.weights, kind="stable")[: probed_sources(len(game.weights), pairs)])
        places = np.zeros((len(sources), len(game.live)), np.intp)
        places[:, game.live] = np.arange(features)
        alone = np.eye(features, dtype=bool)
        worth, self.ends = game.with_ends(np.concatenate([alone, ~alone]), Draws(sources, places))
        self.worth = worth.reshape(len(sources), 2, features, -1)
        steps = self.worth - self.ends[:, :, None]
        self._changed = np.abs(steps) > game.rounding
        self.cost, self.largest = worth[..., 0].size, highest(steps.reshape(-1, features, game.outputs))
        # Each output has the same say in the order of the players, whatever its unit.
        steps = steps * self._changed / self.largest.clip(1e-300)
        squares = (steps**2).sum(axis=(1, 3))
        if pairs:  # a player that only adds has opposite steps at the two ends
            squares = OWN_EFFECT**2 * squares + (steps.sum(axis=1) ** 2).sum(axis=2)
        self.strengths: Array = squares**0.5  # (sources, features)
        self.moved: Array = self._changed.any(axis=(0, 1, 3))

    def tells_apart(self, players: Array) -> bool:
        """Whether a ranking of these means much: in most sources many moved, and not all alike."""
        own = self.strengths[:, players]
        telling = ((own > 0).mean(axis=1) > FEW_MOVE) & (own.std(axis=1) > ALIKE * own.mean(axis=1))
        return bool(telling.mean() > 0.5)

    @property
    def is_rule_like(self) -> bool:
        """Whether some output mostly stays as it is, even under the players that have moved it."""
        moved = self._changed.any(axis=(0, 1)).sum(axis=0)
        steps = 2 * len(self._changed) * moved
        return bool((self._changed.sum(axis=(0, 1, 2)) <= (1 - RULE_LIKE) * steps).any())


def are_idle(game: CoalitionGame, suspects: Array, budget: int, rng: np.random.Generator) -> tuple[bool, int]:
    """Whether no worth changes when the live players in `suspects` are drawn anew, and the coalitions that it took.

    A check tries all suspects at once, on a random coalition of the others. The first change ends the search.
    """
    live, features = np.flatnonzero(game.live), len(suspects)
    chances = (game.weights + 1 / len(game.weights)) / 2
    spent, draws = 0, 2
    while draws := min(draws, (budget - spent) // (2 * MASKS_IN_A_CHECK), game.draws_at_once(2 * MASKS_IN_A_CHECK)):
        # Each draw has places of its own, and so its own coalitions, of any size.
        members = rng.random((2, MASKS_IN_A_CHECK, draws, features)) < rng.random((2, MASKS_IN_A_CHECK, draws, 1))
        members[1, ..., ~suspects] = members[0, ..., ~suspects]
        bits = np.arange(2 * MASKS_IN_A_CHECK)
        places = np.zeros((draws, len(game.live)), np.intp)
        places[:, live] = np.tensordot(1 << bits, members.reshape(len(bits), draws, features), 1)
        masks = (np.arange(1 << len(bits)) >> bits[:, None] & 1).astype(bool)
        worth = game.worth(masks, Draws(rng.choice(len(chances), draws, p=chances), places))
        spent += draws * len(bits)
        if (np.abs(np.subtract(*np.split(worth, 2, axis=1))) > game.rounding).any():
            return False, spent
        draws *= 2
    return True, spent
