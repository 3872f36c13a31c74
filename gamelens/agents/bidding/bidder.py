"""An advertiser's agent: bid = shading x value x estimated click rate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from gamelens.agents.bidding import fast_path
from gamelens.agents.bidding.allocator import Allocator
from gamelens.agents.bidding.exponential import exponentiate
from gamelens.agents.bidding.policy import NetworkPolicy, Policy
from gamelens.agents.bidding.shading import LEAST_RECORDS, Empirical, Searched, Shading, Truthful
from gamelens.aliases import Array, Arrays
from gamelens.games import Agent, Experience

RULES: dict[str, type[Shading]] = {
    rule.__name__: rule for rule in (Truthful, Empirical, Searched, NetworkPolicy, Policy)
}


@dataclass(eq=False, repr=False)
class Bidder(Agent):
    feature_names: Sequence[str]
    advertiser: int
    values: Array  # (items,)
    allocator: Allocator
    shading: Shading
    memory: int = 0  # older records that the shading rule learns from as well
    kept: Arrays = field(default_factory=dict)
    explores: bool = True  # if not, it bids its mean shading until its next update
    _table: tuple[list[object], Array] | None = None  # of shadings, with the state that it was filled from

    action = "bid"
    explores_widely = True
    thread_safe = True

    def policy(self, rows: Array) -> Arrays:
        return self._decide(rows, None)

    def act(self, rows: Array, memory: object, rng: np.random.Generator) -> Arrays:
        return self._decide(rows, rng)

    def _decide(self, rows: Array, rng: np.random.Generator | None) -> Arrays:
        item, ctr = self.allocator.choose(rows, self.values, rng)
        value = self.values[item]
        mean, sigma = self.shading.distribution(ctr, value)
        sigma = sigma if self.explores else np.zeros(len(rows))
        draw = mean if rng is None else mean + sigma * rng.standard_normal(len(rows))
        shading, estimate = np.clip(draw, 0, 1), ctr * value
        outputs = {"bid": shading * estimate, "item": item, "ctr": ctr, "value": value}
        outputs |= {"estimated_value": estimate, "shading": shading, "advertiser": np.full(len(rows), self.advertiser)}
        # Importance weights need the unclipped draw, and the distribution that it came from.
        return outputs if rng is None else outputs | {"draw": draw, "draw_mean": mean, "draw_sigma": sigma}

    def update(self, experience: Experience) -> None:
        won = experience.feedback["won"]
        self.allocator.update(experience.rows[won], experience.outputs["item"][won], experience.feedback["click"][won])
        if not self.explores:  # these auctions say nothing of other shadings
            self.explores = True
            return
        log = experience.outputs | experience.feedback
        log = {name: np.concatenate([self.kept.get(name, new[:0]), new]) for name, new in log.items()}
        if len(log["won"]) >= LEAST_RECORDS:
            self.shading.update(log)
        self.kept = {name: column[-self.memory :] for name, column in log.items()} if self.memory else {}

    @property
    def fast_path_holds(self) -> bool:
        """It repeats the choice of our own allocator, and its table is fine enough for our own rules only."""
        are_ours = type(self.allocator) is Allocator and type(self.shading) in RULES.values()
        replaced = any(callable(member) for part in (self.allocator, self.shading) for member in vars(part).values())
        return self.action == "bid" and are_ours and not replaced

    def coalition_means(
        self,
        rows: Array,
        background: Array,
        masks: Array,
        weights: Array | None = None,
        outputs: Sequence[str] | None = None,
    ) -> Array:
        """The mean bid over the background, with the masked features from the row: (rows, masks[, outputs])."""
        weights = np.full(len(background), 1 / len(background)) if weights is None else weights
        names, against = outputs or ["bid"], -self.allocator.means
        if len(masks) > 1 and not against[:, :-1].any():  # untrained, so all coalitions are alike
            return self.coalition_means(rows, background, masks[:1], weights, outputs).repeat(len(masks), axis=1)
        own = np.matmul(masks[:, None] * rows, against[:, :-1].T, order="C")
        own += against[:, -1]
        others = np.matmul(~masks[:, None] * against[:, :-1], background.T, order="C")
        largest = max(own.max(), -own.min(), others.max(), -others.min())
        if largest <= fast_path.LARGEST_PART and set(names) <= set(fast_path.OUTPUTS):
            odds = exponentiate(own), exponentiate(others)
            means = fast_path.mean_outputs(*odds, weights, self.values, self._shading_table())
            means = means[..., [fast_path.OUTPUTS.index(name) for name in names]]
        else:
            mixes = (self.policy(np.where(mask, row, background)) for row in rows for mask in masks)
            means = np.reshape([[weights @ mix[name] for name in names] for mix in mixes], (len(rows), len(masks), -1))
        return means[..., 0] if outputs is None else means

    def _shading_table(self) -> Array:
        parts = (self.values, *vars(self.shading).values())
        state = [type(self.shading), *(np.asarray(part).tobytes() for part in parts)]
        if self._table is None or self._table[0] != state:
            rates, values = np.meshgrid(1 / (1 + fast_path.TABLE_ODDS), self.values)
            means, _ = self.shading.distribution(rates.ravel(), values.ravel())
            self._table = state, np.clip(means, 0, 1).reshape(rates.shape)
        return self._table[1]

    def to_arrays(self) -> Arrays:
        own = {
            "feature_names": self.feature_names,
            "advertiser": self.advertiser,
            "values": self.values,
            "memory": self.memory,
        }
        if not self.explores:
            own["explores"] = False
        parts = {"own": own, "allocator": vars(self.allocator), "shading": vars(self.shading)}
        arrays = {f"{part}.{name}": np.array(value) for part, named in parts.items() for name, value in named.items()}
        return arrays | {"rule": np.array(type(self.shading).__name__)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def part(prefix: str) -> dict[str, Any]:
            named = {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}
            return {name: value.copy() if value.ndim else value.item() for name, value in named.items()}

        own = part("own.")
        own["feature_names"] = tuple(own["feature_names"].tolist())
        shading = RULES[arrays["rule"].item()](**part("shading."))
        return cls(**own, allocator=Allocator(**part("allocator.")), shading=shading, kept=part("kept."))
