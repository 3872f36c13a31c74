"""Agents: neural and scripted players, and bidders that learn."""

from gamelens.agents.neural_player import Blueprint, NeuralPlayer
from gamelens.agents.outsider import Outsider, among_outsiders
from gamelens.games import Agent, FunctionAgent

__all__ = ["Agent", "Blueprint", "FunctionAgent", "NeuralPlayer", "Outsider", "among_outsiders"]
