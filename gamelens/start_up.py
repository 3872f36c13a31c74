"""Importing a command's libraries quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 100_000  # from then on, since numba and matplotlib import much of themselves later


@contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects that last, which the collector would search again and again, and once more at exit.

    No user's code may run in here: a file that it left open would then never be flushed.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
