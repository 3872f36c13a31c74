import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gamelens import load_agent
from gamelens.workflows.compare import compare
from gamelens.workflows.evolve import evolve
from gamelens.workflows.train import train
from tests.reference import brute_force_shapley

QUICK = {"generations": 120, "population": 16, "subsidy": 0, "figures": False}


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    root = tmp_path_factory.mktemp("seeds")
    return [evolve(out=root / str(seed), seed=seed, **QUICK).folder for seed in range(3)]


def test_importance_intervals_and_agreement_are_between_seeds(gamelens, seeds, tmp_path):
    assert "all (3 seeds)" in gamelens("compare", *seeds)
    folder = tmp_path / "runs/compare"
    rows, background = (pd.read_csv(folder / f"{name}.csv") for name in ("rows", "background"))
    values = np.array([[brute_force_shapley(load_agent(run, k), rows, background) for k in range(3)] for run in seeds])
    by_seed = np.abs(values).mean(axis=(1, 2))
    table = pd.read_csv(folder / "importance.csv", index_col="feature").loc[rows.columns]
    np.testing.assert_allclose(
        table[["ci_low", "ci_high"]].T,
        np.maximum(stats.t.interval(0.95, 2, by_seed.mean(axis=0), stats.sem(by_seed)), 0),
    )
    products = np.array([values[a] * values[b] for a, b in ((0, 1), (0, 2), (1, 2))])
    signs = np.average(products > 0, weights=np.abs(products) ** 0.5)
    assert pd.read_csv(folder / "agreement.csv")["sign_agreement"].item() == pytest.approx(signs)
    ranks = stats.spearmanr(by_seed, axis=1).statistic[np.triu_indices(3, 1)].mean()
    assert pd.read_csv(folder / "agreement.csv")["rank_agreement"].item() == pytest.approx(ranks)


def test_a_copy_is_no_second_seed(seeds, tmp_path):
    copy = shutil.copytree(seeds[0], tmp_path / "copy")
    assert compare([seeds[0], copy], tmp_path / "out", figures=False).summary["conditions"][0]["seeds"] == 1


def test_failed_seeds_are_named_and_other_features_get_their_own_rows(gamelens, seeds, tmp_path):
    untrained = evolve(out="untrained", generations=1, figures=False).folder
    short = evolve(out="short", memory=1, **QUICK).folder
    result = compare([*seeds, untrained, short], "out", figures=False)
    assert list(result.summary["failed"]) == ["untrained"]
    assert [facts["seeds"] for facts in result.summary["conditions"]] == [3, 0, 1]
    assert pd.read_csv("out/rows_2.csv").shape[1] == 2
    auction = train(out="auction", iterations=1, rounds=100, figures=False).folder
    assert "different games" in gamelens("compare", seeds[0], auction, fails=True)


def test_the_same_settings_under_another_version_are_no_further_seed(tmp_path):
    released = Path(__file__).parents[1] / "format_1/auction"
    new = train(released / "run.json", tmp_path / "new", seed=5, figures=False).folder
    result = compare([released, new], tmp_path / "out", agents=[0], explained_rows=2, background_rows=2, figures=False)
    assert [own["condition"] for own in result.summary["conditions"]][:1] == ["gamelens=0.1.0"]
    assert len(result.summary["conditions"]) == 2
