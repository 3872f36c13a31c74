"""The error for mistakes that the user can correct."""

import importlib.util
from numbers import Integral

RESERVED_NAMES = ("base_value", "prediction")  # columns of attributions.csv, so no feature may have them


class InputError(ValueError):
    """Bad settings, data or user code. The command line prints the message alone and exits with status 2."""


def require_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")


def require_packages(purpose: str, *packages: str) -> None:
    """`purpose` begins the message, as in "Reading agent.onnx". Packages are named as pip knows them."""
    missing = [package for package in packages if not importlib.util.find_spec(package.replace("-", "_"))]
    if missing:
        raise InputError(f"{purpose} needs {' and '.join(missing)}: pip install {' '.join(missing)}")
