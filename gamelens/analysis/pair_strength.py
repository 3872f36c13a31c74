"""How strongly each pair of features interacts over the explained rows, and which pairs are worth a word."""

from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.explain import Interactions

CLEAR_OF_NOISE = 3  # standard errors. Noise alone gives a mean size of 0.8, and there are many pairs to choose from
ROUNDINGS = 4  # a pair compares this many of the model's outputs, and each was rounded
NEGLIGIBLE = 1e-4  # of all importance: rounding within a model can be coarser than its outputs show
STRONG, STRONG_BESIDE_LEADER = 0.05, 0.25  # of all importance, or, as many features dilute that, of the largest
PARTNERS_SHARE = 0.05  # of a feature's importance, which its half of the pair must reach


@dataclass(frozen=True)
class PairStrengths:
    """Of one output, or of the chance that moves among the alternatives of a choice."""

    sizes: Array  # (features, features): the mean absolute value of each whole pair, and of each main effect
    stderr: Array  # likewise, the mean standard error
    is_real: Array  # likewise: true for a pair that neither sampling nor the model's rounding explains
    importance: Array  # (features,)

    @classmethod
    def of(cls, interactions: list[Interactions], shares: Array, precision: float) -> "PairStrengths":
        """`interactions` each have one output, and `shares` weigh their rows."""
        each_counts = 1 if len(interactions) == 1 else 1 / 2  # a chance that one alternative loses, another gains

        def mean_size(tables: list[Array]) -> Array:
            return each_counts * np.sum([np.tensordot(shares, np.abs(table), 1) for table in tables], axis=0)

        is_main = np.eye(len(interactions[0].feature_names), dtype=bool)
        cells = np.where(is_main, 1, 2)
        sizes = cells * mean_size([own.values for own in interactions])
        stderr = cells * mean_size([own.stderr for own in interactions])
        results = [own.attribution for own in interactions]
        scale = mean_size([np.abs(own.predictions) + np.abs(own.base_values) for own in results])
        importance = mean_size([own.values for own in results])
        rounding = np.maximum(ROUNDINGS * precision * scale, NEGLIGIBLE * importance.sum())
        return cls(sizes, stderr, ~is_main & (sizes > CLEAR_OF_NOISE * stderr + rounding), importance)

    @property
    def least_strong(self) -> float:
        return min(STRONG * self.importance.sum(), STRONG_BESIDE_LEADER * self.importance.max())

    @property
    def unresolved(self) -> float:
        """The largest that a pair which is not real could be."""
        others = ~self.is_real & ~np.eye(len(self.sizes), dtype=bool)
        return float(CLEAR_OF_NOISE * self.stderr[others].max(initial=0))

    def ranked(self, most: int) -> list[tuple[int, int]]:
        """The strongest real pairs, each with its more important feature first."""
        first, second = np.nonzero(np.triu(self.is_real))
        order = np.argsort(-self.sizes[first, second], kind="stable")[:most]
        pairs = zip(first[order].tolist(), second[order].tolist(), strict=True)
        return [(a, b) if self.importance[a] >= self.importance[b] else (b, a) for a, b in pairs]

    @property
    def strong_count(self) -> int:
        return int(np.triu(self.is_real & (self.sizes >= self.least_strong)).sum())

    def strong(self, most: int) -> list[tuple[int, int]]:
        return self.ranked(min(most, self.strong_count))

    def partner_of(self, feature: int) -> int | None:
        """The feature that it interacts with most, if that accounts for a visible part of its values."""
        sizes = np.where(self.is_real[feature], self.sizes[feature], 0)
        return int(sizes.argmax()) if sizes.max() / 2 > PARTNERS_SHARE * self.importance[feature] else None
