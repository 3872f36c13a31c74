"""Functions of a batch of observations, and which arguments a function or a module takes."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.policies.network import Network, is_mask, named_arrays, refuse_state, unknown_inputs
from gamelens.policies.policy import Observations, Setting
from gamelens.policies.spaces import each, views

DETERMINISTIC = "deterministic"


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool = True
    by_keyword: bool = False


@dataclass(frozen=True)
class Arguments:
    """What to pass after the observation."""

    mask: Parameter | None = None
    deterministic: bool = False

    def call(self, function: Callable[..., Any], observed: list[Any], masks: Any) -> Arrays:
        options: dict[str, Any] = {DETERMINISTIC: True} if self.deterministic else {}
        if self.mask and self.mask.by_keyword:
            options[self.mask.name] = masks
        elif self.mask:
            observed = [*observed, masks]
        return named_arrays(function(*observed, **options))


def parameters_of(function: Callable[..., Any]) -> list[Parameter]:
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # compiled functions have no signature
        return []
    return [
        Parameter(each.name, each.default is each.empty, each.kind is not each.POSITIONAL_ONLY)
        for each in found
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def further_arguments(name: str, parameters: list[Parameter], observed: int, setting: Setting) -> Arguments:
    """The first `observed` parameters take the observation."""
    further = [parameter for parameter in parameters[observed:] if parameter.name != DETERMINISTIC]
    required = [parameter for parameter in further if parameter.required]
    refuse_state(name, [parameter.name for parameter in required])
    offered = setting.sample_masks is not None
    masks = [parameter for parameter in further if is_mask(parameter.name) and (offered or parameter.required)]
    if offered and not masks:
        masks = required[:1]
    if len(masks) > 1 or any(parameter not in masks for parameter in required):
        names = [parameter.name for parameter in parameters]
        raise unknown_inputs(name, names, setting.environment, setting.observation_space)
    return Arguments(masks[0] if masks else None, any(parameter.name == DETERMINISTIC for parameter in parameters))


def function_networks(name: str, function: Callable[..., Any], setting: Setting) -> list[Network]:
    arguments = further_arguments(name, parameters_of(function), 1, setting)
    call = partial(_call, function, arguments)
    return [Network(call, key, arguments.mask is not None) for key in views(setting.observation_space)]


def _call(
    function: Callable[..., Any], arguments: Arguments, observations: Observations, masks: Array | None
) -> Arrays:
    # Copies, since a function may work in place.
    return arguments.call(function, [each(np.array, observations)], None if masks is None else masks.astype(bool))
