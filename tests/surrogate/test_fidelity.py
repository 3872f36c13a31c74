import numpy as np
import pytest

from gamelens.explain import attribution_error
from gamelens.surrogate import (
    Domain,
    Recipe,
    States,
    UnfaithfulSurrogateError,
    fidelity,
    fit_surrogate,
    require_faithful,
)
from gamelens.surrogate.trees import fit_to_mixed_rows, r_squared
from tests.reference import brute_force_shapley, random_network

DOMAIN = Domain(np.zeros(4), np.ones(4), np.ones(4))


def clusters():
    rng = np.random.default_rng(0)
    outcomes = np.arange(3000) % 3
    rows = np.array([[0.2, 0.7, 0.3, 0.5], [0.8, 0.2, 0.6, 0.3], [0.5, 0.5, 0.9, 0.8]])[outcomes]
    return States(rows + rng.normal(0, 0.005, rows.shape), np.array(list("abc"))[outcomes], np.arange(3000) // 10)


def fit(policy, **recipe):
    recipe = Recipe(**recipe)
    return fit_surrogate(policy, recipe.sample(clusters(), DOMAIN, np.random.default_rng(0)), DOMAIN, "wxyz", recipe)


def test_a_high_r2_is_not_fidelity_but_mixed_rows_bring_it(monkeypatch):
    monkeypatch.setattr(fidelity, "STAGES", (fidelity.STAGES[0]._replace(mixed_rows=10_000),))
    policy = random_network(4, 3, gain=4)
    plain, mixed = (fit(policy, plain=p, noise=0.01) for p in (True, False))
    assert plain.r2 > 0.99
    assert plain.error() > 0.2
    truth = brute_force_shapley(policy, mixed.explained.rows, mixed.background)
    assert attribution_error(mixed.attribution.values, truth) == pytest.approx(mixed.error())
    assert mixed.error() < 0.05


def test_the_dataset_is_even_over_outcomes_and_its_splits_share_no_match():
    sample = Recipe().sample(clusters(), DOMAIN, np.random.default_rng(0))
    splits = list(sample.dataset.values())
    assert sum(len(split.rows) for split in splits) == 2000
    assert sum(len(set(split.matches)) for split in splits) == len(set().union(*(split.matches for split in splits)))
    for part in (*splits, sample.explained):
        assert np.ptp(np.unique(part.outcomes, return_counts=True)[1]) <= 1
        assert 0 <= part.rows.min() <= part.rows.max() <= 1


def test_a_policy_that_trees_cannot_follow_is_refused_without_further_stages(monkeypatch):
    first, *later = fidelity.STAGES
    monkeypatch.setattr(fidelity, "STAGES", (first._replace(mixed_rows=5000, rounds=30), *later))
    fitted = fit(lambda rows: np.sin(900 * rows.sum(axis=1)))
    assert fitted.mixed_rows == 5000
    with pytest.raises(UnfaithfulSurrogateError, match=r"gamelens explain.*--max-error"):
        require_faithful(fitted, Recipe(), "it")


def test_a_slanted_step_is_followed(monkeypatch):
    monkeypatch.setattr(fidelity, "STAGES_FOR_STEPS", fidelity.STAGES_FOR_STEPS[:2])  # which must be enough
    rng, recipe = np.random.default_rng(0), Recipe(explained_rows=50, background_rows=30)
    rows = rng.random((5000, 4))
    sample = recipe.sample_of_table(rows, np.ones(len(rows)), DOMAIN, rng)
    fitted = fit_surrogate(lambda x: 1.0 * (x[:, :3] @ [1, -2, 1.5] > 0.2), sample, DOMAIN, "wxyz", recipe)
    assert fitted.error() < 0.05


def test_fitting_stops_at_the_first_stage_whose_reported_error_passes(monkeypatch):
    monkeypatch.setattr(fidelity, "STAGES", tuple(fidelity.Stage(rows, 40, 100.0) for rows in (100, 20_000, 30_000)))
    policy = random_network(4, 3, gain=4)
    first = fit(policy, max_error=10.0)
    later = fit(policy, max_error=0.99 * first.error())
    assert (first.mixed_rows, later.mixed_rows) == (100, 20_000)
    assert later.error() < 0.99 * first.error()


def test_a_fit_that_passes_the_gate_but_is_loose_gets_the_cheap_refit(monkeypatch):
    monkeypatch.setattr(fidelity, "_stages", lambda *_: [fidelity.Stage(100, 40, 1.0, least_r2=1.0), *fidelity.STAGES])
    monkeypatch.setattr(fidelity, "REFIT", fidelity.Stage(5000, 40, 1.0))
    assert fit(random_network(4, 3, gain=4), max_error=10.0).mixed_rows == 5000


def test_sorting_mixed_rows_keeps_each_with_its_targets_in_any_unit():
    rows = np.random.default_rng(0).random((30_000, 3))
    rows[::7, 1] = np.nan
    targets = 1e-6 * np.column_stack([rows[:, 0] - rows[:, 2], np.isnan(rows[:, 1]) * rows[:, 2]])
    booster = fit_to_mixed_rows("xgboost", rows[1000:], targets[1000:], 0, 40, 256, has_steps=False)
    assert r_squared(booster, rows[:1000], targets[:1000]) > 0.999
