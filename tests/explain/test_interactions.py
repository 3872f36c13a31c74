"""Exact pairs, against the definition."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

from gamelens.errors import InputError
from gamelens.explain import AffineModel, interaction_values, pairs, shapley_values


def by_definition(model, row, background, weights=None, owners=None):
    """Shapley's interaction index, from second differences; the main effects are what is left of the values."""
    owners = np.arange(len(row)) if owners is None else np.array(owners)
    count = owners.max() + 1

    def worth(*members):
        return np.average(model(np.where(np.isin(owners, members), row, background)), axis=0, weights=weights)

    def subsets(*without):
        rest = [j for j in range(count) if j not in without]
        for size in range(len(rest) + 1):
            for others in itertools.combinations(rest, size):
                yield others, 1 / ((len(rest) + 1) * math.comb(len(rest), size))

    matrix = np.zeros((count, count, *np.shape(worth())))
    for i, j in itertools.combinations(range(count), 2):
        index = sum(w * (worth(*s, i, j) - worth(*s, i) - worth(*s, j) + worth(*s)) for s, w in subsets(i, j))
        matrix[i, j] = matrix[j, i] = index / 2
    for i in range(count):
        matrix[i, i] = sum(w * (worth(*s, i) - worth(*s)) for s, w in subsets(i)) - matrix[i].sum(axis=0)
    return matrix


def tangled(x):
    return np.column_stack([np.sin(x[:, 0] * x[:, 1] + x[:, 4]) * x[:, 3], x.max(axis=1) + 0.5 * x[:, 2] * x[:, 0]])


@pytest.mark.parametrize(("size", "main", "pair"), [(2, 0, 1), (3, -1 / 6, 1 / 2), (4, -1 / 4, 1 / 3)])
def test_a_product_of_ones(size, main, pair):
    found = interaction_values(lambda x: x.prod(axis=1), np.ones((1, size)), np.zeros((1, size)))
    np.testing.assert_allclose(found.values[0], np.where(np.eye(size), main, pair / 2), atol=1e-14)
    assert not found.stderr.any()


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("is_sample", [False, True])
def test_pairs_follow_the_definition_at_no_further_model_rows(discrete, is_sample):
    rng = np.random.default_rng(1)
    table = rng.integers(0, 3, (16, 6)) * 0.7 if discrete else rng.normal(size=(16, 6))
    table[1:, 1] = 0.7  # it matters in the first row alone
    rows, background, weights = table[:3], table[3:], rng.random(13)
    calls = []

    def counted(x):
        calls[-1] += len(x)
        return tangled(x)

    results = []
    for explain in (interaction_values, shapley_values):
        calls.append(0)
        results.append(explain(counted, rows, background, weights=weights, background_is_sample=is_sample))
    found, alone = results
    np.testing.assert_allclose(
        found.values, [by_definition(tangled, row, background, weights) for row in rows], atol=1e-12
    )
    np.testing.assert_allclose(found.values.sum(axis=2), alone.values, atol=1e-12)
    np.testing.assert_array_equal(found.values, found.values.swapaxes(1, 2))
    assert calls[0] == calls[1]
    assert alone.pairs is None


def test_the_fast_path_and_groups():
    rng = np.random.default_rng(2)
    model = AffineModel(rng.normal(size=(6, 4)), rng.normal(size=4), lambda h: np.tanh(h).prod(axis=1))
    rows, background = rng.normal(size=(2, 6)), rng.normal(size=(5, 6))
    found = interaction_values(model, rows, background, groups={"ends": [0, 5]})
    owners = [found.feature_names.index("ends" if j in (0, 5) else f"feature {j}") for j in range(6)]
    truth = [by_definition(model, row, background, owners=owners) for row in rows]
    np.testing.assert_allclose(found.values, truth, atol=1e-12)


def test_an_additive_model_has_no_pairs_at_all():
    rng = np.random.default_rng(3)
    rows, background = rng.normal(size=(5, 12)), rng.normal(size=(3, 12))
    found = interaction_values(lambda x: np.sin(x[:, 1:]) @ np.arange(11.0), rows, background)
    assert not found.values[:, ~np.eye(12, dtype=bool)].any()
    np.testing.assert_array_equal(found.main_effects, found.attribution.values)


def test_one_output_and_some_rows():
    table = pd.DataFrame(np.random.default_rng(4).normal(size=(8, 5)), columns=list("abcde"))
    found = interaction_values(lambda x: tangled(np.asarray(x)), table[:3], table[3:])
    part = found.for_output(1).for_rows(np.array([2]))
    assert part.feature_names == tuple("abcde")
    np.testing.assert_array_equal(part.values, found.values[2:, ..., 1])
    np.testing.assert_array_equal(part.attribution.values, found.attribution.values[2:, :, 1])
    assert part.stderr.shape == (1, 5, 5)


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="fewer rows"):
        interaction_values(lambda x: x.prod(axis=1), np.ones((1, 4)), np.zeros((1, 4)))
