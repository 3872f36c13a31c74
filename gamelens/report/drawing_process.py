"""The second process of `second_core`. It reads the number of each batch, and writes a line when it is through."""

import os
import pickle
import shutil
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from gamelens.report.second_core import DRAWN, claim
from gamelens.start_up import importing

LIBRARIES = {"gamelens", "numpy", "pandas", "pyarrow", *sys.stdlib_module_names}


class LibraryUnpickler(pickle.Unpickler):
    """A user's module must not run a second time, so figures that need one are left to the command."""

    def find_class(self, module: str, name: str) -> object:
        if module.partition(".")[0] not in LIBRARIES:
            raise pickle.UnpicklingError(module)
        return super().find_class(module, name)


def serve(folder: Path) -> None:
    with importing():
        from gamelens.report.rendering import as_files
        from gamelens.report.style import new_figure, styled

        import_module("gamelens.report.plots")
        # The first figure loads fonts and more modules, which can be done while the command still computes.
        figure = styled(new_figure)(2, 2, "A title", "A caption.")
        figure.add_subplot().scatter([0], [0])
        as_files("", figure)
    for batch in map(int, sys.stdin):
        drawings = {}
        with suppress(Exception), (folder / str(batch)).open("rb") as file:
            drawings = LibraryUnpickler(file).load()
        for place, (name, draw) in enumerate(drawings.items()):
            if own := claim(folder, batch, place):
                with suppress(Exception):  # the command then draws it, and reports the error
                    (own / "partial").write_bytes(pickle.dumps(as_files(name, draw())))
                    (own / "partial").rename(own / DRAWN)
        os.write(sys.stdout.fileno(), b"\n")


if __name__ == "__main__":
    with suppress(OSError, KeyboardInterrupt):
        serve(Path(sys.argv[1]))
    shutil.rmtree(sys.argv[1], ignore_errors=True)  # the pipes have closed, so the command was killed
