"""`interaction_values`: what each pair of features adds beyond the two alone."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gamelens.aliases import Array, Progress, no_progress
from gamelens.errors import InputError, require_count
from gamelens.explain.adapters.choices import WholeNumbers
from gamelens.explain.adapters.forms import Takes
from gamelens.explain.adapters.libraries import declared_columns
from gamelens.explain.adapters.tables import TableLike
from gamelens.explain.attribution import Attribution
from gamelens.explain.inputs import read_inputs
from gamelens.explain.models import Model
from gamelens.explain.shapley import attribute

METHODS = ("auto", "exact", "interpolation")


@dataclass(frozen=True, repr=False)
class Interactions:
    """A symmetric matrix for each row: each pair halved over its two cells, and the main effects on the diagonal.

    `values.sum(axis=2)` equals `attribution.values`.
    """

    values: Array  # (rows, features, features), or (rows, features, features, outputs)
    stderr: Array  # the same shape: zero where exact
    attribution: Attribution  # the Shapley values, with the base values, predictions, method and notes

    @classmethod
    def of(cls, attribution: Attribution) -> "Interactions":
        if attribution.pairs is None or attribution.pair_stderr is None:
            raise InputError("These Shapley values were computed without their pairs. Use interaction_values.")
        return cls(attribution.pairs, attribution.pair_stderr, attribution)

    def __repr__(self) -> str:
        outputs = f", outputs={list(self.output_names)}" if self.output_names else ""
        rows, features = self.values.shape[:2]
        return f"Interactions(rows={rows}, features={features}{outputs}, method={self.attribution.method!r})"

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.attribution.feature_names

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.attribution.output_names

    @property
    def main_effects(self) -> Array:
        """The diagonals: (rows, features), or (rows, features, outputs)."""
        diagonal = np.arange(len(self.feature_names))
        return self.values[:, diagonal, diagonal]

    def for_output(self, output: str | int) -> "Interactions":
        """One output of several, by name or position."""
        return self.of(self.attribution.for_output(output))

    def for_rows(self, rows: Array) -> "Interactions":
        """The rows at these positions, or where this mask is true."""
        return self.of(self.attribution.for_rows(rows))


def interaction_values(
    model: object,
    rows: TableLike,
    background: TableLike,
    method: str = "auto",
    budget: int | None = None,
    seed: int = 0,
    *,
    tolerance: float | None = None,
    weights: ArrayLike | None = None,
    groups: Mapping[str, Sequence[Hashable]] | None = None,
    stochastic: bool = False,
    background_is_sample: bool = False,
    takes: Takes | None = None,
    whole_numbers: WholeNumbers | None = None,
    progress: Progress = no_progress,
) -> Interactions:
    """Pairwise interventional Shapley interactions (k-SII of order 2). The arguments are those of `shapley_values`.

    Where the values are exact, so are the pairs, and they cost no further model rows. Otherwise both come from
    the same draws, by "interpolation", and the default `tolerance` is 0.05 of their joint norm.
    """
    if method not in METHODS:
        raise InputError(f"Method {method!r} gives no pairs. Choose from: {', '.join(METHODS)}.")
    require_count("seed", seed, least=0)
    inputs = read_inputs(rows, background, declared_columns(model))
    found = attribute(
        Model(model, inputs, takes=takes, whole_numbers=whole_numbers, seed=seed),
        inputs,
        method,
        budget,
        seed,
        tolerance=tolerance,
        weights=weights,
        groups=groups,
        stochastic=stochastic,
        background_is_sample=background_is_sample,
        progress=progress,
        pairs=True,
        for_pairs=True,
    )
    return Interactions.of(found)
