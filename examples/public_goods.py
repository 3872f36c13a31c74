"""A game and an agent of your own: continuous public goods.

gamelens evolve --game examples/public_goods.py:PublicGoods --out runs/goods
gamelens explain runs/goods --game examples/public_goods.py:PublicGoods
gamelens tournament runs/goods --game examples/public_goods.py:PublicGoods --entrant examples/public_goods.py:Matcher
"""

import numpy as np

from gamelens.games import Action, Agent, Feature, Game, Step


class PublicGoods(Game):
    """Each player puts part of one unit into a pot, which is multiplied and shared equally."""

    players = 4
    rounds = 20
    multiplier = 2.0
    features = (Feature("own last gift", 0, 1), Feature("others' mean gift", 0, 1), Feature("lowest other gift", 0, 1))
    actions = (Action("gift", 0, 1),)
    outcomes = ("stingy", "generous")

    def start(self, matches, rng):
        return rng.random((matches, self.players))  # the state: last round's gifts

    def observe(self, state, seat):
        others = np.delete(state, seat, axis=1)
        return np.column_stack([state[:, seat], others.mean(axis=1), others.min(axis=1)])

    def step(self, state, actions, rng):
        gifts = actions["gift"]
        mean = gifts.mean(axis=1)
        return Step(state=gifts, payoffs=1 - gifts + self.multiplier * mean[:, None], outcomes=(mean > 0.5).astype(int))


class Matcher(Agent):
    """Gives a little more than the others did."""

    feature_names = ("others' mean gift", "lowest other gift")
    action = "gift"

    def policy(self, rows):
        return {"gift": np.minimum(0.1 + 0.7 * rows[:, 0] + 0.3 * rows[:, 1], 1)}
