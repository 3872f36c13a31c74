"""An agent's inputs as the players: it acts on rows in which the absent ones come from a background."""

import copy

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.analysis.payoff.company import Company
from gamelens.analysis.payoff.effort import fewer_if_long
from gamelens.analysis.payoff.experiment import Batch, Experiment
from gamelens.analysis.payoff.pool import Pool
from gamelens.analysis.payoff.watching import MOST_CELLS, watch
from gamelens.games import Game
from gamelens.games.lineup import Post
from gamelens.games.seating import usual_turns
from gamelens.games.turns import Turns

NEVER_HIDDEN = -1  # as an input's owner
BLOCKS = 16  # of a background that we draw: their spread shows what its sampling does to the values
LEAST_WATCHED = 4096  # matches
LEAST_ROWS, MOST_ROWS_TO_AGREE = 2**14, 2**18  # that are watched, over all blocks
ROWS_FOR_EACH_DISTINCT = 64  # in a block, so that conditional removal seldom lacks one that agrees
MOST_KEPT_CELLS = 2**23  # of the rows that were drawn for a batch
SEARCHED_IN_A_ROUND = 200  # distinct rows that conditional removal searches in the time that a round takes


class HiddenInputs(Experiment):
    measures_losses = True

    def __init__(
        self, company: Company, owners: Array, background: Array | Company, conditional: bool, per: str | None
    ) -> None:
        """`owners` gives each input's player, or NEVER_HIDDEN.

        The `background` is rows, or the company to watch the agent in.
        """
        super().__init__(company, int(owners.max()) + 1, 1, per)
        self.owners, self.background, self.conditional = owners, background, conditional
        self.turns = self.unmatched = 0  # of conditional removal
        self._rows_wanted = MOST_ROWS_TO_AGREE if conditional else LEAST_ROWS
        self._rows_in_a_match = float(company.game.rounds)
        self.slows_with_background, self.blocks = conditional, BLOCKS if isinstance(background, Company) else 1
        rows = np.zeros((1, len(owners))) if isinstance(background, Company) else background  # until `prepare`
        self.pool = Pool.of(rows, np.zeros(len(rows), np.uint8))

    def slowdown(self) -> float:
        return 1 + self.pool.most_distinct / SEARCHED_IN_A_ROUND if self.conditional else 1

    def prepare(self, matches: int, rng: np.random.Generator) -> None:
        if isinstance(self.background, Company):
            self.pool = self._watched(self.background, matches, rng)

    def situations(self, rng: np.random.Generator) -> Array:
        """Rows that the agent meets in this company, whatever the background."""
        return (self.pool if self.background is self.company else self._watched(self.company, 0, rng)).rows

    def _watched(self, company: Company, matches: int, rng: np.random.Generator) -> Pool:
        for_rows = min(int(self._rows_wanted / self._rows_in_a_match), MOST_CELLS // len(company.game.features))
        usual = max(fewer_if_long(LEAST_WATCHED, self._rows_in_a_match), for_rows)
        matches = max(matches, usual // company.game.slowness, BLOCKS)
        pool = watch(company, matches, BLOCKS, rng)
        self._rows_in_a_match = max(1, len(pool.rows) / matches)
        if self.conditional:
            enough = BLOCKS * ROWS_FOR_EACH_DISTINCT * pool.most_distinct
            self._rows_wanted = min(max(enough, LEAST_ROWS), MOST_ROWS_TO_AGREE)
        return pool

    def payoffs(self, present: Array, batch: Batch) -> Array:
        seen = np.ascontiguousarray(present.T[self.owners] | (self.owners == NEVER_HIDDEN)[:, None])

        def turn_taker(game: Game, post: Post, rng: np.random.Generator) -> Turns:
            if post.index == self.company.index:
                return _Blinkered(game, post, rng, self, seen, batch)
            return _Repeating(game, post, rng, batch) if game.rounds == 1 else usual_turns(game, post, rng)

        return self.earned(self.play(batch, turn_taker))[:, [self.company.seat]]


class _Blinkered(Turns):
    """Its named memory is one more input: it follows the true features, and is hidden only when the agent acts."""

    def __init__(
        self, game: Game, post: Post, rng: np.random.Generator, hiding: HiddenInputs, seen: Array, batch: Batch
    ) -> None:
        self._own_rng = rng.spawn(1)[0]  # the agent's draws stay as they are
        super().__init__(post.agent, game, post.size, rng)
        self._hiding, self._seen, self._blocks = hiding, seen, batch.blocks
        self._drawn: list[Array] = batch.shared.setdefault("drawn", [])  # by round; reading beats drawing again
        self._round = 0

    def take(self, features: Array, rng: np.random.Generator, going: Array | None = None) -> tuple[Array, Arrays]:
        hiding, rows = self._hiding, self.inputs(features, going)
        if not hiding.conditional:
            return rows, self.act(hiding.pool.mixed(rows, self._seen, self._next_drawn()), rng)
        chance = self._own_rng.random(len(rows))
        mixed, unmatched = hiding.pool.mixed_with_agreeing(rows, self._seen, self._blocks, chance)
        counted = unmatched if going is None else unmatched[going]
        hiding.turns, hiding.unmatched = hiding.turns + len(counted), hiding.unmatched + int(counted.sum())
        return rows, self.act(mixed, rng)

    def _next_drawn(self) -> Array:
        self._round += 1
        if self._round <= len(self._drawn):
            self._own_rng.bit_generator.advance(len(self._blocks))  # type: ignore[attr-defined]
            return self._drawn[self._round - 1]
        drawn = self._hiding.pool.drawn(self._blocks, self._own_rng.random(len(self._blocks)))
        if self._round * drawn.size <= MOST_KEPT_CELLS:
            self._drawn.append(drawn)
        return drawn


class _Repeating(Turns):
    """In a match of one round the others have nothing to react to, so they act alike under every coalition."""

    def __init__(self, game: Game, post: Post, rng: np.random.Generator, batch: Batch) -> None:
        super().__init__(post.agent, game, post.size, rng)
        self._shared = batch.shared

    def take_post(
        self, post: Post, observation: Array, rng: np.random.Generator, going: Array | None
    ) -> tuple[Array, Arrays]:
        if (key := (post.seat, post.index)) not in self._shared:
            self._shared[key] = copy.deepcopy(super().take_post(post, observation, rng, going))
        return self._shared[key]
