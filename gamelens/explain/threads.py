"""How the cores are shared between rows, BLAS and a model's own threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import TypeVar

from threadpoolctl import threadpool_info, threadpool_limits

from gamelens.explain.models import Model

Found = TypeVar("Found")


def blas_cores() -> int:
    """The threads that BLAS is allowed."""
    return max((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1)


def for_each_row(work: Callable[[int], Found], rows: list[int], model: Model) -> Iterator[Found]:
    """Rows have seeds of their own, so threads change no result. They take the cores that BLAS is allowed."""
    if not rows:
        return
    cores = blas_cores() if model.is_thread_safe else 1
    # Between our products BLAS's threads would spin, on the cores that the others need.
    with threadpool_limits(1, "blas") if cores > 1 or model.may_have_threads else nullcontext():
        if cores == 1:
            yield from map(work, rows)
            return
        threads = ThreadPoolExecutor(cores)
        try:
            yield from threads.map(work, rows)
        finally:
            threads.shutdown(cancel_futures=True)
