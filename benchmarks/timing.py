"""Timing that all benchmarks share."""

import time
from collections.abc import Callable
from typing import Any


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
