"""Which output of a bare network holds its decision, and what that output means."""

import numpy as np
from gymnasium import spaces

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.policies.deciding import SCORES, are_probabilities, spans
from gamelens.policies.policy import Returns, Setting
from gamelens.policies.spaces import choices

OUTPUT_NAMES = ("action", "actions", "logits", "action_logits", "probs", "probabilities", "q", "q_values")
SQUASHED_LIMIT = 1 + 1e-5  # fast versions of tanh overshoot by a rounding error


def choose_outputs(name: str, outputs: Arrays, count: int, setting: Setting) -> list[str]:
    """One output; or one for each choice of a MultiDiscrete, which are to be joined. `count` rows went in."""
    space = setting.action_space
    sizes = choices(space)[1]
    _require_suitable_returns(setting)
    widths = {key: output.size // count for key, output in outputs.items() if _is_batch(output, count)}
    actions = [key for key, width in widths.items() if width == int(np.prod(space.shape or ()))]
    if len(sizes) and len(outputs) > 1:  # beside other outputs, a column of floats is a value
        actions = [key for key in actions if outputs[key].dtype.kind != "f"]
    scores = [key for key, width in widths.items() if len(sizes) and width == sizes.sum()]
    wants_scores = setting.returns in SCORES or (setting.returns is None and not actions)
    fitting = scores if wants_scores else actions
    if not fitting and wants_scores and len(sizes) > 1 and list(widths.values()) == list(sizes):
        return list(widths)
    if len(fitting) > 1:
        fitting = [key for key in fitting if key.lower() in OUTPUT_NAMES] or fitting
    if len(fitting) > 1 and _is_baselines_export(outputs, count) and fitting[0] == next(iter(outputs)):
        fitting = fitting[:1]
    if len(fitting) == 1:
        return fitting
    shapes = ", ".join(str(output.shape) for output in outputs.values()) or "nothing"
    if fitting:
        raise InputError(
            f"{name} has several outputs that could be its action ({', '.join(fitting)}; shapes {shapes}). "
            "Name the right one `actions`, or give a function that returns it alone."
        )
    wanted = f"{setting.returns or 'an action'} for each" + (
        f", or {sizes.sum()} scores for each" if len(sizes) and setting.returns is None else ""
    )
    raise InputError(
        f"{name} does not fit {setting.environment}: for a batch of {count} observations it gave the shape {shapes}, "
        f"but the environment takes {space}. It must take a whole batch, and give {wanted}."
    )


def _is_batch(output: Array, count: int) -> bool:
    return output.shape[:1] == (count,) and output.dtype.kind in "biuf"


def _is_baselines_export(outputs: Arrays, count: int) -> bool:
    """Actions, values and log-probabilities, as from the export in Stable-Baselines3's documentation."""
    return [output.shape for output in outputs.values()][1:] == [(count, 1), (count,)]


def _require_suitable_returns(setting: Setting) -> None:
    space = setting.action_space
    suitable: tuple[str, ...] = ("actions", *SCORES)
    if isinstance(space, spaces.Box):
        suitable = ("actions", "squashed") if space.is_bounded() else ("actions",)
    if setting.returns not in (None, *suitable):
        raise InputError(f"For actions in {space}, --returns is {' or '.join(suitable)}, not {setting.returns}.")


def meaning_of(name: str, output: Array, setting: Setting) -> tuple[Returns, list[str]]:
    """With notes for the result. `output` is (samples, width)."""
    space = setting.action_space
    if isinstance(space, spaces.Box):
        return _continuous_meaning(name, output, space, setting.returns)
    sizes = choices(space)[1]
    if setting.returns is not None:
        return setting.returns, []
    if output.shape[1] == len(sizes):
        return "actions", ["It gives only its choice, which counts as 1, and the other actions as 0."]
    if all(are_probabilities(output[:, span]) for span in spans(sizes)):
        return "probabilities", ["Its outputs are taken as probabilities, and it chooses the likeliest action."]
    return "q-values", [
        "It chooses the action with the highest output, which counts as 1, and the others as 0. "
        "If its outputs are logits, say --returns logits to explain probabilities."
    ]


def _continuous_meaning(name: str, output: Array, box: spaces.Box, said: Returns | None) -> tuple[Returns, list[str]]:
    may_be_squashed = not (np.abs(output) > SQUASHED_LIMIT).any()
    if said == "squashed":
        if not may_be_squashed:
            raise InputError(f"{name} gave {np.nanmax(np.abs(output)):.3g} in size, so it is not squashed to [-1, 1].")
        return said, ["Its outputs are scaled from [-1, 1] to the bounds of the actions."]
    scaling_matters = box.is_bounded() and not (np.all(box.low == -1) and np.all(box.high == 1))
    if said is None and may_be_squashed and scaling_matters and not np.isnan(output).any():
        raise InputError(
            f"{name} gave only numbers from -1 to 1, but the actions are in {box}. Say --returns squashed if they are "
            "to be scaled to those bounds, as for the actor of SAC or TD3, or --returns actions if they are actions."
        )
    return "actions", ["Its outputs are taken as actions, and clipped to their bounds."]
