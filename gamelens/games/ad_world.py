"""What ads there are and who may see them: catalogues and the distribution of contexts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.games.game import Feature

LOWEST_LOGIT = -700  # its odds against are still a float
LOG_VALUE_MEAN, LOG_VALUE_SPREAD, HIGHEST_INTERCEPT = 0.1, 0.2, -3  # AuctionGym's


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-np.maximum(logits, LOWEST_LOGIT)))


@dataclass(frozen=True)
class Catalogue:
    """One advertiser's items."""

    embeddings: Array  # (items, context features)
    values: Array  # (items,): of a click
    intercepts: Array  # (items,)

    def click_rates(self, contexts: Array) -> Array:
        """(n, context features) -> (n, items)."""
        return sigmoid(contexts @ self.embeddings.T + self.intercepts)


def draw_catalogues(item_counts: Sequence[int], features: int, spread: float, seed: int) -> list[Catalogue]:
    """In AuctionGym's order (Jeunen, Murphy and Allison), so that one seed gives the same world in both."""
    rng = np.random.default_rng(seed)
    embeddings = [rng.normal(0, spread, (items, features)) for items in item_counts]
    values = [rng.lognormal(LOG_VALUE_MEAN, LOG_VALUE_SPREAD, items) for items in item_counts]
    intercepts = [HIGHEST_INTERCEPT - rng.random(items) for items in item_counts]
    return [Catalogue(*parts) for parts in zip(embeddings, values, intercepts, strict=True)]


@dataclass(frozen=True)
class ContextFeature:
    """A draw from `distribution`, times `weight`. Bidders and the click model both see the product."""

    name: str
    distribution: str = "normal"  # or uniform, binary (0 or 1), categorical (1 to `classes`)
    weight: float = 1.0
    mean: float = 0.0
    variance: float = 1.0
    low: float = 0.0
    high: float = 1.0
    classes: int = 5
    hidden: bool = False

    @property
    def support(self) -> tuple[float, float]:
        """Before weighting."""
        bounded = {"uniform": (self.low, self.high), "binary": (0, 1), "categorical": (1, self.classes)}
        return bounded.get(self.distribution, (-math.inf, math.inf))

    def draw(self, size: int, rng: np.random.Generator) -> Array:
        if self.distribution == "normal":
            values = rng.normal(self.mean, self.variance**0.5, size)
        elif self.distribution == "uniform":
            values = rng.uniform(*self.support, size)
        else:
            values = rng.integers(int(self.support[0]), int(self.support[1]) + 1, size).astype(float)
        return self.weight * values + 0.0  # the sum turns -0.0 into 0.0

    def as_feature(self) -> Feature:
        low, high = sorted(self.weight * end for end in self.support) if self.weight else (0, 0)
        return Feature(self.name, low, high, self.distribution in ("binary", "categorical"), self.hidden)
