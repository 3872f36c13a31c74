"""Errors from users' files and code, as one clear message."""

from collections.abc import Iterator
from contextlib import contextmanager

from gamelens.errors import InputError

LONGEST_CAUSE = 300


def cause(error: Exception) -> str:
    text = str(error).strip()
    if "Traceback" in text:  # TorchScript's errors end with the real one
        text = text.splitlines()[-1]
    return f"{type(error).__name__}: {' '.join(text.split())[:LONGEST_CAUSE]}"


@contextmanager
def failing_as(message: str) -> Iterator[None]:
    """Unpickling, and running a user's network, can raise anything."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{message} ({cause(error)})") from error


def recurrent(name: str, sign: str) -> InputError:
    return InputError(
        f"{name} is recurrent ({sign}). Recurrent policies are not supported: "
        "their actions depend on a memory that the observation does not show."
    )
