"""Reading a folder of results. Its `run.json` says what it holds, and damage is noticed."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from gamelens.aliases import Arrays
from gamelens.errors import InputError
from gamelens.runs.files import digest, file_digest, folder_path, to_json

FORMAT_VERSION = 2
MANIFEST, SUMMARY, LOCK = "run.json", "summary.json", ".lock"
KEPT = "kept"  # the subfolder for files that a result replaced, but that were not ours to delete
DERIVED = ("surrogate", "explain", "payoff")  # subfolders whose results are about this folder's agents
SEAL = "seal"  # in a manifest: the digest of all its other entries
STRAY_ARRAY = "allow_pickle"  # in format 1, if it was written with NumPy 2.0 or 2.1
FIRST_FORMAT_KEYS = {"format_version", "kind", "settings", "seed", "versions", "finished", "files", "scratch"}


class RunFolder:
    """Reads a folder that gamelens wrote. `run.json` lists its files, with their digests."""

    def __init__(self, path: Path | str) -> None:
        self.path = folder_path(path)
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
    def is_first_format(self) -> bool:
        return self.manifest["format_version"] == 1

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads(self.read(SUMMARY))

    @property
    def is_manifest_edited(self) -> bool:
        """Format 1 has no seal, so there only an added entry shows."""
        if SEAL not in self.manifest:
            return not self.manifest.keys() <= FIRST_FORMAT_KEYS
        return self.manifest[SEAL] != _seal(self.manifest)

    def has(self, name: str) -> bool:
        return name in self.manifest["files"] and (self.finished or (self.path / name).exists())

    def is_edited(self, name: str) -> bool:
        file, ours = self.path / name, self.manifest["files"].get(name)
        return ours is not None and file.is_file() and file_digest(file) != ours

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
                return {key: archive[key] for key in archive if key != STRAY_ARRAY}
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
        listed = _read_manifest(self.path)["files"] if (self.path / MANIFEST).is_file() else {}
        if listed.get(name) != self.manifest["files"].get(name):
            return InputError(f"The results in {self.path} were replaced or removed after loading. Load them again.")
        return InputError(
            f"{self.path / name} {how}. Restore it, or repeat `gamelens {self.kind}` with --overwrite to make it anew. "
            f"That keeps any changed file in {self.path / KEPT}."
        )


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
    if not all((path / name).resolve().is_relative_to(path.resolve()) for name in listed_files(manifest)):
        raise damaged
    return manifest


def sealed_manifest(manifest: dict[str, Any]) -> bytes:
    return to_json(manifest | {SEAL: _seal(manifest)})


def _seal(manifest: dict[str, Any]) -> str:
    return digest(to_json({key: value for key, value in manifest.items() if key != SEAL}))


def listed_files(manifest: dict[str, Any]) -> list[str]:
    return [*manifest["files"], *manifest.get("scratch", ())]
