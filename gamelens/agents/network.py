"""The forward pass of small tanh networks, as kernels that vectorise over rows.

A layer's parameters are its units one after another, each as its weights and then its bias.
"""

import numba
import numpy as np

from gamelens.aliases import Array
from gamelens.compiling import kernel

TILE = 512  # rows worked on at once, so that every layer stays in the first-level cache

_kernel = kernel(error_model="numpy", fastmath={"contract"})
_inline = numba.njit(inline="always", error_model="numpy", fastmath={"contract"})
_f = np.float32  # float32 constants keep float32 arithmetic from widening


@_inline
def _tanh(x: float) -> float:
    """A minimax rational fit, within 1e-7 of tanh before rounding. Unlike the C library's, it vectorises."""
    x = min(max(x, _f(-9)), _f(9))  # type: ignore[assignment]
    u = x * x
    above = (((_f(1.3337912e-08) * u + _f(2.0595984e-05)) * u + _f(0.0034947525)) * u + _f(0.13380313)) * u + _f(1)
    below = (((_f(7.7694e-07) * u + _f(0.00032842948)) * u + _f(0.02587377)) * u + _f(0.4671363)) * u + _f(1)
    return x * above / below  # type: ignore[return-value]


@_inline
def _affine(parameters: Array, at: int, source: Array, inputs: int, target: Array, units: int, count: int) -> int:
    """target[:units] = weights @ source[:inputs] + bias, on `count` rows. Returns where the next layer starts."""
    for unit in range(units):
        bias = parameters[at + inputs]
        for row in range(count):
            target[unit, row] = bias
        for j in range(0, inputs - 3, 4):  # four inputs a pass: storing the running sum is the bottleneck
            a, b, c, d = parameters[at + j], parameters[at + j + 1], parameters[at + j + 2], parameters[at + j + 3]
            for row in range(count):
                target[unit, row] += (
                    a * source[j, row] + b * source[j + 1, row] + c * source[j + 2, row] + d * source[j + 3, row]
                )
        for j in range(inputs - inputs % 4, inputs):
            weight = parameters[at + j]
            for row in range(count):
                target[unit, row] += weight * source[j, row]
        at += inputs + 1
    return at


@_kernel
def _finish(parameters: Array, sizes: Array, current: Array, spare: Array, count: int, bounds: Array) -> Array:
    """From the first layer's pre-activations in `current` to the actions. Returns the buffer that holds them."""
    at = (sizes[0] + 1) * sizes[1]
    for layer in range(1, len(sizes) - 1):
        for unit in range(sizes[layer]):
            for row in range(count):
                current[unit, row] = _tanh(current[unit, row])
        at = _affine(parameters, at, current, sizes[layer], spare, sizes[layer + 1], count)
        current, spare = spare, current
    for unit in range(sizes[-1]):
        low, high = bounds[unit, 0], bounds[unit, 1]
        for row in range(count if low < high else 0):  # the score of a choice has no bounds, and stays as it is
            sigmoid = _f(0.5) + _f(0.5) * _tanh(_f(0.5) * current[unit, row])
            current[unit, row] = min(max(low + (high - low) * sigmoid, low), high)
    return current


@_kernel
def forward(parameters: Array, sizes: Array, bounds: Array, columns: Array) -> Array:
    """(networks, parameters) and (features, rows) -> (actions, rows). Network k takes the k-th block of rows."""
    block = columns.shape[1] // len(parameters)
    actions = np.empty((sizes[-1], columns.shape[1]), columns.dtype)
    buffers = np.empty((2, sizes.max(), TILE), columns.dtype)
    first, second = buffers[0], buffers[1]
    for network in range(len(parameters)):
        own = parameters[network]
        for start in range(network * block, (network + 1) * block, TILE):
            count = min(TILE, (network + 1) * block - start)
            for j in range(sizes[0]):
                _copy(columns[j, start : start + count], second[j])
            _affine(own, 0, second, sizes[0], first, sizes[1], count)
            result = _finish(own, sizes, first, second, count, bounds)
            for unit in range(sizes[-1]):
                _copy(result[unit, :count], actions[unit, start:])
    return actions


@_inline
def _copy(source: Array, target: Array) -> None:
    for row in range(len(source)):  # several times faster than numba's slice assignment
        target[row] = source[row]


@_kernel
def mean_over_background(
    parameters: Array, sizes: Array, bounds: Array, from_rows: Array, from_background: Array, weights: Array
) -> Array:
    """The weighted mean action over mixed rows, given the two parts of their first pre-activation.

    (masks, rows, units) and (masks, units, background) -> (rows, masks, actions).
    """
    masks, rows, units = from_rows.shape
    means = np.zeros((rows, masks, sizes[-1]))
    buffers = np.empty((2, sizes.max(), TILE))
    first, second = buffers[0], buffers[1]
    for mask in range(masks):
        for start in range(0, len(weights), TILE):
            shares = weights[start : start + TILE]
            for row in range(rows):
                for unit in range(units):
                    own, others = from_rows[mask, row, unit], from_background[mask, unit, start : start + TILE]
                    for other in range(len(others)):
                        first[unit, other] = own + others[other]
                result = _finish(parameters, sizes, first, second, len(shares), bounds)
                for action in range(sizes[-1]):
                    means[row, mask, action] += _dot(result[action], shares)
    return means


@kernel(fastmath={"contract", "reassoc"})
def _dot(values: Array, shares: Array) -> float:
    total = 0.0
    for row in range(len(shares)):
        total += values[row] * shares[row]
    return total
