"""How an agent's attributions settle during training."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np
import pandas as pd

from gamelens.analysis.agent_model import Outputs
from gamelens.analysis.explanation import Explanation
from gamelens.explain import Attribution, shapley_values
from gamelens.explain.drawing import draw
from gamelens.games import Action, Agent
from gamelens.settings.commands import ExplainSettings

MOST_CHECKPOINTS = 20
MOST_MODEL_ROWS = 30_000_000  # if exact: for each checkpoint with a fast path, or else for all together
SAMPLED_SHARE, TOLERANCE = 1 / 20, 0.1  # of those rows, and the precision, otherwise
LEAST_ROWS = 8
SMALL_BACKGROUND = 100
THREADS_PAST = 5_000_000  # model rows at a checkpoint


def settling_table(
    found: Explanation,
    actions: Sequence[Action],
    agent_at: Callable[[int], Agent],
    checkpoints: Sequence[int],
    settings: ExplainSettings,
) -> pd.DataFrame:
    """Each feature's importance at each checkpoint, on the same rows and background: as many of them as are cheap."""
    is_exact = found.attribution.method == "exact"
    places = np.unique(np.linspace(0, len(checkpoints) - 1, MOST_CHECKPOINTS).round().astype(int))
    agents = {checkpoint: agent_at(checkpoint) for checkpoint in np.array(checkpoints)[places].tolist()}
    models = {
        checkpoint: Outputs(agent, [settings.output or agent.action or actions[0].name], actions)
        for checkpoint, agent in agents.items()
    }
    budget = MOST_MODEL_ROWS * (1 if is_exact else SAMPLED_SHARE)
    background, background_weights = found.background, found.weights
    cost = max(found.attribution.model_rows.mean(), 1)  # of one row
    if is_exact and not all(model.fast_path_holds for model in models.values()):
        budget /= len(models)  # every one of those rows is really computed
        if cost * len(found.rows) > budget and len(background) > SMALL_BACKGROUND:
            cost *= SMALL_BACKGROUND / len(background)
            rng = np.random.default_rng([settings.seed, 1])
            kept, background_weights = draw(np.ones(len(background)), SMALL_BACKGROUND, rng, found.weights)
            background = background.iloc[kept]
    count = min(len(found.rows), max(LEAST_ROWS, int(budget / cost)))
    chosen, weights = np.arange(count), None
    if found.row_weights is not None or count < len(found.rows):
        chosen, weights = draw(np.ones(len(found.rows)), count, np.random.default_rng(settings.seed), found.shares)

    def explain(model: Outputs) -> Attribution:
        result = shapley_values(
            model,
            found.rows.iloc[chosen],
            background,
            "exact" if is_exact else "auto",
            seed=settings.seed,
            tolerance=TOLERANCE,
            weights=background_weights,
            groups=settings.groups,
            whole_numbers="amounts",
        )
        return result.for_output(list(result.labels.values()).index(found.output)) if result.output_names else result

    tables = []
    for checkpoint, model in models.items():
        with model.in_threads() if is_exact and cost * count > THREADS_PAST else nullcontext():
            result = explain(model)
        table = {
            "checkpoint": checkpoint,
            "feature": result.feature_names,
            "importance": np.average(np.abs(result.values), axis=0, weights=weights),
            "mean_prediction": np.average(result.predictions, weights=weights),
        }
        tables.append(pd.DataFrame(table | {"rows": count}))
    return pd.concat(tables, ignore_index=True)
