"""Bidders take part in a batch of auctions, learn from their own part of it, and go again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from gamelens.agents.bidding.bidder import Bidder
from gamelens.agents.bidding.own_bidder import OwnBidder
from gamelens.aliases import Array
from gamelens.games import AdAuction, play
from gamelens.games.ad_metrics import auction_metrics


@dataclass(frozen=True)
class Iteration:
    number: int  # from 0
    metrics: Array  # (bidders, ad_metrics.METRICS), of the auctions before the update


def train_bidders(
    game: AdAuction, bidders: Sequence[Bidder | OwnBidder], iterations: range, rounds: int, seed: int = 0, run: int = 0
) -> Iterator[Iteration]:
    """Update `bidders` in place, and yield after each update. An iteration's draws depend only on its number."""
    with threadpool_limits(1):
        for number in iterations:
            rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(run, 1 + number)))
            record = play(game, bidders, seed=rng, lineup=game.draw_lineup(rounds, rng), record=True).record
            for index, bidder in enumerate(bidders):
                if (experience := record.experience(index)) is not None:
                    bidder.update(experience)
            yield Iteration(number, auction_metrics(game, record))
