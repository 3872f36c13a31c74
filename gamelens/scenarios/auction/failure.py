"""Whether bidders' training ended badly."""

from collections.abc import Mapping
from typing import Any

from gamelens.analysis.wording import counted
from gamelens.scenarios.auction.settings import AgentSettings, TrainSettings

FAR_FROM_BEST = 0.8  # a best-response ratio; default bidders end above 0.9


def failure(bidders: Mapping[str, Mapping[str, Any]], settings: TrainSettings) -> str:
    """Names the worst of those that were meant to learn. `bidders` holds their last metrics."""
    learners = {name: bidders[name] for name, agent in settings.roster() if _can_learn_to_earn(agent, settings)}
    ratios = {name: own["best_response_ratio"] for name, own in learners.items()}
    far = {name: ratio for name, ratio in ratios.items() if ratio is not None and ratio < FAR_FROM_BEST}
    # The ratio is of expected surplus, so a loss beside a good one is only bad luck with clicks.
    doubtful = [name for name, ratio in ratios.items() if ratio is None or name in far]
    losing = {name: earned for name in doubtful if not (earned := bidders[name]["net_utility"]) > 0}
    if losing:
        worst = min(losing, key=losing.__getitem__)
        how = f"ends at a loss of {-losing[worst]:,.1f} an iteration" if losing[worst] < 0 else "earns nothing"
    elif far:
        worst = min(far, key=far.__getitem__)
        how = f"ends far from a best response, with a best-response ratio of {far[worst]:.2f}"
    else:
        return ""
    others = len(losing | far) - 1
    return f"{worst} {how}" + (f", and {counted(others, 'other bidder')} did badly too" if others else "")


def _can_learn_to_earn(agent: AgentSettings, settings: TrainSettings) -> bool:
    """A truthful bidder earns nothing under first price by design. Under second price its click model is on trial."""
    if agent.bidder.type != "TruthfulBidder":
        return True
    return settings.allocation == "SecondPrice" and agent.allocator.type != "OracleAllocator"
