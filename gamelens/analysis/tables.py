"""An explanation as tables, under the names of their files."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from gamelens.analysis.explanation import Explanation
from gamelens.analysis.pair_strength import PairStrengths
from gamelens.errors import RESERVED_NAMES, InputError
from gamelens.explain import Attribution
from gamelens.runs.files import file_name, to_npz

TABLES = ("attributions.csv", "stderr.csv", "rows.csv", "labels.csv", "background.csv")  # that every explanation has
PAIR_COLUMNS = ("feature", "partner", "strength", "stderr")
MOST_LISTED_PAIRS = 1000  # of one output


def check_feature_names(names: Iterable[str]) -> None:
    if taken := [name for name in names if name in RESERVED_NAMES]:
        raise InputError(
            f"attributions.csv needs the column name {taken[0]!r}. Rename that feature, or omit it with --features."
        )


def file_of(found: Explanation, output: str, table: str = "attributions") -> str:
    return f"{table}.csv" if output == found.output else f"{table}_{file_name(output)}.csv"


def tables_of(found: Explanation) -> dict[str, pd.DataFrame]:
    check_feature_names(found.attribution.feature_names)
    labels = {
        "outcome": np.full(len(found.rows), np.nan) if found.outcomes is None else found.outcomes,
        "match": np.arange(len(found.rows)) if found.matches is None else found.matches,
        "row": found.source_rows,
        "weight": found.row_weights,
    }
    tables = {
        "rows.csv": found.rows,
        "labels.csv": pd.DataFrame({name: column for name, column in labels.items() if column is not None}),
        "background.csv": found.background,
    }
    if found.weights is not None:
        tables["weights.csv"] = pd.DataFrame({"weight": found.weights})
    if found.response is not None:
        tables["response.csv"] = found.response.to_frame()
    if found.interactions is not None:
        pairs = [{"output": output} | pair for output in found.outputs for pair in ranked_pairs(found, output)]
        tables["interactions.csv"] = pd.DataFrame(pairs, columns=["output", *PAIR_COLUMNS])
    if found.trees and found.reference:
        tables |= {"dataset.csv": found.trees.dataset, "reference.csv": _with_ends(found.true_values(found.output))}
    for output, own in found.by_output.items():
        tables[file_of(found, output)] = _with_ends(own)
        tables[file_of(found, output, "stderr")] = pd.DataFrame(own.stderr, columns=list(own.feature_names))
    return tables


def ranked_pairs(found: Explanation, output: str, most: int = MOST_LISTED_PAIRS) -> list[dict[str, Any]]:
    """Those that interact, the strongest first."""
    return listed_pairs(found, found.pair_strengths.get(output) or found.pairs_across([output]), most)


def listed_pairs(found: Explanation, pairs: PairStrengths, most: int) -> list[dict[str, Any]]:
    names = found.attribution.feature_names
    return [
        dict(zip(PAIR_COLUMNS, (names[a], names[b], pairs.sizes[a, b], pairs.stderr[a, b]), strict=True))
        for a, b in pairs.ranked(most)
    ]


def arrays_of(found: Explanation) -> dict[str, bytes]:
    """The files that are no tables."""
    files = {"model.ubj": found.trees.model} if found.trees else {}
    if (whole := found.interactions) is not None:
        shape = (*whole.values.shape[:3], len(found.by_output))
        arrays = {"values": whole.values.reshape(shape), "stderr": whole.stderr.reshape(shape)}
        names = {"features": np.array(whole.feature_names), "outputs": np.array(list(found.by_output))}
        files["interactions.npz"] = to_npz(arrays | names, compressed=True)
    return files


def _with_ends(attribution: Attribution) -> pd.DataFrame:
    table = pd.DataFrame(attribution.values, columns=list(attribution.feature_names))
    return table.assign(base_value=attribution.base_values, prediction=attribution.predictions)
