"""The optional libraries."""

import importlib.util

from gamelens.errors import InputError


def require_packages(purpose: str, *packages: str) -> None:
    """`purpose` begins the message, as in "Reading agent.onnx". Packages are named as pip knows them."""
    missing = [package for package in packages if not importlib.util.find_spec(package.replace("-", "_"))]
    if missing:
        raise InputError(f"{purpose} needs {' and '.join(missing)}: pip install {' '.join(missing)}")


def is_instance(thing: object, library: str, kind: str) -> bool:
    """Without importing the library."""
    return any(base.__name__ == kind and base.__module__.partition(".")[0] == library for base in type(thing).__mro__)
