"""Torch modules as they act at inference, left as they were found."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.explain.adapters.holding import held_by
from gamelens.explain.adapters.libraries import is_a
from gamelens.explain.adapters.tables import Batch

if TYPE_CHECKING:
    import torch


class TorchGuard:
    """Calls a function with the modules that it uses in eval mode, and with a stream of random numbers of its own."""

    def __init__(self, function: Callable[[Batch], object], owner: Any, seed: int) -> None:
        self._torch, self._function, self._seed = sys.modules["torch"], function, seed
        self._is_module = is_a(owner, "torch.nn", "Module")
        held = [owner] if self._is_module else held_by(function, _is_torch)
        self._modules = [each for each in held if is_a(each, "torch.nn", "Module")]
        tensors = [t for module in self._modules for t in (*module.parameters(), *module.buffers())]
        if self._is_module and any(self._torch.nn.parameter.is_lazy(t) for t in tensors):
            raise InputError("The torch module has lazy layers without weights. Train it, or load its weights.")
        if not tensors and is_a(owner, "torch.jit", "ScriptModule") and hasattr(owner, "forward"):
            held = list(owner.code_with_constants[1].const_mapping.values())  # freezing makes weights constants
        tensors += [each for each in held if is_a(each, "torch", "Tensor")]
        self.like = next((t.detach().new_empty(0) for t in tensors if t.is_floating_point()), None)
        self.embeds = any(_embeds(part) for module in self._modules for part in module.modules())
        self._searching = not self._is_module
        self._streams: dict[torch.device, torch.Tensor] = {}
        self._lock = threading.Lock()  # modes and random state are shared by all threads

    def __call__(self, rows: Batch) -> object:
        if not self._modules and not self._searching:
            return self._function(rows)
        with self._lock, ExitStack() as restore:
            if self._is_module:
                restore.enter_context(self._torch.no_grad())
            for module in self._modules:
                restore.enter_context(_evaluating(module))
            if self._searching:
                self._adopt_what_runs(restore)
            if self._modules:
                restore.enter_context(self._own_randomness())
            return self._function(rows)

    def _adopt_what_runs(self, restore: ExitStack) -> None:
        """The first call also finds the modules that no reference led to."""
        known, thread = {id(part) for module in self._modules for part in module.modules()}, threading.get_ident()

        def adopt(module: torch.nn.Module, _: object) -> None:
            if id(module) not in known and threading.get_ident() == thread:
                if not self._modules:
                    restore.enter_context(self._own_randomness())
                known.update(map(id, module.modules()))
                self._modules.append(module)
                restore.enter_context(_evaluating(module, mid_call=True))

        self._searching = False
        restore.callback(self._torch.nn.modules.module.register_module_forward_pre_hook(adopt).remove)

    @contextmanager
    def _own_randomness(self) -> Iterator[None]:
        """Our stream moves on from call to call: were it reset, a noisy module would pass for a deterministic one."""
        torch = self._torch
        generators = [torch.default_generator]
        if self.like is not None and self.like.device.type == "cuda":
            generators.append(torch.cuda.default_generators[self.like.device.index])
        users = [generator.get_state() for generator in generators]
        for generator in generators:
            if generator.device in self._streams:
                generator.set_state(self._streams[generator.device])
            else:
                generator.manual_seed(int(self._seed) % 2**64)
        try:
            yield
        finally:
            for generator, state in zip(generators, users, strict=True):
                self._streams[generator.device] = generator.get_state()
                generator.set_state(state)


def as_tensor(cells: Array, like: torch.Tensor | None, keep_integers: bool) -> torch.Tensor:
    """With the type and device of the tensor `like`, unless it is None or that would truncate."""
    torch = sys.modules["torch"]
    tensor = torch.from_numpy(np.require(cells, requirements=("C", "W")))
    if tensor.is_floating_point() or not keep_integers:
        if like is not None and like.is_floating_point():
            tensor = tensor.to(like.dtype)
        elif not tensor.is_floating_point():
            tensor = tensor.to(torch.float64)
    return tensor if like is None else tensor.to(like.device)


@contextmanager
def _evaluating(module: torch.nn.Module, mid_call: bool = False) -> Iterator[None]:
    """A module that is met in `mid_call` in eval mode may be so for that call only, so its mode is left alone."""
    torch = sys.modules["torch"]
    parts = list(module.modules())
    modes = [getattr(part, "training", False) for part in parts]  # a frozen script has no mode
    state = [(part, name, tensor) for part in parts for name, tensor in part.named_buffers(recurse=False)]
    if any(modes) and any(type(part).train is not torch.nn.Module.train for part in parts):
        # A module's own `train` may change its weights, as low-rank adapters do.
        state += [(part, name, tensor) for part in parts for name, tensor in part.named_parameters(recurse=False)]
    state = [entry for entry in state if not torch.nn.parameter.is_lazy(entry[2]) and not entry[2].is_sparse]
    copies = [tensor.detach().clone() for _, _, tensor in state]
    try:
        if any(modes):
            with suppress(NotImplementedError):  # an exported program has one mode
                module.eval()
        yield
    finally:
        for part, mode in zip(parts, modes, strict=True):  # parents first, since they set their children
            if getattr(part, "training", False) != mode and (any(modes) or not mid_call):
                part.train(mode)
        for (part, name, tensor), copy in zip(state, copies, strict=True):
            if getattr(part, name) is not tensor:
                setattr(part, name, tensor)
            if tensor.shape != copy.shape:
                tensor.data = copy
            elif not torch.equal(tensor, copy):
                tensor.data.copy_(copy)


def _embeds(module: torch.nn.Module) -> bool:
    names = [getattr(module, "original_name", ""), *(kind.__name__ for kind in type(module).__mro__)]
    return "Embedding" in names or "EmbeddingBag" in names


def _is_torch(thing: object) -> bool:
    return is_a(thing, "torch.nn", "Module") or is_a(thing, "torch", "Tensor")
