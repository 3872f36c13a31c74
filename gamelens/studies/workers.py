"""Where a study's jobs run: in this process, in local ones or on a Dask cluster. A worker has one job at a time."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import islice

import joblib
from joblib.externals.loky import ProcessPoolExecutor

from gamelens.errors import InputError
from gamelens.runs.trained import Trained
from gamelens.studies.jobs import Job, Outcome, attempt

SCHEDULER_SECONDS, WORKER_SECONDS = 5, 30  # to wait for each
POLL_SECONDS = 1
DIED = "its worker process died, perhaps for lack of memory"

Calls = Iterable[tuple[Job, Trained | None]]
Workers = Callable[[Calls], Iterator[Outcome]]


def workers_for(count: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    if scheduler is not None:
        return _cluster(scheduler)
    cores = joblib.cpu_count()
    if (count or cores) == 1:
        return nullcontext(lambda calls: (attempt(*call) for call in calls))
    return _processes(min(count or cores, cores))  # more would only take memory


class NoWorkersError(Exception):
    pass


def _share_out(submit: Callable[..., Future], count: Callable[[], int], calls: Calls) -> Iterator[Outcome]:
    """Outcomes as they arrive. Nothing queues on a worker, so its death is blamed on the one job that it had."""
    waiting, running = iter(calls), dict[Future, str]()
    try:
        while True:
            for job, given in islice(waiting, max(count() - len(running), 0)):
                running[submit(attempt, job, given)] = job.key
            if not running:
                return
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                yield _outcome(running.pop(future), future)
    except NoWorkersError as error:
        yield from (Outcome(key, failure=f"this job was running, and now {error}") for key in running.values())
        yield from (Outcome(job.key, failure=str(error)) for job, _ in waiting)


def _outcome(key: str, future: Future) -> Outcome:
    if future.cancelled():
        return Outcome(key, failure="the cluster cancelled it")
    if error := future.exception():
        has_died = isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"
        return Outcome(key, failure=DIED if has_died else f"{type(error).__name__}: {error}")
    if future.result().key != key:  # which depends on the version
        return Outcome(key, failure="its worker has another version of gamelens")
    return future.result()


@contextmanager
def _processes(count: int) -> Iterator[Workers]:
    # A pool for each process, since one death breaks a whole pool.
    latest: dict[ProcessPoolExecutor, Future] = {}

    def submit(*call: object) -> Future:
        for broken in [pool for pool, future in latest.items() if future.done() and future.exception()]:
            broken.shutdown(kill_workers=True)
            del latest[broken]
        pool = next((pool for pool, future in latest.items() if future.done()), None) or ProcessPoolExecutor(
            1, initializer=_end_with, initargs=(os.getpid(),), env={"OMP_NUM_THREADS": "1"}
        )
        latest[pool] = pool.submit(*call)
        return latest[pool]

    with warnings.catch_warnings():
        # loky takes a late import of torch for a leak, and replaces the worker between jobs. No work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        try:
            yield partial(_share_out, submit, lambda: count)
        finally:
            for pool in latest:
                pool.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """A worker whose command was killed would otherwise wait for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(scheduler: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install gamelens with its extra "cluster".') from None
    try:
        client = Client(scheduler, timeout=SCHEDULER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {str(error).splitlines()[0]}") from None

    def count() -> int:
        """Dask keeps a job for as long as it has no worker, and says nothing."""
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
            return len(client.nthreads()) or 1
        except TimeoutError:
            raise NoWorkersError(f"the Dask scheduler at {scheduler} has no workers") from None
        except (OSError, RuntimeError, AttributeError):
            raise NoWorkersError(f"the Dask scheduler at {scheduler} no longer answers") from None

    with client:
        try:
            count()
        except NoWorkersError as error:
            raise InputError(f"The study cannot start: {error}.") from None
        executor: Executor = client.get_executor(pure=False)
        yield partial(_share_out, executor.submit, count)
