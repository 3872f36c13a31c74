"""Type aliases that every package shares."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Seed = int | np.random.SeedSequence | np.random.Generator

# Called with what is being done, the steps finished and the steps in all.
Progress = Callable[[str, int, int], None]


def no_progress(task: str, done: int, total: int) -> None:
    """The default for callers that show no progress."""
