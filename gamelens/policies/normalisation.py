"""The statistics of Stable-Baselines3's VecNormalize: applying them, and noticing that they are missing."""

import os
import pickle
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gamelens.aliases import Array
from gamelens.errors import InputError, require_packages
from gamelens.policies.extras import is_instance
from gamelens.policies.failures import failing_as
from gamelens.policies.policy import Decision, Observations, Policy, Setting
from gamelens.policies.spaces import fitting_view

STATISTICS_NAME = re.compile(r"vec[-_ ]?norm", re.IGNORECASE)
OTHER_SUFFIXES = (".py", ".ipynb", ".zip", ".onnx", ".pt", ".pt2", ".pth", ".md", ".txt", ".csv", ".log", ".png")
MOST_FILES_NAMED = 3


class Scale(NamedTuple):
    mean: Array
    deviation: Array


@dataclass(frozen=True)
class Statistics:
    origin: str
    scales: dict[str | None, Scale]  # by a Dict's key, or None for a whole Box; empty if only rewards were normalised
    clip: float
    file: Path | None = None

    def apply(self, observations: Observations) -> Observations:
        if isinstance(observations, dict):
            return {key: self.apply_to(key, part) for key, part in observations.items()}
        return observations if isinstance(observations, tuple) else self.apply_to(None, observations)

    def apply_to(self, key: str | None, values: Array) -> Array:
        if key not in self.scales:
            return values
        mean, deviation = self.scales[key]
        return np.clip((values - mean) / deviation, -self.clip, self.clip).astype(np.float32)


class Normalised(Policy):
    def __init__(self, policy: Policy, statistics: Statistics) -> None:
        self.policy, self.statistics = policy, statistics
        self.uses_masks, self.trained_return = policy.uses_masks, policy.trained_return
        self.files = [*policy.files, statistics.file] if statistics.file else policy.files
        if statistics.scales:
            note = f"Observations are normalised by {statistics.origin}, and shown in their own units."
        else:
            note = f"Observations are left as they are, since {statistics.origin} does not normalise them."
        self.notes = [*policy.notes, note]

    def decide(self, observations: Observations, masks: Array | None) -> Decision:
        return self.policy.decide(self.statistics.apply(observations), masks)


def named_statistics(setting: Setting) -> Statistics | None:
    source = setting.normalise
    if source is None or (isinstance(source, str) and source == "none"):
        return None
    if not isinstance(source, str | os.PathLike):
        return statistics_of(source, "the given VecNormalize", setting)
    file = Path(source).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {file}. --normalise takes a file that VecNormalize saved, or none.")
    require_packages(f"Reading {file}", "stable-baselines3")
    with failing_as(f"{file} is damaged, or was not saved by VecNormalize"):
        saved = pickle.loads(file.read_bytes())
    return statistics_of(saved, file.name, setting, file)


def statistics_of(wrapper: Any, origin: str, setting: Setting, file: Path | None = None) -> Statistics:
    """A copy, which further training does not change."""
    if not is_instance(wrapper, "stable_baselines3", "VecNormalize"):
        raise InputError(
            f"--normalise needs a VecNormalize, but was given a {type(wrapper).__name__}: {file or origin}."
        )
    if not wrapper.norm_obs:
        return Statistics(origin, {}, wrapper.clip_obs, file)
    view_key = fitting_view(f"The normalisation in {origin}", wrapper.observation_space, setting)
    if isinstance(wrapper.observation_space, spaces.Dict):
        moments = {key: wrapper.obs_rms[key] for key in wrapper.norm_obs_keys}
    else:
        moments = {view_key: wrapper.obs_rms}
    scales = {key: Scale(each.mean.copy(), np.sqrt(each.var + wrapper.epsilon)) for key, each in moments.items()}
    if not all(np.isfinite(scale).all() for scale in scales.values()):
        raise InputError(f"The statistics in {origin} are not all finite numbers.")
    return Statistics(origin, scales, wrapper.clip_obs, file)


def files_beside(policy_file: Path | None) -> list[Path]:
    """Judged by name alone, since opening a pickle runs code. RL Zoo keeps its file one folder down."""
    if policy_file is None:
        return []
    nearby = [*policy_file.parent.glob("*"), *policy_file.parent.glob(f"{policy_file.stem}/*")]
    nearby += policy_file.parent.glob("*-v[0-9]*/vecnormalize.pkl")
    found = {file for file in nearby if STATISTICS_NAME.search(file.name) and file.suffix not in OTHER_SUFFIXES}
    return sorted(file for file in found if file.is_file())


def ask_for_statistics(reason: str, found: list[Path]) -> InputError:
    listed = ", ".join(map(str, found[:MOST_FILES_NAMED])) + (" and more" if len(found) > MOST_FILES_NAMED else "")
    beside = f" Beside it: {listed}." if found else ""
    file = found[0] if len(found) == 1 else "FILE"
    return InputError(
        f"{reason}{beside} Give the statistics of its training with --normalise {file}, "
        "or say --normalise none if it takes observations as they are."
    )


def ask_if_files_beside(policy_file: Path | None) -> None:
    if found := files_beside(policy_file):
        raise ask_for_statistics(f"{policy_file} may have been trained under VecNormalize.", found)
