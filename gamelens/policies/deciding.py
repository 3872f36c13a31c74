"""From what a network gives to what the agent does."""

import numpy as np
from gymnasium import Space, spaces

from gamelens.aliases import Array
from gamelens.errors import InputError
from gamelens.policies.policy import Decision, Returns
from gamelens.policies.spaces import choices

SCORES = ("probabilities", "logits", "q-values")
PROBABILITY_TOLERANCE = 1e-3


class Decider:
    def __init__(self, name: str, space: Space, returns: Returns) -> None:
        self.name, self.space, self.returns = name, space, returns
        self.starts, self.sizes = choices(space)
        self.spans = spans(self.sizes)

    def __call__(self, output: Array, masks: Array | None = None) -> Decision:
        """`output` is (n, width). Only scores can obey `masks`."""
        if output.dtype.kind == "f" and np.isnan(output).any():
            raise InputError(f"{self.name} gave NaN for an observation, so it has no action there.")
        if isinstance(self.space, spaces.Box):
            return Decision(self._within_bounds(self._shaped(output), self.space))
        if self.returns in SCORES:
            picks, chances = self._from_scores(output, masks)
        else:
            picks = self._from_actions(output)
            chances = [_one_hot(picks[:, choice], size) for choice, size in enumerate(self.sizes)]
        return Decision(self._shaped(picks + self.starts).astype(self.space.dtype), chances)

    def _shaped(self, actions: Array) -> Array:
        return actions.reshape(len(actions), *(self.space.shape or ()))

    def _within_bounds(self, actions: Array, box: spaces.Box) -> Array:
        if self.returns == "squashed":
            actions = box.low + 0.5 * (actions + 1.0) * (box.high - box.low)
        actions = np.clip(actions, box.low, box.high)
        if not np.isfinite(actions).all():
            raise InputError(f"{self.name} gave an infinite action.")
        # Stable-Baselines3 hands fractions even to a Box of integers.
        return actions.astype(box.dtype, copy=False) if box.low.dtype.kind == "f" else actions

    def _from_actions(self, output: Array) -> Array:
        picks = output - self.starts
        valid = (picks >= 0) & (picks < self.sizes) & (picks == np.floor(picks))
        if not valid.all():
            raise InputError(f"{self.name} gave the action {output[~valid][0]}, which is not in {self.space}.")
        return picks.astype(int)

    def _from_scores(self, output: Array, masks: Array | None) -> tuple[Array, list[Array]]:
        picks, chances = [], []
        for span in self.spans:
            # Alternatives come first, since NumPy is slow to reduce along a short last axis.
            scores = np.array(output[:, span].T, dtype=float, order="C")
            if self.returns == "probabilities" and not are_probabilities(scores.T):
                raise InputError(f"{self.name} gave numbers that are not probabilities. See --returns.")
            if masks is not None:
                scores = self._masked(scores, np.asarray(masks[:, span].T, dtype=bool))
            picks.append(scores.argmax(axis=0))
            chances.append(self._chances(scores, picks[-1]))
        return np.stack(picks, axis=1), chances

    def _masked(self, scores: Array, allowed: Array) -> Array:
        never, even = (0.0, 1.0) if self.returns == "probabilities" else (-np.inf, 0.0)
        scores = np.where(allowed, scores, never)
        # With nothing to go by, what is allowed is equally likely; and everything is, as in MaskablePPO, if nothing is.
        blank = scores.max(axis=0) == never
        scores[blank & (allowed | ~allowed.any(axis=0))] = even
        return scores

    def _chances(self, scores: Array, picks: Array) -> Array:
        if self.returns == "q-values":
            return _one_hot(picks, len(scores))
        if self.returns == "logits":
            best = scores.max(axis=0)
            if not np.isfinite(best).all():
                raise InputError(f"{self.name} gave infinite logits, which define no probabilities.")
            scores = np.exp(scores - best)
        return (scores / scores.sum(axis=0)).T


def _one_hot(picks: Array, size: int) -> Array:
    chances = np.zeros((len(picks), size))
    chances[np.arange(len(picks)), picks] = 1
    return chances


def spans(sizes: Array) -> list[slice]:
    """The columns of each choice, among the alternatives of all."""
    return [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]


def are_probabilities(scores: Array) -> bool:
    return bool((scores >= 0).all() and (abs(scores.sum(axis=1) - 1) <= PROBABILITY_TOLERANCE).all())
