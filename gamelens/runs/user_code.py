"""Users' own code, named as FILE.py:NAME. Only an argument or a flag leads here, never a saved file."""

import builtins
import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any, Self

from gamelens.errors import InputError
from gamelens.runs.files import digest, file_digest
from gamelens.runs.user_modules import MODULE_PREFIX, Imports, is_library, is_users

_open_sessions: list["UserCode"] = []


def is_reference(value: object) -> bool:
    return isinstance(value, str) and ".py:" in value


def split_reference(reference: str) -> tuple[Path, str]:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name:
        raise InputError(f"Expected FILE.py:NAME, not {reference!r}.")
    if not Path(file).is_file():
        raise InputError(f"There is no file {file}.")
    return Path(file), name


def name_in(label: str) -> str:
    """The NAME of FILE.py:NAME, or a name that stands alone."""
    return label.rpartition(":")[2]


def differ(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    """Whether two results of `UserCode.listed` are of different versions. Either may have imported more files."""
    if not first or not second:
        return False
    mains = [next(iter(listed.values())) for listed in (first, second)]
    return mains[0] != mains[1] or any(first[name] != second[name] for name in first.keys() & second.keys())


class UserCode:
    """While this is open, users' files load as they would in a new process, whatever this one has imported before.

    It keeps the digest of every source file of theirs that is imported, and of the data files that such code opens
    beside it or under the working folder. Installed libraries are no part of it.

    Opened again, it brings its own modules back. An import statement in one of them opens it by itself.
    """

    def __init__(self) -> None:
        self.files: dict[Path, str] = {}
        self._checked: dict[Path, str] = {}  # files that were compared with a run's before they were imported
        self._modules: dict[Path, ModuleType] = {}
        self._folders: list[str] = []
        self._own = Imports()
        self._hidden: list[Imports | None] = []  # for each `with`: what it put aside, if anything
        self._imported: dict[tuple[object, ...], ModuleType] = {}

    def __enter__(self) -> Self:
        self._hidden.append(None)
        if self._modules:
            self._open()
        return self

    def __exit__(self, *error: object) -> None:
        if (hidden := self._hidden.pop()) is not None:
            _open_sessions.pop()
            sys.meta_path.remove(self)
            self._own = hidden.swap_in()

    def __reduce__(self) -> tuple[object, ...]:
        """Modules cannot be pickled, so a copy has only their digests."""
        return UserCode, (), {"files": self.files}

    def load(self, reference: str) -> Any:
        """A file runs once, so that a game and an agent from it share its classes."""
        file, name = split_reference(reference)
        if file.resolve() not in self._modules:
            self._run(file)
        try:
            return getattr(self._modules[file.resolve()], name)
        except AttributeError:
            raise InputError(f"{file} defines no {name!r}.") from None

    @property
    def version(self) -> str:
        """Changes when any of the files does. Empty if there are none."""
        return digest(repr(sorted(self.files.values())).encode()) if self.files else ""

    def listed(self, main: Path | None = None) -> dict[str, str]:
        """The digests by path from the folder of `main`, by default the first file. That file comes first."""
        if not self.files:
            return {}
        main = main.resolve() if main else next(iter(self.files))
        files = {main: self.files[main]} | self.files
        return {Path(os.path.relpath(file, main.parent)).as_posix(): known for file, known in files.items()}

    def changed_since(self, listed: Mapping[str, str], is_complete: bool = True) -> list[str]:
        """The files that differ from what `listed` gave at an earlier time. The first file may have another name."""
        main, now = next(iter(self.files)), self.listed()
        then = dict(zip([main.name, *list(listed)[1:]], listed.values(), strict=True))
        for name in then.keys() - now.keys():  # imported later in the work
            now[name] = file_digest(main.parent / name) if (main.parent / name).is_file() else ""
            self._checked[(main.parent / name).resolve()] = now[name]
        return [name for name in (now if is_complete else then) if now[name] != then.get(name)]

    def include(self, listed: Mapping[str, str]) -> None:
        """Count what the same code imported elsewhere, as `listed` gave it there."""
        for name, known in list(listed.items())[1:]:
            self.files.setdefault((next(iter(self._modules)).parent / name).resolve(), known)

    def _open(self) -> None:
        if self not in _open_sessions[-1:]:
            _watch_opened_files()
            self._hidden[-1] = self._own.swap_in()
            sys.modules.update({module.__name__: module for module in self._modules.values()})
            _open_sessions.append(self)
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
            importlib.invalidate_caches()

    def _run(self, file: Path) -> None:
        self._open()
        self.files.setdefault(file.resolve(), "")  # before any file that it reads
        name, folder = MODULE_PREFIX + digest(bytes(file.resolve())), str(file.resolve().parent)
        specification = importlib.util.spec_from_file_location(name, file, loader=_Loader(name, str(file), self))
        assert specification and specification.loader
        module = sys.modules[name] = self._modules[file.resolve()] = importlib.util.module_from_spec(specification)
        self._folders.append(folder)
        if folder not in sys.path:
            sys.path.append(folder)
        try:
            specification.loader.exec_module(module)
        except (Exception, SystemExit) as error:
            raise InputError(f"{file} failed while loading: {type(error).__name__}: {error}") from error

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Python's import hook. A file may import its neighbours, and they come before any other file of the user's."""
        if self is not _open_sessions[-1]:
            return None
        if path is not None:  # a package without __init__.py may span several folders
            path = sorted(path, key=lambda part: not any(map(Path(part).is_relative_to, self._folders)))
        usual = PathFinder.find_spec(name, path, target)
        if usual and usual.origin and not is_users(usual.origin):
            return usual
        found = (PathFinder.find_spec(name, self._folders[::-1]) if path is None else None) or usual
        if found and found.origin and is_users(found.origin):
            found.loader = _Loader(name, found.origin, self)
        return found if found is None or found.origin or usual is None else usual

    def import_statement(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        """The `__import__` of its modules, which may run long after this was closed, as when a run's game is played."""
        if self in _open_sessions[-1:]:
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        statement = (name, tuple(fromlist or ()), level, (globals or {}).get("__name__"))
        if statement not in self._imported:  # opening is too slow for every round
            with self:
                self._imported[statement] = builtins.__import__(name, globals, locals, fromlist or (), level)
        return self._imported[statement]

    def compiled(self, file: Path, source: bytes) -> None:
        if self._checked.get(file) not in (None, digest(source)):
            raise InputError(f"{file.name} has changed since the run was loaded. Load the run again.")
        self.files[file] = digest(source)

    def opened(self, file: Path, frame: FrameType | None) -> None:
        while frame and not isinstance(frame.f_globals.get("__loader__"), _Loader):
            frame = frame.f_back
        near = [file.relative_to(folder) for folder in (*self._folders, str(Path.cwd())) if file.is_relative_to(folder)]
        is_data = near and not any(part.startswith((".", "__pycache__")) for part in near[0].parts)
        if frame and is_data and file not in self.files and not is_library(file) and file.is_file():
            self.files[file] = ""  # reading it comes back here
            self.files[file] = file_digest(file)


class _Loader(SourceFileLoader):
    """Compiles afresh: Python's cache would miss an edit made within the same second."""

    def __init__(self, name: str, path: str, code: UserCode) -> None:
        super().__init__(name, path)
        self._code = code

    def get_code(self, fullname: str) -> CodeType:
        source = Path(self.path).read_bytes()
        self._code.compiled(Path(self.path).resolve(), source)
        return self.source_to_code(source, self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._code.import_statement}
        super().exec_module(module)


@cache
def _watch_opened_files() -> None:
    """Once in a process, since Python cannot remove an audit hook."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not _open_sessions:
            return
        name, _, flags = arguments
        if (
            isinstance(name, str | os.PathLike)
            and not flags & (os.O_WRONLY | os.O_RDWR)
            and "site-packages" not in str(name)
        ):
            _open_sessions[-1].opened(Path(os.fsdecode(name)).resolve(), sys._getframe())

    sys.addaudithook(hook)
