"""An explanation of an agent, a model or a log, whichever way it was made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.directions import Direction, Predict, Probe
from gamelens.analysis.pair_strength import PairStrengths
from gamelens.analysis.response import Response
from gamelens.analysis.what_if import WhatIf
from gamelens.errors import InputError
from gamelens.explain import Attribution, Importance, Interactions, importance
from gamelens.explain.drawing import draw
from gamelens.explain.inputs import Inputs

MOST_PROBED, LEAST_PROBED = 200, 32  # rows in which directions are tested
MOST_NAMED = 4  # features, in words
OUTBURST = 10  # times the spread that counts as constant: no single value may be larger
FEW_BACKGROUND = 20
MATTERS = 0.02  # of the first input's importance: a second with less is left out of the response
MOST_IN_RESPONSE = 8  # outputs


@dataclass(frozen=True)
class Trees:
    """A surrogate's."""

    model: bytes  # in XGBoost's UBJSON format
    dataset: pd.DataFrame  # the perturbed rows, with the agent's output and their split


@dataclass
class Explanation:
    subject: str
    output: str  # the one that leads, as worded in `outputs`
    attribution: Attribution  # of every output
    rows: pd.DataFrame
    background: pd.DataFrame
    background_name: str  # such as "100 rows of self-play"
    seed: int = 0
    outcomes: Array | None = None
    matches: Array | None = None
    source_rows: Array | None = None  # where the rows stand in the user's table, from zero
    background_sources: Array | None = None  # likewise, if the background came from the same table
    row_weights: Array | None = None  # where some rows stand for more than others
    frequencies: Array | None = None  # (bundles of matches, rows), where each distinct row stands once
    weights: Array | None = None  # of the background rows
    constant_below: Mapping[str, float] = field(default_factory=dict)  # the spread of an output that hardly reacts
    reference: Attribution | None = None  # the agent's own values, where `attribution` is a surrogate's
    misfit: Mapping[str, Array] = field(default_factory=dict)  # (2, features): factors by which importance may be off
    trees: Trees | None = None
    directions: dict[str, dict[str, Direction]] = field(default_factory=dict)  # by output, then feature
    background_outputs: Array | None = None  # (background rows, outputs)
    trust: str = ""  # a sentence on how far the values may be from the truth, if not by their standard errors
    opening: Sequence[str] = ()  # sentences that come first of all
    warnings: list[str] = field(default_factory=list)  # sentences that must come before any finding
    notes: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)  # for the summary
    what_if: WhatIf | None = None  # a log has no model to ask
    response: Response | None = None  # over its main inputs
    interactions: Interactions | None = None  # of every output. `attribution` is often copied, so it has no pairs
    precision: float = float(np.finfo(float).eps)  # of the model's outputs

    @cached_property
    def by_output(self) -> dict[str, Attribution]:
        """By wording, in the model's order."""
        whole = self.attribution
        each = {whole.labels.get(name, name): whole.for_output(name) for name in whole.output_names}
        return each or {self.output: whole}

    @property
    def outputs(self) -> list[str]:
        """The one that leads, then the others."""
        return [self.output, *(name for name in self.by_output if name != self.output)]

    def output_named(self, name: str | None) -> str:
        """The wording of an output that is given by that or by its name; by default the one that leads."""
        wording = self.output if name is None else self.attribution.labels.get(str(name), name)
        if wording not in self.by_output:
            raise InputError(f"There is no output {name!r}. The outputs are {list(self.by_output)}.")
        return wording

    @property
    def shares(self) -> Array:
        """What each explained row counts for in a mean."""
        return np.full(len(self.rows), 1 / len(self.rows)) if self.row_weights is None else self.row_weights

    @cached_property
    def rankings(self) -> dict[str, Importance]:
        return {name: self._ranking(name, own) for name, own in self.by_output.items()}

    def importance_of(self, attribution: Attribution, together: bool = False) -> Importance:
        if self.frequencies is None:
            return importance(attribution, self.matches, self.seed, weights=self.row_weights, together=together)
        bundles, rows = np.nonzero(self.frequencies)
        counts = self.frequencies[bundles, rows]
        return importance(attribution.for_rows(rows), bundles, self.seed, weights=counts, together=together)

    def _ranking(self, output: str, attribution: Attribution) -> Importance:
        own = self.importance_of(attribution)
        if output in self.misfit:
            least, most = self.misfit[output]
            return Importance(own.mean, own.low * least, own.high * most)
        if self.reference is None:
            return own
        # A surrogate's interval must also hold what the agent itself gives.
        true = self.importance_of(self.true_values(output))
        return Importance(own.mean, np.minimum(own.low, true.low), np.maximum(own.high, true.high))

    @cached_property
    def pair_strengths(self) -> dict[str, PairStrengths]:
        """By output. Empty without interactions."""
        return {name: self.pairs_across([name]) for name in self.by_output if self.interactions}

    def pairs_across(self, outputs: Sequence[str]) -> PairStrengths:
        """Of one output, or of all the alternatives of a choice."""
        return PairStrengths.of([self.interactions_for(name) for name in outputs], self.shares, self.precision)

    def interactions_for(self, output: str) -> Interactions:
        if (whole := self.interactions) is None:
            raise InputError(
                f"This explanation of {self.subject} has no interactions. They need the agent or model itself, not a "
                "surrogate or a log. Its notes name any other cause."
            )
        return whole.for_output(list(self.by_output).index(output)) if whole.output_names else whole

    def choice_of(self, output: str) -> tuple[str, list[str]] | None:
        """The choice among more than two that this output is an alternative of, with all of their wordings."""
        whole = self.attribution
        choices = ((name, [whole.labels[each] for each in own]) for name, own in whole.choices.items() if len(own) > 2)
        return next(((name, own) for name, own in choices if output in own), None)

    def true_values(self, output: str) -> Attribution:
        """The agent's own, also where the explanation is a surrogate's."""
        if self.reference is None:
            return self.by_output[output]
        return (
            self.reference.for_output(list(self.by_output).index(output))
            if self.reference.output_names
            else self.reference
        )

    def spread(self, output: str) -> float:
        """How much an output varies, over the explained rows and from its base value."""
        own = self.true_values(output)
        return float(np.sqrt(self.shares @ ((own.predictions - own.base_values) ** 2 + (own.values**2).mean(axis=1))))

    def is_constant(self, output: str) -> bool:
        own = self.true_values(output)
        limit = self.constant_below.get(output, 0.0) + 4 * np.spacing(np.abs(own.predictions).max())
        is_flat = self.spread(output) <= limit and np.abs(own.values).max() <= OUTBURST * limit
        return is_flat and (len(self.rows) > 1 or self.frequencies is not None)

    def noise(self, output: str) -> float:
        """The norm of the standard errors over that of the values."""
        own = self.by_output[output]
        return float(np.linalg.norm(own.stderr) / (np.linalg.norm(own.values) or 1))

    def asking(self) -> WhatIf:
        if self.what_if is None:
            raise InputError(f"{self.subject} has no agent or model to ask what it would do. Explain the model itself.")
        return self.what_if

    def main_inputs(self, output: str) -> list[str]:
        """The two most important to the agent itself, or one if only one matters, or none for a constant."""
        if self.is_constant(output):
            return []
        own = self.true_values(output)
        sizes = self.shares @ np.abs(own.values)
        two = np.argsort(-sizes, kind="stable")[:2]
        return [self.attribution.feature_names[j] for j in two if sizes[j] > MATTERS * sizes.max()]

    def add_response(self) -> None:
        """Now, while the model is the one that was explained. One that fails between its rows is still explained."""
        if self.what_if and len(self.rows) > 1 and (names := self.main_inputs(self.output)):
            try:
                self.response = self.what_if.over(names, self.outputs[:MOST_IN_RESPONSE])
            except InputError as error:
                self.notes.append(f"There is no figure of the response to {' and '.join(names)}. {error}")

    def test_directions(self, predict: Predict, inputs: Inputs, noisy: bool = False) -> None:
        """On the model itself. `inputs` holds this explanation's rows and background, and `predict` every output."""
        self.background_outputs = None if noisy else np.array(predict(inputs.background.copy()), float)
        if len(self.rows) < 2:
            return
        names, rng = self.attribution.feature_names, np.random.default_rng(self.seed)
        alone = pd.notna(self.attribution.data).any(axis=0)  # a group has no one value
        places = {str(name): j for j, name in enumerate(inputs.columns)}
        columns = {name: places[name] for name, single in zip(names, alone, strict=True) if single and name in places}
        sizes = np.abs(self.attribution.values).reshape(len(self.rows), len(names), -1)
        relative = (sizes / np.maximum(np.tensordot(self.shares, sizes, 1).sum(axis=0), 1e-300)).max(axis=2)
        # The rows in which most moves are the likeliest to be probed.
        chosen, weights = draw(1 + relative.sum(axis=1), MOST_PROBED, rng, self.shares)
        rows, weights = inputs.rows[chosen], np.ones(len(chosen)) if weights is None else weights * len(chosen)
        if (lacking := LEAST_PROBED - len(rows)) > 0:
            more = draw(np.ones(len(inputs.background)), lacking, rng, self.weights).positions
            rows, weights = np.concatenate([rows, inputs.background[more]]), np.append(weights, np.ones(len(more)))
        order = rng.permutation(len(rows))
        probe = Probe(predict, inputs, rows[order], weights[order] / weights.sum(), noisy)

        ranked = [names[j] for j in np.argsort(-(self.shares @ relative), kind="stable") if names[j] in columns]
        self.directions = {output: {} for output in self.by_output}
        for place, name in enumerate(ranked):
            partners = [columns[other] for other in ranked] if place < 2 * MOST_NAMED else []
            for output, direction in zip(self.by_output, probe.directions(columns[name], partners), strict=False):
                self.directions[output][name] = direction
