"""ONNX files, models and sessions."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from gymnasium import Space, spaces

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.policies.bare import trial_batch
from gamelens.policies.failures import failing_as, recurrent
from gamelens.policies.network import Call, Network, agree, in_batches_of, is_mask, refuse_state, unknown_inputs
from gamelens.policies.policy import Observations, Setting
from gamelens.policies.spaces import flattened, is_single, stacking_hint, view, views

RECURRENT_OPERATIONS = ("LSTM", "GRU", "RNN")
ONLY_FATAL_LOGS = 4
TYPE_NAMES = {"float": "float32", "double": "float64"}


def onnx_networks(name: str, source: Any, setting: Setting) -> list[Network]:
    model, session = None, source
    if not isinstance(source, onnxruntime.InferenceSession):
        with failing_as(f"{name} is damaged, or is no ONNX model that this onnxruntime can run"):
            model = onnx.load(source) if isinstance(source, Path) else source
            session = _session(model)
        for node in model.graph.node:
            if node.op_type in RECURRENT_OPERATIONS:
                raise recurrent(name, f"it holds {node.op_type} layers")
    inputs = session.get_inputs()
    key, feeds = _wiring(name, inputs, setting)
    call: Call = partial(_call, session, feeds)
    notes = []
    size = inputs[0].shape[0] if inputs[0].shape else None
    if isinstance(size, int):
        call = in_batches_of(size, call)
        with failing_as(f"{name} failed on observations of {setting.environment}"):
            faster = _for_any_batch(model, size, feeds, call, key, setting) if model else None
        if faster is None:
            notes.append(f"It takes batches of {size} only, which is slow. Export it with a dynamic first axis.")
        call = faster or call
    return [Network(call, key, any(feed.space is None for feed in feeds), notes)]


def _session(model: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = ONLY_FATAL_LOGS
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


class Feed:
    """One input. It takes the `member` of a Dict or Tuple, or the whole observation, or with no space the masks."""

    def __init__(self, name: str, node: Any, space: Space | None, member: Any, setting: Setting) -> None:
        self.name, self.space, self.member = node.name, space, member
        element = node.type.removeprefix("tensor(").removesuffix(")")
        with failing_as(f"The input `{node.name}` of {name} has an unsupported type"):
            self.dtype = np.dtype(TYPE_NAMES.get(element, element))
        self.shape = node.shape[1:] if all(isinstance(length, int) for length in node.shape[1:]) else None
        self.one_hot = False
        if space is not None and self.shape is not None:
            width = int(np.prod(self.shape))
            self.one_hot = width != np.prod(space.shape or ())
            lengths = [[length for length in shape if length != 1] for shape in (self.shape, space.shape or ())]
            is_rearranged = len(lengths[0]) > 1 and lengths[0] != lengths[1]
            if is_rearranged or (self.one_hot and width != spaces.flatdim(space)):
                raise InputError(
                    f"{name} does not fit {setting.environment}: its input `{node.name}` has the shape {node.shape}, "
                    f"with the batch first, but the environment gives {space}.{stacking_hint(width, space)}"
                )

    def values(self, observations: Any, masks: Any) -> Array:
        if self.space is None:
            return np.asarray(masks, dtype=self.dtype)
        values = observations if self.member is None else observations[self.member]
        if self.one_hot:
            values = flattened(self.space, values)
        return np.asarray(values if self.shape is None else values.reshape(len(values), *self.shape), self.dtype)


def _wiring(name: str, inputs: list[Any], setting: Setting) -> tuple[str | None, list[Feed]]:
    names = [node.name for node in inputs]
    for key, space in views(setting.observation_space).items():
        members = _members(names, space)
        further = [node for node in inputs if node.name not in members]
        if members and len(further) <= 1 and all(is_mask(node.name) for node in further):
            whole: Any = space
            feeds = [Feed(name, node, None, None, setting) for node in further]
            for node in inputs:
                if node.name in members:
                    member = members[node.name]
                    feeds.append(Feed(name, node, whole if member is None else whole[member], member, setting))
            return key, feeds
    refuse_state(name, names[1:] if is_single(setting.observation_space) else [])
    raise unknown_inputs(name, names, setting.environment, setting.observation_space)


def _members(names: list[str], space: Space) -> dict[str, Any]:
    """What each input takes of the observation. Empty unless all of it is taken."""
    observed = [name for name in names if not is_mask(name)]
    if isinstance(space, spaces.Dict):
        found: dict[str, Any] = {}
        for key in space.spaces:  # torch names the inputs from a dict `observation` as `observation_KEY`
            matches = [key] if key in names else [name for name in names if name.endswith(f"_{key}")]
            if len(matches) == 1:
                found[matches[0]] = key
        return found if len(found) == len(space) else {}
    if isinstance(space, spaces.Tuple):
        return {name: place for place, name in enumerate(observed)} if len(observed) == len(space) else {}
    return dict.fromkeys(observed[:1])


def _call(session: Any, feeds: list[Feed], observations: Observations, masks: Array | None) -> Arrays:
    results = session.run(None, {feed.name: feed.values(observations, masks) for feed in feeds})
    return {node.name: np.asarray(result) for node, result in zip(session.get_outputs(), results, strict=True)}


def _for_any_batch(model: Any, size: int, feeds: list[Feed], slow: Call, key: str | None, setting: Setting) -> Any:
    """Most graphs are bound to one size of batch only in name. A freed copy is used if it answers as the original."""
    samples, masks = trial_batch(setting)
    if masks is None and any(feed.space is None for feed in feeds):
        return None
    expected = slow(view(samples, key), masks)
    for freed in _freed_copies(model, size, {feed.name for feed in feeds}):
        with suppress(Exception):  # onnxruntime's errors have no common class
            call = partial(_call, _session(freed), feeds)
            outputs = call(view(samples, key), masks)
            if all(outputs[name].shape == out.shape and agree(out, outputs[name]) for name, out in expected.items()):
                return call
    return None


def _freed_copies(model: Any, size: int, inputs: set[str]) -> Iterator[Any]:
    """With the batch free in its declarations, and then also in its reshapes."""
    model = copy.deepcopy(model)
    graph = model.graph
    del graph.value_info[:]
    for declared in graph.input:
        if declared.name in inputs:
            declared.type.tensor_type.shape.dim[0].dim_param = "batch"
    for declared in graph.output:
        declared.type.tensor_type.ClearField("shape")
    yield model
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for place, node in enumerate(graph.node):
        if node.op_type == "Reshape" and node.input[1] in constants:
            shape = onnx.numpy_helper.to_array(constants[node.input[1]]).copy()
            if len(shape) and shape[0] == size and -1 not in shape:
                shape[0] = -1
                node.input[1] = f"any_batch_{place}"
                graph.initializer.append(onnx.numpy_helper.from_array(shape, node.input[1]))
    yield model
