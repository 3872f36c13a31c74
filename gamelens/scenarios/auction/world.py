"""The auction and the untrained bidders that settings describe."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gamelens.agents.bidding import Bidder, shading
from gamelens.agents.bidding.allocator import Allocator
from gamelens.agents.bidding.learner import MakeLearner
from gamelens.agents.bidding.own_bidder import OwnBidder
from gamelens.agents.bidding.policy import NetworkPolicy
from gamelens.aliases import Array
from gamelens.games import AdAuction
from gamelens.games.ad_world import ContextFeature, draw_catalogues
from gamelens.scenarios.auction.settings import ESTIMATORS, USUAL_SIGMA, BidderSettings, TrainSettings

SAVED_CONTEXTS = 200  # with the bids of a user's learner


def auction_game(settings: TrainSettings) -> AdAuction:
    given = [feature.model_dump(exclude={"name"}, exclude_none=True) for feature in settings.features or ()]
    given += [{}] * (settings.embedding_size - len(given))
    usual: dict[str, Any] = {"variance": settings.embedding_var**2}
    context = [
        ContextFeature(name, **usual | own, hidden=k >= settings.obs_embedding_size)
        for k, (name, own) in enumerate(zip(settings.feature_names(), given, strict=True))
    ]
    seed = settings.random_seed if settings.world_seed is None else settings.world_seed
    items = [agent.num_items for _, agent in settings.roster()]
    catalogues = draw_catalogues(items, settings.embedding_size, settings.embedding_var, seed)
    first_price = settings.allocation == "FirstPrice"
    return AdAuction(catalogues, context, settings.num_participants_per_round, first_price, settings.reserve_price)


def untrained_bidders(settings: TrainSettings, game: AdAuction, run: int = 0) -> list[Bidder]:
    """Our own, which come first in the roster."""
    rng = np.random.default_rng(np.random.SeedSequence(settings.random_seed, spawn_key=(run, 0)))
    bidders, ours = [], len(game.catalogues) - len(settings.learner_names())
    for index, ((_, agent), catalogue) in enumerate(zip(settings.roster()[:ours], game.catalogues[:ours], strict=True)):
        if agent.allocator.type == "OracleAllocator":
            features, allocator = game.features, Allocator.oracle(catalogue)
        else:
            features = game.visible_features
            allocator = Allocator.untrained(
                agent.num_items, len(features), bool(agent.allocator.kwargs.thompson_sampling)
            )
        rule = _shading_rule(agent.bidder, catalogue.values, rng)
        names, late = tuple(feature.name for feature in features), agent.bidder.kwargs.explores_late
        bidders.append(Bidder(names, index, catalogue.values, allocator, rule, agent.memory, explores=not late))
    return bidders


def untrained_learners(
    settings: TrainSettings, game: AdAuction, run: int, learners: Mapping[str, MakeLearner]
) -> list[OwnBidder]:
    """The user's own. They see what our learning bidders see."""
    names, features = settings.learner_names(), [feature.name for feature in game.visible_features]
    bidders = []
    for index, name in enumerate(names, len(game.catalogues) - len(names)):
        rng = np.random.default_rng(np.random.SeedSequence(settings.random_seed, spawn_key=(run, 0, index)))
        contexts, seed = game.start(SAVED_CONTEXTS, rng)[:, : len(features)], int(rng.integers(2**63))
        bidders.append(OwnBidder(name, learners[name], features, index, game.catalogues[index].values, contexts, seed))
    return bidders


def _shading_rule(bidder: BidderSettings, values: Array, rng: np.random.Generator) -> shading.Shading:
    gamma, sigma = bidder.kwargs.init_gamma, bidder.kwargs.gamma_sigma
    if gamma is None or sigma is None:
        return shading.Truthful()
    if bidder.kwargs.explores_late:
        sigma = USUAL_SIGMA
    if bidder.type == "EmpiricalShadedBidder":
        return shading.Empirical(gamma, sigma)
    if bidder.kwargs.inference == "search":
        return shading.Searched.untrained(gamma, sigma, values.max())
    estimator = next(name for name, (kind, _) in ESTIMATORS.items() if kind == bidder.type)
    return NetworkPolicy.untrained(gamma, sigma, values, estimator, bidder.kwargs.loss or "", rng)
