"""Saved policies of reinforcement learning, as they really act. This package knows Gymnasium's spaces, never a game."""
