import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gamelens import InputError, load, load_agent
from gamelens.api.comparing import compare_runs
from gamelens.settings.commands import ExplanationSettings
from gamelens.workflows.compare import compare
from gamelens.workflows.evolve import evolve
from gamelens.workflows.train import train
from tests.reference import brute_force_shapley

QUICK = {"generations": 120, "population": 16, "subsidy": 0, "figures": False}
FEW = {"explained_rows": 12, "background_rows": 12, "figures": False}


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
    assert compare([seeds[0], copy], tmp_path / "out", **FEW).summary["conditions"][0]["seeds"] == 1


def test_failed_seeds_are_named_and_other_features_get_their_own_rows(gamelens, seeds, tmp_path):
    untrained = evolve(out="untrained", generations=1, figures=False).folder
    short = evolve(out="short", memory=1, **QUICK).folder
    result = compare([*seeds, untrained, short], "out", **FEW)
    assert list(result.summary["failed"]) == ["untrained"]
    assert [facts["seeds"] for facts in result.summary["conditions"]] == [3, 0, 1]
    assert pd.read_csv("out/rows_2.csv").shape[1] == 2
    auction = train(out="auction", iterations=1, rounds=100, figures=False).folder
    assert "different games" in gamelens("compare", seeds[0], auction, fails=True)


def test_the_same_settings_under_another_version_are_no_further_seed(tmp_path):
    released = Path(__file__).parents[1] / "format_1/auction"
    new = train(released / "run.json", tmp_path / "new", seed=5, figures=False).folder
    result = compare([released, new], tmp_path / "out", agents=[0], **FEW)
    assert [own["condition"] for own in result.summary["conditions"]][:1] == ["gamelens=0.1.0"]
    assert len(result.summary["conditions"]) == 2


def oracle(name, items=4, bidder="TruthfulBidder", **arguments):
    typed = {"type": bidder, "kwargs": arguments}
    return {"name": name, "num_items": items, "allocator": {"type": "OracleAllocator"}, "bidder": typed}


def auction_of(agents, out, **keys):
    settings = {"agents": agents, "obs_embedding_size": 2, "embedding_size": 2, "num_iter": 1, "rounds_per_iter": 2000}
    return train(settings | keys, out, figures=False).folder


@pytest.fixture(scope="module")
def replicates(tmp_path_factory):
    """Under second price, with true click rates and truthful bids, only the catalogue can matter."""
    agents, out = [oracle("Small", 1), oracle("Large", 30)], tmp_path_factory.mktemp("replicates")
    return auction_of(agents, out, num_runs=3, allocation="SecondPrice")


def test_the_replicates_of_a_lone_run_are_its_seeds(tmp_path):
    agents = [{"num_copies": 2, "num_items": 1, "bidder": {"type": "TruthfulBidder"}}]
    lone, other = (auction_of(agents, tmp_path / str(seed), num_runs=3, random_seed=seed) for seed in (0, 1))

    def seeds(name, runs, **flags):
        return compare(runs, tmp_path / name, **FEW | flags).summary["conditions"][0]["seeds"]

    assert [seeds("all", [lone]), seeds("one", [lone], run=0), seeds("two", [lone, other])] == [3, 1, 2]
    assert pd.read_csv(tmp_path / "all/importance_by_run.csv")["importance"].nunique() == 3 * 2
    saved = tmp_path / "all/run.json"
    assert [seeds("again", [lone], config=saved), seeds("picked", [lone], config=saved, run=1)] == [3, 1]


def test_a_bidder_that_failed_does_not_take_the_others_with_it(tmp_path):
    agents = [oracle("Honest"), oracle("Novice", bidder="EmpiricalShadedBidder")]
    runs = {str(seed): load(auction_of(agents, tmp_path / str(seed), random_seed=seed)) for seed in (0, 1)}
    settings = ExplanationSettings.load(explained_rows=6, background_rows=6)
    both, honest, novice = (compare_runs(runs, chosen, settings, {}) for chosen in (None, [0], [1]))
    assert [list(own.summary["failed"]) for own in (both, honest, novice)] == [
        ["Novice of 0", "Novice of 1"],
        [],
        ["0", "1"],
    ]
    assert [own.summary["conditions"][0]["seeds"] for own in (both, honest, novice)] == [2, 2, 0]
    rows, background = both.tables["rows"], both.tables["background"]
    truth = [np.abs(brute_force_shapley(run.agent(0), rows, background)).mean(axis=0) for run in runs.values()]
    np.testing.assert_allclose(both.tables["importance_by_run"]["importance"], np.ravel(truth), atol=1e-6)

    assert stats.t.interval(0.95, 1, np.mean(truth, axis=0), stats.sem(truth))[0].min() < 0
    intervals = both.figures()["importance"].axes[0].collections[0].get_segments()
    assert np.min(np.array(intervals)[..., 0]) == 0


def test_a_gap_that_only_the_catalogue_can_make_holds_across_seeds(gamelens, replicates):
    printed = gamelens("compare", replicates, "--of", "gap")
    assert "3 seeds in 1 world" in printed
    assert "The catalogue puts Large ahead" in printed
    assert "The shading cannot be told from zero in any seed" in printed
    assert "Picking them so favours a gap" in printed
    means, by_run = (pd.read_csv(f"runs/compare/{name}.csv", index_col="part") for name in ("gap", "gap_by_run"))
    assert means["ahead"].to_dict() == {"whole gap": 3, "catalogue": 3, "click model": 0, "shading": 0}
    np.testing.assert_allclose(by_run.loc[["click model", "shading"], "value"], 0, atol=1e-12)
    own = by_run.loc["catalogue", "value"]
    interval = stats.t.interval(0.95, 2, own.mean(), stats.sem(own))
    np.testing.assert_allclose(means.loc["catalogue", ["ci_low", "ci_high"]].astype(float), interval)

    game = load(replicates).game
    contexts = game.start(100_000, np.random.default_rng(0))
    small, large = ((own.click_rates(contexts) * own.values).max(axis=1) for own in game.catalogues)
    assert (abs(own - (large - small).mean()) < 4 * by_run.loc["catalogue", "stderr"]).all()
    gamelens("report", "runs/compare")
    assert "Seeds clearly ahead" in Path("runs/compare/report.html").read_text("utf-8")


def test_across_worlds_the_designed_part_holds_and_the_catalogue_is_luck(tmp_path):
    agents = [oracle("Naive", 12), oracle("Shrewd", 12, "EmpiricalShadedBidder", init_gamma=0.6)]
    runs = [auction_of(agents, tmp_path / str(seed), random_seed=seed) for seed in range(6)]
    result = compare(runs, tmp_path / "out", of="gap", agents=[0, 1], figures=False)
    _, whole, catalogue, clicks, shading = result.summary["findings"]
    assert whole.startswith("all (6 seeds in 6 worlds): the gap per auction puts Shrewd ahead")
    assert catalogue.startswith("The catalogue is undecided")
    assert clicks == "The click model cannot be told from zero in any seed."
    assert shading.startswith("The shading puts Shrewd ahead")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"agents": [0]}, "two different"), ({"agents": [0, 5]}, "no agent 5"), ({"output": "bid"}, "--output is for")],
)
def test_a_gap_needs_two_bidders_and_no_rows(replicates, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        compare([replicates], tmp_path / "out", of="gap", **options)
