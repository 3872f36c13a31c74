"""A model's outputs as the columns of one matrix, with their names and their wording for sentences."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.adapters.choices import Decision, WholeNumbers, WholeNumberWatch, is_whole
from gamelens.explain.adapters.libraries import Predictor
from gamelens.explain.adapters.results import Block, name_of

MAX_OUTPUTS = 2_000


class OutputTable:
    """Laid out from a first result. `survey` gives the results on all the rows and background, should they matter.

    `off_the_grid` gives results on rows moved by a fraction, where an amount is no longer whole but a choice still is.
    """

    def __init__(
        self,
        first: list[Block],
        survey: Callable[[], Iterable[list[Block]]],
        off_the_grid: Callable[[], Iterable[list[Block]]],
        predictor: Predictor,
        whole_numbers: WholeNumbers | None,
        integer_inputs: bool,
    ) -> None:
        self._off_the_grid = off_the_grid
        self._widths = {block.path: block.values[:1].size for block in first}
        if len(self._widths) < len(first):
            raise InputError("The model gives two of its outputs the same name.")
        if (count := sum(self._widths.values())) > MAX_OUTPUTS:
            raise InputError(
                f"The model has {count:,} outputs, as many as an image, and the limit is {MAX_OUTPUTS:,}. "
                "Wrap it in a function that returns those of interest."
            )
        self._survey = cache(lambda: [self._columns(blocks) for blocks in survey()])
        self.precision = max([float(np.finfo(float).eps), *(b.precision for b in first if not b.is_choice)])
        self.labels: dict[str, str] = {}  # output name -> wording, in the order of the matrix's columns
        self.choices: dict[str, tuple[str, ...]] = {}
        self._decisions: dict[int, Decision] = {}
        self._watches: dict[int, WholeNumberWatch] = {}
        self._names: list[str] = []  # of the model's own columns, if any may be a decision
        self._unnamed = "choice"  # what a decision without a name is called
        if predictor.role in (None, "class") or any(block.is_choice for block in first):
            self._lay_out(first, predictor, whole_numbers, integer_inputs)
        else:
            self._lay_out_classifier(first, predictor)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.labels) if len(self.labels) > 1 or self._decisions else ()

    @property
    def has_decisions(self) -> bool:
        return bool(self._decisions)

    def notes(self) -> list[str]:
        return [note for each in (self._decisions, self._watches) for part in each.values() for note in part.notes()]

    def admit_choices(self) -> bool:
        """Give an output to each further alternative that calls have met so far, if there are any."""
        if admitted := [decision for decision in self._decisions.values() if decision.admit_others()]:
            self._label_columns()
        return bool(admitted)

    def matrix(self, blocks: list[Block]) -> Array:
        tables = self._tables(blocks)
        watches = {k: watch for k, watch in self._watches.items() if not watch.is_amount}
        columns = [column for table in tables for column in table.T] if watches or self._decisions else []
        for k, watch in watches.items():
            watch.see(_numbers(columns[k]))
            if watch.must_ask:
                for surveyed in self._survey():
                    watch.see(_numbers(surveyed[k]))
            for blocks_moved in self._off_the_grid() if watch.must_ask else ():
                moved = _numbers(self._columns(blocks_moved)[k])
                watch.is_amount |= not is_whole(moved[np.isfinite(moved)])
            if watch.must_ask:
                raise watch.question()
        if self._decisions:
            tables = [
                self._decisions[k].indicators(column) if k in self._decisions else column[:, None]
                for k, column in enumerate(columns)
            ]
        if len(tables) == 1 and tables[0].dtype.kind == "f":
            return tables[0]
        return np.concatenate([_numbers(table) for table in tables], axis=1, dtype=float)

    def _tables(self, blocks: list[Block]) -> list[Array]:
        tables = {block.path: block.values.reshape(len(block.values), -1) for block in blocks}
        if {path: table.shape[1] for path, table in tables.items()} != self._widths:
            raise InputError("The model's number of outputs, or their names, changed from one call to the next.")
        return [tables[path] for path in self._widths]

    def _columns(self, blocks: list[Block]) -> list[Array]:
        return [column.copy() for table in self._tables(blocks) for column in table.T]

    def _lay_out(
        self, first: list[Block], predictor: Predictor, whole_numbers: WholeNumbers | None, integer_inputs: bool
    ) -> None:
        # A user's own classifier may have a `predict` that gives probabilities.
        are_labels = all(block.values.dtype.kind != "f" or is_whole(block.values) for block in first)
        names, is_classifier = _column_names(first), predictor.role == "class" and are_labels
        if is_classifier and len(names) > 1:
            names = [f"label {k}" for k in range(len(names))]
        is_text = [block.is_choice for block in first for _ in range(block.values[:1].size)]
        for k, (name, column) in enumerate(zip(names, self._columns(first), strict=True)):
            subject = f"The model's output {name.removeprefix('output ')!r}" if name else "The model's output"
            is_choice = is_classifier or is_text[k]
            if is_choice or (whole_numbers == "choices" and is_whole(column)):
                seen = np.concatenate([surveyed[k] for surveyed in self._survey()])
                if is_choice or is_whole(seen):
                    self._decisions[k] = Decision(subject, seen, predictor.classes is not None)
                    continue
            if whole_numbers in (None, "ask") and is_whole(column):
                self._watches[k] = WholeNumberWatch(subject, integer_inputs, whole_numbers == "ask")
        self._names, self._unnamed = names, "class" if is_classifier else "choice"
        self._label_columns()

    def _label_columns(self) -> None:
        self.labels = {}
        for k, name in enumerate(self._names):
            if k in self._decisions:
                self._add_decision(name, self._unnamed, self._decisions[k].alternatives)
            else:
                self._add(name, name)

    def _add_decision(self, name: str, unnamed: str, alternatives: list[str]) -> None:
        outputs = [f"{name} = {alternative}" if name else alternative for alternative in alternatives]
        self.choices[name or unnamed] = tuple(outputs)
        for output in outputs:
            self._add(output, f"chance of {output}" if name else f"chance of {unnamed} {output}")

    def _lay_out_classifier(self, first: list[Block], predictor: Predictor) -> None:
        classes, widths = list(predictor.classes), list(self._widths.values())
        if len(first) > 1 and [np.size(own) for own in classes] == widths:
            groups = {f"label {k}": [f"label {k} = {name}" for name in own] for k, own in enumerate(classes)}
        elif [len(classes)] == widths:
            groups = {"class": [f"label {k}" if np.ndim(name) else str(name) for k, name in enumerate(classes)]}
        else:
            for name in _column_names(first):
                self._add(name, name)
            return
        for (decision, names), table in zip(groups.items(), self._tables(first), strict=True):
            # Labels that can all hold at once are not alternatives.
            if predictor.role == "probability" and len(names) > 1 and np.allclose(table.sum(axis=1), 1, atol=1e-5):
                self.choices[decision] = tuple(names)
            for name in names:
                self._add(name, f"{predictor.role} of {name}")

    def _add(self, name: str, label: str) -> None:
        if name in self.labels:
            raise InputError(f"The model has two outputs named {name!r}.")
        self.labels[name] = label


def _column_names(blocks: list[Block]) -> list[str]:
    """Empty for the only output, if the model gave it no name."""
    paths = [block.path for block in blocks]
    while all(path and isinstance(path[0], int) and path[0] == paths[0][0] for path in paths):  # as (actions, None)
        paths = [path[1:] for path in paths]
    names = []
    for path, block in zip(paths, blocks, strict=True):
        shape = [size for size in block.values.shape[1:] if size > 1]
        for place in np.ndindex(*shape):
            if not path and len(place) == 1:
                names.append(f"output {place[0]}")
            else:
                stem = name_of(path) if path else "output" if place else ""
                names.append(f"{stem}{list(place)}" if place else stem)
    return names


def _numbers(values: Array) -> Array:
    if values.dtype.kind not in "fiub":
        raise InputError("The model returned numbers in one call, and text for the same output in another.")
    return values
