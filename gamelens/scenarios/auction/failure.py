"""Whether bidders' training ended badly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.wording import counted
from gamelens.scenarios.auction.settings import AgentSettings, TrainSettings

RATIO = "best_response_ratio"
FAR_FROM_BEST = 0.8  # a best-response ratio; default bidders end above 0.9


def endings(last: pd.DataFrame) -> list[dict[str, dict[str, float]]]:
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


def failure(replicates: Sequence[Mapping[str, Mapping[str, Any]]], settings: TrainSettings) -> str:
    """Names the worst of those that were meant to learn. `replicates` holds their `endings`."""
    names = [name for name, agent in settings.roster() if _can_learn_to_earn(agent, settings)]
    bidders = {
        f"{name} in run {run}" if len(replicates) > 1 else name: own[name]
        for run, own in enumerate(replicates)
        for name in names
    }
    ratios = {name: own[RATIO] for name, own in bidders.items()}
    far = {name: ratio for name, ratio in ratios.items() if ratio is not None and ratio < FAR_FROM_BEST}
    # The ratio is of expected surplus, so a loss beside a good one is only bad luck with clicks.
    doubtful = [name for name, ratio in ratios.items() if ratio is None or name in far]
    losing = {name: earned for name in doubtful if not (earned := bidders[name]["net_utility"]) > 0}
    if losing:
        worst = min(losing, key=losing.__getitem__)
        how = f"ends at a loss of {-losing[worst]:,.1f} an iteration" if losing[worst] < 0 else "earns nothing"
    elif far:
        worst = min(far, key=far.__getitem__)
        # Below zero, a ratio's size says more about its denominator than about the bidder.
        sign = f"a typical best-response ratio of {far[worst]:.2f}" if far[worst] >= 0 else "bids that lose on average"
        how = f"ends far from a best response, with {sign}"
    else:
        return ""
    others = len(losing | far) - 1
    return f"{worst} {how}" + (f", and {counted(others, 'other bidder')} did badly too" if others else "")


def _can_learn_to_earn(agent: AgentSettings, settings: TrainSettings) -> bool:
    """A truthful bidder earns nothing under first price by design. Under second price its click model is on trial."""
    if agent.bidder.type != "TruthfulBidder":
        return True
    return settings.allocation == "SecondPrice" and agent.allocator.type != "OracleAllocator"
