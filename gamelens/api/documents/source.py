"""A result's files, from a folder or from memory, and the figures and tables that a page makes of them."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from gamelens.errors import InputError
from gamelens.report.document import Document, Download, Making, Part, Picture, Table
from gamelens.report.readable import Column, readable
from gamelens.runs.files import to_json
from gamelens.runs.folder import MANIFEST, SUMMARY, RunFolder
from gamelens.runs.tables import from_csv

SETTINGS = "settings.json"
MOST_SETTINGS = 60
# Names stay as they were written, even if they look like numbers.
NAMES = ("entrant", "opponent", "mutant", "resident", "condition", "feature", "measure", "run", "claim")
FIRST_FORMAT = (
    "An earlier gamelens wrote this result, and it is shown as it was. "
    "The changelog lists what has been corrected since."
)


@dataclass
class Source:
    """Remembers which files have a place on the page, so that none goes without."""

    name: str
    kind: str
    settings: dict[str, Any]
    summary: dict[str, Any]
    files: Mapping[str, bytes]
    inputs: dict[str, Any] | None = None  # the digests that a command records
    version: str | None = None
    warnings: list[str] = field(default_factory=list)
    folder: RunFolder | None = None
    _placed: set[str] = field(default_factory=set)

    @classmethod
    def of_folder(cls, folder: RunFolder, name: str) -> "Source":
        if folder.is_manifest_edited:
            raise InputError(
                f"{folder.path / MANIFEST} was changed, so nothing vouches for the files beside it. "
                f"Restore it, or repeat `gamelens {folder.kind}` with --overwrite."
            )
        warnings = []
        if not folder.finished:  # only a study whose jobs failed has got to its end, and has something to show
            if not (folder.kind == "study" and folder.has(SUMMARY) and folder.summary["failed"]):
                folder.require_finished()
            warnings.append("This study is unfinished, as jobs failed. Repeat its command to try them again.")
        summary, files = folder.summary, {}
        for file in folder.manifest["files"]:
            try:
                files[file] = folder.read(file)
            except InputError:
                how = "was changed after gamelens wrote it" if (folder.path / file).exists() else "is missing"
                warnings.append(f"{file} {how}, and is left out.")
        inputs, version = (
            folder.manifest["settings"].get("digests"),
            folder.manifest.get("versions", {}).get("gamelens"),
        )
        return cls(name, folder.kind, folder.settings, summary, files, inputs, version, warnings, folder)

    def frame(self, name: str) -> pd.DataFrame | None:
        content = self.files.get(f"{name}.csv")
        if content is None:
            return None
        header = content.partition(b"\n")[0].decode().split(",")
        return from_csv(content, text=[*NAMES, *(column for column in header if column.startswith("seat_"))])

    def pictures(self, captions: Mapping[str, str]) -> list[Picture]:
        """Those of these that the result has."""
        return [
            Picture(caption, png, self._place(f"{name}.pdf"))
            for name, caption in captions.items()
            if (png := self._place(f"{name}.png"))
        ]

    def tables(
        self,
        captions: Mapping[str, str],
        columns: Mapping[str, Column],
        arranged: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame,
    ) -> list[Table]:
        """Those of these that the result has. They are shown as `arranged`, and saved as they are."""
        return [
            Table(caption, readable(arranged(self.frame(name)), columns), csv)
            for name, caption in captions.items()
            if (csv := self._place(f"{name}.csv"))
        ]

    def document(
        self, kind: str, warnings: Sequence[str], opening: Sequence[str], parts: Sequence[Part], making: tuple[str, str]
    ) -> Document:
        """`making` is the command, and a remark on it."""
        rest = Part(
            "Further results", (), self.pictures(self._unplaced(".png")), self.tables(self._unplaced(".csv"), {})
        )
        filled = [part for part in (*parts, rest) if part.findings or part.pictures or part.tables]
        dated = [FIRST_FORMAT] if self.folder and self.folder.is_first_format else []
        warnings = list(dict.fromkeys([*self.warnings, *warnings, *dated, *self.summary.get("notes", ())]))
        return Document(self.name, kind, warnings, opening, filled, self._making(*making))

    def _place(self, file: str) -> Download | None:
        self._placed.add(file)
        return Download(file, self.files[file]) if file in self.files else None

    def _unplaced(self, suffix: str) -> dict[str, str]:
        names = [file.removesuffix(suffix) for file in self.files if file.endswith(suffix) and file not in self._placed]
        return {name: f"{name}." for name in names}

    def _making(self, command: str, remark: str) -> Making:
        shown: dict[str, str] = {}
        for name, value in self.settings.items():
            entries = (
                {f"{name}: {key}": own for key, own in value.items()} if isinstance(value, dict) else {name: value}
            )
            shown |= {key: _in_words(own) for key, own in entries.items()}
        if len(shown) > MOST_SETTINGS:
            shown = dict(list(shown.items())[:MOST_SETTINGS]) | {f"{len(shown) - MOST_SETTINGS} more": f"in {SETTINGS}"}
        written_by = f" Written by gamelens {self.version}." if self.version else ""
        return Making(command, remark + written_by, shown, Download(SETTINGS, to_json(self.settings)))


def _in_words(setting: object) -> str:
    if setting is None:
        return "default"
    return setting if isinstance(setting, str) else json.dumps(setting, ensure_ascii=False)


def taken(findings: list[str], *phrases: str) -> list[str]:
    """Removes the findings that hold any of these phrases, and returns them."""
    found = [line for line in findings if any(phrase in line for phrase in phrases)]
    findings[:] = [line for line in findings if line not in found]
    return found
