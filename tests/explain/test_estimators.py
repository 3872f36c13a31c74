import itertools

import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from gamelens.explain import AffineModel, attribution_error, shapley_values
from gamelens.explain.exact import coalitions, from_worths
from gamelens.explain.kernel import PairedRegression
from gamelens.explain.permutation import AntitheticWalk
from gamelens.explain.sampling import Marginals
from tests.reference import brute_force_shapley, product_game_shapley, random_network

SAMPLED = ["permutation", "kernel", "sampling"]
seeds = st.integers(0, 10_000)


def tables(features, seed, rows=3, background=20):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, features)), rng.normal(size=(background, features))


def product_model(features, seed):
    slopes = np.random.default_rng(seed).normal(0, 1.2 / features**0.5, features)
    return (lambda rows: np.exp(slopes * np.tanh(rows))), (lambda rows: np.exp(np.tanh(rows) @ slopes))


@given(st.integers(1, 6), seeds, st.sampled_from([0, 0.3, 5]))
def test_exact_agrees_with_brute_force_on_weighted_and_discrete_data(features, seed, coarseness):
    rows, background = (np.round(t / coarseness).clip(-1, 2) if coarseness else t for t in tables(features, seed))
    model, weights = random_network(features, seed), np.random.default_rng(seed).integers(0, 4, 20) + np.eye(20)[0]
    result = shapley_values(model, rows, background, "exact", weights=weights)
    np.testing.assert_allclose(result.values, brute_force_shapley(model, rows, background, weights), atol=1e-11)
    assert not result.stderr.any()


def test_exact_agrees_with_shap():
    (rows, background), model = tables(11, 0, background=150), random_network(11, 0)
    theirs = shap.KernelExplainer(model, background)
    values = theirs.shap_values(rows, nsamples=2**11, l1_reg=False, silent=True)  # from every coalition
    ours = shapley_values(model, rows, background, "exact").to_shap()
    np.testing.assert_allclose(ours.values, values, atol=1e-10)
    np.testing.assert_allclose(ours.base_values, theirs.expected_value, atol=1e-10)


@given(st.sampled_from(["exact", "partition", *SAMPLED]), st.integers(2, 12), seeds)
def test_efficiency(method, features, seed):
    (rows, background), model = tables(features, seed, rows=1), random_network(features, seed)
    result = shapley_values(model, rows, background, method, None if method == "exact" else 4000, seed)
    np.testing.assert_allclose(result.values.sum(axis=1), model(rows) - model(background).mean(), atol=1e-10)


@given(st.integers(2, 7), seeds)
def test_symmetry(features, seed):
    (rows, background), inner = tables(features, seed), random_network(features, seed)
    swap = [1, 0, *range(2, features)]
    rows[:, 1] = rows[:, 0]
    values = shapley_values(
        lambda x: inner(x) * inner(x[:, swap]), rows, np.vstack([background, background[:, swap]])
    ).values
    np.testing.assert_allclose(values[:, 0], values[:, 1], atol=1e-11)


@given(st.integers(2, 7), seeds, st.floats(-3, 3))
def test_linearity(features, seed, factor):
    data, f, g = tables(features, seed), random_network(features, seed), random_network(features, seed + 1)
    both, first, second = (shapley_values(m, *data).values for m in (lambda x: f(x) + factor * g(x), f, g))
    np.testing.assert_allclose(both, first + factor * second, atol=1e-11)


@given(st.sampled_from(["exact", *SAMPLED]), seeds, st.sampled_from([4000, 12_000]))
def test_features_that_cannot_matter_get_exactly_zero(method, seed, budget):
    rows, background = tables(11, seed, rows=1)
    rows[:, 3] = background[:, 3] = 0.7
    result = shapley_values(
        lambda x: np.sin(x[:, 1:].sum(axis=1)), rows, background, method, None if method == "exact" else budget
    )
    # A regression cannot tell an ignored feature from a weak one, only one that is equal everywhere.
    dummies = [3] if method == "kernel" else [0, 3]
    assert not result.values[:, dummies].any()
    assert not result.stderr[:, 3].any()
    assert result.stderr[:, 0].all() or result.method == "exact"  # sampling cannot prove that it is ignored


@pytest.mark.parametrize("features", [5, 6])
def test_every_design_is_exactly_unbiased_over_all_orders(features):
    rng = np.random.default_rng(features)
    worth = rng.normal(size=2**features)
    truth = from_worths(worth[None, :, None])[0]
    orders = np.array(list(itertools.permutations(range(features))))
    ends = np.full((len(orders), 1), worth[0]), np.full((len(orders), 1), worth[-1])
    assert coalitions(features)[5].tolist() == [True, False, True] + [False] * (features - 3)
    for design in (AntitheticWalk(features), Marginals(features, rng), PairedRegression(features, 2 * features, rng)):
        numbers = design.masks[:, orders] @ 2 ** np.arange(features)
        by_place = design.solve(worth[numbers.T][..., None], *ends)[0]
        np.testing.assert_allclose(np.take_along_axis(by_place, orders[..., None], 1).mean(axis=0), truth, atol=1e-6)


@pytest.mark.parametrize(
    ("method", "features", "size", "budget", "weighted"),
    [
        ("permutation", 24, 400, 21_100, False),
        ("permutation", 24, 100, 30_000, False),
        ("permutation", 12, 1, 800, False),
        ("permutation", 12, 60, 2400, True),
        ("auto", 30, 50, None, False),
        ("kernel", 16, 100, 10_000, True),
        ("sampling", 16, 100, 10_000, False),
    ],
)
def test_intervals_cover_the_truth(method, features, size, budget, weighted):
    rows, background = tables(features, 1, rows=50, background=size)
    factors, model = product_model(features, 2)
    counts = 1 + weighted * np.random.default_rng(0).geometric(0.2, size)
    truth = product_game_shapley(factors(rows), factors(np.repeat(background, counts, axis=0)))
    result = shapley_values(model, rows, background, method, budget, weights=counts)
    assert 0.90 <= np.mean(np.abs(result.values - truth) <= 1.96 * result.stderr) <= 0.99


@pytest.mark.parametrize("method", SAMPLED)
def test_the_budget_is_kept_and_the_least_one_is_named(method):
    (rows, background), inner, spent = tables(20, 0, rows=1, background=100), random_network(20, 0), []

    def model(x):
        spent.append(len(x))
        return inner(x)

    with pytest.raises(ValueError, match="least") as refusal:
        shapley_values(model, rows, background, method, 100)
    least = int(str(refusal.value).split()[-1].rstrip("."))
    with pytest.raises(ValueError, match="least"):
        shapley_values(model, rows, background, method, least - 1)
    assert not spent
    for budget in (least, 3 * least // 2, 5 * least // 2, 3 * least, 40 * least):
        spent.clear()
        shapley_values(model, rows, background, method, budget)
        assert 0.97 * budget <= sum(spent) <= budget


def test_sampling_stops_at_the_tolerance_or_says_that_it_did_not():
    data, (factors, model) = tables(30, 0, background=40), product_model(30, 0)
    loose, tight = (shapley_values(model, *data, tolerance=t) for t in (0.02, 0.002))
    assert (tight.model_rows > 3 * loose.model_rows).all()
    assert attribution_error(tight.values, product_game_shapley(*map(factors, data))) < 0.003
    assert "before reaching the tolerance" in shapley_values(model, *data, budget=5000, tolerance=1e-5).notes[0]
    assert "before reaching the tolerance" in shapley_values(model, *data, budget=50_000, tolerance=1e-300).notes[0]


def test_features_that_the_model_ignores_cost_no_precision():
    (rows, background), inner = tables(40, 0, background=600), random_network(4, 0)
    result = shapley_values(lambda x: inner(x[:, :4]), rows, background, budget=200_000)
    np.testing.assert_allclose(
        result.values[:, :4], brute_force_shapley(inner, rows[:, :4], background[:, :4]), atol=1e-10
    )
    assert not result.values[:, 4:].any()


def test_kernel_is_exact_once_the_budget_covers_every_coalition():
    data, model = tables(7, 0), random_network(7, 0)
    result = shapley_values(model, *data, "kernel", 2**7 * 20)
    np.testing.assert_allclose(result.values, brute_force_shapley(model, *data), atol=1e-11)


def test_partition_gives_owen_values_and_says_so():
    background = np.random.default_rng(0).normal(size=(200, 1)) * [1, 1, 0] + np.eye(200)[:, :3] * 1e-3
    background *= 1e-6
    result = shapley_values(lambda x: x.prod(axis=1), np.ones((1, 3)), background, "partition")
    np.testing.assert_allclose(result.values, [[0.25, 0.25, 0.5]], atol=1e-5)
    assert np.isnan(result.stderr).all()
    assert "Owen" in result.notes[0]


def test_the_affine_fast_path_is_used_and_changes_nothing():
    rng, data = np.random.default_rng(0), tables(6, 0)
    model = AffineModel(rng.normal(size=(6, 5)), rng.normal(size=5), lambda hidden: np.tanh(hidden)[:, :2] ** 3)
    fast, asked = model.coalition_means, []
    model.coalition_means = lambda *arguments: asked.append(len(arguments[2])) or fast(*arguments)
    groups = {"pair": [1, 4]}
    slow = shapley_values(lambda rows: model(rows), *data, groups=groups)
    np.testing.assert_allclose(shapley_values(model, *data, groups=groups).values, slow.values, atol=1e-12)
    assert sum(asked) >= 30


def test_a_fast_path_that_is_not_the_models_is_ignored():
    class Doubled(AffineModel):
        def __call__(self, rows):
            return 2 * super().__call__(rows)

    model = Doubled(np.ones((3, 1)), [0], lambda hidden: hidden[:, 0])
    np.testing.assert_allclose(shapley_values(model, [[1.0, 2, 3]], [[0.0, 0, 0]]).values, [[2, 4, 6]])


@pytest.mark.parametrize(
    ("features", "rows", "options"), [(40, 1, {"method": "exact"}), (22, 9000, {"method": "exact"})]
)
def test_jobs_past_the_limits_are_refused_before_the_model_runs(features, rows, options):
    with pytest.raises(ValueError, match="permutation"):
        shapley_values(lambda x: 1 / 0, *tables(features, 0, rows), **options)


def test_threads_change_no_result():
    data, model = tables(14, 0, rows=9), random_network(14, 0)
    alone = shapley_values(model, *data, "permutation")
    model.thread_safe = True
    with threadpool_limits(2):
        np.testing.assert_array_equal(shapley_values(model, *data, "permutation").values, alone.values)
