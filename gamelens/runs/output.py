"""Writing a folder of results: locked, resumable, and never at the cost of the user's own files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gamelens.errors import InputError
from gamelens.runs.files import digest, partial_name, to_json, write_whole
from gamelens.runs.folder import DERIVED, FORMAT_VERSION, LOCK, MANIFEST, SUMMARY, RunFolder, listed_files

REPORT, REPORT_MARK = "report.html", '<meta name="generator" content="gamelens">'
PACKAGES = ("gamelens", "numpy", "scipy", "numba", "cma", "torch", "xgboost", "shap")


class Output(RunFolder):
    """A folder claimed for writing. Nothing in it changes before the first write, so an early failure loses nothing."""

    def __init__(self, path: Path, kind: str, settings: dict[str, Any], overwrite: bool) -> None:
        self.path = path
        settings = json.loads(to_json(settings))
        earlier = RunFolder(path) if (path / MANIFEST).exists() else None
        if earlier and earlier.kind != kind:
            raise InputError(f"{path} holds results of `gamelens {earlier.kind}`. Choose another --out.")
        self._replaced = earlier if overwrite else None
        if earlier and not overwrite:
            _require_same(earlier, settings)
            self.manifest = earlier.manifest
            for name in self.manifest["files"] if self.finished else ():
                if not name.endswith((".png", ".pdf")):  # figures are the user's to edit or delete
                    self.read(name)
            return
        self.manifest = {
            "format_version": FORMAT_VERSION,
            "kind": kind,
            "settings": settings,
            "seed": settings.get("seed", settings.get("random_seed")),
            "versions": _versions(),
            "finished": False,
            "files": {},
        }

    def reserve(self, *names: str) -> None:
        """Fail now, not after the work, if one of these files would replace the user's own."""
        ours = self.manifest["files"] | (self._replaced.manifest["files"] if self._replaced else {})
        for name in names:
            if name not in ours and (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} exists and gamelens did not write it. Move it, or choose another --out."
                )

    def protect(self, *inputs: Path | str | None) -> None:
        """Refuse to replace the very files that this command reads."""
        doomed = (
            {(self.path / name).resolve() for name in self._replaced.manifest["files"]} if self._replaced else set()
        )
        for file in inputs:
            if file and Path(file).resolve() in doomed:
                raise InputError(
                    f"--overwrite would replace the input {file}. Copy it elsewhere, or choose another --out."
                )

    def write(self, name: str, content: bytes) -> None:
        self.write_all({name: content})

    def write_all(self, files: dict[str, bytes]) -> None:
        self.reserve(*files)
        if self._replaced:
            _erase(self._replaced)
            self._replaced = None
        if not files.keys() <= self.manifest["files"].keys():
            # Listed before they exist, so that a killed run still knows them for its own.
            self.manifest["files"] |= dict.fromkeys(files)
            _write_manifest(self)
        for name, content in files.items():
            write_whole(self.path / name, content)

    def finish(self, summary: dict[str, Any], scratch: tuple[str, ...] = ()) -> None:
        """Write the summary and seal the folder. `scratch` names files that served only to resume."""
        self.write(SUMMARY, to_json(summary))
        kept = [name for name in self.manifest["files"] if name not in scratch and (self.path / name).exists()]
        self.manifest |= {"finished": True, "files": {name: digest((self.path / name).read_bytes()) for name in kept}}
        self.manifest["scratch"] = list(scratch)
        _write_manifest(self)
        _remove(self.path, scratch)


@contextmanager
def claim(path: Path | str, kind: str, settings: dict[str, Any], overwrite: bool = False) -> Iterator[Output]:
    """Lock a folder for one command. Its earlier work is kept if the settings are the same."""
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, but results need a folder.")
    created = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        with locked(path):
            output = Output(path, kind, settings, overwrite)
            output.reserve(SUMMARY)
            yield output
    finally:
        with suppress(OSError):  # only folders that stayed empty
            for folder in created:
                folder.rmdir()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"Another gamelens command is writing to {path}. Wait for it, or choose another --out."
        ) from error
    try:
        yield
    finally:
        with suppress(OSError):
            (path / LOCK).unlink()
        lock.release()


def is_our_report(file: Path) -> bool:
    with file.open("rb") as page:
        return REPORT_MARK.encode() in page.read(500)


def _versions() -> dict[str, str]:
    found = {}
    for package in PACKAGES:
        with suppress(ImportError):
            found[package] = version(package)
    return found


def _write_manifest(folder: RunFolder) -> None:
    write_whole(folder.path / MANIFEST, to_json(folder.manifest))


def _require_same(earlier: RunFolder, settings: dict[str, Any]) -> None:
    if changes := _changes(earlier.manifest["settings"], settings):
        raise InputError(
            f"{earlier.path} was used with different settings ({'; '.join(changes[:4])}). "
            "Choose another --out, or pass --overwrite to replace it."
        )


def _changes(old: Any, new: Any, key: str = "") -> list[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            line for name in old | new for line in _changes(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
        ]
    if old == new:
        return []
    if "digest" in key or isinstance(old, list | dict):
        return [f"{key.replace('digests.', 'the content of ')} changed"]
    return [f"{key} was {old!r}, now {new!r}"]


def _erase(folder: RunFolder) -> None:
    """Remove what gamelens wrote. The manifest goes last, so that an interrupted erasure can be repeated."""
    inner = [own for own in map(RunFolder, folder.derived()) if "agents" in own.manifest["settings"].get("digests", ())]
    for path in (own.path for own in inner):
        with locked(path):  # refuse while one is being written
            pass
    folder.manifest["finished"] = False
    _write_manifest(folder)
    for report in (*folder.path.glob(REPORT), *(r for name in DERIVED for r in (folder.path / name).rglob(REPORT))):
        if is_our_report(report):
            report.unlink()  # it describes what is being replaced
    for own in inner:
        _remove(
            folder.path,
            [str((own.path / name).relative_to(folder.path)) for name in (*listed_files(own.manifest), LOCK, MANIFEST)],
        )
    _remove(folder.path, listed_files(folder.manifest))


def _remove(root: Path, names: Any) -> None:
    for name in names:
        file = root / name
        file.unlink(missing_ok=True)
        partial_name(file).unlink(missing_ok=True)
        with suppress(OSError):  # a folder that holds anything else stays
            for parent in list(Path(name).parents)[:-1]:
                (root / parent).rmdir()
