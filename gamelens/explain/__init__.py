"""Shapley values of any model. This package knows arrays and callables, never a game."""

from gamelens.explain.affine import AffineModel
from gamelens.explain.attribution import Attribution, attribution_error
from gamelens.explain.background import summarise_background
from gamelens.explain.interactions import Interactions, interaction_values
from gamelens.explain.ranking import Importance, importance
from gamelens.explain.shapley import shapley_values
from gamelens.explain.trees import tree_shap

__all__ = [
    "AffineModel",
    "Attribution",
    "Importance",
    "Interactions",
    "attribution_error",
    "importance",
    "interaction_values",
    "shapley_values",
    "summarise_background",
    "tree_shap",
]
