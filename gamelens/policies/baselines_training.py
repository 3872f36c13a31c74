"""What a model of Stable-Baselines3 records about normalisation in its training.

It keeps its last observation as the policy saw it, and an "original" one. An on-policy algorithm has an original only
under VecNormalize. An off-policy one always has: under VecNormalize it is the same observation in its own units, and
otherwise the observation of the step before. So there the signs are fewer.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.policies.normalisation import (
    Statistics,
    ask_for_statistics,
    ask_if_files_beside,
    files_beside,
    named_statistics,
    statistics_of,
)
from gamelens.policies.policy import Setting

# Between the saved observation and the original as normalised by the given statistics, in standard deviations.
SLIGHT_GAP, WIDE_GAP = 0.05, 0.5


class Training:
    def __init__(self, name: str, file: Path | None, records: dict[str, Any], key: str | None, setting: Setting):
        self.name, self.file, self.records, self.key, self.setting = name, file, records, key, setting
        self.seen, self.original = records.get("_last_obs"), records.get("_last_original_obs")
        on_policy = not records.get("off_policy")
        self.surely_with = on_policy and self.original is not None
        self.surely_without = on_policy and self.original is None and self.seen is not None
        self.has_pair = not on_policy and self.original is not None and self.seen is not None
        self.notes: list[str] = []
        self.is_in_doubt = False

    def mean_return(self) -> float | None:
        episodes = self.records.get("ep_info_buffer")
        return float(np.mean([episode["r"] for episode in episodes])) if episodes else None

    def statistics(self) -> Statistics | None:
        """Those to apply. Asks if some seem to be missing."""
        statistics = named_statistics(self.setting)
        if self.setting.normalise is None:
            statistics = self._attached()
            if statistics is None:
                self._ask_if_needed()
        elif statistics is None and self.surely_with:
            self.notes.append("It was trained under VecNormalize, but observations are left as they are, as you asked.")
        if statistics is not None and statistics.scales:
            self._check(statistics)
        return statistics

    def _attached(self) -> Statistics | None:
        wrapper = self.records.get("_vec_normalize_env")
        if wrapper is None:
            return None
        statistics = statistics_of(wrapper, "the model's VecNormalize", self.setting)
        is_new = statistics.scales and not any(scale.mean.any() for scale in statistics.scales.values())
        if is_new and self.records.get("num_timesteps"):
            raise ask_for_statistics(f"{self.name} is trained, but its VecNormalize has seen no observations.", [])
        return statistics

    def _ask_if_needed(self) -> None:
        if self.surely_without:
            return
        if self.surely_with:
            raise ask_for_statistics(f"{self.name} was trained under VecNormalize.", files_beside(self.file))
        if self.has_pair and any(_looks_normalised(*part) for _, *part in self._pairs()):
            reason = f"{self.name} seems to have been trained under VecNormalize, by the last observation that it saw."
            raise ask_for_statistics(reason, files_beside(self.file))
        ask_if_files_beside(self.file)
        if self.records.get("num_timesteps") != 0 and any(isinstance(part, spaces.Box) for part in self._spaces()):
            self.is_in_doubt = True
            self.notes.append(
                "It does not record whether it was trained under VecNormalize. If it was, give --normalise FILE."
            )

    def _spaces(self) -> list[Any]:
        space = self.setting.observation_space
        return list(space.spaces.values()) if isinstance(space, spaces.Dict) else [space]

    def _pairs(self) -> Iterator[tuple[Any, ...]]:
        """For each Box: its key, its space, the observation as seen, the original, and the environment's samples."""
        whole: Any = self.setting.observation_space
        samples: Any = self.setting.samples
        seen: Any = self.seen
        original: Any = self.original
        if not isinstance(seen, dict):
            seen, original = {self.key: seen}, {self.key: original}
        for key in seen:
            space, given = (whole, samples) if key is None else (whole[key], samples[key])
            if isinstance(space, spaces.Box):
                yield key, space, seen[key], original[key], given

    def _check(self, statistics: Statistics) -> None:
        if self.surely_without:
            raise InputError(
                f"{self.name} was trained without VecNormalize, so {statistics.origin} would give it observations "
                "in the wrong units. Say --normalise none."
            )
        if not self.has_pair:
            return
        pairs = [(key, seen, original) for key, _, seen, original, _ in self._pairs() if key in statistics.scales]
        gap = max(_distance(seen, statistics.apply_to(key, original)) for key, seen, original in pairs)
        gap_without = max(_distance(seen, original) for _, seen, original in pairs)
        if gap > max(WIDE_GAP, gap_without):
            raise InputError(
                f"{self.name} was not trained with {statistics.origin}: the last observation that it saw was not "
                "normalised in that way. Give the statistics that were saved with it, or say --normalise none."
            )
        if gap > SLIGHT_GAP:
            self.notes.append(
                f"The last observation of its training is {gap:.2g} standard deviations from what {statistics.origin} "
                "makes of it. Check that the two were saved together."
            )


def _distance(first: Array, second: Array) -> float:
    return float(np.abs(first.astype(float) - second).max())


def _looks_normalised(space: spaces.Box, seen: Array, original: Array, samples: Array) -> bool:
    """Whether `seen` is no observation that the environment would give one step after `original`."""
    if seen.dtype != original.dtype:
        return True

    def is_outside(values: Array) -> Array:
        return np.asarray(((values < space.low) | (values > space.high)).any(axis=0))

    real = np.concatenate([samples, original]).astype(float)
    lowest, highest = real.min(axis=0), real.max(axis=0)
    spread = highest - lowest
    is_far = (spread > 0) & ((seen < lowest - spread) | (seen > highest + spread))
    return bool((is_outside(seen) & ~is_outside(real)).any() or is_far.any())
