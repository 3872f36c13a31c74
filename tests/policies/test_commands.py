"""From a saved file to the report, against Stable-Baselines3's own evaluation and probabilities."""

import json
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import gamelens as library
from gamelens.analysis.policy_subject import PolicySubject
from gamelens.workflows import policy as workflow
from tests.reference import brute_force_shapley

CARTPOLE = ("--policy", "ppo.zip", "--env", "CartPole-v1")


@pytest.fixture(autouse=True)
def small_jobs(monkeypatch):
    monkeypatch.setattr(PolicySubject, "most_matches", 128)
    monkeypatch.setattr(workflow, "for_policy", partial(workflow.for_policy, figures=False))


def hand_set(env):
    """Its first unit follows the pole, and nothing reads the cart's position."""
    model = PPO("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1, policy_kwargs={"net_arch": [4]}, seed=0).learn(
        1
    )
    first, last = model.policy.mlp_extractor.policy_net[0], model.policy.action_net
    with torch.no_grad():
        first.weight[:, 0], first.weight[0] = 0, torch.tensor([0, 0.3, 2, 0.05])
        last.weight[:, 0] = torch.tensor([-2.0, 2])
    return model


@pytest.mark.parametrize("normalised", [False, True])
def test_return_and_values_are_the_librarys(normalised, gamelens, tmp_path):
    env = make_vec_env("CartPole-v1", 20, seed=0)
    env = VecNormalize(env) if normalised else env
    (model := hand_set(env)).save(tmp_path / "ppo.zip")
    flags = ()
    if normalised:
        env.save(tmp_path / "statistics.pkl")
        env.training, flags = False, ("--normalise", "statistics.pkl")
    theirs, _ = evaluate_policy(model, env, 60, return_episode_rewards=True)

    gamelens("explain", *CARTPOLE, *flags, "--explained-rows", "6", "--background-rows", "10", "--actions", "l,r")
    folder = tmp_path / "runs/ppo/explain/agent_0"
    summary = json.loads((folder / "summary.json").read_text())
    error = np.hypot(summary["return_stderr"], np.std(theirs) / 60**0.5)
    assert abs(summary["mean_return"] - np.mean(theirs)) <= 4 * error

    def chance(rows):
        seen = torch.as_tensor(env.normalize_obs(rows) if normalised else rows, dtype=torch.float32)
        column = int(summary["output"].endswith("r"))
        return model.policy.get_distribution(seen).distribution.probs[:, column].detach().numpy().astype(float)

    rows, background, values = (pd.read_csv(folder / f"{name}.csv") for name in ("rows", "background", "attributions"))
    weights = pd.read_csv(folder / "weights.csv").iloc[:, 0] if (folder / "weights.csv").exists() else None
    truth = brute_force_shapley(chance, rows.to_numpy(), background.to_numpy(), weights)
    np.testing.assert_allclose(values[rows.columns], truth, atol=1e-5)
    assert rows["observation 2"].abs().max() < 0.21  # radians, not standard deviations
    assert not values["observation 0"].any()


def test_a_continuous_policy_has_the_librarys_return():
    env = make_vec_env("Pendulum-v1", 24, seed=0)
    model = SAC("MlpPolicy", env, buffer_size=10, policy_kwargs={"net_arch": [8]}, seed=0)
    theirs, _ = evaluate_policy(model, env, 24, return_episode_rewards=True)
    ours = library.load_policy(model, "Pendulum-v1").evidence()
    assert abs(ours.mean_return - np.mean(theirs)) < 4 * np.hypot(ours.return_stderr, np.std(theirs) / 24**0.5)
    assert ours.episode_length == 200


def test_an_exported_program_is_explained(gamelens, tmp_path):
    torch.export.save(torch.export.export(torch.nn.Linear(4, 2), (torch.zeros(1, 4),)), tmp_path / "net.pt2")
    gamelens("explain", "--policy", "net.pt2", "--env", "CartPole-v1", "--explained-rows", "4", "--max-steps", "9")


def test_a_module_keeps_its_mode():
    network = torch.nn.Sequential(torch.nn.Linear(4, 2), torch.nn.Dropout())
    library.load_policy(network, "CartPole-v1", max_steps=9).explain(explained_rows=4)
    assert all(layer.training for layer in network.modules())


def test_a_file_that_may_lack_statistics_and_earns_far_less_is_asked_about(tmp_path):
    model = DQN("MlpPolicy", "CartPole-v1", buffer_size=10, learning_starts=100, seed=0).learn(50)
    model.ep_info_buffer.extend([{"r": 500.0, "l": 500}] * 100)
    model.save(file := tmp_path / "dqn.zip")
    with pytest.raises(library.InputError, match=r"far less than the 500.*--normalise FILE"):
        library.load_policy(file, "CartPole-v1").explain(explained_rows=4)
    assert (
        "far less" in library.load_policy(file, "CartPole-v1", normalise="none").explain(explained_rows=4).findings[1]
    )
    shortened = library.load_policy(file, "CartPole-v1", max_steps=5).explain(explained_rows=4)
    assert "far less" not in " ".join(shortened.findings)


def test_a_report_notices_new_weights_that_a_file_of_code_reads(gamelens, tmp_path):
    (tmp_path / "mine.py").write_text("import numpy\ntable = numpy.load('table.npy')\nact = lambda seen: seen @ table")
    chosen = ("--policy", "mine.py:act", "--env", "CartPole-v1", "--max-steps", "5")
    np.save(tmp_path / "table.npy", np.eye(4, 2))
    gamelens("payoff", *chosen, "--matches", "64")
    np.save(tmp_path / "table.npy", -np.eye(4, 2))
    gamelens("explain", *chosen, "--explained-rows", "2")
    assert "payoff/agent_0 is left out" in gamelens("report", "runs/act")


def test_a_report_leaves_out_what_an_earlier_version_of_the_file_gave(gamelens, tmp_path):
    model = hand_set(make_vec_env("CartPole-v1"))
    model.save(tmp_path / "ppo.zip")
    gamelens("payoff", *CARTPOLE, "--matches", "64", "--max-steps", "5")
    gamelens("explain", *CARTPOLE, "--explained-rows", "8", "--max-steps", "5")
    assert "left out" not in gamelens("report", "runs/ppo")
    model.learn(64).save(tmp_path / "ppo.zip")
    gamelens("explain", *CARTPOLE, "--explained-rows", "8", "--max-steps", "5")
    assert "payoff/agent_0 is left out, as ppo has changed since" in gamelens("report", "runs/ppo")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("explain", "--policy", "ppo.zip"), "--policy and --env go together"),
        (("explain", "--policy", "ppo.zip", "--env", "Acrobot-v1"), "Acrobot-v1"),
        (("explain", "--policy", "damaged.zip", "--env", "CartPole-v1"), "damaged.zip"),
        (("explain", "--max-steps", "5"), "is for a saved policy"),
        (("explain", *CARTPOLE, "--game", "dilemma"), "--game does not go with"),
        (("explain", *CARTPOLE, "--agent", "1"), "has no agent 1"),
        (("payoff", *CARTPOLE, "--of", "agents"), "--of does not apply"),
        (("explain", "--config", "own.json"), "policy"),
    ],
)
def test_mistakes_get_one_message(words, cause, gamelens, tmp_path):
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "ppo.zip")
    (tmp_path / "damaged.zip").write_bytes((tmp_path / "ppo.zip").read_bytes()[:2000])
    (tmp_path / "own.json").write_text(json.dumps({"policy": "ppo.zip", "env": "CartPole-v1"}))
    assert cause in gamelens(*words, fails=True)
    assert not (tmp_path / "runs").exists()


def test_a_plain_install_needs_none_of_the_extras():
    extras = ("gymnasium", "stable_baselines3", "onnx", "onnxruntime", "pettingzoo")
    needed = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["dependencies"]
    assert not [own for own in needed if own.replace("-", "_").startswith(extras)]
    program = f"import sys, gamelens; sys.modules.update(dict.fromkeys({extras})); gamelens.load_policy(len, 'A-v0')"
    refusal = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False).stderr
    assert "InputError" in refusal
    assert "pip install" in refusal
