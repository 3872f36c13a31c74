"""Compiling a function with numba."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(**options: object) -> Callable[[Callable], Any]:
    """`numba.njit`, releasing the GIL. The compiled code is kept on disk, if numba has somewhere to write."""

    def compiled(function: Callable) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # a read-only install and home: each process compiles for itself
            return numba.njit(nogil=True, **options)(function)

    return compiled
