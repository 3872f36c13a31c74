"""A bare network or function: numbers in, numbers out, and no word on what they mean."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.policies.failures import recurrent
from gamelens.policies.policy import Observations
from gamelens.policies.spaces import count_rows, take_rows

Call = Callable[[Observations, Array | None], Arrays]

STATE_WORDS = ("state", "hidden", "lstm", "gru", "rnn", "recurrent", "memory", "carry")
STATE_NAMES = ("h", "c", "hx", "cx", "h0", "c0", "h_0", "c_0", "h_in", "c_in")
ROUNDING = 1e-4  # relative to the largest output: sums are taken in another order in a batch of another size


@dataclass(frozen=True)
class Network:
    """One way to call it. A format offers those that it cannot tell apart, of which the wrong ones fail to run."""

    call: Call
    key: str | None = None  # of the view that it takes
    takes_masks: bool = False
    notes: Sequence[str] = ()


def named_arrays(result: Any, name: str = "") -> Arrays:
    """Each output, by its name or its position. A list of numbers or of lists is one output, a tuple is several."""
    if isinstance(result, Mapping):
        members = list(result.items())
    elif isinstance(result, tuple):
        members = list(zip(getattr(result, "_fields", range(len(result))), result, strict=True))
    elif isinstance(result, list) and result and hasattr(result[0], "detach") and result[0].ndim:
        members = list(enumerate(result))
    elif result is None:
        return {}
    elif hasattr(result, "logits") and hasattr(result, "probs"):  # a Categorical distribution
        return named_arrays(result.probs, name)
    else:
        return {name: np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)}
    named = (named_arrays(member, f"{name}.{key}" if name else str(key)) for key, member in members)
    return {key: array for arrays in named for key, array in arrays.items()}


def in_batches_of(size: int, call: Call) -> Call:
    """For a network that takes only this many rows. The last batch is filled up with its last row."""

    def call_in_batches(observations: Observations, masks: Array | None) -> Arrays:
        count = count_rows(observations)
        padded = np.minimum(np.arange(count + -count % size), count - 1).reshape(-1, size)
        results = [call(take_rows(observations, rows), None if masks is None else masks[rows]) for rows in padded]
        return {name: _joined([result[name] for result in results], size)[:count] for name in results[0]}

    return call_in_batches


def _joined(batches: list[Array], size: int) -> Array:
    has_batch_axis = batches[0].shape[:1] == (size,)
    return np.concatenate(batches) if has_batch_axis else np.stack(batches)


def agree(first: Array, second: Array) -> bool:
    if first.size != second.size:
        return False
    first, second = first.ravel().astype(float), second.ravel().astype(float)
    # The median, since masked logits are huge.
    finite = np.abs(first[np.isfinite(first)])
    scale = max(float(np.median(finite)), 1.0) if len(finite) else 1.0
    return np.allclose(first, second, rtol=ROUNDING, atol=ROUNDING * scale, equal_nan=True)


def is_mask(input_name: str) -> bool:
    return "mask" in input_name.lower()


def refuse_state(name: str, extra_inputs: Sequence[str]) -> None:
    for extra in extra_inputs:
        if extra.lower() in STATE_NAMES or any(word in extra.lower() for word in STATE_WORDS):
            raise recurrent(name, f"it takes the input `{extra}`")


def unknown_inputs(name: str, inputs: Sequence[str], environment: str, space: object) -> InputError:
    return InputError(
        f"{name} does not fit {environment}: it takes the inputs {', '.join(inputs)}, but the environment gives "
        f"{space}. Inputs must be named as a Dict's keys, and an action mask must have `mask` in its name. "
        "Otherwise give a function that calls it."
    )
