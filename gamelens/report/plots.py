"""The figures of an explanation. Each method returns a matplotlib `Figure`; given `ax`, it draws there.

Matplotlib is imported only by drawing, so that a command can hand its figures to the second process before that.
"""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gamelens.analysis.explanation import MOST_IN_RESPONSE, Explanation
from gamelens.analysis.findings import caption, warnings
from gamelens.errors import InputError, require_count
from gamelens.explain import Attribution, Importance
from gamelens.report.labels import Labels
from gamelens.report.section import Drawings
from gamelens.runs.files import file_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_OUTPUTS, MOST_LINES = 4, 8
TELLING_ROW = 0.75  # the share of rows with smaller contributions: large, and no outlier


class Plots:
    """`output` chooses among several, by default the one that leads."""

    def __init__(self, found: Explanation) -> None:
        self._found = found

    def __repr__(self) -> str:
        return "Plots(beeswarm, importance, decision, waterfall, dependence, interactions, response)"

    def beeswarm(self, *, output: str | None = None, ax: "Axes | None" = None) -> "Figure":
        from gamelens.report.attribution_figures import beeswarm

        return beeswarm(*self._of(output, ax), ax)

    def importance(self, *, output: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """By default, a choice among more than two is ranked as a whole, as in the headline of the findings."""
        from gamelens.report.attribution_figures import importance_bars

        found, (attribution, labels) = self._found, self._of(output, ax)
        ranking, whole = found.rankings[labels.output], found.attribution
        for name, alternatives in whole.choices.items() if output is None else ():
            if len(alternatives) > 2 and labels.output in map(whole.labels.get, alternatives):
                ranking = found.importance_of(whole.for_outputs(alternatives), together=True)
                labels = replace(labels, output=f"the chances of every {name}", importance=ranking.mean)
        return importance_bars(attribution, ranking, labels, ax)

    def decision(self, outcome: str | None = None, *, output: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """Each row's path from the base value to its prediction: all rows, or those of rounds with this `outcome`."""
        from gamelens.report.attribution_figures import decision_plot

        attribution, labels = self._of(output, ax)
        if outcome is None:
            return decision_plot(attribution, np.arange(len(attribution.values)), "the explained rows", labels, ax)
        if outcome not in self._outcomes:
            raise InputError(f"No explained row has the outcome {outcome!r}. They have: {self._outcomes}.")
        rows = np.flatnonzero(self._found.outcomes == outcome)
        return decision_plot(attribution, rows, f"{outcome} rounds", labels, ax)

    def waterfall(self, row: int | None = None, *, output: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """One explained `row`, by position. By default one with large contributions."""
        from gamelens.report.attribution_figures import waterfall

        found, (attribution, labels) = self._found, self._of(output, ax)
        if row is None:
            order = np.argsort(np.abs(attribution.values).sum(axis=1))
            row = int(order[(found.shares[order].cumsum() > TELLING_ROW + 1e-9).argmax()])
        require_count("row", row, least=0, most=len(found.rows) - 1)
        about = f"explained row {row}" if len(found.rows) > 1 else "the given row"
        return waterfall(
            attribution, row, about if found.outcomes is None else f"{about} ({found.outcomes[row]})", labels, ax
        )

    def dependence(
        self, feature: str | None = None, *, output: str | None = None, ax: "Axes | None" = None
    ) -> "Figure":
        """Contribution against value, for one `feature` or the most important ones, coloured by its partner."""
        from gamelens.report.dependence_figure import dependence

        attribution, labels = self._of(output, ax)
        names = attribution.feature_names
        if feature is not None and feature not in names:
            raise InputError(f"There is no feature {feature!r}. The features are {list(names)}.")
        if pairs := self._found.pair_strengths.get(labels.output):
            attribution = self._found.interactions_for(labels.output).attribution
        return dependence(attribution, labels, pairs, None if feature is None else names.index(feature), ax)

    def interactions(self, *, output: str | None = None, ax: "Axes | None" = None) -> "Figure":
        """A heat map of the pairs. By default, a choice among more than two is taken as a whole."""
        from gamelens.report.interaction_figure import heat_map

        found, (attribution, labels) = self._found, self._of(output, ax)
        outputs = [labels.output]
        if output is None and (choice := found.choice_of(labels.output)):
            labels, outputs = replace(labels, output=f"the chances of every {choice[0]}"), choice[1]
        return heat_map(found.pairs_across(outputs), attribution.feature_names, labels, ax)

    def response(
        self,
        first: str | None = None,
        second: str | None = None,
        *,
        output: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """What the agent or model itself would do over one or two inputs, by default its main ones."""
        from gamelens.report.response_figure import response_figure

        found, name = self._found, self._found.output_named(output)
        response = found.response
        if response is None:
            found.asking()  # refuses a log
        names = [own for own in (first, second) if own is not None] or found.main_inputs(name)
        if not names:
            raise InputError(f"No input moves the {name}, so none is its main one. Name the input to draw.")
        outputs = self._with_alternatives(name) if output is None and len(names) == 1 else [name]
        if not response or [axis.name for axis in response.axes] != names or set(outputs) - set(response.outputs):
            response = found.asking().over(names, outputs)
        if len(outputs) > 1 and len(found.attribution.choices) == 1:  # with those that only these values bring about
            outputs = outputs + [own for own in response.outputs if own not in found.outputs]
        return response_figure(response, outputs, found.subject, ax)

    def drawings(self, settling: pd.DataFrame | None) -> Drawings:
        """Those that suit this explanation, as a folder holds them. They pickle without the model."""
        found = copy(self._found)
        found.what_if = found.trees = None
        return Plots(found)._drawings(settling)

    def _drawings(self, settling: pd.DataFrame | None) -> Drawings:
        found = self._found
        drawings: Drawings = {}
        if found.reference is not None:
            drawings["surrogate_vs_agent"] = partial(self._against_agent, found.true_values(found.output))
        rankings = {name: found.rankings[name] for name in found.outputs[:MOST_OUTPUTS]}
        if len(rankings) > 1 and len(found.rows) > 1 and not all(map(found.is_constant, rankings)):
            drawings["outputs"] = partial(self._side_by_side, rankings)
        if found.is_constant(found.output):
            return drawings
        drawings["waterfall"] = self.waterfall
        if len(found.rows) == 1:
            return drawings
        drawings |= {"beeswarm": self.beeswarm, "importance": self.importance}
        if found.response is not None:
            drawings["response"] = self.response
        if found.reference is None:
            drawings["dependence"] = self.dependence
        if found.interactions is not None and len(found.attribution.feature_names) > 1:
            drawings["interactions"] = self.interactions
        if settling is not None:
            drawings["settling"] = partial(self._settling, settling)
        by_outcome: Drawings = {f"decision_{file_name(name)}": partial(self.decision, name) for name in self._outcomes}
        return drawings | (by_outcome or {"decision": self.decision})

    @property
    def _outcomes(self) -> list[str]:
        return [] if self._found.outcomes is None else np.unique(self._found.outcomes).tolist()

    def _with_alternatives(self, output: str) -> list[str]:
        """All those of a choice among a few. Of two, one only mirrors the other."""
        whole = self._found.attribution
        choices = ([whole.labels.get(name, name) for name in own] for own in whole.choices.values())
        saved = set(self._found.outputs[:MOST_IN_RESPONSE])
        return next((own for own in choices if output in own and len(own) > 2 and saved.issuperset(own)), [output])

    def _of(self, output: str | None, ax: "Axes | None" = None) -> tuple[Attribution, Labels]:
        found, name = self._found, self._found.output_named(output)
        words = " ".join([*warnings(found, name), caption(found, name)])
        # The user's axes get no caption, so the title must say whose values they are.
        subject = f"{found.subject} (surrogate)" if ax is not None and found.trees else found.subject
        return found.by_output[name], Labels(subject, name, words, found.rankings[name].mean, found.row_weights)

    def _against_agent(self, true_values: Attribution) -> "Figure":
        from gamelens.report.attribution_figures import surrogate_against_agent

        attribution, labels = self._of(None)
        return surrogate_against_agent(attribution, true_values, labels)

    def _side_by_side(self, rankings: dict[str, Importance]) -> "Figure":
        from gamelens.report.attribution_figures import outputs_side_by_side

        attribution, labels = self._of(None)
        return outputs_side_by_side(attribution, rankings, labels)

    def _settling(self, table: pd.DataFrame) -> "Figure":
        from gamelens.report.training_figures import curves

        found, final = self._found, table[table["checkpoint"] == table["checkpoint"].max()]
        drawn = table.set_index("feature").loc[final.nlargest(MOST_LINES, "importance")["feature"]].reset_index()
        how = "Exact values" if found.attribution.method == "exact" else "Values sampled to 10%"
        words = f"{how} on {table['rows'].iloc[0]} rows, for the features that end up most important."
        words += f" Background: {found.background_name}."
        return curves(
            drawn, "checkpoint", "feature", ["importance"], f"{found.subject}: how attributions settle", words
        )
