"""`play` beside a plain batched float32 NumPy loop, on one core: 4,096 matches of 50 rounds."""

import numpy as np
from threadpoolctl import threadpool_limits
from timing import race

from gamelens.agents import Blueprint
from gamelens.games import DivideTheDollar, play

MATCHES, ROUNDS, PLAYERS, UNITS = 4096, 50, 3, 8


def numpy_loop(parameters: list[np.ndarray], history: np.ndarray) -> np.ndarray:
    """history is (matches, 2, players), newest round first."""
    layers = [(p[:40].reshape(UNITS, 5), p[40:]) for p in (p.astype(np.float32) for p in parameters)]
    layers = [(first[:, :4].T.copy(), first[:, 4].copy(), last[:UNITS], last[UNITS]) for first, last in layers]
    total = np.zeros((MATCHES, PLAYERS), np.float32)
    for _ in range(ROUNDS):
        bids = np.empty((MATCHES, PLAYERS), np.float32)
        for seat, (weights, biases, out_weights, out_bias) in enumerate(layers):
            rows = history[:, :, [(seat + 1) % 3, (seat + 2) % 3]].reshape(MATCHES, 4)
            bids[:, seat] = 1 / (1 + np.exp(-(np.tanh(rows @ weights + biases) @ out_weights + out_bias)))
        paid = (bids.sum(1) <= 1) | (((bids - np.float32(1 / 3)) ** 2).sum(1) <= 0.01 / 3)
        total += bids * paid[:, None]
        history = np.stack([bids, history[:, 0]], axis=1)
    return total / ROUNDS


def main() -> None:
    game = DivideTheDollar()
    blueprint = Blueprint(game)
    agents = [blueprint.build(genome) for genome in np.random.default_rng(0).normal(0, 0.3, (PLAYERS, blueprint.size))]
    history = game.start(MATCHES, np.random.default_rng(0).spawn(1)[0]).copy()
    contenders = {
        "NumPy loop": lambda: numpy_loop([agent.parameters[0] for agent in agents], history),
        "gamelens": lambda: play(game, agents, ROUNDS, MATCHES, seed=0).mean_payoffs,
    }
    with threadpool_limits(1):
        seconds = race(contenders, repeats=30)
    difference = np.abs(contenders["NumPy loop"]() - contenders["gamelens"]()).mean()
    for name, best in seconds.items():
        print(f"{name:12} {MATCHES * ROUNDS / best / 1e6:5.1f} million rounds a second")
    print(f"{seconds['NumPy loop'] / seconds['gamelens']:.1f}x; mean payoffs differ by {difference:.1e}")


if __name__ == "__main__":
    main()
