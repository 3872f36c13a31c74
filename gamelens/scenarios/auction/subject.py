"""The situations in which a bidder is explained."""

from collections.abc import Iterable

import numpy as np

from gamelens.analysis.situations import Background, Situations
from gamelens.analysis.subject import SubjectWithDistinctStates
from gamelens.errors import InputError
from gamelens.games import AdAuction, play
from gamelens.settings.commands import ExplanationSettings
from gamelens.surrogate import States

AUCTIONS = 50_000  # that a surrogate is fitted around


class BidderSubject(SubjectWithDistinctStates):
    """Contexts do not depend on play, so a bidder is explained on fresh ones. It has won or lost each auction."""

    game: AdAuction
    default_sizes = (200, 800)

    @property
    def outputs(self) -> list[str]:
        return ["bid", "estimated_value", "shading"]

    def among(self, sources: Iterable[str] | None = None) -> str:
        return "in auctions against the other bidders"

    def met(self, seed: int, sources: Iterable[str] | None = None, size: int = AUCTIONS) -> States:
        rng = np.random.default_rng(seed)
        lineup = self.game.draw_lineup(size, rng)
        lineup = np.where(lineup == self.index, lineup[:, :1], lineup)
        lineup[:, 0] = self.index
        own = play(self.game, self.table, seed=rng, lineup=lineup, record=True).record.experience(self.index)
        assert own is not None
        return States(own.rows, np.where(own.feedback["won"], "won", "lost"), np.arange(size))

    def situations(self, settings: ExplanationSettings, met: States | None = None) -> Situations:
        rows, background = self.sizes(settings)
        fresh = self.met(settings.seed, size=background + rows)
        own = fresh.take(np.arange(background, background + rows))
        return Situations(
            own.rows, Background(fresh.rows[:background], "of fresh contexts", True), own.outcomes, own.matches
        )

    def background_from(self, source: str, settings: ExplanationSettings) -> Background:
        raise InputError("A bidder's contexts do not depend on its rivals, so --background takes only a file.")
