"""How a boosted model turns the sums of its trees into probabilities or means."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gamelens.aliases import Array


class Link(NamedTuple):
    outputs: Callable[[Array], Array]  # from sums, with the outputs on the last axis
    sums: Callable[[Array], Array]  # from outputs


def _logistic(sums: Array) -> Array:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-sums))


def _log_odds(chances: Array) -> Array:
    return np.log(chances) - np.log1p(-chances)


def _both_classes(sums: Array) -> Array:
    chances = _logistic(sums)
    return np.concatenate([1 - chances, chances], axis=-1)


def _log_odds_of_second(chances: Array) -> Array:
    return _log_odds(chances[..., 1:])


def _softmax(sums: Array) -> Array:
    by_class = np.moveaxis(sums, -1, 0).copy()  # NumPy reduces a short last axis slowly
    odds = np.exp(by_class - by_class.max(axis=0))
    return np.moveaxis(odds / odds.sum(axis=0), 0, -1)


EXPONENTIAL = Link(np.exp, np.log)
LOGISTIC = Link(_logistic, _log_odds)
BOTH_CLASSES = Link(_both_classes, _log_odds_of_second)  # of a single sum
SOFTMAX = Link(_softmax, np.log)  # its sums are known only up to a shift of each row
