"""How far the explanations of several seeds agree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.intervals import across_seeds
from gamelens.analysis.wording import counted


class AgentAttributions(NamedTuple):
    features: Sequence[str]
    values: Array  # (rows, features)
    is_constant: bool


@dataclass(frozen=True)
class SeedValues:
    """One run's attributions, on rows that it shares with the others."""

    run: str
    condition: str
    seed: int
    agents: Mapping[int, AgentAttributions]  # by seat
    counted: bool  # false if its training failed

    @property
    def is_constant(self) -> bool:
        return all(agent.is_constant for agent in self.agents.values())

    def importance(self) -> pd.DataFrame:
        """The mean over its agents: seats are no replicates."""
        agents = list(self.agents.values())
        about = {"run": self.run, "condition": self.condition, "seed": self.seed, "feature": list(agents[0].features)}
        importance = np.abs([agent.values for agent in agents]).mean(axis=(0, 1))
        return pd.DataFrame(about | {"importance": importance, "constant": self.is_constant, "counted": self.counted})


class Agreement(TypedDict):
    condition: str
    seeds: int
    constant_seeds: int
    rank_agreement: float
    sign_agreement: float


def agreement(seeds: Sequence[SeedValues]) -> tuple[pd.DataFrame, Agreement]:
    """One condition's importance with its interval between seeds, and how far those agree."""
    by_run = pd.concat([seed.importance() for seed in seeds], ignore_index=True)
    by_run["importance"] = by_run["importance"].where(by_run["counted"])
    table = across_seeds(by_run, ["condition", "feature"], "importance").rename(columns={"mean": "importance"})
    table["ci_low"] = table["ci_low"].clip(lower=0)
    agreeing, weights = _signs([seed for seed in seeds if seed.counted and not seed.is_constant], len(table))
    table["sign_agreement"] = pd.Series(agreeing) / pd.Series(weights)
    facts = Agreement(
        condition=seeds[0].condition,
        seeds=int(table["seeds"].max()),
        constant_seeds=sum(seed.is_constant and seed.counted for seed in seeds),
        rank_agreement=_mean_rank_correlation(by_run[by_run["counted"] & ~by_run["constant"]]),
        sign_agreement=agreeing.sum() / weights.sum() if weights.any() else np.nan,
    )
    return table.sort_values("importance", ascending=False), facts


def _mean_rank_correlation(by_run: pd.DataFrame) -> float:
    """Spearman's, over all pairs of runs."""
    correlations = by_run.pivot(index="feature", columns="run", values="importance").corr("spearman").to_numpy()
    return pd.Series(correlations[np.triu_indices(len(correlations), 1)], dtype=float).mean()


def _signs(seeds: Sequence[SeedValues], features: int) -> tuple[Array, Array]:
    """For each feature, the weight of the pairs of values that agree in sign, and of all pairs.

    A pair is one row and seat in two seeds. It weighs the geometric mean of its sizes, since the sign of a value near
    zero says little. So the weight of a seed's pairs with all earlier seeds needs only their running totals.
    """
    agreeing, weights = np.zeros(features), np.zeros(features)
    totals: dict[int, Array] = {}
    for seed in seeds:
        for seat, agent in seed.agents.items():
            by_sign = np.sqrt(np.maximum([agent.values, -agent.values], 0))
            earlier = totals.setdefault(seat, np.zeros_like(by_sign))
            agreeing += (by_sign * earlier).sum(axis=(0, 1))
            weights += (by_sign.sum(axis=0) * earlier.sum(axis=0)).sum(axis=0)
            earlier += by_sign
    return agreeing, weights


def agreement_in_words(table: pd.DataFrame, facts: Agreement) -> str:
    start, top = f"{facts['condition']} ({counted(facts['seeds'], 'seed')}):", table.iloc[0]
    if not facts["seeds"]:
        return f"{start} nothing is ranked."
    if facts["seeds"] == facts["constant_seeds"]:
        return f"{start} the agents hardly react to their inputs, so nothing is ranked."
    line = f"{start} {top['feature']} matters most, at {top['importance']:.3g}"
    if np.isnan(facts["sign_agreement"]):
        return f"{line}. Agreement needs two seeds that react in the same seat."
    ranks = "" if np.isnan(facts["rank_agreement"]) else f"ranks correlate by {facts['rank_agreement']:.2f} and "
    interval = f"{top['ci_low']:.3g} to {top['ci_high']:.3g}"
    return f"{line} ({interval}). Between seeds, {ranks}{facts['sign_agreement']:.0%} of signs agree."
