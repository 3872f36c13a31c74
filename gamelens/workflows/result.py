"""What a workflow hands back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gamelens.runs.folder import RunFolder


@dataclass(frozen=True)
class Result:
    folder: Path
    summary: dict[str, Any]  # as in summary.json; its "findings" say it in words
    reused: bool = False  # the folder was already finished, and is unchanged

    @classmethod
    def of(cls, folder: RunFolder, reused: bool = False) -> "Result":
        return cls(folder.path, folder.summary, reused)
