"""A model's answers on typical rows, with some columns set to each of several points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array
from gamelens.analysis.response import summed_up
from gamelens.analysis.typical import Typical
from gamelens.errors import InputError
from gamelens.explain.models import Model

CELLS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Grid:
    sample: Typical
    positions: list[int]  # of the columns that are set
    points: Array  # (points, positions)

    def answered_by(self, function: Model, outputs: Sequence[str], whole: Sequence[str]) -> tuple[list[str], Array]:
        """The outputs and their answers, `summed_up`. The choices in `whole` gain any alternatives that are new."""
        while True:
            known = alternatives_of(function)
            names = list(dict.fromkeys([*outputs, *(own for choice in whole for own in known[choice])]))
            answers = self._summed_up(function, names)
            may_lack_some = whole or not set(names) <= set(_wordings(function))
            if not (may_lack_some and function.admit_choices()):
                return names, answers

    def _summed_up(self, function: Model, outputs: Sequence[str]) -> Array:
        rows, wordings = self.sample.rows, _wordings(function) or list(outputs)
        # A noisy model may not have made one of its choices again so far.
        is_made = np.array([output in wordings for output in outputs])
        chosen = [wordings.index(output) if output in wordings else 0 for output in outputs]
        step = max(1, CELLS_AT_ONCE // (len(rows) * max(rows.shape[1], len(wordings))))
        parts = []
        for start in range(0, len(self.points), step):
            some = self.points[start : start + step]
            moved = np.tile(rows, (len(some), 1, 1))
            moved[:, :, self.positions] = some[:, None]
            results = _answers(function, moved.reshape(-1, moved.shape[2]))[:, chosen] * is_made
            parts.append(summed_up(results.reshape(len(some), len(rows), -1), self.sample.weights))
        return np.concatenate(parts, axis=1)


def alternatives_of(function: Model) -> dict[str, list[str]]:
    return {name: [function.label(output) for output in own] for name, own in function.choices.items()}


def _wordings(function: Model) -> list[str]:
    return [function.label(name) for name in function.output_names or ()]


def _answers(function: Model, rows: Array) -> Array:
    starts = range(0, len(rows), function.batch)
    answers = np.concatenate([np.array(function(rows[start : start + function.batch]), float) for start in starts])
    if not np.isfinite(answers).all():
        raise InputError("The model returned NaN or infinity for some of the values that it was asked about.")
    return answers
