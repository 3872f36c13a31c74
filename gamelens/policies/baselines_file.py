"""The policy in a file of Stable-Baselines3.

The library's own `load` must be told the algorithm, reseeds every generator, allocates a replay buffer and unpickles
schedules that another version of Python may not run. Acting needs none of that.
"""

import base64
import io
import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env.patch_gym import _convert_space

from gamelens.errors import InputError, require_packages
from gamelens.policies.failures import failing_as, recurrent
from gamelens.policies.spaces import refuse_images

LIBRARIES = ("stable_baselines3", "sb3_contrib")
PICKLED = ":serialized:"
RECORDS = ("_last_obs", "_last_original_obs", "ep_info_buffer", "num_timesteps")


def is_from_library(thing: Any) -> bool:
    return thing.__module__.partition(".")[0] in LIBRARIES


def load_baselines(file: Path) -> tuple[Any, dict[str, Any]]:
    """The policy, and the model's records of its training."""
    with failing_as(f"{file} is damaged, or was not saved by Stable-Baselines3"):
        with zipfile.ZipFile(file) as archive:
            saved = json.loads(archive.read("data"))
            weights = torch.load(io.BytesIO(archive.read("policy.pth")), map_location="cpu", weights_only=True)
        home = saved["policy_class"].get("__module__", "")
    if home.startswith("sb3_contrib.common.recurrent"):
        raise recurrent(str(file), "RecurrentPPO")
    if home.startswith("sb3_contrib"):
        require_packages(f"Reading {file}", "sb3-contrib")
    with failing_as(f"The policy in {file} cannot be rebuilt"), torch.random.fork_rng(devices=[]):
        policy = _build(file, saved)
        _load_weights(policy, weights)
        records = {key: _unpickled(saved, key) for key in RECORDS}
    return policy.eval(), records | {"off_policy": "learning_starts" in saved}


def _unpickled(saved: dict[str, Any], key: str) -> Any:
    entry = saved.get(key)
    if not isinstance(entry, dict) or PICKLED not in entry:
        return entry
    try:
        return pickle.loads(base64.b64decode(entry[PICKLED]))
    except ModuleNotFoundError as error:
        raise InputError(f"The policy's {key} needs the module {error.name}, which cannot be imported here.") from error


def _build(file: Path, saved: dict[str, Any]) -> Any:
    kind = _unpickled(saved, "policy_class")
    observed, acted = (_convert_space(_unpickled(saved, key)) for key in ("observation_space", "action_space"))
    refuse_images(str(file), observed)
    options = dict(_unpickled(saved, "policy_kwargs") or {})
    options.pop("device", None)
    layers = options.get("net_arch")
    if isinstance(layers, list) and layers and isinstance(layers[0], dict):  # as saved before version 1.8
        options["net_arch"] = layers[0]
    if any(base.__name__ == "ARSPolicy" for base in kind.__mro__):
        return kind(observed, acted, **options)
    if issubclass(kind, ActorCriticPolicy):
        options["use_sde"] = saved.get("use_sde", False)
    if is_from_library(kind):
        options["optimizer_class"] = _no_optimiser
    return kind(observed, acted, _no_learning, **options)


def _load_weights(policy: Any, weights: dict[str, Any]) -> None:
    if getattr(policy, "share_features_extractor", False) and hasattr(policy, "pi_features_extractor"):
        # Before version 1.7, the one extractor was saved under one of its three names.
        shared = {key: value for key, value in weights.items() if key.startswith("features_extractor.")}
        weights = {prefix + key: value for key, value in shared.items() for prefix in ("pi_", "vf_")} | weights
    policy.load_state_dict(weights)


def _no_optimiser(*arguments: object, **options: object) -> None:
    """Making a real one imports torch's compiler, which takes seconds."""


def _no_learning(progress: float) -> float:
    return 0.0
