"""A bidder of your own: a bandit over a few shadings, with gamelens's click model.

gamelens train --bidder examples/bandit_bidder.py:Bandit --out runs/bandit
gamelens explain runs/bandit --bidder examples/bandit_bidder.py:Bandit --agent 3
"""

import numpy as np

from gamelens.agents.bidding import Allocator, Learner

SHADINGS = np.linspace(0.5, 0.95, 10)
EXPLORED = 0.1  # the share of auctions in which it tries any shading
KEPT = 0.8  # of the past at each update, since its rivals learn too


class Bandit(Learner):
    def __init__(self, features, values, rng):
        # Attributes that are numbers, arrays or dataclasses of them are saved with the run.
        self.values = values
        self.clicks = Allocator.untrained(len(values), len(features))
        self.earned = np.zeros((len(values), len(SHADINGS)))
        self.tried = np.zeros((len(values), len(SHADINGS)))

    def policy(self, rows):
        """What it has learned, without exploring. This is what gets explained."""
        item, ctr = self.clicks.choose(rows, self.values)
        return self.offer(item, ctr, self.best_arms()[item])

    def act(self, rows, rng):
        item, ctr = self.clicks.choose(rows, self.values, rng)
        any_arm = rng.integers(len(SHADINGS), size=len(rows))
        return self.offer(item, ctr, np.where(rng.random(len(rows)) < EXPLORED, any_arm, self.best_arms()[item]))

    def update(self, experience, rng):
        """It sees its own rows and outputs, and `won`, `price`, `click` and `payoff`."""
        item, arm, told = experience.outputs["item"], experience.outputs["arm"], experience.feedback
        won = told["won"]
        self.clicks.update(experience.rows[won], item[won], told["click"][won])
        self.earned *= KEPT
        self.tried *= KEPT
        np.add.at(self.earned, (item, arm), told["payoff"])
        np.add.at(self.tried, (item, arm), 1)

    def best_arms(self):
        return (self.earned / (self.tried + 1)).argmax(axis=1)

    def offer(self, item, ctr, arm):
        return {"item": item, "ctr": ctr, "bid": SHADINGS[arm] * ctr * self.values[item], "arm": arm}
