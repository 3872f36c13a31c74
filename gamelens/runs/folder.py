"""A folder of results: written whole or not at all, resumable, and never at the cost of the user's own files."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from gamelens.aliases import Arrays
from gamelens.errors import InputError

FORMAT_VERSION = 1
MANIFEST, SUMMARY, LOCK = "run.json", "summary.json", ".lock"
REPORT, REPORT_MARK = "report.html", '<meta name="generator" content="gamelens">'
DERIVED = ("surrogate", "explain")  # subfolders whose results are about this folder's agents
PACKAGES = ("gamelens", "numpy", "scipy", "numba", "cma", "torch", "xgboost", "shap")


class RunFolder:
    """Reads a folder that gamelens wrote. `run.json` lists its files, with their digests once it has finished."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.manifest = _read_manifest(self.path)

    @property
    def kind(self) -> str:
        return self.manifest["kind"]

    @property
    def settings(self) -> dict[str, Any]:
        """As a settings file would give them: without the digests of the command's inputs."""
        return {name: value for name, value in self.manifest["settings"].items() if name != "digests"}

    @property
    def finished(self) -> bool:
        return self.manifest["finished"]

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads(self.read(SUMMARY))

    def has(self, name: str) -> bool:
        return name in self.manifest["files"] and (self.finished or (self.path / name).exists())

    def read(self, name: str) -> bytes:
        file = self.path / name
        if not file.is_file():
            raise self._damaged(name, "is missing")
        content = file.read_bytes()
        if self.manifest["files"].get(name) not in (None, digest(content)):
            raise self._damaged(name, "is damaged or was changed")
        return content

    def arrays(self, name: str) -> Arrays:
        content = self.read(name)
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                return dict(archive)
        except (zipfile.BadZipFile, ValueError, EOFError, TypeError) as error:
            raise self._damaged(name, "is damaged") from error

    def require_finished(self) -> None:
        if not self.finished:
            raise InputError(
                f"The run in {self.path} has not finished. Repeat its `gamelens {self.kind}` command to resume it."
            )

    def derived(self) -> list[Path]:
        """The folders of explanations and the like inside this one."""
        return sorted(found.parent for name in DERIVED for found in (self.path / name).rglob(MANIFEST))

    def _damaged(self, name: str, how: str) -> InputError:
        return InputError(
            f"{self.path / name} {how}. Restore it, or repeat `gamelens {self.kind}` with --overwrite to make it anew."
        )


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
    with locked(path):
        try:
            output = Output(path, kind, settings, overwrite)
            output.reserve(SUMMARY)
            yield output
        finally:
            if created and not (path / MANIFEST).exists():
                with suppress(OSError):
                    (path / LOCK).unlink()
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
        lock.release()


def write_whole(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial(file)
    try:
        partial.write_bytes(content)
        partial.replace(file)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(file)) from error


def is_our_report(file: Path) -> bool:
    with file.open("rb") as page:
        return REPORT_MARK.encode() in page.read(500)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def to_json(value: Any) -> bytes:
    return (json.dumps(_plain(value), indent=2, ensure_ascii=False) + "\n").encode()


def to_npz(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _plain(value: Any) -> Any:
    """JSON has no NaN, so a missing number becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _versions() -> dict[str, str]:
    found = {}
    for package in PACKAGES:
        with suppress(ImportError):
            found[package] = version(package)
    return found


def _partial(file: Path) -> Path:
    return file.with_name(f".{file.name}.partial")


def _write_manifest(folder: RunFolder) -> None:
    write_whole(folder.path / MANIFEST, to_json(folder.manifest))


def _read_manifest(path: Path) -> dict[str, Any]:
    file = path / MANIFEST
    if not file.is_file():
        raise InputError(
            f"There is no run in {path}: it {'has no run.json' if path.exists() else 'does not exist'}. "
            "Run `gamelens evolve` or `gamelens train` first."
        )
    damaged = InputError(f"{file} is damaged or not from gamelens. Restore it, or choose another folder.")
    try:
        manifest = json.loads(file.read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise damaged from error
    if newer:
        raise InputError(f"{file} has format version {manifest['format_version']}, which needs a newer gamelens.")
    shape = {"kind": str, "settings": dict, "finished": bool, "files": dict}
    if not all(isinstance(manifest.get(key), kind) for key, kind in shape.items()):
        raise damaged
    # --overwrite deletes what is listed here, so nothing listed may lie outside the folder.
    if not all((path / name).resolve().is_relative_to(path.resolve()) for name in _listed(manifest)):
        raise damaged
    return manifest


def _listed(manifest: dict[str, Any]) -> list[str]:
    return [*manifest["files"], *manifest.get("scratch", ())]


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
            [str((own.path / name).relative_to(folder.path)) for name in (*_listed(own.manifest), LOCK, MANIFEST)],
        )
    _remove(folder.path, _listed(folder.manifest))


def _remove(root: Path, names: Any) -> None:
    for name in names:
        file = root / name
        file.unlink(missing_ok=True)
        _partial(file).unlink(missing_ok=True)
        with suppress(OSError):  # a folder that holds anything else stays
            for parent in list(Path(name).parents)[:-1]:
                (root / parent).rmdir()
