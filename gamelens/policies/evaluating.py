"""Running a torch module that belongs to the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch

from gamelens.aliases import Array
from gamelens.policies.failures import recurrent


class Evaluator:
    def __init__(self, name: str, module: Any) -> None:
        self.layers = list(module.modules())
        for layer in self.layers:
            if isinstance(layer, torch.nn.RNNBase | torch.nn.RNNCellBase):
                raise recurrent(name, f"it holds {type(layer).__name__} layers")
        weights = [tensor for tensor in chain(module.parameters(), module.buffers()) if tensor.is_floating_point()]
        self.device = weights[0].device if weights else torch.device("cpu")
        self.precision = weights[0].dtype if weights else torch.float32

    def tensor(self, values: Array, dtype: Any = None) -> Any:
        """A copy, since a module may work in place."""
        return torch.from_numpy(np.array(values, order="C")).to(self.device, dtype)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Without dropout, batch statistics or gradients. Each layer gets its own mode back."""
        in_training = [layer for layer in self.layers if getattr(layer, "training", False)]
        for layer in in_training:
            layer.training = False
        try:
            with torch.no_grad():
                yield
        finally:
            for layer in in_training:
                layer.training = True
