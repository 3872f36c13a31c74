"""The one way into a folder of results: locked, resumable, never stale, and never at the cost of a user's files."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gamelens.errors import InputError
from gamelens.runs import keeping
from gamelens.runs.changes import changes
from gamelens.runs.files import digest, folder_path, to_json, write_whole
from gamelens.runs.folder import DERIVED, FORMAT_VERSION, KEPT, LOCK, MANIFEST, SUMMARY, RunFolder, sealed_manifest
from gamelens.runs.user_code import UserCode

PACKAGES = ("gamelens", "numpy", "scipy", "numba", "cma", "torch", "xgboost", "xgboost-cpu", "shap")
FIGURES = (".png", ".pdf")
MOST_NAMED = 5
FOLDERS_AT_ONCE = 4
ELSEWHERE = "Choose another --out, or pass --overwrite to replace it."


class Earlier(Enum):
    """What becomes of work in the folder that had the same settings."""

    CONTINUED = auto()  # resumed, or left alone if finished, as long as any user's source is the same
    REUSED = auto()  # left alone if finished by this version; otherwise done again
    REPLACED = auto()  # done again: it depends on users' code, which nothing can show to be unchanged
    CONFIRMED = auto()  # done again, and must come out the same: it depends on objects, and may be costly to lose


@dataclass(frozen=True)
class Request:
    kind: str  # the command
    settings: dict[str, Any]  # with the digests of its inputs
    earlier: Earlier
    overwrite: bool = False
    code: UserCode | None = None
    about: Mapping[str, Any] = field(default_factory=dict)  # further entries of the manifest
    reserved: Sequence[str] = ()  # files that it will write, so that a clash shows before the work
    inputs: Sequence[object] = ()  # paths among these must survive
    pointers: Sequence[str] = ()  # files, and keys of the summary, that only say where other work is kept


@dataclass(frozen=True)
class Contents:
    files: dict[str, bytes]
    summary: dict[str, Any]
    finished: bool = True  # otherwise a repeat goes on with it
    about: Mapping[str, Any] = field(default_factory=dict)  # entries of the manifest that only the work can give
    awaited: Callable[[], dict[str, bytes]] = dict  # further files, which may still be in the making


@dataclass(frozen=True)
class Result:
    """What a command left in a folder."""

    folder: Path
    summary: dict[str, Any] = field(repr=False)  # as in summary.json; its "findings" say it in words
    reused: bool = False  # the folder was already finished, and is unchanged
    remarks: tuple[str, ...] = ()  # on files that were kept, or work that did not run again


Compute = Callable[["Output"], Contents]


def store(path: Path | str, request: Request, compute: Compute) -> Result:
    """Leave a finished folder alone if the request allows it; otherwise `compute`, and write what that returns."""
    return store_each([(path, request, compute)])[0]


def store_each(jobs: Sequence[tuple[Path | str, Request, Compute]]) -> list[Result]:
    """As `store`, but a few folders are computed before any is written, so that their awaited files come meanwhile."""
    results = []
    for start in range(0, len(jobs), FOLDERS_AT_ONCE):
        with ExitStack() as claims:
            begun: list[tuple[Output, Contents | None]] = []
            try:
                for path, request, compute in jobs[start : start + FOLDERS_AT_ONCE]:
                    folder = claims.enter_context(_claim(folder_path(path), request))
                    if not folder.is_reusable:
                        folder.reserve(SUMMARY, *request.reserved)
                    begun.append((folder, None if folder.is_reusable else compute(folder)))
            finally:  # finished work is kept, even if the next fails or is interrupted
                results += [_written(folder, contents) for folder, contents in begun]
    return results


def _written(folder: "Output", contents: Contents | None) -> Result:
    if contents is None:
        return Result(folder.path, folder.summary, True, (*folder.remarks, *_edits(folder)))
    was_finished, summary = folder.finished, to_json(contents.summary)
    folder.write(contents.files | contents.awaited() | {SUMMARY: summary})
    if contents.finished and not was_finished:
        folder.finish(contents.about)
    if was_finished and folder.has_other(SUMMARY, summary):  # in its order or its pointers
        summary = folder.read(SUMMARY)
    return Result(folder.path, json.loads(summary), was_finished, tuple(folder.remarks))


def is_finished(path: Path, request: Request) -> bool:
    """Whether `store` would leave the folder alone. Raises if it would refuse it."""
    return Output(path, request).is_reusable


class Output(RunFolder):
    """A folder claimed for writing. Nothing in it changes before the first write, so an early failure loses nothing."""

    def __init__(self, path: Path, request: Request) -> None:
        self.path, self.request = path, request
        self.remarks: list[str] = []
        settings = json.loads(to_json(request.settings))
        earlier = RunFolder(path) if (path / MANIFEST).exists() else None
        if earlier and earlier.kind != request.kind:
            raise InputError(f"{path} holds results of `gamelens {earlier.kind}`. Choose another --out.")
        if earlier and not request.overwrite:
            self._require_same(earlier, settings)
        goes_on = earlier and not request.overwrite and self._goes_on_from(earlier)
        self._replaced = None if goes_on else earlier
        self._written: set[str] = set()
        self._keeps_manifest = bool(earlier and goes_on and earlier.is_manifest_edited)
        if earlier and goes_on:
            self.manifest = earlier.manifest
            return
        self._protect(request.inputs)
        self.manifest = {
            "format_version": FORMAT_VERSION,
            "kind": request.kind,
            **request.about,
            "settings": settings,
            "seed": settings.get("seed", settings.get("random_seed")),
            "versions": _versions(),
            "finished": False,
            "files": {},
        }

    @property
    def is_reusable(self) -> bool:
        return self.finished and self.may_resume

    @property
    def may_resume(self) -> bool:
        return self.request.earlier is not Earlier.CONFIRMED

    def reserve(self, *names: str) -> None:
        """Fail if one of these files would replace the user's own."""
        ours = self.manifest["files"] | (self._replaced.manifest["files"] if self._replaced else {})
        for name in names:
            if name not in ours and (self.path / name).exists():
                raise InputError(
                    f"{self.path / name} exists and gamelens did not write it. Move it, or choose another --out."
                )

    def write(self, files: dict[str, bytes], scratch: Sequence[str] = ()) -> None:
        """`scratch` names those that serve only to resume."""
        known, digests = self.manifest["files"], {name: digest(content) for name, content in files.items()}
        if not self.may_resume and (results := [name for name in files if self._contradicts(name, files[name])]):
            raise InputError(f"{self.path} holds another result: its {results[0]} differs. {ELSEWHERE}")
        if self.finished:
            return
        self.reserve(*files)
        if self._replaced:
            self._note_kept(self._erase(self._replaced))
            self._replaced = None
        if self._keeps_manifest:
            self._note_kept([keeping.keep_manifest(self)])
            self._keeps_manifest = False
        self._written |= files.keys()
        self.manifest["scratch"] = sorted({*self.manifest.get("scratch", ()), *scratch})
        new = [name for name in files if known.get(name) != digests[name] or not self.has(name) or self.is_edited(name)]
        self._note_kept(keeping.clear(self, [name for name in new if name in known]))
        # Listed before they exist, so that a killed run still knows them for its own.
        known |= digests
        self._write_manifest()
        for name in new:
            write_whole(self.path / name, files[name])

    def finish(self, about: Mapping[str, Any]) -> None:
        """Seal the folder, without what served only to resume."""
        files, scratch = self.manifest["files"], self.manifest["scratch"]
        self._note_kept(keeping.clear(self, [name for name in files if name not in self._written]))
        results = {name: files[name] for name in sorted(files) if name in self._written and name not in scratch}
        self.manifest |= {"format_version": FORMAT_VERSION, **self.request.about, "finished": True, "files": results}
        self.manifest |= {key: value for key, value in about.items() if value}
        self._write_manifest()
        keeping.remove(self.path, scratch)

    def has_other(self, name: str, content: bytes) -> bool:
        return self.manifest["files"].get(name) not in (None, digest(content))

    def _contradicts(self, name: str, content: bytes) -> bool:
        """Whether the folder holds another result under this name, and not merely another way to write it."""
        pointers = self.request.pointers
        if not self.has_other(name, content) or name.endswith(FIGURES) or name in pointers:
            return False
        if name != SUMMARY or not (self.path / name).is_file() or self.is_edited(name):
            return True
        old, new = self.summary, json.loads(content)
        # A later version may measure more, and word it otherwise.
        return any(old[key] != new.get(key) for key in old if key not in (*pointers, "findings"))

    def _write_manifest(self) -> None:
        if self.request.code and self.request.code.files:
            # What an earlier part of the work imported still counts.
            self.manifest["source"] = self.manifest.get("source", {}) | self.request.code.listed()
        write_whole(self.path / MANIFEST, sealed_manifest(self.manifest))

    def _require_same(self, earlier: RunFolder, settings: dict[str, Any]) -> None:
        if differences := changes(earlier.manifest["settings"], settings, earlier.is_first_format):
            raise InputError(
                f"{self.path} was used with different settings ({'; '.join(differences[:4])}). {ELSEWHERE}"
            )

    def _goes_on_from(self, earlier: RunFolder) -> bool:
        request = self.request
        if request.earlier is Earlier.REUSED:
            return earlier.finished and not _is_outdated(earlier)
        if request.earlier is Earlier.CONTINUED and _is_outdated(earlier):
            if earlier.finished:
                self.remarks.append(
                    f"{self.path} is the work of another version of gamelens, which may train otherwise. "
                    "--overwrite does it again with this one."
                )
            else:  # going on could join the halves of two different learners
                self.request = replace(request, earlier=Earlier.CONFIRMED)
        if request.earlier is Earlier.CONTINUED and request.code and request.code.files:
            if "source" not in earlier.manifest:  # nothing records all that it depended on
                self.request = replace(request, earlier=Earlier.CONFIRMED)
            elif changed := request.code.changed_since(earlier.manifest["source"]):
                raise InputError(f"{changed[0]} has changed since {self.path} was written. {ELSEWHERE}")
            else:
                self.remarks.append(
                    f"Finished work in {self.path} did not run again, as your source files are unchanged. "
                    "If the game depends on anything else, pass --overwrite."
                )
        return request.earlier is not Earlier.REPLACED

    def _protect(self, inputs: Sequence[object]) -> None:
        """Refuse to replace the very files that this command reads."""
        doomed = {(self.path / name).resolve() for name in self._replaced.manifest["files"]} if self._replaced else ()
        for file in inputs:
            if isinstance(file, str | Path) and Path(file).resolve() in doomed:
                raise InputError(f"This would replace the input {file}. Copy it elsewhere, or choose another --out.")

    def _erase(self, folder: RunFolder) -> list[Path]:
        """With the explanations and reports of its agents. Its manifest stays, in case this is interrupted."""
        inner = [
            own for own in map(RunFolder, folder.derived()) if "agents" in own.manifest["settings"].get("digests", ())
        ]
        for own in inner:
            with locked(own.path):  # refuse while one is being written
                pass
        # Without --overwrite nobody asked to lose what an earlier version found, and this one may find otherwise.
        keep_all = not self.request.overwrite and _is_outdated(folder)
        kept = [keeping.keep_manifest(own) for own in (folder, *inner) if own.is_manifest_edited]
        folder.manifest["finished"] = False
        write_whole(folder.path / MANIFEST, sealed_manifest(folder.manifest))
        for report in _reports_of(folder.path):
            kept += keeping.clear_report(report)
        for own in inner:
            kept += keeping.clear(own)
            keeping.remove(folder.path, [str((own.path / name).relative_to(folder.path)) for name in (LOCK, MANIFEST)])
        return kept + keeping.clear(folder, keep_all=keep_all)

    def _note_kept(self, files: list[Path]) -> None:
        if len(files) > MOST_NAMED:
            self.remarks.append(f"Kept {len(files)} earlier files, such as {files[0]}.")
        else:
            self.remarks += [f"Kept your version of {file.name} as {file}." for file in files]


@contextmanager
def _claim(path: Path, request: Request) -> Iterator[Output]:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, but results need a folder.")
    created = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        with locked(path):
            yield Output(path, request)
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


def _reports_of(path: Path) -> list[Path]:
    """The reports in a folder and in its explanations, which describe what is being replaced."""
    found = [*path.glob(keeping.REPORT), *(file for name in DERIVED for file in (path / name).rglob(keeping.REPORT))]
    return [file for file in found if KEPT not in file.relative_to(path).parts and keeping.is_report(file)]


def _edits(folder: RunFolder) -> list[str]:
    names = [name for name in folder.manifest["files"] if not name.endswith(FIGURES)]
    return [
        f"{folder.path / name} is {how} since it was written. --overwrite makes it anew, and keeps any changed file."
        for name in names
        if (how := "missing" if not (folder.path / name).exists() else "changed" if folder.is_edited(name) else "")
    ]


def _is_outdated(folder: RunFolder) -> bool:
    manifest = folder.manifest
    written_by = manifest.get("versions", {}).get("gamelens")
    return (manifest["format_version"], written_by) != (FORMAT_VERSION, _versions().get("gamelens"))


@cache
def _versions() -> dict[str, str]:
    found = {}
    for package in PACKAGES:
        with suppress(ImportError):
            found[package] = version(package)
    return found
