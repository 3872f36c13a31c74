"""A training run as plain data, and its checkpoints and weights in a folder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gamelens.aliases import Arrays
from gamelens.errors import InputError
from gamelens.runs.files import to_npz
from gamelens.runs.folder import RunFolder
from gamelens.runs.store import Output
from gamelens.runs.tables import from_csv

METRICS = "metrics.csv"
GAME_FILE = "game_file"  # in a manifest, in place of a `source` that is not known whole


class Place(NamedTuple):
    agent: int
    run: int = 0  # the replicate
    checkpoint: int | None = None  # None for the final agents

    @property
    def file(self) -> str:
        return f"{_folder(self.run, self.checkpoint)}/agent_{self.agent}.npz"


@dataclass(frozen=True)
class Checkpoint:
    run: int
    number: int
    agents: list[Arrays]
    state: Arrays  # all else that training needs to go on from here, and to give `metrics` again
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)  # since the checkpoint before


@dataclass(frozen=True)
class Trained:
    kind: str  # the command that trains such runs
    scenario: str | None  # None in format 1
    settings: dict[str, Any]
    summary: dict[str, Any]
    weights: Mapping[Place, Arrays]
    table: pd.DataFrame | RunFolder  # the metrics, or where to read them
    source: dict[str, str] | None = None  # the digests of a user's game, if it came from a file
    path: Path | None = None
    lists_imports: bool = True  # in `source`. Format 1 recorded only the game's own file.

    @property
    def source_entry(self) -> dict[str, object]:
        """For its manifest."""
        return {"source" if self.lists_imports else GAME_FILE: self.source} if self.source else {}

    @property
    def versions_entry(self) -> dict[str, Any]:
        """For the manifest of a copy, whose agents are still the work of the versions that trained them."""
        return {"versions": self.table.manifest.get("versions", {})} if isinstance(self.table, RunFolder) else {}

    @property
    def written_by(self) -> str | None:
        """The version of gamelens."""
        return self.versions_entry["versions"].get("gamelens") if self.versions_entry else version("gamelens")

    @property
    def metrics(self) -> pd.DataFrame:
        return from_csv(self.table.read(METRICS)) if isinstance(self.table, RunFolder) else self.table


def read_trained(path: Path | str) -> Trained:
    """Weights and metrics are read when they are needed."""
    folder = RunFolder(path)
    if folder.kind not in ("evolve", "train"):
        raise InputError(f"{path} holds results of `gamelens {folder.kind}`, not trained agents.")
    folder.require_finished()
    manifest, summary = folder.manifest, folder.summary
    weights = _SavedWeights(folder, summary)
    scenario, source = manifest.get("scenario"), manifest.get("source") or manifest.get(GAME_FILE)
    if folder.is_first_format and (main := manifest["settings"].get("digests", {}).get("the game's file")):
        source = {folder.settings["game"].rpartition(":")[0]: main}
    lists_imports = "source" in manifest
    return Trained(folder.kind, scenario, folder.settings, summary, weights, folder, source, folder.path, lists_imports)


def write_checkpoint(folder: Output, checkpoint: Checkpoint) -> None:
    run, number = checkpoint.run, checkpoint.number
    files = {Place(k, run, number).file: to_npz(arrays) for k, arrays in enumerate(checkpoint.agents)}
    folder.write(files | {_state_file(run, number): to_npz(checkpoint.state)}, scratch=[_state_file(run, number)])


def read_checkpoints(folder: Output, run: int, numbers: Sequence[int], agents: int) -> Iterator[Checkpoint]:
    """Those that an interrupted run left, up to the first that is missing or damaged."""
    for number in numbers if folder.may_resume else ():
        names = [*(Place(k, run, number).file for k in range(agents)), _state_file(run, number)]
        if not all(map(folder.has, names)):
            return
        try:
            *weights, state = map(folder.arrays, names)
        except InputError:
            return
        yield Checkpoint(run, number, weights, state)


def _folder(run: int, checkpoint: int | None) -> str:
    replicate = f"/run_{run}" if run else ""
    return f"agents{replicate}" if checkpoint is None else f"agents{replicate}/checkpoint_{checkpoint}"


def _state_file(run: int, checkpoint: int) -> str:
    return f"{_folder(run, checkpoint)}/search.npz"


class _SavedWeights(Mapping[Place, Arrays]):
    def __init__(self, folder: RunFolder, summary: dict[str, Any]) -> None:
        self._folder, self._agents, self._runs = folder, len(summary["agents"]), summary.get("runs", 1)
        self._checkpoints = [*summary["checkpoints"], None]

    def __getitem__(self, place: Place) -> Arrays:
        return self._folder.arrays(place.file)

    def __iter__(self) -> Iterator[Place]:
        runs, agents = range(self._runs), range(self._agents)
        return (Place(agent, run, number) for run in runs for number in self._checkpoints for agent in agents)

    def __len__(self) -> int:
        return self._runs * len(self._checkpoints) * self._agents
