import itertools

import nashpy
import numpy as np
import pytest

from gamelens.tournament import fixation_probabilities, replicator_dynamics

TIMES = np.linspace(0, 10, 30)


@pytest.mark.parametrize("seats", [2, 3, 4])
def test_constant_payoffs_give_logistic_growth_and_the_classic_fixation(seats):
    payoffs = np.broadcast_to(np.array([1.5, 1.0]).reshape(2, *[1] * (seats - 1)), [2] * seats)
    np.testing.assert_allclose(
        replicator_dynamics(payoffs, [0.1, 0.9], TIMES)[:, 0], 1 / (1 + 9 * np.exp(-0.5 * TIMES))
    )
    for selection, ratio in ((None, 1.5), (2, np.e)):
        expected = [[0.1, (1 - 1 / ratio) / (1 - ratio**-10)], [(1 - ratio) / (1 - ratio**10), 0.1]]
        np.testing.assert_allclose(fixation_probabilities(payoffs, 10, selection), expected)


def test_replicator_dynamics_agree_with_nashpy():
    payoffs, start = np.random.default_rng(0).normal(size=(4, 4)), np.array([0.1, 0.4, 0, 0.5])
    theirs = nashpy.Game(payoffs).replicator_dynamics(start, TIMES)
    np.testing.assert_allclose(replicator_dynamics(payoffs, start, TIMES), theirs, atol=1e-5)


def test_fixation_agrees_with_nashpys_simulation():
    payoffs = np.array([[1.0, 4.0], [2.0, 1.5]])
    np.random.seed(0)  # noqa: NPY002
    ends = nashpy.Game(payoffs).fixation_probabilities(np.array([0, 1, 1, 1]), repetitions=1500)
    assert fixation_probabilities(payoffs, 4, None)[0, 1] == pytest.approx(ends[(0, 0, 0, 0)], abs=0.04)


def test_three_seat_fixation_agrees_with_the_markov_chain():
    payoffs, size = np.random.default_rng(0).random((3, 3, 3)), 6
    chain = np.eye(size + 1)
    for mutants in range(1, size):
        members = [2] * mutants + [0] * (size - mutants)
        groups = [
            [payoffs[(own, *pair)] for pair in itertools.permutations(members[:k] + members[k + 1 :], 2)]
            for k, own in enumerate(members)
        ]
        fitness = np.exp(3 * np.mean(groups, axis=1))
        born = fitness[:mutants].sum() / fitness.sum()
        up, down = born * (size - mutants) / size, (1 - born) * mutants / size
        chain[mutants, mutants - 1 : mutants + 2] = down, 1 - up - down, up
    assert fixation_probabilities(payoffs, size, 3)[2, 0] == pytest.approx(np.linalg.matrix_power(chain, 10**5)[1, -1])
