"""What the metrics of bidders' training come to."""

import math

import pandas as pd

from gamelens.analysis.wording import counted
from gamelens.games.ad_metrics import MARKET, METRICS
from gamelens.scenarios.auction.failure import RATIO, endings
from gamelens.scenarios.auction.settings import USUAL_SIGMA, TrainSettings
from gamelens.scenarios.scenario import Summary

LAST_ITERATIONS = 5  # or the last third of a short run
MOST_NAMED = 12


def last_iterations(metrics: pd.DataFrame, settings: TrainSettings) -> pd.DataFrame:
    count = min(LAST_ITERATIONS, math.ceil(settings.num_iter / 3))
    return metrics[metrics["iteration"] >= settings.num_iter - count]


def summarise(metrics: pd.DataFrame, settings: TrainSettings) -> Summary:
    last = last_iterations(metrics, settings)
    count = last["iteration"].nunique()
    means = last.groupby("agent", sort=False)[list(METRICS)].mean()
    return {
        "runs": settings.num_runs,
        "last_iterations": count,
        **means.iloc[0][list(MARKET)].to_dict(),
        "bidders": means.drop(columns=list(MARKET)).to_dict("index"),
        "endings": endings(last),
        "findings": _findings(means, count, settings),
    }


def _findings(means: pd.DataFrame, iterations: int, settings: TrainSettings) -> list[str]:
    names, market, best = settings.agent_names(), means.iloc[0], means["net_utility"].idxmax()
    price = "first" if settings.allocation == "FirstPrice" else "second"
    span = f"{iterations} iterations" if iterations > 1 else "iteration"
    findings = [
        f"Trained {counted(len(names), 'bidder')} in {price}-price auctions: {settings.num_runs} x {settings.num_iter} "
        f"iterations of {settings.rounds_per_iter:,} rounds.",
        f"Mean of the last {span}: welfare {market['social_welfare']:,.0f}, "
        f"revenue {market['revenue']:,.0f}, surplus {market['social_surplus']:,.0f}.",
        *(
            f"{name}: net utility {own['net_utility']:,.0f}, shading {_share(own['shading'])}, "
            f"best-response ratio {_share(own[RATIO])}."
            for name, own in means.head(MOST_NAMED).iterrows()
        ),
    ]
    if len(names) > MOST_NAMED:
        findings.append(f"The summary holds {counted(len(names) - MOST_NAMED, 'more bidder')}.")
    findings.append(
        f"The highest net utility, as a mean over the runs, is that of {best} (--agent {names.index(best)})."
    )
    if any(agent.bidder.kwargs.explores_late for agent in settings.agents):
        findings.append(
            "With a gamma_sigma of 0, a bidder holds to init_gamma in its first iteration. It then explores with the "
            f"default of {USUAL_SIGMA}, since it could not learn otherwise."
        )
    return findings


def _share(number: float) -> str:
    return "undefined" if math.isnan(number) else f"{number:.2f}"
