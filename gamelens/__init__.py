"""Train agents in repeated multi-agent games and explain them with Shapley values."""

from importlib import import_module
from typing import Any

from gamelens.errors import InputError

__all__ = ["InputError", "load_agent"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `gamelens --help` imports neither NumPy nor numba.
    if name == "load_agent":
        return import_module("gamelens.workflows.loading").load_agent
    raise AttributeError(f"module 'gamelens' has no attribute {name!r}")
