"""A policy in the place of one of an environment's agents."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gamelens.aliases import Array, Arrays
from gamelens.environments.actions import ActionColumns
from gamelens.environments.observations import ObservationColumns
from gamelens.environments.source import Source, failures_of, mask_of
from gamelens.errors import InputError
from gamelens.games import Agent
from gamelens.policies.policy import Decision, Policy, Setting

SAMPLES = 32


@dataclass(eq=False)
class Seat(Agent):
    """It takes the deterministic action in play, and is explained by its chances."""

    name: str  # the environment's, for this agent
    brain: Policy
    inputs: ObservationColumns
    choices: ActionColumns

    def __post_init__(self) -> None:
        self.feature_names = tuple(feature.name for feature in self.inputs.features)
        self.action = self.choices.actions[0].name

    def decide(self, rows: Array) -> Decision:
        masks = self.inputs.masks(rows) if self.brain.uses_masks else None
        return self.brain.decide(self.inputs.observations(rows), masks)

    def policy(self, rows: Array) -> Arrays:
        actions, chances = self.decide(rows)
        names = [action.name for action in self.choices.actions]
        return dict(zip(names, chances or actions.reshape(len(rows), -1).T, strict=True))

    def act(self, rows: Array, memory: None, rng: np.random.Generator) -> Arrays:
        return self.choices.by_name(self.decide(rows).actions)


def settings_of(source: Source, seed: int) -> list[Setting]:
    """What each agent's policy must fit, with observations from a few steps of random play."""
    env, rng = source.first, np.random.default_rng(seed)
    choices = {agent: ActionColumns(env.action_space(agent)) for agent in source.agents}
    inputs = {agent: ObservationColumns(env.observation_space(agent)) for agent in source.agents}
    rows: dict[str, list[Array]] = {agent: [] for agent in source.agents}
    with failures_of(source.name, "be played"):
        seen, info = env.reset(seed=seed)
        if absent := [agent for agent in source.agents if agent not in env.agents]:
            raise InputError(f"In {source.name}, {absent[0]} is not there at the start. Every agent must be.")
        for agent, own in inputs.items():
            if own.mask is None and choices[agent].counts and mask_of(env, agent, info) is not None:
                inputs[agent] = ObservationColumns(own.space, sum(choices[agent].counts))
        for _ in range(SAMPLES):
            actions = {}
            for agent in env.agents:
                row = np.empty((1, inputs[agent].width))
                inputs[agent].write(row[0], seen[agent], mask_of(env, agent, info))
                rows[agent].append(row)
                actions[agent] = _at_random(choices[agent], inputs[agent].masks(row), rng)
            seen, _, ended, cut, info = env.step(actions)
            if all(ended[agent] or cut[agent] for agent in actions):
                seen, info = env.reset(seed=int(rng.integers(2**31)))
    tables = {agent: np.concatenate(own) for agent, own in rows.items()}
    return [
        Setting(source.name, own.space, choices[agent].space, own.observations(table), own.masks(table))
        for (agent, own), table in zip(inputs.items(), tables.values(), strict=True)
    ]


def seated(
    name: str, policy: Policy, setting: Setting, features: Sequence[str] | None, actions: Sequence[str] | None
) -> Seat:
    """A mask that comes beside the observation is an input only of a policy that obeys it."""
    choices = ActionColumns(setting.action_space, actions)
    is_separate = policy.uses_masks and ObservationColumns(setting.observation_space).mask is None
    inputs = ObservationColumns(setting.observation_space, sum(choices.counts) if is_separate else 0, features)
    return Seat(name, policy, inputs, choices)


def _at_random(choices: ActionColumns, mask: Array | None, rng: np.random.Generator) -> object:
    if not choices.counts:
        columns = [np.clip(rng.normal(size=1), action.low, action.high) for action in choices.actions]
        return choices.for_environment(columns)[0]
    appeal = rng.random(sum(choices.counts)) + (0 if mask is None else mask[0])
    each = np.split(appeal, np.cumsum(choices.counts)[:-1])
    return choices.for_environment([own.argmax(0, keepdims=True) for own in each])[0]
