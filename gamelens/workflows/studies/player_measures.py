"""What the talk's studies and users' sweeps read from one run."""

from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gamelens.runs.folder import RunFolder
from gamelens.tournament import greed_and_altruism
from gamelens.workflows.jobs import Reading
from gamelens.workflows.loading import TrainedRun
from gamelens.workflows.surrogate import surrogate


def headline(folder: Path, seed: int) -> list[Reading]:
    """The numbers of a run's summary; those for each agent as their mean."""
    summary = RunFolder(folder).summary
    numbers = {name: summary.get(name) for name in ("subsidy_taken", "revenue", "social_surplus", "social_welfare")}
    numbers |= {f"{outcome}_rate": rate for outcome, rate in summary.get("settled_outcome_rates", {}).items()}
    numbers |= {"payoff": summary.get("settled_payoffs"), "outsider_score": summary.get("outsider_scores")}
    for name in ("net_utility", "shading", "best_response_ratio") if "bidders" in summary else ():
        numbers[name] = [own[name] for own in summary["bidders"].values()]
    return [(name, None, None, np.array(value, float).mean()) for name, value in numbers.items() if value is not None]


def conduct(folder: Path, seed: int) -> list[Reading]:
    run = TrainedRun(folder)
    game: Any = run.game()
    greed, altruism = np.mean([greed_and_altruism(game, player, seed) for player in run.agents()], axis=0)
    return [*headline(folder, seed), ("greed", None, None, greed), ("altruism", None, None, altruism)]


def fidelity(folder: Path, seed: int, **recipe: Any) -> list[Reading]:
    """Of the first player's surrogate. The gate is open, so that a miss is measured and not refused."""
    import xgboost  # noqa: F401  (loaded first, so that the limit covers its threads)

    with threadpool_limits(1):
        (result,) = surrogate(folder, agents=[0], seed=seed, max_error=100, figures=False, **recipe)
    return [(name, None, None, result.summary[name]) for name in ("r2", "attribution_error")]
