"""Owen values from shap's Partition explainer, over a tree of correlated features."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gamelens.aliases import Array
from gamelens.explain.problem import Problem

NOTE = "Partition gives Owen values for a tree of correlated features, not Shapley values, and has no standard errors."


def coalitions_needed(features: int) -> tuple[int, int]:
    """Enough to reach every leaf of the tree once, and enough to finish any but a very lopsided tree."""
    return 4 * features, max(2000, 8 * features**2)


def partition_values(problem: Problem, row: int, coalitions: int, seed: int) -> tuple[Array, int]:
    """(live features, outputs) values, and the model rows spent."""
    import shap

    live = problem.live[row]
    spent = 0

    def worth(switches: Array) -> Array:
        nonlocal spent
        spent += len(switches) * len(problem.background)
        masks = np.zeros((len(switches), problem.features), bool)
        masks[:, live] = switches > 0.5
        return problem.coalition_means(np.array([row]), masks)[0]

    # shap sees only switches, off in its one background row: the mixing and the whole background stay ours.
    masker = shap.maskers.Partition(np.zeros((1, live.sum())), clustering=_correlation_tree(problem, live))
    with global_seed(seed):
        explanation = shap.PartitionExplainer(worth, masker)(
            np.ones((1, live.sum())), max_evals=coalitions, silent=True
        )
    return explanation.values.reshape(live.sum(), problem.outputs), spent


def _correlation_tree(problem: Problem, live: Array) -> Array:
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import pdist

    first_columns = np.unique(problem.owners, return_index=True)[1][live]
    distances = pdist(np.nan_to_num(problem.background[:, first_columns].T.astype(float)), "correlation")
    # Ties go to a balanced tree, which is far cheaper than a chain.
    ties = np.bitwise_xor(*np.triu_indices(live.sum(), 1)) * 1e-12
    return linkage(np.nan_to_num(distances, nan=1.0) + ties, "complete")


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """shap breaks ties with NumPy's global generator: lend it ours, and put the user's back."""
    users = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(users)  # noqa: NPY002
