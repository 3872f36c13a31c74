"""Results that are tables, sentences and figures: a tournament's, and a comparison's."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from gamelens.api.showing import Shown, say
from gamelens.report.section import Drawings, Section
from gamelens.runs.files import to_json
from gamelens.runs.store import Earlier, Request


class Tabled(Shown):
    def __init__(self, kind: str, settings: dict[str, Any], section: Section, summary: dict[str, Any]) -> None:
        self._kind, self._settings, self._section = kind, settings, section
        self.tables = section.tables  # by name, as in its folder
        self.summary = json.loads(to_json(summary | {"findings": section.findings}))

    def report(self, file: Path | str, *, overwrite: bool = False) -> Path:
        """Write the findings, figures and tables as one offline HTML file."""
        from gamelens.api.documents.source import Source
        from gamelens.api.documents.writing import write_documents

        contents, title = self.contents(), self._kind.capitalize()
        settings = json.loads(to_json(self._settings))
        source = Source(title, self._kind, settings, self.summary, contents.files | contents.awaited())
        path, remarks = write_documents(Path(file), title, [source], overwrite)
        say(remarks)
        return path

    def _request(self, overwrite: bool) -> Request:
        return Request(self._kind, self._settings, Earlier.CONFIRMED, overwrite)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {f"{name}.csv": table for name, table in self.tables.items()}

    def _drawings(self) -> Drawings:
        return self._section.drawings()
