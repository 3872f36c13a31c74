"""Any saved or loaded policy, as a `Policy`. Each format's library is imported only when it is met."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gamelens.errors import InputError, require_packages
from gamelens.policies.bare import BarePolicy
from gamelens.policies.extras import is_instance
from gamelens.policies.functions import function_networks
from gamelens.policies.network import Network
from gamelens.policies.normalisation import Normalised, ask_if_files_beside, named_statistics
from gamelens.policies.policy import Policy, Setting
from gamelens.policies.spaces import refuse_images

BASELINES_SUFFIX, ONNX_SUFFIX = ".zip", ".onnx"
TORCH_SUFFIXES = (".pt", ".pth", ".pt2")
FORMATS = "Stable-Baselines3's .zip, .onnx, TorchScript's .pt, torch.export's .pt2, or FILE.py:NAME"


def read_policy(source: Any, setting: Setting) -> Policy:
    """Reading a file may run code in it, so `source` and `setting.normalise` must come from the user's own command."""
    refuse_images(f"A policy for {setting.environment}", setting.observation_space)
    file = _policy_file(source) if isinstance(source, str | os.PathLike) else None
    if getattr(source, "__name__", None) == "predict" and _is_baselines(getattr(source, "__self__", None)):
        source = source.__self__
    if _is_baselines(source) or (file and file.suffix.lower() == BASELINES_SUFFIX):
        require_packages(f"Reading {file}", "stable-baselines3")
        from gamelens.policies.baselines import read_baselines

        return read_baselines(file or source, setting)
    if setting.normalise is None:
        ask_if_files_beside(file)
    statistics = named_statistics(setting)
    if statistics:
        setting = replace(setting, samples=statistics.apply(setting.samples))
    name = str(file) if file else f"The policy `{getattr(source, '__name__', type(source).__name__)}`"
    policy = BarePolicy(name, _networks(name, file or source, setting), setting)
    policy.files = [file] if file else []
    return Normalised(policy, statistics) if statistics else policy


def _policy_file(source: str | os.PathLike[str]) -> Path:
    file = Path(source).expanduser()
    if not file.is_file():
        zipped = Path(f"{file}{BASELINES_SUFFIX}")
        raise InputError(f"There is no file {file}." + (f" Did you mean {zipped}?" if zipped.is_file() else ""))
    if file.suffix.lower() not in (BASELINES_SUFFIX, ONNX_SUFFIX, *TORCH_SUFFIXES):
        raise InputError(f"{file} is in no known format of policy. Give {FORMATS}.")
    return file


def _is_baselines(source: object) -> bool:
    return any(is_instance(source, "stable_baselines3", kind) for kind in ("BaseAlgorithm", "BasePolicy"))


def _networks(name: str, source: Any, setting: Setting) -> Iterable[Network]:
    is_file = isinstance(source, Path)
    is_onnx = is_instance(source, "onnxruntime", "InferenceSession") or type(source).__name__ == "ModelProto"
    if is_onnx or (is_file and source.suffix.lower() == ONNX_SUFFIX):
        require_packages("A policy in ONNX", "onnx", "onnxruntime")
        from gamelens.policies.onnx_networks import onnx_networks

        return onnx_networks(name, source, setting)
    if is_file or is_instance(source, "torch", "Module") or is_instance(source, "torch", "ExportedProgram"):
        from gamelens.policies.torch_networks import load_torch, torch_networks

        return torch_networks(name, load_torch(source) if is_file else source, setting)
    if isinstance(source, type):
        raise InputError(f"{name} is a class. Give an instance of it, with its trained weights.")
    if callable(source):
        return function_networks(name, source, setting)
    raise InputError(f"A {type(source).__name__} is not a policy. Give a model, a network, a function, or {FORMATS}.")
