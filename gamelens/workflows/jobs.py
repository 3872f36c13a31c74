"""The units of a study's work. Each takes and returns plain data, so that workers need no shared disk."""

import json
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from gamelens.runs.files import digest, to_json, write_whole
from gamelens.workflows.evolve import evolve
from gamelens.workflows.train import train

Files = dict[str, bytes]
Reading = tuple[str, str | None, int | None, float]  # measure, feature, step, value

# Thread limits belong to the whole process, so a worker with several threads still runs one job at a time.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Training:
    command: str  # "evolve" or "train"
    settings: dict[str, Any]  # in full, with the seed
    game: tuple[str, bytes, Any] | None = None  # a user's FILE.py:NAME, the file's content, and its digests

    @property
    def seed(self) -> int:
        return self.settings["seed" if self.command == "evolve" else "random_seed"]

    @property
    def key(self) -> str:
        return f"{self.command}-{_digest(self.settings, self.game and self.game[2])}-seed-{self.seed}"

    def run(self, scratch: Path, files: Files) -> Files:
        out, options = scratch / "run", {}
        if self.game:
            write_whole(scratch / self.game[0].rpartition(":")[0], self.game[1])
            options["game"] = str(scratch / self.game[0])
        (evolve if self.command == "evolve" else train)(self.settings, out, figures=False, **options)  # type: ignore[arg-type]
        return {file.relative_to(out).as_posix(): file.read_bytes() for file in out.rglob("*") if file.is_file()}


@dataclass(frozen=True)
class Measurement:
    training: Training
    function: Callable[..., list[Reading]]  # of a run folder, the seed and the arguments
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.training.key}-{self.function.__name__}-{_digest(self.arguments)}"

    def run(self, scratch: Path, files: Files) -> list[Reading]:
        for name, content in files.items():
            write_whole(scratch / name, content)
        return json.loads(to_json(self.function(scratch, self.training.seed, **self.arguments)))


def attempt(job: Training | Measurement, files: Files) -> tuple[str, Any, str | None]:
    """The job's key, and its result or why it failed. A failure must not take the other jobs with it."""
    try:
        with _ONE_AT_A_TIME, threadpool_limits(1), tempfile.TemporaryDirectory(prefix="gamelens-") as scratch:
            return job.key, job.run(Path(scratch), files), None
    except Exception as error:
        return job.key, None, f"{type(error).__name__}: {error}"


def _digest(*parts: Any) -> str:
    return digest(to_json([version("gamelens"), *parts]))[:10]
