"""Each format acts as its own library does."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from gymnasium.vector.utils import batch_space
from sb3_contrib import QRDQN, TQC, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from gamelens.errors import InputError
from gamelens.policies.policy import Setting
from gamelens.policies.reading import read_policy

SEEN, PUSH, PICK = Box(10, 30, (4,)), Box(0, 0.5, (2,)), Discrete(3)
MIXED = Dict(place=Box(-5, 5, (2,), np.float64), mode=Discrete(3))
MASKS = np.arange(3) != np.arange(40)[:, None] % 3


class Noise(gym.Env):
    def __init__(self, seen, acted):
        self.observation_space, self.action_space = seen, acted

    def reset(self, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


def setting(seen=SEEN, acted=PICK, sample_masks=None, **said):
    batch = batch_space(seen, 40)
    batch.seed(0)
    return Setting("Noise", seen, acted, batch.sample(), sample_masks, **said)


def decide(source, given):
    return read_policy(source, given).decide(given.samples, given.sample_masks)


@pytest.mark.parametrize(
    ("algorithm", "seen", "acted", "options"),
    [
        (PPO, MIXED, MultiDiscrete([2, 3]), {}),
        (PPO, SEEN, PUSH, {"use_sde": True, "policy_kwargs": {"squash_output": True}}),
        (A2C, Discrete(5), PUSH, {}),
        (TRPO, SEEN, PICK, {}),
        (DQN, MIXED, PICK, {}),
        (QRDQN, SEEN, PICK, {}),
        (SAC, SEEN, PUSH, {"use_sde": True}),
        (TQC, SEEN, PUSH, {}),
        (TD3, SEEN, PUSH, {}),
    ],
)
def test_baselines_act_as_predict(tmp_path, algorithm, seen, acted, options):
    model = algorithm("MultiInputPolicy" if seen is MIXED else "MlpPolicy", Noise(seen, acted), seed=0, **options)
    model.save(tmp_path / "agent.zip")
    given, state = setting(seen, acted), torch.get_rng_state()
    for source in (tmp_path / "agent.zip", model, model.policy):
        model.policy.train()
        actions = decide(source, given).actions
        assert model.policy.training
        assert torch.equal(state, torch.get_rng_state())
        np.testing.assert_allclose(actions, model.predict(given.samples, deterministic=True)[0], atol=1e-6)


def test_masked_chances_are_those_of_the_distribution():
    model, given = MaskablePPO("MlpPolicy", Noise(SEEN, PICK), seed=0), setting(sample_masks=MASKS)
    expected = model.policy.get_distribution(torch.tensor(given.samples), MASKS).distribution.probs.detach()
    np.testing.assert_allclose(decide(model, given).chances[0], expected, atol=1e-6)
    with pytest.raises(InputError, match="offers none"):
        decide(model, setting())


@pytest.mark.parametrize(("algorithm", "options"), [(A2C, {}), (SAC, {"buffer_size": 50})])
def test_statistics_are_asked_for_and_applied(tmp_path, algorithm, options):
    wrapper = VecNormalize(DummyVecEnv([lambda: Noise(SEEN, PUSH)]), clip_obs=1.2, epsilon=0.5)
    model = algorithm("MlpPolicy", wrapper, seed=0, **options).learn(20)
    model.save(tmp_path / "agent.zip")
    wrapper.save(tmp_path / "moments.pkl")
    with pytest.raises(InputError, match="--normalise FILE"):
        decide(tmp_path / "agent.zip", setting(acted=PUSH))
    given = setting(acted=PUSH, normalise=tmp_path / "moments.pkl")
    expected = model.predict(wrapper.normalize_obs(given.samples), deterministic=True)[0]
    np.testing.assert_allclose(decide(tmp_path / "agent.zip", given).actions, expected, atol=1e-6)
    np.testing.assert_allclose(decide(model, setting(acted=PUSH)).actions, expected, atol=1e-6)
    plain = algorithm("MlpPolicy", Noise(SEEN, PUSH), seed=0, **options).learn(20)
    read_policy(plain, setting(acted=PUSH))
    with pytest.raises(InputError, match="--normalise none"):
        decide(plain, given)


class Exportable(torch.nn.Module):
    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observation):
        return self.policy(observation, deterministic=True)


def export(module, file, example):
    if file.suffix == ".onnx":
        torch.onnx.export(module, (), file, kwargs={"observation": example}, verbose=False, dynamo=True)
    elif file.suffix == ".pt":
        torch.jit.trace(module, (example,)).save(file)
    else:
        torch.export.save(torch.export.export(module, (example,), strict=False), file)
    return file


@pytest.mark.parametrize("suffix", [".onnx", ".pt", ".pt2"])
def test_exports_for_one_row_act_as_predict(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", False)  # torch cannot export the checks
    acted = Box(0, 0.5, (1,))
    model, given = PPO("MlpPolicy", Noise(SEEN, acted), seed=0), setting(acted=acted, returns="actions")
    model.policy.action_net.bias.data += 0.2
    file = export(Exportable(model.policy).eval(), tmp_path / f"agent{suffix}", torch.ones(1, 4))
    expected = model.predict(given.samples, deterministic=True)[0]
    np.testing.assert_allclose(decide(file, given).actions, expected, atol=1e-6)
    assert not any("slow" in note for note in read_policy(file, given).notes)
    with pytest.raises(InputError, match="--returns squashed"):
        decide(file, setting(acted=acted))
    with pytest.raises(InputError, match="does not fit"):
        decide(file, setting(Box(0, 1, (2,)), acted))
    (tmp_path / "vec_normalize.pkl").touch()
    with pytest.raises(InputError, match=r"vec_normalize\.pkl"):
        decide(file, given)


@pytest.mark.parametrize("suffix", [".onnx", ".pt", ".pt2"])
def test_exports_with_dict_observations(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", False)
    model, given = PPO("MultiInputPolicy", Noise(MIXED, PICK), seed=0), setting(MIXED)
    example = {key: torch.tensor(part[:1]) for key, part in given.samples.items()}
    file = export(Exportable(model.policy).eval(), tmp_path / f"agent{suffix}", example)
    np.testing.assert_array_equal(decide(file, given).actions, model.predict(given.samples, deterministic=True)[0])


def test_a_module_of_logits_with_dropout_and_one_hot_inputs():
    module = torch.nn.Sequential(torch.nn.Linear(5, 3), torch.nn.Dropout())
    spaces = Discrete(5, start=2), Discrete(3, start=-1), MASKS
    given = setting(*spaces, returns="logits", masks=True)
    odds = module[0](torch.eye(5)[given.samples - 2]).exp().detach().numpy() * MASKS
    actions, (chances,) = decide(module, given)
    np.testing.assert_allclose(chances, odds / odds.sum(axis=1, keepdims=True), atol=1e-6)
    np.testing.assert_array_equal(actions, odds.argmax(axis=1) - 1)
    with pytest.raises(InputError, match="--no-masks"):
        decide(module, setting(*spaces))


def test_a_function_gets_the_masks():
    actions = decide(lambda seen, allowed: allowed.argmax(axis=1), setting(sample_masks=MASKS)).actions
    np.testing.assert_array_equal(actions, MASKS.argmax(axis=1))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda seen: int(seen[2] > 20), "whole batch"),
        (lambda seen: seen[:, :3] - seen.mean(), "depends on the others"),
        (lambda seen: np.random.default_rng().random((len(seen), 3)), "two different answers"),
        (lambda seen: seen[:, :3] * np.nan, "NaN"),
        (lambda seen: np.full(len(seen), 3), "not in Discrete"),
        (lambda seen, hidden: seen, "recurrent"),
        (torch.nn.GRU(4, 3), "recurrent"),
        ("absent.zip", "no file"),
    ],
)
def test_refused_sources(source, message):
    with pytest.raises(InputError, match=message):
        decide(source, setting())


def test_refused_files(tmp_path):
    RecurrentPPO("MlpLstmPolicy", Noise(SEEN, PICK)).save(tmp_path / "memory.zip")
    PPO("MlpPolicy", Noise(Box(10, 30, (8,)), PICK)).save(tmp_path / "stacked.zip")
    torch.save(torch.nn.Linear(4, 3).state_dict(), tmp_path / "weights.pt")
    messages = {"memory.zip": "is recurrent", "stacked.zip": "frame stacking", "weights.pt": "state_dict"}
    for suffix in ("zip", "onnx", "pt", "pt2", "h5"):
        (tmp_path / f"broken.{suffix}").write_text("not a policy")
        messages[f"broken.{suffix}"] = "no known format" if suffix == "h5" else "damaged"
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            decide(tmp_path / name, setting())
    with pytest.raises(InputError, match="Image policies"):
        decide(np.sum, setting(Box(0, 255, (8, 8, 3), np.uint8)))
