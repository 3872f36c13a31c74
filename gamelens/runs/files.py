"""Files that appear whole or not at all, and their contents as bytes."""

import hashlib
import io
import json
import math
import re
from os import PathLike
from pathlib import Path

import numpy as np

from gamelens.aliases import Arrays
from gamelens.errors import InputError

DIGEST_LENGTH = 32  # hexadecimal digits
LONGEST_NAME, NAME_DIGEST_LENGTH = 40, 4


def folder_path(given: object) -> Path:
    if not isinstance(given, str | PathLike):
        raise InputError(f"A folder is named by a path, not by {given!r}.")
    return Path(given)


def write_whole(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_name(file)
    try:
        partial.write_bytes(content)
        partial.replace(file)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(file)) from error


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


def file_digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:DIGEST_LENGTH]


def file_digests(**files: object) -> dict[str, str]:
    """Of those that name files: a result is reused only while its inputs are unchanged."""
    paths = {name: Path(file) for name, file in files.items() if isinstance(file, str | Path)}
    return {name: file_digest(path) for name, path in paths.items() if path.is_file()}


def file_name(text: object) -> str:
    """Safe in a path, and distinct for distinct texts."""
    safe = re.sub(r"[^\w-]+", "-", str(text)).strip("-")[:LONGEST_NAME]
    return safe if safe == str(text) else f"{safe}-{digest(str(text).encode())[:NAME_DIGEST_LENGTH]}".lstrip("-")


def to_json(value: object) -> bytes:
    return (json.dumps(_plain(value), indent=2, ensure_ascii=False) + "\n").encode()


def to_npz(arrays: Arrays, compressed: bool = False) -> bytes:
    buffer = io.BytesIO()
    save = np.savez_compressed if compressed else np.savez
    save(buffer, **arrays)  # type: ignore[arg-type]  # before NumPy 2.2, any keyword is saved as an array
    return buffer.getvalue()


def _plain(value: object) -> object:
    """JSON has no NaN, so a missing number becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def partial_name(file: Path) -> Path:
    return file.with_name(f".{file.name}.partial")
