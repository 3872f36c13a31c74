"""Click-rate models, which choose the item to bid for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gamelens.agents.bidding.exponential import exponentiate
from gamelens.agents.bidding.logistic import fit_logistic
from gamelens.aliases import Array
from gamelens.compiling import kernel
from gamelens.games.ad_world import Catalogue, sigmoid

PRODUCTS_AT_ONCE = 2**18  # for more, BLAS starts threads, which on such thin matrices only wait for each other
LEAST_ROWS_AT_ONCE = 256


@dataclass
class Allocator:
    """A logistic model for each item, with a diagonal Laplace posterior (Chapelle and Li, 2011, algorithm 3)."""

    means: Array  # (items, features + 1), the intercept last
    precisions: Array  # the same shape
    learns: bool
    thompson_sampling: bool

    @classmethod
    def untrained(cls, items: int, features: int, thompson_sampling: bool = True) -> Self:
        return cls(np.zeros((items, features + 1)), np.ones((items, features + 1)), True, thompson_sampling)

    @classmethod
    def oracle(cls, catalogue: Catalogue) -> Self:
        means = np.column_stack([catalogue.embeddings, catalogue.intercepts])
        return cls(means, np.full(means.shape, np.inf), False, False)

    def choose(self, rows: Array, values: Array, rng: np.random.Generator | None = None) -> tuple[Array, Array]:
        """The item of highest click rate x value, by a Thompson draw if `rng` is given, and its mean click rate."""
        slopes, logits = self.means[:, :-1], np.empty((len(self.means), len(rows)))
        step = max(LEAST_ROWS_AT_ONCE, PRODUCTS_AT_ONCE // slopes.size)
        for start in range(0, len(rows), step):
            np.matmul(slopes, rows[start : start + step].T, out=logits[:, start : start + step])
        logits += self.means[:, -1:]
        drawn = logits
        if rng is not None and self.thompson_sampling:
            # Drawing the logit is the same as drawing all of an item's weights, afresh for each opportunity.
            variances = (1 / self.precisions[:, :-1]) @ (rows**2).T + 1 / self.precisions[:, -1:]
            drawn = logits + np.sqrt(variances) * rng.standard_normal(logits.shape)
        odds_against = exponentiate(np.negative(drawn, order="C"))
        items, chosen = _best_items(odds_against, logits, 1 / values)
        return items, sigmoid(chosen)

    def update(self, rows: Array, items: Array, clicks: Array) -> None:
        """Learn from ads that were shown. Each must be given once only: the posterior remembers."""
        inputs = np.column_stack([rows, np.ones(len(rows))])
        for item in np.unique(items) if self.learns else ():
            own, targets = inputs[items == item], clicks[items == item].astype(float)
            self.means[item] = fit_logistic(own, targets, self.means[item].copy(), np.diag(self.precisions[item]))
            rates = sigmoid(own @ self.means[item])
            self.precisions[item] += (rates * (1 - rates)) @ own**2


@kernel()
def _best_items(odds_against: Array, logits: Array, inverse_values: Array) -> tuple[Array, Array]:
    """The highest value x rate is the lowest (1 + odds against) / value. Tables are (items, rows)."""
    count = logits.shape[1]
    lowest, items, chosen = np.full(count, np.inf), np.zeros(count, np.intp), logits[0].copy()
    for item in range(len(logits)):
        inverse = inverse_values[item]
        for row in range(count):
            cost = (1 + odds_against[item, row]) * inverse
            better, logit, earlier, so_far = cost < lowest[row], logits[item, row], chosen[row], items[row]
            lowest[row] = min(cost, lowest[row])
            items[row], chosen[row] = item if better else so_far, logit if better else earlier
    return items, chosen
