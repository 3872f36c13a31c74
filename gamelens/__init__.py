"""Train agents in repeated multi-agent games and explain them with Shapley values."""

from importlib import import_module
from typing import TYPE_CHECKING

from gamelens.errors import InputError

if TYPE_CHECKING:
    from gamelens.api.credited import AgentValues, InputValues
    from gamelens.api.explained import Explained
    from gamelens.api.loading import load, load_agent
    from gamelens.api.of_agents import explain_agent
    from gamelens.api.of_models import explain_model
    from gamelens.api.of_policies import LoadedPolicy, load_policy
    from gamelens.api.payoffs import agent_values, payoff_values
    from gamelens.api.run import Run
    from gamelens.api.tournaments import TournamentResult, run_tournament
    from gamelens.api.training import evolve, train

__all__ = [
    "AgentValues",
    "Explained",
    "InputError",
    "InputValues",
    "LoadedPolicy",
    "Run",
    "TournamentResult",
    "agent_values",
    "evolve",
    "explain_agent",
    "explain_model",
    "load",
    "load_agent",
    "load_policy",
    "payoff_values",
    "run_tournament",
    "train",
]
_MODULES = {
    "credited": ("AgentValues", "InputValues"),
    "explained": ("Explained",),
    "loading": ("load", "load_agent"),
    "of_agents": ("explain_agent",),
    "of_models": ("explain_model",),
    "of_policies": ("LoadedPolicy", "load_policy"),
    "payoffs": ("agent_values", "payoff_values"),
    "run": ("Run",),
    "tournaments": ("TournamentResult", "run_tournament"),
    "training": ("evolve", "train"),
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `gamelens --help` imports neither NumPy nor numba.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"gamelens.api.{module}"), name)
    raise AttributeError(f"module 'gamelens' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
