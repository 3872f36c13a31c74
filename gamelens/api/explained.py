"""An explanation as a result: data frames, sentences, figures, a folder and a report."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.explanation import Explanation
from gamelens.analysis.summary import ranked_features, summarise
from gamelens.analysis.tables import PAIR_COLUMNS, TABLES, arrays_of, ranked_pairs, tables_of
from gamelens.api.showing import Shown, say
from gamelens.explain import Attribution, Interactions
from gamelens.report.section import Drawings
from gamelens.runs.files import digest, file_digests, to_json
from gamelens.runs.naming import choices_of
from gamelens.runs.store import Contents, Earlier, Request
from gamelens.settings.commands import ExplanationSettings, SurrogateSettings

if TYPE_CHECKING:
    from gamelens.report.plots import Plots


@dataclass(frozen=True)
class Origin:
    """Whose explanation it is, so that a report can tell two agents from two versions of one."""

    agent: str  # its name, without replicate or checkpoint
    place: str | None = None  # stands for the run or the FILE.py:NAME, if it has one
    version: str | None = None  # the digest of the run's agents, or of the log
    digests: Mapping[str, str] = field(default_factory=dict)  # that a folder must share to hold the same explanation
    is_agent: bool = False  # otherwise a model on rows
    source: Callable[[], dict[str, str]] = dict  # the user's files; asked after the work, which may import more

    def given(self, **tables: Array | None) -> Self:
        """With the tables that the user chose, which make it another explanation than the default."""
        digests = {name: digest(table.tobytes()) for name, table in tables.items() if table is not None}
        return replace(self, digests={**self.digests, **digests})

    def about(self, settings: ExplanationSettings, rows: object = None) -> dict[str, Any]:
        choices = choices_of(settings.model_copy(update={"checkpoint": None}), rows, self.is_agent)
        return {"agent": self.agent, "choices": choices, "origin": self.place, "version": self.version}

    def request(self, settings: ExplanationSettings, rows: object, earlier: Earlier, overwrite: bool) -> Request:
        """`rows` counts if it names a file."""
        digests = {**self.digests, **file_digests(rows=rows, background=settings.background)}
        identity, about = settings.model_dump() | {"digests": digests}, {"subject": self.about(settings, rows)}
        return Request(
            kind_of(settings), identity, earlier, overwrite, None, about, TABLES, (rows, settings.background)
        )


def kind_of(settings: ExplanationSettings) -> str:
    return "surrogate" if isinstance(settings, SurrogateSettings) else "explain"


class Explained(Shown):
    """Why an agent or a model acts as it does. Of several outputs one leads, and `output=` asks for another."""

    def __init__(
        self, analysis: Explanation, origin: Origin, settings: ExplanationSettings, rows: object = None
    ) -> None:
        self.analysis, self._origin, self._settings = analysis, origin, settings
        # All that depends on the user's tables and files is settled now, as they may change before this is saved.
        self._given_rows = rows if isinstance(rows, str | Path) else None
        self._index = _labels(analysis, rows)
        analysis.add_response()
        self._saving = origin.request(settings, rows, Earlier.CONFIRMED, overwrite=False)
        self._made = {"made_at": time.time(), "source": origin.source()}
        self.summary = json.loads(to_json(summarise(analysis)))
        self.measure_settling: Callable[[], pd.DataFrame] | None = None

    def __repr__(self) -> str:
        found = self.analysis
        shape = f"{len(found.rows)} rows x {len(self.attribution.feature_names)} features"
        return f"Explained({found.subject}: {found.output}, {shape}, {self.attribution.method})"

    @property
    def attribution(self) -> Attribution:
        """The values with their errors, for every output."""
        return self.analysis.attribution

    @property
    def interactions(self) -> Interactions | None:
        """Each row's pairs and main effects, for every output. A surrogate and a log have none."""
        return self.analysis.interactions

    @property
    def outputs(self) -> list[str]:
        return self.analysis.outputs

    @property
    def rows(self) -> pd.DataFrame:
        """The explained rows, under the index that they had if they came in a data frame."""
        return self.analysis.rows.set_axis(self._index)

    @property
    def background(self) -> pd.DataFrame:
        return self.analysis.background

    @property
    def row_weights(self) -> Array | None:
        """What each row counts for in a mean, or None if they count alike."""
        return self.analysis.row_weights

    @property
    def background_weights(self) -> Array | None:
        return self.analysis.weights

    @property
    def importance(self) -> pd.DataFrame:
        """A row for each feature, the largest first: mean absolute value, its 95% interval, share and direction."""
        return self.importance_for(None)

    def importance_for(self, output: str | None) -> pd.DataFrame:
        return pd.DataFrame(ranked_features(self.analysis, self.analysis.output_named(output))).set_index("feature")

    def strongest_pairs(self, output: str | None = None) -> pd.DataFrame:
        """A row for each pair that interacts, the strongest first: its mean absolute value and mean standard error."""
        return pd.DataFrame(ranked_pairs(self.analysis, self.analysis.output_named(output)), columns=PAIR_COLUMNS)

    def to_frame(self, output: str | None = None) -> pd.DataFrame:
        """The Shapley values: rows x features."""
        own = self.analysis.by_output[self.analysis.output_named(output)]
        return pd.DataFrame(own.values, self._index, list(own.feature_names))

    def what_if(self, values: Mapping[Any, object], *, output: str | None = None) -> pd.DataFrame:
        """What the agent or model itself would do at each combination of `values`, the other inputs being typical.

        A row for each combination. Each output has its mean, `low` and `high` (5% and 95% over the other inputs) and
        the mean's `stderr`. `met` says whether such values really occur, and `share` in what part of the rows.
        """
        found = self.analysis
        return found.asking().at(values, found.outputs if output is None else [found.output_named(output)]).to_frame()

    @cached_property
    def settling(self) -> pd.DataFrame | None:
        """Each feature's importance at each checkpoint, for a direct explanation of a run's final agent."""
        return self.measure_settling() if self.measure_settling else None

    @cached_property
    def plot(self) -> "Plots":
        from gamelens.report.plots import Plots

        return Plots(self.analysis)

    def report(self, file: Path | str, *, overwrite: bool = False) -> Path:
        """Write an interactive report as one offline HTML file."""
        from gamelens.api.reporting import views_of, write_report

        about = self._origin.about(self._settings, self._given_rows)
        settings = json.loads(to_json(self._settings.model_dump()))
        views = views_of(kind_of(self._settings), about, settings, self.summary, self._tables().get)
        path, remarks = write_report(Path(file), self.analysis.subject, views, None, overwrite)
        say(remarks)
        return path

    def contents(self, figures: bool = True) -> Contents:
        return replace(super().contents(figures), about=self._made)

    def _request(self, overwrite: bool) -> Request:
        return replace(self._saving, overwrite=overwrite)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return tables_of(self.analysis) | ({} if self.settling is None else {"settling.csv": self.settling})

    def _other_files(self) -> dict[str, bytes]:
        return arrays_of(self.analysis)

    def _drawings(self) -> Drawings:
        return self.plot.drawings(self.settling)

    def _early_drawings(self) -> Drawings:
        return self.plot.drawings(settling=None)

    def _overview(self) -> pd.DataFrame | None:
        return None if self.summary["constant"] else self.importance[["importance", "ci_low", "ci_high", "share"]]


def _labels(analysis: Explanation, given: object) -> pd.Index:
    positions = analysis.source_rows
    if isinstance(given, pd.DataFrame):
        return (given.index if positions is None else given.index[positions]).copy(deep=True)
    return analysis.rows.index if positions is None else pd.Index(positions)
