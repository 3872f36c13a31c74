"""The estimator for small backgrounds and for sampled pairs, against exact values and closed forms."""

import itertools

import numpy as np
import pytest

import gamelens
from benchmarks import rules
from gamelens.errors import InputError
from gamelens.explain import attribution_error, interaction_values, shapley_values
from gamelens.explain.exact import coalitions, from_worths
from gamelens.explain.interpolant import Interpolant, Style
from gamelens.explain.pairs import pairs_from_worths
from gamelens.explain.product_kernel import ProductKernel
from tests.reference import random_network


def tables(features, rows, background, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, features)), rng.normal(size=(background, features))


def coverage(found, truth):
    return (np.abs(found.values - truth) <= 1.96 * found.stderr + 1e-12)[np.abs(truth) > 1e-12].mean()


def pairs_of(matrices):
    return matrices[:, *np.tril_indices(matrices.shape[1], -1)]


def test_the_kernels_closed_forms_agree_with_every_coalition():
    kernel, signs = ProductKernel.for_places(7, True, 2.4), 2.0 * coalitions(7) - 1
    odd, even = (kernel.between(signs, signs, parity)[..., None] for parity in (-1, 1))
    with_values, with_pairs = from_worths(odd)[..., 0], pairs_from_worths(even)[..., 0]
    np.testing.assert_allclose(kernel.with_values(signs), with_values, atol=1e-11)
    np.testing.assert_allclose(kernel.with_pairs(signs), with_pairs, atol=1e-11)
    of_values, of_pairs = kernel.variances()
    np.testing.assert_allclose(of_values, np.diag(from_worths(with_values[None])[0]), atol=1e-11)
    np.testing.assert_allclose(of_pairs, np.diag(pairs_from_worths(with_pairs[None])[0]), atol=1e-11)


@pytest.mark.parametrize(("features", "count"), [(6, 18), (7, 21), (7, 62)])
def test_over_all_orders_the_values_and_pairs_of_any_game_are_exact(features, count):
    rng = np.random.default_rng(count)
    worth, design = rng.normal(size=(1, 2**features, 1)), Interpolant(features, count, Style(pairs=True), rng)
    orders = np.array(list(itertools.permutations(range(features))))
    numbers = (design.masks[:, orders] @ 2 ** np.arange(features)).T
    ends = (np.tile(worth[0, end], (len(orders), 1)) for end in (0, -1))
    found = design.by_feature(design.solve(worth[0, numbers], *ends), orders).values.mean(axis=0)
    np.testing.assert_allclose(found, np.vstack([from_worths(worth)[0], pairs_from_worths(worth)[0]]), atol=1e-7)


@pytest.mark.parametrize("size", [1, 8, 25])
def test_auto_halves_the_error_of_a_regression_within_the_budget_and_says_how_far_off_it_is(size):
    (rows, background), inner, spent = tables(13, 16, size), random_network(13, 3), []
    truth = shapley_values(inner, rows, background, "exact").values
    found = shapley_values(lambda x: spent.append(len(x)) or inner(x), rows, background, budget=800 * size)
    regression = shapley_values(inner, rows, background, "kernel", 800 * size)
    assert found.method == "interpolation"
    assert 0.9 * 800 * size * 16 <= sum(spent) <= 800 * size * 16
    assert attribution_error(found.values, truth) < 0.5 * attribution_error(regression.values, truth)
    assert 0.9 <= coverage(found, truth) <= 0.995
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), inner(rows), atol=1e-10)


def test_background_rows_that_are_almost_one_row_do_not_shrink_the_stated_error_too_far():
    (rows, noise), model = tables(24, 12, 10), rules.Wave(np.linspace(-0.4, 0.5, 24))
    background = 1 + 1e-3 * noise
    found = shapley_values(model, rows, background, budget=6000)
    assert coverage(found, model.truth(rows, background, np.full(10, 0.1))) >= 0.88


@pytest.mark.parametrize("family", rules.FAMILIES)
def test_intervals_cover_the_values_of_rules(family):
    covered = []
    for features, size, budget in ((14, 1, 400), (20, 5, 4000), (30, 20, 8000), (20, 1, 12_000)):
        model, rows, background, weights, truth = rules.trial(family, features, size, size > 1, 6, seed=4)
        found = shapley_values(model, rows, background, "interpolation", budget, weights=weights)
        assert not ((np.abs(truth) > 1e-12) & (found.values == 0) & (found.stderr == 0)).any()
        covered.extend((np.abs(found.values - truth) <= 1.96 * found.stderr + 1e-12)[np.abs(truth) > 1e-12])
    assert np.mean(covered) >= 0.88


@pytest.mark.parametrize("low", [0, 0.5])
def test_a_model_that_bends_with_the_number_of_features_has_honest_errors(low):
    rows, baseline = np.random.default_rng(1).uniform(low, 1, (6, 40)), np.zeros((1, 40))

    def length(x):
        return np.linalg.norm(x, axis=1)

    truth = shapley_values(length, rows, baseline, "permutation", 400_000).values
    assert coverage(shapley_values(length, rows, baseline, budget=1000), truth) >= 0.85


@pytest.mark.parametrize(("features", "pairs"), [(256, False), (100, True)])
def test_the_most_features_that_it_takes(features, pairs):
    (rows, baseline), model = tables(features, 2, 1), rules.Wave(np.linspace(0, 2, features) / features**0.5)
    explain = interaction_values if pairs else shapley_values
    found = explain(model, rows, baseline, budget=8 * features)
    assert coverage(getattr(found, "attribution", found), model.truth(rows, baseline, np.ones(1))) >= 0.85


def test_a_few_strong_triples_are_found_among_many_features():
    (rows, baseline), slopes = tables(30, 4, 1), np.linspace(1, 2, 30)
    triples = [[3, 11, 29], [0, 17, 22], [5, 6, 11]]
    parts = [rules.Few(lambda x: x.prod(axis=1), triple) for triple in triples]
    truth = (rows - baseline) * slopes + rules.Sum(*parts).truth(rows, baseline, np.ones(1))
    found = shapley_values(lambda x: x @ slopes + rules.Sum(*parts)(x), rows, baseline, budget=1000)
    assert attribution_error(found.values, truth) < 1e-4


@pytest.mark.parametrize(("used", "budget"), [(5, 600), (22, None)])
def test_ignored_features_get_zero_but_not_a_proved_one(used, budget):
    (rows, baseline), model = tables(40, 3, 1), rules.Wave(np.where(np.arange(40) < used, 0.3, 0))
    found = shapley_values(model, rows, baseline, budget=budget)
    assert not found.values[:, used:].any()
    assert found.stderr[:, used:].all()
    assert attribution_error(found.values, model.truth(rows, baseline, np.ones(1))) < (1e-10 if budget else 0.02)


def test_features_that_act_only_in_the_middle_are_not_taken_for_idle():
    def model(x):  # the last four matter only while two of them are on
        return x[:, :16].sum(axis=1) + 8 * (x[:, 16:].sum(axis=1) == 2) * x[:, 16]

    truth = shapley_values(lambda x: 8.0 * (x.sum(axis=1) == 2) * x[:, 0], np.ones((1, 4)), np.zeros((1, 4))).values
    found = shapley_values(model, np.ones((1, 20)), np.zeros((1, 20)), "interpolation")
    np.testing.assert_allclose(found.values[:, 16:], truth, atol=0.1)


def test_a_rule_goes_to_walks_and_a_smooth_model_is_spared_their_rows():
    rows, background = tables(30, 2, 2)
    assert shapley_values(rules.Count(np.zeros(30), 16), rows, background).method == "permutation"
    smooth = rules.Wave(np.linspace(0.05, 0.2, 30))
    found, walks = (shapley_values(smooth, rows, background, method) for method in ("auto", "permutation"))
    assert found.model_rows.max() < walks.model_rows.min() / 3
    assert attribution_error(found.values, smooth.truth(rows, background, np.full(2, 0.5))) < 0.03


@pytest.mark.parametrize(("size", "weighted"), [(1, False), (12, True), (45, False)])
def test_sampled_pairs_lie_within_their_errors_and_add_up(size, weighted):
    (rows, background), inner = tables(12, 6, size), random_network(12, 1)
    options = {"weights": 1 + weighted * np.arange(size), "background_is_sample": size > 30}

    def model(x):
        return np.column_stack([inner(x), 1e6 * inner(-x) ** 2])

    truth = interaction_values(model, rows, background, "exact", **options)
    found = interaction_values(model, rows, background, budget=1000 * size, **options)
    assert (found.attribution.model_rows <= 1000 * size).all()
    np.testing.assert_allclose(found.values.sum(axis=2), found.attribution.values, rtol=1e-9, atol=1e-9)
    np.testing.assert_array_equal(found.values, found.values.swapaxes(1, 2))
    for output in (0, 1):
        own, true = found.for_output(output), truth.for_output(output).values
        assert attribution_error(pairs_of(own.values), pairs_of(true)) < 0.15
        assert 0.9 <= coverage(own, true) <= 0.995


def test_a_model_of_pairs_alone_is_solved_with_few_more_coalitions_than_pairs():
    (rows, baseline), table = tables(24, 2, 1), np.triu(np.random.default_rng(0).normal(size=(24, 24)), 1)
    found = interaction_values(lambda x: (x @ table * x).sum(axis=1), rows, baseline, budget=800)
    steps = rows - baseline
    np.testing.assert_allclose(
        pairs_of(found.values), pairs_of(steps[:, None] * steps[..., None] * table.T) / 2, atol=1e-6
    )


def test_one_pair_among_many_features_stands_out_of_the_noise():
    (rows, background), wave = tables(36, 2, 40), rules.Wave(np.full(36, 0.2))
    found = interaction_values(lambda x: wave(x) + x[:, 3] * x[:, 30], rows, background, budget=60_000)
    alone = interaction_values(lambda x: x.prod(axis=1), rows[:, [3, 30]], background[:, [3, 30]])
    np.testing.assert_allclose(found.values[:, 3, 30], alone.values[:, 0, 1], atol=0.04)


@pytest.mark.parametrize("features", [3, 9])
def test_the_pairs_of_a_stochastic_model_are_those_of_its_mean(features):
    (rows, background), inner, rng = tables(features, 8, 5), random_network(features, 2), np.random.default_rng(0)
    truth = interaction_values(inner, rows, background, "exact").values
    found = interaction_values(
        lambda x: inner(x) + rng.normal(0, 0.1, len(x)), rows, background, budget=20_000, stochastic=True
    )
    assert coverage(found, truth) >= 0.88
    assert attribution_error(found.values, truth) < 0.1


@pytest.mark.parametrize("pair", [lambda x: 2 * x.prod(axis=1), lambda x: 6.0 * (x > 0).all(axis=1)])
def test_an_explanation_gives_a_lone_pair_its_whole_strength(pair):
    rows, background = tables(50, 6, 40)
    found = gamelens.explain_model(lambda x: x.sum(axis=1) + pair(x[:, :2]), rows, background=background)
    truth = interaction_values(pair, rows[:, :2], background[:, :2]).values[:, 0, 1]
    np.testing.assert_allclose(found.interactions.values[:, 0, 1], truth, atol=1e-3)
    assert sum("interact" in line for line in found.findings) == 1


def test_pairs_that_sampling_could_not_resolve_are_said_to_be_so():
    rows, background = tables(40, 6, 3)
    found = gamelens.explain_model(lambda x: np.cos(x.sum(axis=1)), rows, background=background, tolerance=0.3)
    assert any("could be lost in that noise" in line for line in found.findings)


def test_an_explanation_with_sampled_values_names_its_pair():
    rows, background = tables(24, 12, 40)
    found = gamelens.explain_model(lambda x: np.tanh(x.mean(axis=1)) + x[:, 2] * x[:, 20], rows, background=background)
    assert found.attribution.method == "permutation"
    strongest = pairs_of(np.abs(found.interactions.values)).mean(axis=0).argmax()
    assert [side[strongest] for side in np.tril_indices(24, -1)] == [20, 2]


@pytest.mark.parametrize(
    ("features", "options", "cause"),
    [(30, {"method": "sampling"}, "gives no pairs"), (30, {"budget": 100}, "least"), (101, {}, "at most 100")],
)
def test_pairs_that_cannot_be_had_are_refused_before_the_model_runs(features, options, cause):
    with pytest.raises(InputError, match=cause):
        interaction_values(lambda x: 1 / 0, *tables(features, 1, 2), **options)
