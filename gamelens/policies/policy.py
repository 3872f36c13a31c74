"""What every format of policy is turned into."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from gamelens.aliases import Array

if TYPE_CHECKING:
    from gymnasium import Space

# As the environment gives them, in its space's types, with the batch as each array's first axis.
Observations: TypeAlias = Array | dict[str, Array] | tuple[Array, ...]
Returns = Literal["actions", "squashed", "probabilities", "logits", "q-values"]


@dataclass(frozen=True)
class Setting:
    """What a policy must fit, and what the user has said about it."""

    environment: str  # its name, for messages
    observation_space: "Space"  # a Box, Discrete, MultiDiscrete or MultiBinary, or a flat Dict or Tuple of those
    action_space: "Space"  # a Box, Discrete or MultiDiscrete
    samples: Observations  # a few dozen that the environment really gave
    sample_masks: Array | None  # for those, if the environment offers action masks
    normalise: object = None  # --normalise: a file of VecNormalize, that object, or "none"
    returns: Returns | None = None  # --returns: what a bare network or function gives
    masks: bool | None = None  # --masks or --no-masks: whether a bare network or function obeys the action masks


class Decision(NamedTuple):
    actions: Array  # (n, *action_space.shape): the deterministic action, as `step` takes it
    chances: Sequence[Array] = ()  # (n, alternatives) for each discrete choice: probabilities, or else 0 and 1


class Policy(ABC):
    uses_masks = False
    notes: Sequence[str] = ()  # sentences on how it was read, for the result
    files: Sequence[Path] = ()  # that it was read from
    trained_return: float | None = None  # the mean of the last episodes of training, if the file records them
    may_lack_statistics = False  # neither the file nor the user says whether it was trained under VecNormalize

    @abstractmethod
    def decide(self, observations: Observations, masks: Array | None) -> Decision:
        """With `uses_masks`, `masks` is (n, the alternatives of all choices in turn), and true where allowed."""
