"""A sealed-bid auction for one ad slot, after AuctionGym. A match is one opportunity to show an ad."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError, require_count
from gamelens.games.ad_world import Catalogue, ContextFeature, sigmoid
from gamelens.games.game import Action, Game, Step

if TYPE_CHECKING:
    from gamelens.games.pettingzoo import GameEnv

AUCTIONS_IN_AN_EPISODE = 50


class AdAuction(Game):
    """Each seat names its advertiser, one of that advertiser's items, and a bid. The state is the context.

    A seat is told whether it `won`, the `price` that it paid, and whether there was a `click`.
    """

    outcomes = ("unsold", "not clicked", "clicked")
    rounds = 1
    scenario = "auction"

    def __init__(
        self,
        catalogues: Sequence[Catalogue],
        context: Sequence[ContextFeature],
        players: int = 2,
        first_price: bool = True,
        reserve: float = 0.0,
    ) -> None:
        require_count("players", players)
        if not reserve >= 0:
            raise InputError(f"reserve must not be negative, not {reserve!r}.")
        if any(catalogue.embeddings.shape[1] != len(context) for catalogue in catalogues):
            raise InputError(f"Every embedding must have one number for each of the {len(context)} context features.")
        self.catalogues, self.context = tuple(catalogues), tuple(context)
        self.players, self.first_price, self.reserve = players, first_price, reserve
        self.features = tuple(feature.as_feature() for feature in context)
        self._sizes = np.array([len(catalogue.values) for catalogue in catalogues])
        self.actions = (
            Action("bid", 0, math.inf, usual=(0, max(catalogue.values.max() for catalogue in catalogues))),
            Action("item", 0, self._sizes.max() - 1, integer=True, usual=(0, self._sizes.min() - 1)),
            Action("advertiser", 0, len(catalogues) - 1, integer=True),
        )
        parts = ("embeddings", "values", "intercepts")
        self._all = Catalogue(*(np.concatenate([getattr(c, part) for c in catalogues]) for part in parts))

    def start(self, matches: int, rng: np.random.Generator) -> Array:
        return np.array([feature.draw(matches, rng) for feature in self.context]).T

    def observe(self, state: Array, seat: int) -> Array:
        return state

    def step(self, state: Array, actions: Arrays, rng: np.random.Generator) -> Step:
        bids, advertisers = actions["bid"], actions["advertiser"]
        if (actions["item"] >= self._sizes[advertisers]).any():
            raise InputError("A bidder chose an item that its advertiser does not have.")
        ads = (self._sizes.cumsum() - self._sizes)[advertisers] + actions["item"]
        logits = [np.einsum("mf,mf->m", state, self._all.embeddings[own]) for own in ads.T]
        click_rates, values = sigmoid(np.array(logits).T + self._all.intercepts[ads]), self._all.values[ads]

        # The reserve stands in for a missing or lower runner-up.
        ranked = np.sort(np.column_stack([bids, np.zeros(len(bids))]), axis=1)
        top, runner_up = ranked[:, -1:], np.maximum(ranked[:, -2:-1], self.reserve)
        winner = ((bids == top) * (1 + rng.random(bids.shape))).argmax(axis=1, keepdims=True)  # ties at random
        won = (np.arange(self.players) == winner) & (top >= self.reserve)
        price = top if self.first_price else runner_up
        clicks, paid = won & (rng.random((len(bids), 1)) < click_rates), np.where(won, price, 0)
        return Step(
            state=self.start(len(bids), rng),
            payoffs=clicks * values - paid,
            outcomes=won.any(axis=1).astype(np.int8) + clicks.any(axis=1),
            feedback={"won": won, "price": paid, "click": clicks},
            details={
                "context": state,
                "click_rate": click_rates,
                "worth": click_rates * values,
                "to_beat": np.where(won, runner_up, np.maximum(np.where(bids == top, runner_up, top), self.reserve)),
                "price": np.maximum(price[:, 0], self.reserve),
            },
        )

    def draw_lineup(self, matches: int, rng: np.random.Generator) -> Array:
        """(matches, players) advertisers, drawn without replacement for each opportunity."""
        everyone = np.broadcast_to(np.arange(len(self.catalogues), dtype=np.int16), (matches, len(self.catalogues)))
        return rng.permuted(everyone, axis=1)[:, : self.players]

    def parallel_env(self, rounds: int | None = None) -> "GameEnv":
        from gamelens.games.ad_pettingzoo import AuctionEnv

        return AuctionEnv(self, rounds or AUCTIONS_IN_AN_EPISODE)
