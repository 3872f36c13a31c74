"""Workers that die, on this machine and in a Dask cluster on the loopback address."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass

import psutil
import pytest
from distributed import LocalCluster

from gamelens.studies import workers
from gamelens.studies.workers import DIED, workers_for
from tests.workflows.sweeps import results_of, write_sweep

KILLED_COMMAND = """
import time
from gamelens.studies.workers import workers_for

class Job:
    key = "long"

    def run(self, given):
        print("running", flush=True)
        time.sleep(600)

with workers_for(2, None) as run:
    list(run([(Job(), None)]))
"""


def calls(*keys):
    @dataclass
    class Job:  # a local class travels to the workers whole
        key: str

        def run(self, given):
            if self.key == "fatal":
                os._exit(1)
            if self.key == "elsewhere":
                self.key = "another key"
                raise ValueError
            return os.getpid()

    return [(Job(key), None) for key in keys]


def failures(outcomes):
    return {own.key: own.failure for own in outcomes}


@pytest.fixture
def cluster():
    with ExitStack() as stack:

        def start(retries=0, **options):
            local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
            made = LocalCluster(
                threads_per_worker=1, scheduler_kwargs={"allowed_failures": retries}, **local, **options
            )
            return stack.enter_context(made)

        yield start


def test_a_job_that_kills_its_process_fails_alone():
    with workers_for(2, None) as run:
        assert failures(run(calls("fatal", "a", "b", "elsewhere", "c"))) == {
            "fatal": DIED,
            "elsewhere": "its worker has another version of gamelens",
        } | dict.fromkeys("abc")


def test_one_dask_worker_does_all_the_work_and_a_job_that_kills_it_fails_alone(cluster, tmp_path):
    address = cluster(n_workers=1).scheduler_address
    with workers_for(None, address) as run:
        outcomes = list(run(calls("fatal", "a", "b")))
    assert failures(outcomes) == {"fatal": DIED, "a": None, "b": None}
    assert os.getpid() not in [own.result for own in outcomes]
    sweep = write_sweep(tmp_path, seeds=1)
    assert results_of(sweep, tmp_path / "there", scheduler=address) == results_of(sweep, tmp_path / "here", workers=1)


def test_a_cluster_that_loses_one_of_its_workers_loses_no_job(cluster):
    own = cluster(retries=3, n_workers=2, processes=False, protocol="tcp")
    with workers_for(None, own.scheduler_address) as run:
        outcomes = run(calls(*"abcdef"))
        first = next(outcomes)
        own.sync(own.workers[0].close)
        assert failures([first, *outcomes]) == dict.fromkeys("abcdef")


@pytest.mark.parametrize(("lost", "reason"), [("workers", "has no workers"), ("scheduler", "no longer answers")])
def test_losing_the_cluster_fails_the_remaining_jobs(cluster, monkeypatch, lost, reason):
    monkeypatch.setattr(workers, "WORKER_SECONDS", 0.5)
    own = cluster(n_workers=1, processes=False, protocol="tcp")
    with workers_for(None, own.scheduler_address) as run:
        outcomes = run(calls("a", "b", "c"))
        assert next(outcomes).failure is None
        if lost == "scheduler":
            own.close()
        else:
            own.sync(own.workers[0].close)
        assert [reason in own.failure for own in outcomes] == [True, True]


def test_workers_end_with_a_killed_command():
    with subprocess.Popen([sys.executable, "-c", KILLED_COMMAND], stdout=subprocess.PIPE) as command:
        assert command.stdout.readline() == b"running\n"
        children = psutil.Process(command.pid).children()
        command.kill()
    deadline = time.monotonic() + 60
    while (
        alive := [own for own in children if own.is_running() and own.status() != "zombie"]
    ) and time.monotonic() < deadline:
        time.sleep(0.1)
    for own in alive:
        own.kill()
    assert children
    assert not alive
