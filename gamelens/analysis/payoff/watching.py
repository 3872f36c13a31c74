"""Collect the rows that an agent meets, as often as it meets them, in bounded memory."""

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.analysis.payoff.company import Company
from gamelens.analysis.payoff.pool import Pool
from gamelens.games import Game, play
from gamelens.games.lineup import Post
from gamelens.games.seating import usual_turns
from gamelens.games.turns import Turns

MOST_CELLS = 2**22  # rows x inputs that are kept


def watch(company: Company, matches: int, blocks: int, rng: np.random.Generator) -> Pool:
    """The situations of the company's own agent. Whole matches go to the blocks, at random."""
    watched: list[_Watched] = []

    def turn_taker(game: Game, post: Post, seat_rng: np.random.Generator) -> Turns:
        if post.index != company.index:
            return usual_turns(game, post, seat_rng)
        watched.append(_Watched(game, post, seat_rng, rng))
        return watched[0]

    play(
        company.game,
        company.agents,
        matches=matches,
        seed=rng,
        lineup=company.lineup(matches, rng),
        turn_taker=turn_taker,
    )
    rows, owners = watched[0].kept()
    block_of = (rng.permutation(matches) % blocks).astype(np.uint8)
    return Pool.of(rows, block_of[owners])


class _Watched(Turns):
    """Every turn has the same chance to be kept, which halves whenever too many are."""

    def __init__(self, game: Game, post: Post, rng: np.random.Generator, own_rng: np.random.Generator) -> None:
        super().__init__(post.agent, game, post.size, rng)
        self._own_rng, self._matches = own_rng, np.arange(post.size, dtype=np.int32)
        self._rows: list[Array] = []
        self._owners: list[Array] = []
        self._cells, self._chance = 0, 1.0

    def take(self, features: Array, rng: np.random.Generator, going: Array | None = None) -> tuple[Array, Arrays]:
        rows, outputs = super().take(features, rng, going)
        wanted = going
        if self._chance < 1:
            wanted = (self._own_rng.random(len(rows)) < self._chance) & (True if going is None else going)
        self._keep(rows, self._matches, wanted)
        if self._cells > MOST_CELLS:
            earlier, owners = self.kept()
            self._rows, self._owners, self._cells, self._chance = [], [], 0, self._chance / 2
            self._keep(earlier, owners, self._own_rng.random(len(earlier)) < 0.5)
        return rows, outputs

    def kept(self) -> tuple[Array, Array]:
        """The rows, and the match of each."""
        return np.concatenate(self._rows), np.concatenate(self._owners)

    def _keep(self, rows: Array, owners: Array, wanted: Array | None) -> None:
        self._rows.append(rows.copy(order="C") if wanted is None else rows[wanted])
        self._owners.append(owners if wanted is None else owners[wanted])
        self._cells += self._rows[-1].size
