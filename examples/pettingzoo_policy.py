"""Explain a policy for one of PettingZoo's own environments. Needs `pip install "pettingzoo[classic]"`.

A small network learns how good a tic-tac-toe position is from random games, and plays the move that leads to the
best one. The two planes of each square are credited together.
"""

import numpy as np
from pettingzoo.classic.tictactoe import tictactoe
from sklearn.neural_network import MLPRegressor

from gamelens.explain import importance, shapley_values

SQUARES = [f"{row} {column}" for column in ("left", "centre", "right") for row in ("top", "middle", "bottom")]


def random_games(games, rng):
    """Each position that a player faced with a move left to make, and how the game ended for that player."""
    env, positions, results = tictactoe.env(), [], []
    for _ in range(games):
        env.reset()
        faced = {agent: [] for agent in env.agents}
        for agent in env.agent_iter():
            seen, reward, over, _, _ = env.last()
            if over:
                positions += faced[agent]
                results += [reward] * len(faced[agent])
            else:
                faced[agent].append(seen["observation"].ravel())
            env.step(None if over else int(rng.choice(np.flatnonzero(seen["action_mask"]))))
    return np.array(positions, float), np.array(results)


rng = np.random.default_rng(0)
positions, results = random_games(1500, rng)
critic = MLPRegressor(hidden_layer_sizes=[32], early_stopping=True, random_state=0).fit(positions, results)


def chance_of_centre(rows):
    """The policy: a softmax over the free squares, by how bad each leaves the opponent's position."""
    boards = rows.reshape(-1, 1, 9, 2)
    after = np.maximum(boards, np.eye(9)[:, :, None] * [1, 0])[..., ::-1]
    appeal = np.exp(-5 * critic.predict(after.reshape(-1, 18)).reshape(-1, 9)) * (boards[:, 0].sum(axis=2) == 0)
    return appeal[:, 4] / np.maximum(appeal.sum(axis=1), 1e-12)  # a mixed board may be full


sample = rng.permutation(positions)
groups = {name: [2 * k, 2 * k + 1] for k, name in enumerate(SQUARES)}
result = shapley_values(chance_of_centre, sample[:40], sample[40:140], groups=groups)
ranking = importance(result.values)
print(f"What moves the chance of playing the centre ({result.method} values):")
for j in np.argsort(-ranking.mean):
    print(f"{result.feature_names[j]:14} {ranking.mean[j]:.3f} ({ranking.low[j]:.3f} to {ranking.high[j]:.3f})")
