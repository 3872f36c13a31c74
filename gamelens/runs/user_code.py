"""Objects from a user's own file, named as FILE.py:NAME. Only a command's flags lead here, never a saved file."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

from gamelens.errors import InputError
from gamelens.runs.files import digest


def split_reference(reference: str) -> tuple[Path, str]:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name:
        raise InputError(f"Expected FILE.py:NAME, not {reference!r}.")
    if not Path(file).is_file():
        raise InputError(f"There is no file {file}.")
    return Path(file), name


def reference_digest(reference: str) -> str:
    return digest(split_reference(reference)[0].read_bytes())


def load_reference(reference: str) -> Any:
    file, name = split_reference(reference)
    # One module for each version of the file, so that a game and an agent from it share its classes.
    module_name = f"gamelens_user_{digest(bytes(file.resolve()) + file.read_bytes())}"
    if module_name not in sys.modules:
        specification = importlib.util.spec_from_file_location(module_name, file)
        assert specification is not None
        module = sys.modules[module_name] = importlib.util.module_from_spec(specification)
        sys.path.append(str(file.resolve().parent))  # it may import its neighbours
        try:
            # Compiled afresh: Python's cache would miss an edit made within the same second.
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[module_name]
            raise InputError(f"{file} failed while loading: {type(error).__name__}: {error}") from error
    try:
        return getattr(sys.modules[module_name], name)
    except AttributeError:
        raise InputError(f"{file} defines no {name!r}.") from None
