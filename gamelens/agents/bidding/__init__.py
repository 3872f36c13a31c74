"""Bidders for the ad auction: which item to show, what to bid for it, and how both are learned."""

from gamelens.agents.bidding.allocator import Allocator
from gamelens.agents.bidding.bidder import Bidder
from gamelens.agents.bidding.learner import Learner
from gamelens.agents.bidding.training import Iteration, train_bidders

__all__ = ["Allocator", "Bidder", "Iteration", "Learner", "train_bidders"]
