"""What the talk's studies read from one run of Divide the Dollar."""

from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from gamelens import tournament
from gamelens.api.run import Run
from gamelens.games import DivideTheDollar
from gamelens.studies.jobs import Reading
from gamelens.studies.sweep import headline


def conduct(run: Run) -> list[Reading]:
    game = cast(DivideTheDollar, run.game)
    means = np.mean([tournament.conduct(game, player, run.seed) for player in run.agents], axis=0)
    return [
        *headline(run),
        *((name, None, None, mean) for name, mean in zip(tournament.Conduct._fields, means, strict=True)),
    ]


def fidelity(run: Run, **recipe: Any) -> list[Reading]:
    """Of the first player's surrogate. The gate is open, so that a miss is measured and not refused."""
    import xgboost  # noqa: F401  (loaded first, so that the limit covers its threads)

    with threadpool_limits(1):
        summary = run.surrogate(seed=run.seed, max_error=100, **recipe).summary
    return [(name, None, None, summary[name]) for name in ("r2", "attribution_error")]
