"""CMA-ES over neural players."""

from gamelens.evolution.assessment import assess, outsider_score
from gamelens.evolution.coevolution import Generation, evolve

__all__ = ["Generation", "assess", "evolve", "outsider_score"]
