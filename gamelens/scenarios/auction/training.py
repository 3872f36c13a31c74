"""Bidders' training as a run, and what its metrics come to."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gamelens.agents.bidding import Bidder, train_bidders
from gamelens.agents.bidding.learner import MakeLearner
from gamelens.agents.bidding.own_bidder import OwnBidder
from gamelens.aliases import Array, Progress
from gamelens.games import AdAuction
from gamelens.games.ad_metrics import MARKET, METRICS
from gamelens.runs.trained import Checkpoint
from gamelens.scenarios.auction.failure import endings
from gamelens.scenarios.auction.settings import TrainSettings
from gamelens.scenarios.auction.world import untrained_bidders, untrained_learners

LAST_ITERATIONS = 5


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
    names = [name for name, _ in settings.roster()]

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


def summarise(table: pd.DataFrame, settings: TrainSettings) -> dict[str, Any]:
    names, count = [name for name, _ in settings.roster()], min(LAST_ITERATIONS, -(-settings.num_iter // 3))
    last = table[table["iteration"] >= settings.num_iter - count]
    means = last.groupby("agent", sort=False)[list(METRICS)].mean()
    market, price = means.iloc[0][list(MARKET)], "first" if settings.allocation == "FirstPrice" else "second"
    span = f"{count} iterations" if count > 1 else "iteration"
    best = means["net_utility"].idxmax()
    findings = [
        f"Trained {len(names)} bidders in {price}-price auctions: {settings.num_runs} x {settings.num_iter} iterations "
        f"of {settings.rounds_per_iter:,} rounds.",
        f"Mean of the last {span}: welfare {market['social_welfare']:,.0f}, "
        f"revenue {market['revenue']:,.0f}, surplus {market['social_surplus']:,.0f}.",
        *(
            f"{name}: net utility {own['net_utility']:,.0f}, shading {own['shading']:.2f}, "
            f"best-response ratio {own['best_response_ratio']:.2f}.".replace(" nan", " undefined")
            for name, own in means.head(12).iterrows()
        ),
        f"The highest net utility, as a mean over the runs, is that of {best} (--agent {names.index(best)}).",
    ]
    return {
        "runs": settings.num_runs,
        "last_iterations": count,
        **market.to_dict(),
        "bidders": means.drop(columns=list(MARKET)).to_dict("index"),
        "endings": endings(last),
        "findings": findings,
    }
