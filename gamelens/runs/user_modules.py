"""Which imported modules are users' own, and how one set of them takes the place of another."""

import re
import site
import sys
import sysconfig
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import NamespaceLoader
from pathlib import Path
from types import ModuleType

MODULE_PREFIX = "gamelens_user_"  # of the files that are named as FILE.py:NAME


@dataclass(frozen=True)
class Imports:
    """Users' modules, and the search path that found them."""

    modules: dict[str, ModuleType] = field(default_factory=dict)
    path: list[str] = field(default_factory=list)

    def swap_in(self) -> "Imports":
        """Put these in the place of the process's own, which are returned."""
        plain = {name: module for name, module in [*sys.modules.items()] if type(module) is ModuleType}
        own = {name: module for name, module in plain.items() if _is_users_module(name, module)}
        earlier = Imports(own, [*sys.path])
        for name in own:
            del sys.modules[name]
        # A package that stays holds its modules as attributes, which `from package import module` tries first.
        for name, module in own.items():
            parent, _, child = name.rpartition(".")
            if parent in sys.modules and getattr(sys.modules[parent], "__dict__", {}).get(child) is module:
                delattr(sys.modules[parent], child)
        for name, module in self.modules.items():
            parent, _, child = name.rpartition(".")
            if parent in sys.modules and parent not in self.modules:
                setattr(sys.modules[parent], child, module)
        sys.modules.update(self.modules)
        if self.path:  # with what libraries have added since
            added = [entry for entry in sys.path if entry not in self.path and is_library(Path(entry).resolve())]
            sys.path[:] = [*self.path, *added]
        return earlier


def is_library(file: Path) -> bool:
    return any(map(file.is_relative_to, _library_folders())) or bool({"site-packages", "dist-packages"} & {*file.parts})


@cache
def is_users(source: str) -> bool:
    return source.endswith(".py") and "site-packages" not in source and not is_library(Path(source).resolve())


def _is_users_module(name: str, module: ModuleType) -> bool:
    specification = vars(module).get("__spec__")
    if specification is None or name.startswith((MODULE_PREFIX, "__m")):
        return False
    if origin := getattr(specification, "origin", None):
        return is_users(origin)
    if not isinstance(getattr(specification, "loader", None), NamespaceLoader):
        return False
    parent = name.rpartition(".")[0]
    if parent and parent not in sys.modules:  # its folders cannot be listed then, nor anything imported from them
        return False
    # Folders without __init__.py. A library may share the name, and then the package stays.
    return not any(is_library(Path(folder).resolve()) for folder in specification.submodule_search_locations)


@cache
def _library_folders() -> tuple[Path, ...]:
    folders = [*(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")), *site.getsitepackages()]
    folders += [site.getusersitepackages(), str(Path(__file__).parents[1])]
    elsewhere = [Path(entry) for entry in sys.path if entry not in folders]
    return tuple({own.resolve() for own in (*map(Path, folders), *_installed_in(elsewhere))})


def _installed_in(folders: list[Path]) -> set[Path]:
    """The packages that `pip install --target` put there. Files of the user's own may lie beside them."""
    return {
        folder / name
        for folder in folders
        for record in folder.glob("*.dist-info/RECORD")
        for line in record.read_text("utf-8").splitlines()
        if (name := re.split("[/,]", line)[0]) not in ("", "..")
    }
