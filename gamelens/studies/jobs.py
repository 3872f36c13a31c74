"""The units of a study's work. Each takes and returns plain data, so that workers need no shared disk."""

import json
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from gamelens.api.own import ChosenGame, choose_game
from gamelens.api.run import Run
from gamelens.api.training import Training
from gamelens.runs.files import digest, to_json, write_whole
from gamelens.runs.folder import FORMAT_VERSION
from gamelens.runs.trained import Trained
from gamelens.runs.user_code import UserCode, split_reference

Reading = tuple[str, str | None, int | None, float]  # measure, feature, step, value

VERSION = version("gamelens")
# Thread limits belong to the whole process, so a worker with several threads still runs one job at a time.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class OwnGame:
    """A user's game as a worker gets it."""

    reference: str  # FILE.py:NAME
    version: str
    files: dict[str, bytes] | None  # it and the files beside it that it needs, for workers on other machines

    @classmethod
    def of(cls, reference: str, code: UserCode, travels: bool) -> "OwnGame":
        file, name = split_reference(reference)
        beside = [path for path in code.listed() if not path.startswith("..")]
        files = {path: (file.resolve().parent / path).read_bytes() for path in beside} if travels else None
        return cls(f"{file.resolve()}:{name}", code.version, files)

    def load(self, code: UserCode, scratch: Path) -> ChosenGame:
        for name, content in (self.files or {}).items():
            write_whole(scratch / name, content)
        return choose_game(str(scratch / Path(self.reference).name) if self.files else self.reference, code)


@dataclass(frozen=True)
class TrainingJob:
    command: str  # "evolve" or "train"
    settings: dict[str, Any]  # in full, with the seed
    seed: int
    scenario: str
    game: OwnGame | None = None

    @property
    def key(self) -> str:
        return f"{self.command}-{_digest(self.settings, self.game and self.game.version)}-seed-{self.seed}"

    def run(self, _: None) -> Trained:
        with UserCode() as code, tempfile.TemporaryDirectory(prefix="gamelens-") as scratch:
            chosen = self.game.load(code, Path(scratch)) if self.game else choose_game(self.scenario, code)
            return Training.prepared(self.command, chosen, self.settings, {}).run().trained


@dataclass(frozen=True)
class Measurement:
    training: TrainingJob
    function: Callable[..., list[Reading]]  # of a Run and the arguments
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.training.key}-{self.function.__name__}-{_digest(self.arguments)}"

    def run(self, trained: Trained) -> list[Reading]:
        return json.loads(to_json(self.function(Run(trained), **self.arguments)))


def in_memory(trained: Trained) -> Trained:
    """A saved run, read whole."""
    return replace(trained, weights=dict(trained.weights), table=trained.metrics, path=None)


Job = TrainingJob | Measurement


class Outcome(NamedTuple):
    key: str
    result: Trained | list[Reading] | None = None
    failure: str | None = None


def attempt(job: Job, given: Any) -> Outcome:
    """A failure must not take the other jobs with it."""
    try:
        with _ONE_AT_A_TIME, threadpool_limits(1):
            return Outcome(job.key, job.run(given))
    except Exception as error:
        return Outcome(job.key, failure=f"{type(error).__name__}: {error}")


def _digest(*parts: object) -> str:
    return digest(to_json([VERSION, FORMAT_VERSION, *parts]))[:10]
