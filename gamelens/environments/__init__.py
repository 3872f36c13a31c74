"""Gymnasium and PettingZoo environments as games, and saved policies as their agents."""
