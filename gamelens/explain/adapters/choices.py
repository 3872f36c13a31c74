"""Telling a choice from an amount. A choice is explained as one 0/1 output for each alternative."""

from typing import Literal

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError

# None asks about outputs of an integer type; "ask" also about floats that are all whole.
WholeNumbers = Literal["choices", "amounts", "ask"]
MAX_CHOICES = 64
LEAST_UNCLEAR = 3  # two values are the same but for sign and scale, however they are numbered
MOST_SHOWN = 5  # values in a message
OPTIONS = 'whole_numbers="choices" or "amounts" (on the command line, --whole-numbers choices or amounts)'


class Decision:
    """The alternatives that one output took on the rows and background."""

    def __init__(self, subject: str, seen: Array, labels_as_they_are: bool) -> None:
        self._subject, self._labels_as_they_are = subject, labels_as_they_are
        distinct = sorted(_distinct(seen)[1].tolist())
        self._take([self._name(value) for value in distinct])

    def _take(self, alternatives: list[str]) -> None:
        if len(alternatives) > MAX_CHOICES:
            raise InputError(
                f"{self._subject} takes {len(alternatives):,} values, and at most {MAX_CHOICES} choices can be "
                "explained. Wrap the model in a function that returns amounts, or only the choices of interest."
            )
        self.alternatives, self._places = alternatives, {name: place for place, name in enumerate(alternatives)}
        self._others: set[str] = set()

    def admit_others(self) -> bool:
        """Make alternatives of the further values that it has met, if there are any."""
        others = sorted(self._others)
        self._take(self.alternatives + others)
        return bool(others)

    def indicators(self, values: Array) -> Array:
        codes, distinct = _distinct(values)
        names = [self._name(value) for value in distinct.tolist()]
        places = np.array([self._places.get(name, -1) for name in names])
        if len(self._others) <= MAX_CHOICES:  # more could not be admitted
            self._others |= set(names) - self._places.keys()
        table = (places[:, None] == np.arange(len(self.alternatives))).astype(float)
        if distinct.dtype.kind == "f":
            table[~np.isfinite(distinct)] = np.nan
        return table[codes]

    def notes(self) -> list[str]:
        if not self._others:
            return []
        return [f"{self._subject} takes further values on mixed rows only. They have no output of their own."]

    def _name(self, value: object) -> str:
        if isinstance(value, float) and value.is_integer() and not self._labels_as_they_are:
            return str(int(value))
        return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


class WholeNumberWatch:
    """Follows one output for as long as it could be the number of a choice."""

    def __init__(self, subject: str, integer_inputs: bool, ask_about_floats: bool) -> None:
        self._subject, self._integer_inputs, self._ask_about_floats = subject, integer_inputs, ask_about_floats
        self._seen: Array = np.empty(0)
        self._has_floats = False
        self.is_amount = False

    def see(self, values: Array) -> None:
        if self.is_amount or values.dtype.kind == "b":
            return
        self._has_floats |= values.dtype.kind == "f"
        new = values[~np.isin(values, self._seen)]
        if not is_whole(new):
            self.is_amount = True
        elif new.size:
            self._seen = np.union1d(self._seen, new)
            counts = self._integer_inputs and np.abs(self._seen).max() > MAX_CHOICES
            self.is_amount = counts or (self._has_floats and len(self._seen) > MAX_CHOICES)

    @property
    def must_ask(self) -> bool:
        return self._is_unclear and (self._ask_about_floats or not self._has_floats)

    def question(self) -> InputError:
        return InputError(
            f"{self._took()} Do they name choices, such as actions, or are they amounts? Say which with {OPTIONS}."
        )

    def notes(self) -> list[str]:
        if not self._is_unclear:
            return []
        return [f'{self._took()} They are explained as amounts. If they name choices, pass whole_numbers="choices".']

    @property
    def _is_unclear(self) -> bool:
        return not self.is_amount and len(self._seen) >= LEAST_UNCLEAR

    def _took(self) -> str:
        shown = ", ".join(f"{value:.0f}" for value in self._seen[:MOST_SHOWN]) + (
            ", ..." if len(self._seen) > MOST_SHOWN else ""
        )
        return f"{self._subject} took only whole numbers ({shown})."


def is_whole(values: Array) -> bool:
    return values.dtype.kind in "iu" or (values.dtype.kind == "f" and bool((values == np.floor(values)).all()))


def _distinct(values: Array) -> tuple[Array, Array]:
    import pandas as pd

    return pd.factorize(values, use_na_sentinel=False)
