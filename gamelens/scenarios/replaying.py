"""Play a run's last matches again. That can show that its game or field has changed, though never that it has not."""

from collections.abc import Mapping, Sequence

import numpy as np

from gamelens.analysis.wording import number_format
from gamelens.evolution.assessment import against
from gamelens.games import Agent, Game, play
from gamelens.scenarios.evolving import affordable
from gamelens.scenarios.judging import field_matches
from gamelens.scenarios.scenario import FINAL_MATCHES, Summary

# With the run's seed the same code gives the same payoffs, but other versions or machines may draw or round otherwise.
STANDARD_ERRORS, ROUNDING = 7, 1e-4


def contradiction(game: Game, agents: Sequence[Agent], field: Mapping[str, Agent], summary: Summary, seed: int) -> str:
    """A payoff in the summary that these players no longer earn, in words. Empty if there is none."""
    payoffs = play(game, agents, matches=affordable(game, FINAL_MATCHES), seed=seed).payoffs
    errors = payoffs.std(axis=0) / np.sqrt(len(payoffs))
    for name, then, now, error in zip(
        summary["agents"], summary["mean_payoffs"], payoffs.mean(axis=0), errors, strict=True
    ):
        if words := _difference(then, now, error):
            return f"The game has changed since the training: at its own table {name} {words}"
    if not field:
        return ""
    now, error = against(game, agents[0], 0, list(field.values()), field_matches(game), seed)
    words = _difference(summary["field_payoffs"][0], now, error)
    return words and f"The field has changed since the training: against it {summary['agents'][0]} {words}"


def _difference(then: float, now: float, error: float) -> str:
    if abs(now - then) <= STANDARD_ERRORS * error + ROUNDING * abs(then):
        return ""
    shown = number_format([then, now], apart=abs(now - then))
    return f"earned {shown(then)}, and now earns {shown(now)}"
