"""Which of a study's jobs remain, and the keeping of each result as it arrives."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from gamelens.aliases import Progress
from gamelens.api.run import Run
from gamelens.errors import InputError
from gamelens.runs.files import to_json, write_whole
from gamelens.runs.trained import Trained, read_trained
from gamelens.runs.user_code import UserCode
from gamelens.studies.jobs import Measurement, Reading, TrainingJob, in_memory
from gamelens.studies.workers import Calls, Workers


class Workshop:
    """The finished jobs of all studies under one folder. Work that several share is done once."""

    def __init__(self, path: Path, code: UserCode) -> None:
        self.path, self._code = path, code
        self.failures: dict[str, str] = {}
        self.remarks: list[str] = []

    def folder(self, training: TrainingJob) -> Path:
        return self.path / "runs" / training.key

    def trained(self, training: TrainingJob) -> Trained | None:
        """None if the run is missing, unfinished, damaged, or of a game whose source has changed."""
        with suppress(InputError):
            run = in_memory(read_trained(self.folder(training)))
            if run.source and self._code.changed_since(run.source):
                return None
            self._code.include(run.source or {})
            return run
        return None

    def readings(self, measurement: Measurement) -> list[Reading] | None:
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self._file(measurement.key).read_bytes())
        return None

    def complete(self, measurements: Sequence[Measurement], again: bool, workers: Workers, progress: Progress) -> None:
        """With `again`, no earlier job on a user's game counts."""
        trainings = {own.training.key: own.training for own in measurements}
        untrained = {key: job for key, job in trainings.items() if (again and job.game) or self.trained(job) is None}
        for own in measurements:
            if own.training.key in untrained:
                self._file(own.key).unlink(missing_ok=True)

        def keep_run(key: str, trained: Trained) -> None:
            self.remarks += Run(trained).store_in(self.folder(untrained[key]), overwrite=True, figures=False).remarks

        def keep_readings(key: str, readings: list[Reading]) -> None:
            write_whole(self._file(key), to_json(readings))

        def run(task: str, total: int, calls: Calls, keep: Callable) -> None:
            for done, (key, result, failure) in enumerate(workers(calls) if total else (), 1):
                if failure is None:
                    keep(key, result)
                else:
                    self.failures[key] = failure
                progress(task, done, total)

        run("Training", len(untrained), ((job, None) for job in untrained.values()), keep_run)
        unmeasured = {
            own.key: own for own in measurements if own.training.key not in self.failures and self.readings(own) is None
        }
        calls = ((job, self.trained(job.training)) for job in unmeasured.values())
        run("Measuring", len(unmeasured), calls, keep_readings)

    def _file(self, key: str) -> Path:
        return self.path / "measures" / f"{key}.json"
