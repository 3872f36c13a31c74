"""Ask the agent or model itself what it would do, with some inputs set and the others as in typical rows."""

import math
import pickle
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from gamelens.aliases import Array
from gamelens.analysis.asked import Asked, Column, listed, shares_near
from gamelens.analysis.grid import Grid, alternatives_of
from gamelens.analysis.response import Response
from gamelens.analysis.typical import Typical
from gamelens.analysis.wording import counted
from gamelens.errors import InputError
from gamelens.explain.inputs import Inputs
from gamelens.explain.models import Model

MOST_POINTS = 10_000  # combinations of values
MOST_RESULTS = 1_000_000  # points x outputs
TABLE_ROWS, FIGURE_ROWS = 2_000, 256  # that the other inputs come from
CHECKED_ROWS, CHANGE = 32, 1e-4  # of its size, by which an output on those rows shows that it is another model

Wrap = Callable[[Inputs], Model]


@dataclass
class WhatIf:
    wrap: Wrap | bytes  # pickled, in a copy that has not been asked yet; empty if it could not be
    inputs: Inputs  # that the model was wrapped for
    typical: Typical  # the rows that give the other inputs
    met: Typical  # those that count as really met
    groups: Mapping[str, Sequence[Hashable]] | None = None
    seed: int = 0
    noisy: bool = False
    takes_gaps: bool = True
    first_outputs: Array | None = None  # on the first rows of `inputs`, when it was explained
    choices: Mapping[str, list[str]] = field(default_factory=dict)  # the alternatives that were explained

    def __getstate__(self) -> dict[str, object]:
        """A result pickles, and loads anywhere, even if its model does not."""
        try:
            wrap = self.wrap if isinstance(self.wrap, bytes) else pickle.dumps(self.wrap)
        except Exception:  # a model may refuse with any error
            wrap = b""
        return vars(self) | {"wrap": wrap}

    def bound_to(self, function: Model) -> "WhatIf":
        """To the model as it was explained: the user may go on to refit it."""
        first_outputs = None if self.noisy else function.on(self.inputs.rows[:CHECKED_ROWS])
        return replace(self, first_outputs=first_outputs, choices=alternatives_of(function))

    def at(self, values: Mapping[Hashable, object], outputs: Sequence[str]) -> Response:
        """At every combination of these values."""
        if not isinstance(values, Mapping) or not values:
            raise InputError('what_if takes a dict from the names of inputs to their values, such as {"x": [0, 1]}.')
        asked = []
        for name, given in values.items():
            columns = self._columns(name)
            own = listed(str(name), given, len(columns) > 1)
            asked.append(Asked.at(str(name), columns, own, self.takes_gaps))
        return self._respond(asked, outputs, TABLE_ROWS)

    def over(self, names: Sequence[Hashable], outputs: Sequence[str]) -> Response:
        """Over the values that these inputs take, for a figure."""
        asked = [Asked.over_its_range(str(name), self._columns(name)) for name in names]
        return self._respond(asked, outputs, FIGURE_ROWS)

    def _columns(self, name: Hashable) -> list[Column]:
        """A group's come in the order in which the user listed them."""
        columns = self.inputs.columns
        positions = {str(column): [j] for j, column in enumerate(columns)}
        for group, members in (self.groups or {}).items():
            positions[str(group)] = [columns.index(own) if own in columns else cast(int, own) for own in members]
        if str(name) not in positions:
            raise InputError(f"There is no input {name!r}. The inputs are {list(positions)!s:.600}.")
        return [Column(self.inputs, j, self.met.rows[:, j]) for j in positions[str(name)]]

    def _respond(self, asked: list[Asked], outputs: Sequence[str], size: int) -> Response:
        columns = [column for own in asked for column in own.columns]
        positions, shape = [column.position for column in columns], [len(own.numbers) for own in asked]
        if twice := [column.name for column in columns if positions.count(column.position) > 1]:
            raise InputError(f"{twice[0]} is set twice. Name each input once, alone or in its group.")
        _require_at_most(math.prod(shape), MOST_POINTS, "combinations of values")
        _require_at_most(math.prod(shape) * len(outputs), MOST_RESULTS, "combinations times outputs")
        levels = {own.position: own.inputs.levels[own.position] for own in columns if own.position in own.inputs.levels}
        function = self._function(replace(self.inputs, levels=self.inputs.levels | levels))
        if self.noisy:
            sample = self.typical.with_repeats(size, self.seed)
        else:
            sample = self.typical.at_most(size, function, self.inputs, self.seed)

        places = np.unravel_index(np.arange(math.prod(shape)), shape)
        points = np.hstack([own.numbers[place] for own, place in zip(asked, places, strict=True)])
        whole = [choice for choice, own in self.choices.items() if set(own) <= set(outputs)]
        outputs, (mean, low, high, stderr) = Grid(sample, positions, points).answered_by(function, outputs, whole)

        which = f"{counted(len(sample.rows), 'row')} drawn from those" if sample.is_drawn else "all the rows"
        axes, share = [own.axis() for own in asked], shares_near(asked, self.met.weights)
        return Response(axes, outputs, mean, low, high, stderr * sample.is_drawn, share, f"{which} {sample.source}")

    def _function(self, inputs: Inputs) -> Model:
        if isinstance(self.wrap, bytes):
            try:
                self.wrap = pickle.loads(self.wrap)  # our own bytes, from `__getstate__`
            except Exception:
                raise InputError("The model could not be pickled with this result. Explain it again.") from None
        assert callable(self.wrap)
        function = self.wrap(inputs)
        now, then = function.on(inputs.rows[:CHECKED_ROWS]), self.first_outputs
        if then is not None and (now.shape != then.shape or (abs(now - then) > CHANGE * abs(then).max(axis=0)).any()):
            raise InputError("The model has changed since it was explained. Explain it again.")
        return function


def _require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"That is {count:,} {what}, and the limit is {limit:,}.")
