"""Tree surrogates that are judged by their attributions. This package knows arrays and callables, never a game."""

from gamelens.surrogate.dataset import Domain, States
from gamelens.surrogate.fidelity import Recipe, Surrogate, UnfaithfulSurrogateError, fit_surrogate, require_faithful

__all__ = ["Domain", "Recipe", "States", "Surrogate", "UnfaithfulSurrogateError", "fit_surrogate", "require_faithful"]
