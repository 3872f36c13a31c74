"""While a command computes, a second process draws its figures. The command then draws those that are left.

The two share a temporary folder. Whoever first makes a figure's subfolder draws it. A figure that the second process
fails to draw is drawn by the command, so that any error is raised there.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, cast

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gamelens.report.section import Drawings

Files = dict[str, bytes]
DRAWN = "files.pickle"
FIGURES_IN_AN_IMPORT = 6  # the second process draws as many while the command imports matplotlib and draws one
# Not multiprocessing, which would run the main script again. With -P, no file in the current folder hides a library.
WORKER = ("-P", "-m", "gamelens.report.drawing_process")


def claim(folder: Path, batch: int, place: int) -> Path | None:
    """The figure's subfolder, unless the other process has taken it."""
    try:
        (own := folder / f"{batch}-{place}").mkdir()
    except FileExistsError:
        return None
    return own


class SharedDrawing:
    def __init__(self, folder: Path, requests: IO[bytes], replies: IO[bytes]) -> None:
        self._folder, self._requests, self._replies = folder, requests, replies
        self._batches = self._unanswered = 0
        self._waiting: list[tuple[int, Drawings, Files]] = []

    def begin(self, drawings: "Drawings") -> Callable[[], Files]:
        batch, files = self._batches, cast(Files, {})
        self._batches += 1
        self._waiting.append((batch, drawings, files))
        # Cells of a user's own class may not pickle, and the process may have been killed.
        with suppress(pickle.PicklingError, AttributeError, TypeError, OSError):
            (self._folder / str(batch)).write_bytes(pickle.dumps(drawings, pickle.HIGHEST_PROTOCOL))
            self._requests.write(b"%d\n" % batch)
            self._unanswered += 1

        def finish() -> Files:
            self._finish_all()
            return files

        return finish

    def _finish_all(self) -> None:
        jobs = [
            (batch, place, name, draw, files)
            for batch, drawings, files in self._waiting
            for place, (name, draw) in enumerate(drawings.items())
        ]
        untaken = sum(not (self._folder / f"{batch}-{place}").exists() for batch, place, *_ in jobs)
        if "matplotlib" not in sys.modules and untaken <= FIGURES_IN_AN_IMPORT:
            self._await_replies()
        theirs = []
        for batch, place, name, draw, files in jobs:
            if claim(self._folder, batch, place):
                files |= _drawn_here(name, draw)
            else:
                theirs.append((self._folder / f"{batch}-{place}" / DRAWN, name, draw, files))
        if theirs:
            self._await_replies()
        for drawn, name, draw, files in theirs:
            files |= pickle.loads(drawn.read_bytes()) if drawn.exists() else _drawn_here(name, draw)
            drawn.unlink(missing_ok=True)
        self._waiting.clear()

    def _await_replies(self) -> None:
        """One comes for each batch that was sent, or at once if the process has died."""
        for _ in range(self._unanswered):
            self._replies.readline()
        self._unanswered = 0


def _drawn_here(name: str, draw: Callable[[], "Figure"]) -> Files:
    import matplotlib as mpl

    from gamelens.report.rendering import as_files

    with mpl.rc_context(mpl.rcParamsOrig):  # as in the other process, whatever a user's file has set here
        return as_files(name, draw())


_shared: ContextVar[SharedDrawing | None] = ContextVar("shared drawing", default=None)


def begin_figures(drawings: "Drawings") -> Callable[[], Files]:
    """Returns the function that gives each figure as PNG and PDF."""
    if not drawings:
        return dict
    if shared := _shared.get():
        return shared.begin(drawings)
    from gamelens.report.rendering import as_files

    files = {file: content for name, draw in drawings.items() for file, content in as_files(name, draw()).items()}
    return lambda: files


@contextmanager
def second_core() -> Iterator[None]:
    """Enter it early, so that the two processes import their libraries at the same time."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if cores == 1 or os.environ.get("OMP_NUM_THREADS") == "1":
        yield
        return
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"}
    with (
        TemporaryDirectory(prefix="gamelens-") as folder,
        subprocess.Popen(
            [sys.executable, *WORKER, folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the command to answer
        ) as process,
    ):
        token = _shared.set(
            SharedDrawing(Path(folder), cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout))
        )
        try:
            yield
        finally:
            _shared.reset(token)
            process.kill()
