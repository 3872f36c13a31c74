"""Timing that all benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

# A process inherits its parent's peak memory, so commands start from a small one.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(f"{time.perf_counter() - start:5.2f} s {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024:3} MB")
"""


def race(contenders: dict[str, Callable[[], Any]], repeats: int = 5) -> dict[str, float]:
    """Each contender's best time in seconds. They take turns, after one call each to compile and warm up."""
    for contender in contenders.values():
        contender()
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(repeats):
        for name, contender in contenders.items():
            best[name] = min(best[name], timed(contender)[1])
    return best


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    result = function()
    return result, time.perf_counter() - start


def cpu_timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    result = function()
    return result, time.process_time() - start


def command(*arguments: object) -> str:
    """Run a gamelens command to its end, and return its wall time and peak memory."""
    words = [sys.executable, "-m", "gamelens", *map(str, arguments)]
    finished = subprocess.run([sys.executable, "-c", LAUNCHER, *words], capture_output=True, text=True, check=False)
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    return finished.stdout.strip()
