"""Whether bidders' training ended badly."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.wording import counted
from gamelens.scenarios.auction.settings import AgentSettings, TrainSettings

RATIO = "best_response_ratio"
FAR_FROM_BEST = 0.8  # a best-response ratio; default bidders end above 0.9

Endings = Mapping[str, Mapping[str, float]]  # of one replicate, by bidder; a ratio that is missing is None


class Fault(NamedTuple):
    rank: tuple[int, float]  # the least is the worst: first losses, and then low ratios
    words: str


def endings(last: pd.DataFrame) -> list[Endings]:
    """From the last iterations' metrics: how each bidder ended, in each replicate."""
    return [
        {
            str(name): {"net_utility": own["net_utility"].mean(), RATIO: _typical(own[RATIO].to_numpy())}
            for name, own in replicate.groupby("agent", sort=False)
        }
        for _, replicate in last.groupby("run")
    ]


def _typical(ratios: Array) -> float:
    """The upper median, with gaps last: a ratio is wild or missing where the best rule earns next to nothing."""
    return float(np.sort(ratios)[len(ratios) // 2])


def failure(replicates: Sequence[Endings], settings: TrainSettings) -> str:
    """Names the worst of those that were meant to learn."""
    faults = {
        f"{name} in run {run}" if len(replicates) > 1 else name: fault
        for run, own in enumerate(replicates)
        for name, fault in faults_in(own, settings).items()
    }
    if not faults:
        return ""
    worst, others = min(faults, key=lambda name: faults[name].rank), len(faults) - 1
    rest = f", and {counted(others, 'other bidder')} did badly too" if others else ""
    return f"{worst} {faults[worst].words}{rest}"


def faults_in(replicate: Endings, settings: TrainSettings) -> dict[str, Fault]:
    """Of those that were meant to learn, by name."""
    names = [name for name, agent in settings.roster() if _can_learn_to_earn(agent, settings)]
    return {name: fault for name in names if (fault := _fault(replicate[name]["net_utility"], replicate[name][RATIO]))}


def _fault(earned: float, ratio: float | None) -> Fault | None:
    # The ratio is of expected surplus, so a loss beside a good one is only bad luck with clicks.
    if ratio is not None and not ratio < FAR_FROM_BEST:
        return None
    if earned <= 0:
        return Fault((0, earned), f"ends at a loss of {-earned:,.1f} an iteration" if earned else "earns nothing")
    if ratio is None:
        return None
    # Below zero, a ratio's size says more about its denominator than about the bidder.
    sign = f"a typical best-response ratio of {ratio:.2f}" if ratio >= 0 else "bids that lose on average"
    return Fault((1, ratio), f"ends far from a best response, with {sign}")


def _can_learn_to_earn(agent: AgentSettings, settings: TrainSettings) -> bool:
    """A truthful bidder earns nothing under first price by design. Under second price its click model is on trial."""
    if agent.bidder.type != "TruthfulBidder":
        return True
    return settings.allocation == "SecondPrice" and agent.allocator.type != "OracleAllocator"
