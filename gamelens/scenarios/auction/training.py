"""Bidders' training as a run, with checkpoints."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gamelens.agents.bidding import Bidder, train_bidders
from gamelens.agents.bidding.learner import MakeLearner
from gamelens.agents.bidding.own_bidder import OwnBidder
from gamelens.aliases import Array, Progress
from gamelens.games import AdAuction
from gamelens.games.ad_metrics import METRICS
from gamelens.runs.trained import Checkpoint
from gamelens.scenarios.auction.settings import TrainSettings
from gamelens.scenarios.auction.world import untrained_bidders, untrained_learners


def train(
    game: AdAuction,
    settings: TrainSettings,
    learners: Mapping[str, MakeLearner],
    run: int,
    numbers: Collection[int],
    earlier: Sequence[Checkpoint],
    progress: Progress,
) -> Iterator[Checkpoint]:
    """One replicate, from where it stopped. Checkpoints count updates, so that number 0 is untrained."""
    names = settings.agent_names()

    def with_metrics(checkpoint: Checkpoint) -> Checkpoint:
        measured = checkpoint.state["metrics"]
        steps = range(checkpoint.number - len(measured), checkpoint.number)
        index = pd.MultiIndex.from_product([[run], steps, names], names=["run", "iteration", "agent"])
        return replace(
            checkpoint, metrics=pd.DataFrame(measured.reshape(-1, len(METRICS)), index, list(METRICS)).reset_index()
        )

    if earlier and earlier[-1].number == settings.num_iter:
        yield from map(with_metrics, earlier)
        return
    bidders: list[Bidder | OwnBidder]
    if earlier and not learners:
        bidders = [*_resumed(earlier[-1])]
    else:  # what a user's learner saves is enough to bid with, but perhaps not to go on learning as it would have
        bidders = [*untrained_bidders(settings, game, run), *untrained_learners(settings, game, run, learners)]
        earlier = [_checkpoint(run, 0, bidders, [])]
    yield from map(with_metrics, earlier)
    metrics = []
    remaining = range(earlier[-1].number, settings.num_iter)
    for iteration in train_bidders(game, bidders, remaining, settings.rounds_per_iter, settings.random_seed, run):
        metrics.append(iteration.metrics)
        if (done := iteration.number + 1) in numbers:
            yield with_metrics(_checkpoint(run, done, bidders, metrics))
            metrics = []
        progress("Training", run * settings.num_iter + done, settings.num_runs * settings.num_iter)


def _checkpoint(run: int, number: int, bidders: Sequence[Bidder | OwnBidder], metrics: list[Array]) -> Checkpoint:
    """Its state holds the records that the bidders remember."""
    ours = [bidder for bidder in bidders if isinstance(bidder, Bidder)]
    kept = {f"{k}/kept.{name}": column for k, bidder in enumerate(ours) for name, column in bidder.kept.items()}
    return Checkpoint(run, number, [bidder.to_arrays() for bidder in bidders], kept | {"metrics": np.array(metrics)})


def _resumed(checkpoint: Checkpoint) -> list[Bidder]:
    weights = [dict(own) for own in checkpoint.agents]
    for name, column in checkpoint.state.items():
        if "/" in name:
            bidder, key = name.split("/")
            weights[int(bidder)][key] = column
    return [Bidder.from_arrays(own) for own in weights]
