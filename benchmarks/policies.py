"""`explain`, `payoff` and `surrogate` on saved policies, from start-up to exit, figures included.

CartPole's policy is trained to its full return. The others are barely trained, as their episodes have a fixed length.

Usage: policies.py [FOLDER]    (to keep the trained policies in)
"""

import sys
import tempfile
from pathlib import Path

import gymnasium
from mpe2 import simple_spread_v4
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from timing import command

TASKS = {"cartpole": "CartPole-v1", "pendulum": "Pendulum-v1", "spread": "mpe2:mpe/simple_spread-v4"}


class OneOfMany(gymnasium.Env):
    """Only an agent's spaces, from which Stable-Baselines3 builds its network."""

    def __init__(self, env) -> None:
        agent = env.possible_agents[0]
        self.observation_space, self.action_space = env.observation_space(agent), env.action_space(agent)


def train(folder: Path) -> None:
    tuned = {"n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20, "learning_rate": 1e-3}
    PPO("MlpPolicy", make_vec_env(TASKS["cartpole"], 8), seed=0, **tuned).learn(40_000).save(folder / "cartpole")
    SAC("MlpPolicy", TASKS["pendulum"], buffer_size=1000, seed=0).learn(400).save(folder / "pendulum")
    PPO("MlpPolicy", OneOfMany(simple_spread_v4.parallel_env()), seed=0).save(folder / "spread")


def main(keep: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(keep or temporary)
        if not (folder / "spread.zip").exists():
            train(folder)
        for name, env in TASKS.items():
            for job in ("explain", "payoff", "surrogate") if name == "cartpole" else ("explain", "payoff"):
                own = ("--policy", folder / f"{name}.zip", "--env", env, "--agent", 0)
                print(f"{env:22} {job:9}", command(job, *own, "--out", Path(temporary) / name / job), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
