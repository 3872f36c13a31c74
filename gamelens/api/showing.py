"""What all results share: a summary in a notebook, figures, and a folder."""

import html
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from gamelens.report.second_core import begin_figures
from gamelens.report.section import Drawings
from gamelens.runs.store import Contents, Request, Result, store
from gamelens.runs.tables import to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN = 10  # rows of a table, in a notebook


class Shown(ABC):
    summary: dict[str, Any]  # as summary.json holds it

    @property
    def findings(self) -> list[str]:
        return self.summary["findings"]

    def figures(self) -> dict[str, "Figure"]:
        """Every figure that `save` would write, by name."""
        return {name: draw() for name, draw in self._drawings().items()}

    def save(self, folder: Path | str, *, overwrite: bool = False, figures: bool = True) -> Path:
        """Write the folder that the command writes. One that holds another result needs `overwrite`."""
        result = self.store_in(folder, overwrite, figures)
        say(result.remarks)
        return result.folder

    def saved_to(self, out: Path | str | None, overwrite: bool) -> Self:
        if out is not None:
            self.save(out, overwrite=overwrite)
        return self

    def store_in(self, folder: Path | str, overwrite: bool, figures: bool) -> Result:
        return store(folder, self._request(overwrite), lambda _: self.contents(figures))

    def contents(self, figures: bool = True) -> Contents:
        if not figures:
            return Contents(self._files(), self.summary)
        first = begin_figures(early := self._early_drawings())
        files = self._files()
        rest = begin_figures({name: draw for name, draw in self._drawings().items() if name not in early})
        return Contents(files, self.summary, awaited=lambda: first() | rest())

    def _files(self) -> dict[str, bytes]:
        return {name: to_csv(table) for name, table in self._tables().items()} | self._other_files()

    def _repr_html_(self) -> str:
        first, *rest = (html.escape(line) for line in dict.fromkeys([*self.findings, *self.summary.get("notes", ())]))
        table = self._overview()
        shown = "" if table is None else table.head(MOST_SHOWN).to_html(float_format="{:.4g}".format)
        # The class keeps a notebook from reading a name between dollar signs as mathematics.
        lines = "".join(f"<li>{line}</li>" for line in rest)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{first}</b></p><ul>{lines}</ul>{shown}</div>'

    @abstractmethod
    def _request(self, overwrite: bool) -> Request: ...

    @abstractmethod
    def _tables(self) -> Mapping[str, pd.DataFrame]:
        """By the name of their file."""

    @abstractmethod
    def _drawings(self) -> Drawings: ...

    def _early_drawings(self) -> Drawings:
        """Those that a second process can draw while a slow table is computed."""
        return {}

    def _other_files(self) -> dict[str, bytes]:
        return {}

    def _overview(self) -> pd.DataFrame | None:
        return None


def say(remarks: tuple[str, ...]) -> None:
    """What a command prints about its folder reaches a Python caller as a warning."""
    for remark in remarks:
        warnings.warn(remark, stacklevel=3)
