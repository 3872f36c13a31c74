"""A bare network or function as a policy."""

from collections.abc import Iterable

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.errors import InputError
from gamelens.policies.deciding import SCORES, Decider
from gamelens.policies.failures import cause, failing_as
from gamelens.policies.meaning import choose_outputs, meaning_of
from gamelens.policies.network import Network, agree
from gamelens.policies.policy import Decision, Observations, Policy, Setting
from gamelens.policies.spaces import choices, count_rows, take_rows, view

# Unlike the width of most observations and actions, so that an axis of this length is the batch.
TRIAL_ROWS = 53


def trial_batch(setting: Setting) -> tuple[Observations, Array | None]:
    rows = np.arange(max(TRIAL_ROWS, count_rows(setting.samples))) % count_rows(setting.samples)
    return take_rows(setting.samples, rows), None if setting.sample_masks is None else setting.sample_masks[rows]


class BarePolicy(Policy):
    def __init__(self, name: str, networks: Iterable[Network], setting: Setting) -> None:
        self.name = name
        self.alternatives = int(choices(setting.action_space)[1].sum())
        self.uses_masks = setting.sample_masks is not None and setting.masks is not False
        samples, masks = trial_batch(setting)
        outputs = self._settle_network(networks, samples, masks, setting)
        self.chosen = choose_outputs(name, outputs, count_rows(samples), setting)
        output = self._joined(outputs, count_rows(samples))
        self._require_independent_rows(samples, masks, output)
        returns, notes = meaning_of(name, output, setting)
        self.decider = Decider(name, setting.action_space, returns)
        self.decider(output)
        if len(outputs) > len(self.chosen):
            notes.insert(0, f"Of its {len(outputs)} outputs, `{self.chosen[0]}` is used.")
        self.notes = [*self.network.notes, *notes]
        self._settle_masks(setting)

    def _settle_network(
        self, networks: Iterable[Network], samples: Observations, masks: Array | None, setting: Setting
    ) -> Arrays:
        """Keeps the first that runs, and returns its outputs."""
        errors = []
        for self.network in networks:
            try:
                return self._run(samples, masks)
            except Exception as error:
                errors.append(error)
        raise InputError(
            f"{self.name} does not fit {setting.environment}: it failed on a batch of {count_rows(samples)} "
            f"observations in {setting.observation_space} ({cause(errors[0])}). It must take a whole batch at once, "
            "along the first axis, from an environment with the wrappers of its training, such as frame stacking."
        ) from errors[0]

    def _require_independent_rows(self, samples: Observations, masks: Array | None, output: Array) -> None:
        if not agree(output, self._output(samples, masks)):
            raise InputError(
                f"{self.name} gave two different answers to the same observations. It must act deterministically and "
                "keep no memory: return its likeliest action or its probabilities, and export it in evaluation mode."
            )
        count = len(output)
        for rows in (np.arange(count)[::-2], np.array([0]), np.array([count // 2]), np.array([count - 1])):
            if not agree(output[rows], self._output(take_rows(samples, rows), None if masks is None else masks[rows])):
                raise InputError(
                    f"The answer of {self.name} for one observation depends on the others in the batch. It must treat "
                    "each row by itself, as in `observations[:, 0]`, and a network must be exported in evaluation mode."
                )

    def _settle_masks(self, setting: Setting) -> None:
        offered, takes = setting.sample_masks is not None, self.network.takes_masks
        if not offered and (setting.masks or (takes and setting.masks is None)):
            raise InputError(
                f"{self.name} is to act under action masks, but {setting.environment} offers none. "
                "Give the environment with its masks, or say --no-masks."
            )
        has_scores = self.decider.returns in SCORES
        if setting.masks and not (takes or has_scores):
            raise InputError(f"{self.name} takes no masks and gives no scores, so it cannot obey --masks.")
        if offered and has_scores and setting.masks is None and not (takes and self._obeys_masks(setting)):
            raise InputError(
                f"{self.name} is offered action masks by {setting.environment}. Say --masks if it chooses among the "
                "allowed actions only, or --no-masks if it chooses among all."
            )
        self.uses_masks = self.uses_masks and (takes or has_scores)

    def _obeys_masks(self, setting: Setting) -> bool:
        """Whether imposing the masks on what it gives makes no difference."""
        output = self._output(setting.samples, setting.sample_masks)
        free, masked = self.decider(output), self.decider(output, setting.sample_masks)
        return agree(np.hstack(free.chances), np.hstack(masked.chances))

    def _run(self, observations: Observations, masks: Array | None) -> Arrays:
        if not self.network.takes_masks:
            masks = None
        elif masks is None or not self.uses_masks:
            masks = np.ones((count_rows(observations), self.alternatives), dtype=bool)
        return self.network.call(view(observations, self.network.key), masks)

    def _joined(self, outputs: Arrays, count: int) -> Array:
        return np.hstack([outputs[key].reshape(count, -1) for key in self.chosen])

    def _output(self, observations: Observations, masks: Array | None) -> Array:
        count = count_rows(observations)
        with failing_as(f"{self.name} failed on a batch of {count} observations"):
            return self._joined(self._run(observations, masks), count)

    def decide(self, observations: Observations, masks: Array | None) -> Decision:
        return self.decider(self._output(observations, masks), masks if self.uses_masks else None)
