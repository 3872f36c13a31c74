"""Run jobs through joblib, on local processes or a Dask cluster, and keep each result as it arrives."""

import json
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import joblib

from gamelens.aliases import Progress
from gamelens.errors import InputError
from gamelens.runs.files import to_json, write_whole
from gamelens.runs.folder import MANIFEST, RunFolder
from gamelens.workflows.jobs import Files, Measurement, Reading, Training, attempt

SCHEDULER_SECONDS, WORKER_SECONDS = 5, 30


@contextmanager
def backend(workers: int | None, scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        with joblib.parallel_config("loky", n_jobs=workers or -1, inner_max_num_threads=1), warnings.catch_warnings():
            # joblib takes a late import of torch for a leak, and replaces the worker between jobs. No work is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install gamelens with its extra "cluster".') from None
    try:
        client = Client(scheduler, timeout=SCHEDULER_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {str(error).splitlines()[0]}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {scheduler} has no workers.") from None
        with joblib.parallel_config("dask", n_jobs=-1):
            yield


class Workshop:
    """The finished jobs of all studies under one folder. Work that several share is done once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.failures: dict[str, str] = {}

    def folder(self, training: Training) -> Path:
        return self.path / "runs" / training.key

    def files(self, training: Training) -> Files | None:
        """The whole run, or None if it is missing, unfinished or damaged."""
        with suppress(InputError):
            run = RunFolder(self.folder(training))
            run.require_finished()
            return {name: run.read(name) for name in (*run.manifest["files"], MANIFEST)}
        return None

    def readings(self, measurement: Measurement) -> list[Reading] | None:
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self._file(measurement.key).read_bytes())
        return None

    def complete(self, trainings: Sequence[Training], measurements: Sequence[Measurement], progress: Progress) -> None:
        def keep_run(key: str, files: Files) -> None:
            for name in sorted(files, key=MANIFEST.__eq__):  # the manifest last: it says that the run is whole
                write_whole(self.path / "runs" / key / name, files[name])

        untrained = {job.key: job for job in trainings if self.files(job) is None}
        self._run("Training", untrained, lambda job: {}, keep_run, progress)
        unmeasured = {
            m.key: m for m in measurements if m.training.key not in self.failures and self.readings(m) is None
        }
        self._run(
            "Measuring",
            unmeasured,
            lambda job: self.files(job.training),
            lambda key, rows: write_whole(self._file(key), to_json(rows)),
            progress,
        )

    def _run(self, task: str, jobs: dict[str, Any], inputs: Callable, keep: Callable, progress: Progress) -> None:
        waiting = set(jobs)
        calls = (joblib.delayed(attempt)(job, inputs(job)) for job in jobs.values())
        try:
            for key, result, failure in (
                joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls) if jobs else ()
            ):
                if failure is None:
                    keep(key, result)
                else:
                    self.failures[key] = failure
                waiting.remove(key)
                progress(task, len(jobs) - len(waiting), len(jobs))
        except Exception as error:
            if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":
                raise
            self.failures |= dict.fromkeys(waiting, "a worker process died, perhaps for lack of memory")

    def _file(self, key: str) -> Path:
        return self.path / "measures" / f"{key}.json"
