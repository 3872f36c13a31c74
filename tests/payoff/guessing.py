"""Ways to ask what the coins of `Guessing` earn."""

import numpy as np

from gamelens import payoff_values
from gamelens.aliases import no_progress
from gamelens.analysis.payoff.company import Company
from gamelens.analysis.payoff.hiding import HiddenInputs
from gamelens.analysis.payoff.matches import run_experiment
from gamelens.api.own import made_agent
from gamelens.settings.commands import PayoffSettings
from tests.solved_games import says_no


def guess(game, votes=None, **options):
    return payoff_values(game, [says_no, game.voter(votes)], 1, **options)


def outcome(game, matches, seed=0, votes=None):
    """The numbers of `guess`, without its checks, shares and sentences, for tests that need many."""
    company = Company(game, [made_agent(own, game) for own in (says_no, game.voter(votes))], "", 1)
    hiding = HiddenInputs(company, np.arange(len(game.features)), company, conditional=False, per=None)
    return run_experiment(hiding, PayoffSettings(matches=matches, seed=seed), "", no_progress)


def assert_within_errors(values, stderr, truth, narrower_than):
    assert np.all(np.abs(values - truth) <= 3.5 * stderr + 1e-12)
    assert np.max(stderr) < narrower_than
