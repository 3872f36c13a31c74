"""Torch modules, TorchScript and torch.export's programs."""

import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from gymnasium import Space, spaces

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.policies.evaluating import Evaluator
from gamelens.policies.extras import is_instance
from gamelens.policies.failures import failing_as, recurrent
from gamelens.policies.functions import DETERMINISTIC, Arguments, Parameter, further_arguments, parameters_of
from gamelens.policies.network import Call, Network, in_batches_of, is_mask, named_arrays
from gamelens.policies.policy import Observations, Setting
from gamelens.policies.spaces import each, flattened, is_single, views

RECURRENT_OPERATION = re.compile(r"aten(?:::|\.)((?:lstm|gru|rnn_tanh|rnn_relu|mkldnn_rnn_layer)(?:_cell)?)\b")
Encode = Callable[[Array], Any]


def load_torch(file: Path) -> Any:
    with failing_as(f"{file} is damaged, or is neither TorchScript nor a program of torch.export"):
        with zipfile.ZipFile(file) as archive:
            members = {Path(member).name for member in archive.namelist()}
        if "constants.pkl" in members:
            return torch.jit.load(file, map_location="cpu")
        if "data.pkl" not in members:
            with file.open("rb") as handle:
                return torch.export.load(handle)
    raise InputError(
        f"{file} holds a state_dict or a pickled module, which cannot act without its code. Save the network with "
        "torch.export.save or torch.jit.save, or load it in a Python file and give FILE.py:NAME."
    )


def torch_networks(name: str, source: Any, setting: Setting) -> Iterator[Network]:
    exported = is_instance(source, "torch", "ExportedProgram")
    module = source.module() if exported else source
    if found := RECURRENT_OPERATION.search(str(getattr(source, "inlined_graph", getattr(source, "graph", "")))):
        raise recurrent(name, f"it uses {found[1]}")
    evaluator = Evaluator(name, module)
    parameters = _parameters(module)
    fixed_size = _fixed_batch_size(source) if exported else None
    for key, space in views(setting.observation_space).items():
        members = _members_as_arguments(space, parameters)
        arguments = further_arguments(name, parameters, len(members) or 1, setting)
        for encode, note in _encodings(space, evaluator):
            for run, size in _runs(module, fixed_size):
                call: Call = partial(_call, run, evaluator, arguments, encode, members)
                call = in_batches_of(size, call) if size else call
                yield Network(call, key, arguments.mask is not None, [note] if note else [])


def _parameters(module: Any) -> list[Parameter]:
    if isinstance(module, torch.jit.ScriptModule):
        return [
            Parameter(each.name, not each.has_default_value(), True) for each in module.forward.schema.arguments[1:]
        ]
    return parameters_of(module.forward)


def _fixed_batch_size(program: Any) -> int | None:
    inputs = program.graph_signature.user_inputs
    example = next(node.meta["val"] for node in program.graph.nodes if node.name in inputs)
    return example.shape[0] if example.ndim and isinstance(example.shape[0], int) else None


def _members_as_arguments(space: Space, parameters: list[Parameter]) -> list[Any]:
    """The keys or positions of an observation's parts, if each has a parameter of its own."""
    names = [each.name for each in parameters if each.required and each.name != DETERMINISTIC]
    if isinstance(space, spaces.Dict) and set(names[: len(space)]) == set(space.spaces):
        return names[: len(space)]
    if isinstance(space, spaces.Tuple) and sum(not is_mask(name) for name in names) == len(space):
        return list(range(len(space)))
    return []


def _encodings(space: Space, evaluator: Evaluator) -> Iterator[tuple[Encode, str]]:
    def as_given(values: Array) -> Any:
        return evaluator.tensor(values, evaluator.precision if values.dtype.kind == "f" else None)

    yield as_given, ""
    yield evaluator.tensor, ""  # an exported program insists on the types of its example
    yield partial(evaluator.tensor, dtype=evaluator.precision), ""
    if is_single(space):
        note = "It is given each observation as one flat row, with discrete values one-hot."
        yield (lambda values: evaluator.tensor(flattened(space, values), evaluator.precision)), note


def _runs(module: Any, fixed_size: int | None) -> Iterator[tuple[Callable[..., Any], int | None]]:
    """With the size of batch that each needs."""
    if fixed_size == 1:
        yield partial(_for_each_row, module), None
    yield module, fixed_size


def _for_each_row(module: Any, *observed: Any, **options: Any) -> Any:
    """As a loop over batches of one row would give, at the speed of one batch."""
    masks = {key: value for key, value in options.items() if torch.is_tensor(value)}

    def one_row(row: Any, row_masks: Any) -> Any:
        batch = [each(lambda part: part[None], member) for member in row]
        return module(*batch, **options | {key: value[None] for key, value in row_masks.items()})

    outputs = named_arrays(torch.vmap(one_row)(observed, masks))
    return {key: output[:, 0] if output.shape[1:2] == (1,) else output for key, output in outputs.items()}


def _call(
    run: Callable[..., Any],
    evaluator: Evaluator,
    arguments: Arguments,
    encode: Encode,
    members: list[Any],
    observations: Observations,
    masks: Array | None,
) -> Arrays:
    tensors = each(encode, observations)
    observed = [tensors[member] for member in members] or [tensors]
    with evaluator.evaluating():
        return arguments.call(run, observed, None if masks is None else evaluator.tensor(masks, torch.bool))
