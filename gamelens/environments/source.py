"""Making copies of the user's environment. A Gymnasium one is treated as a parallel one with a single agent."""

import copy
import importlib.util
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from gamelens.errors import InputError
from gamelens.policies.spaces import MASK_KEY

ONLY_AGENT = "agent"
STEP_PARTS = ("observation", "reward", "terminated", "truncated", "info")
LEARNING_WRAPPERS = (gymnasium.wrappers.NormalizeObservation, gymnasium.wrappers.NormalizeReward)


class Source:
    """From an id, the name of a PettingZoo module, an environment, or a function that makes one."""

    def __init__(self, given: object, name: str) -> None:
        self.name, self._make = name, _maker(given, name)
        with failures_of(name, "be made"):
            self._original = self._make()
        self.first = _as_parallel(self._original, name)
        self._spare = [self.first]
        self.agents: list[str] = list(self.first.possible_agents)
        self.is_single = isinstance(self.first, _OneAgent)
        spec = self._original.spec if self.is_single else None
        self.step_limit: int | None = spec.max_episode_steps if spec else None
        self._batched_spec = None
        if isinstance(given, str) and spec and spec.vector_entry_point and not spec.additional_wrappers:
            self._batched_spec = spec
        self.has_batches = self._batched_spec is not None

    def borrow(self, count: int) -> list[Any]:
        """Copies that nobody else is using. They are kept, as making one can take longer than an episode."""
        envs = [self._spare.pop() for _ in range(min(count, len(self._spare)))]
        try:
            return envs + [self._another() for _ in range(count - len(envs))]
        except MemoryError:
            raise InputError(
                f"{count:,} copies of {self.name} do not fit in memory, and each episode that is played needs its own. "
                "Load large data once, outside the environment, so that its copies share it."
            ) from None

    def _another(self) -> Any:
        with failures_of(self.name, "be made"), warnings.catch_warnings(action="ignore"):  # the first has warned
            env = self._make()
            if _core(env) is _core(self._original):  # a function that returns the same object each time
                env = copy.deepcopy(env)
        return _as_parallel(env, self.name)

    def give_back(self, envs: list[Any]) -> None:
        self._spare += envs

    def batch(self, count: int) -> Any:
        """The library's own batched form."""
        assert self._batched_spec
        return gymnasium.make_vec(self._batched_spec, count, vectorization_mode="vector_entry_point")


@contextmanager
def failures_of(name: str, doing: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"The environment {name} could not {doing}. {type(error).__name__}: {error}") from error


def mask_of(env: Any, agent: str, info: dict[str, Any]) -> Any:
    """Where it is no part of the observation: in the info, or from `action_masks()` as sb3-contrib has it."""
    if isinstance(env, _OneAgent) and env.action_masks:
        return np.concatenate(env.action_masks(), axis=None) if env.is_multiple else env.action_masks()
    mask = info.get(agent, {}).get(MASK_KEY)
    return np.concatenate(mask, axis=None) if isinstance(mask, tuple) else mask


class _OneAgent:
    possible_agents = agents = (ONLY_AGENT,)

    def __init__(self, env: gymnasium.Env) -> None:
        self.env, self.is_multiple = env, isinstance(env.action_space, gymnasium.spaces.MultiDiscrete)
        self.action_masks = env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None

    def observation_space(self, agent: str) -> gymnasium.Space:
        return self.env.observation_space

    def action_space(self, agent: str) -> gymnasium.Space:
        return self.env.action_space

    def reset(self, seed: int) -> list[dict[str, Any]]:
        return [{ONLY_AGENT: part} for part in self.env.reset(seed=seed)]

    def step(self, actions: dict[str, Any]) -> list[dict[str, Any]]:
        result = self.env.step(actions[ONLY_AGENT])
        if len(result) != len(STEP_PARTS):
            raise ValueError(f"its step gave {len(result)} parts, and Gymnasium's gives {', '.join(STEP_PARTS)}.")
        return [{ONLY_AGENT: part} for part in result]


def _core(env: Any) -> Any:
    return getattr(env, "unwrapped", env)


def _maker(given: object, name: str) -> Callable[[], Any]:
    if not isinstance(given, str):
        return given if callable(given) else partial(copy.deepcopy, given)
    if all(part.isidentifier() for part in given.split(".")) and "." in given:
        with failures_of(name, "be imported"):
            module = importlib.import_module(given)
        if not hasattr(module, "parallel_env"):
            raise InputError(f"{name} has no parallel_env. Only PettingZoo's parallel environments can be played.")
        return module.parallel_env
    package, _, own_id = given.rpartition(":")
    if "/" in own_id and importlib.util.find_spec("pettingzoo"):
        with failures_of(name, "be imported"):
            importlib.import_module(package or "pettingzoo")
            zoo = importlib.import_module("pettingzoo")
        if own_id in getattr(zoo, "parallel_registry", ()):  # older releases have none
            return partial(zoo.make, "parallel", own_id)

    def make() -> gymnasium.Env:
        try:
            return gymnasium.make(given, disable_env_checker=True)
        except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
            raise InputError(
                f"Gymnasium has no environment {given!r}. {error} One that a package registers is given as "
                "PACKAGE:ID, a PettingZoo one by its id or module, and your own as FILE.py:NAME."
            ) from None

    return make


def _as_parallel(env: Any, name: str) -> Any:
    if isinstance(env, gymnasium.Env):
        _require_fixed_statistics(env, name)
        return _OneAgent(env)
    if hasattr(env, "agent_iter"):
        raise InputError(f"{name} takes turns (it is an AEC environment). Only parallel ones can be played.")
    if hasattr(env, "num_envs"):
        raise InputError(f"{name} is a vector environment. Give a single one, and any VecNormalize with --normalise.")
    if not hasattr(env, "possible_agents"):
        raise InputError(f"{name} must be a Gymnasium or PettingZoo parallel environment, not {type(env).__name__}.")
    return env


def _require_fixed_statistics(env: Any, name: str) -> None:
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, LEARNING_WRAPPERS) and env.update_running_mean:
            raise InputError(
                f"{name} has a {type(env).__name__} that goes on learning, so the policy would not act as it was "
                "trained. Remove it, or restore its statistics and set update_running_mean to False."
            )
        env = env.env
