"""Line-ups, standings, population dynamics and measures of behaviour."""

from gamelens.tournament.divide_the_dollar import Conduct, conduct, greed_and_altruism, shock_response
from gamelens.tournament.moran import fixation_probabilities
from gamelens.tournament.ranking import alpha_rank
from gamelens.tournament.replicator import replicator_dynamics
from gamelens.tournament.round_robin import Tournament, round_robin

__all__ = [
    "Conduct",
    "Tournament",
    "alpha_rank",
    "conduct",
    "fixation_probabilities",
    "greed_and_altruism",
    "replicator_dynamics",
    "round_robin",
    "shock_response",
]
