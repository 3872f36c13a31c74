"""Small environments whose answers are known."""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Guess(gymnasium.Env):
    """Each step pays 1 for naming the sign of "cue", and `weight` more for that of the first number of "hint".

    It is truncated after five steps. "noise" tells nothing, and both choices are numbered from -1.
    """

    action_space = spaces.MultiDiscrete([3, 3], start=[-1, -1])
    observation_space = spaces.Dict(
        {"cue": spaces.Discrete(3, start=-1), "hint": spaces.Box(-9, 9, (2,)), "noise": spaces.Box(-9, 9, (1,))}
    )

    def __init__(self, weight=3):
        self.weight = weight

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._next(), {}

    def step(self, action):
        assert self.steps < 5, "stepped past the end"
        reward = (action[0] == self.seen["cue"]) + self.weight * (action[1] == np.sign(self.seen["hint"][0]))
        self.steps += 1
        return self._next(), float(reward), False, self.steps == 5, {}

    def _next(self):
        hint, noise = (self.np_random.normal(size=size).astype(np.float32) for size in (2, 1))
        self.seen = {"cue": 1 if self.np_random.random() < 0.5 else -1, "hint": hint, "noise": noise}
        return self.seen


def guesser(seen):
    return np.column_stack([seen["cue"], np.sign(seen["hint"][:, 0])]).astype(int)


class Doors(gymnasium.Env):
    """One of three doors is locked, and trying it is an error. The door that the observation names pays 1."""

    observation_space, action_space = spaces.Box(0, 1, (3,)), spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.prize, self.locked, _ = self.np_random.permutation(3)
        return np.eye(3, dtype=np.float32)[self.prize], {}

    def action_masks(self):
        return np.arange(3) != self.locked

    def step(self, action):
        assert action != self.locked, "the door is locked"
        return np.zeros(3, np.float32), float(action == self.prize), True, False, {}


class Endless(gymnasium.Env):
    observation_space, action_space = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        return self.np_random.uniform(-1, 1, 2).astype(np.float32), float(action), False, False, {}


class Signal(ParallelEnv):
    """The speaker sees a bit and a distraction, and says a bit. It leaves after two steps, in which it earns 1 for
    the truth. The listener hears the last thing said, and after three steps has earned 10 for each time it was right.
    """

    metadata, possible_agents = {}, ("speaker", "listener")

    def observation_space(self, agent):
        return spaces.MultiBinary(2) if agent == "speaker" else spaces.Box(0, 1, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2) if agent == "speaker" else spaces.Box(0, 1, (1,))

    def reset(self, seed=None, options=None):
        self.agents, self.steps, self.said = list(self.possible_agents), 0, 0
        self.bits = np.random.default_rng(seed).integers(2, size=2).astype(np.int8)
        return self._seen(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        self.said, self.steps = actions.get("speaker", self.said), self.steps + 1
        right = self.steps > 1 and actions["listener"][0] == self.bits[0]
        rewards = {"speaker": float(self.said == self.bits[0]), "listener": 10.0 * right}
        ended = {agent: self.steps == (2 if agent == "speaker" else 3) for agent in self.agents}
        result = self._seen(), rewards, ended, dict.fromkeys(ended, False), {agent: {} for agent in ended}
        self.agents = [agent for agent in self.agents if not ended[agent]]
        return result

    def _seen(self):
        return {"speaker": self.bits, "listener": np.array([self.said], np.float32)}


def speaker(seen):
    return seen[:, 0].astype(int)


def listener(seen):
    return seen
