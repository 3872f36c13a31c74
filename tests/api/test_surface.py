"""The Python surface: objects in, typed results out, and no file unasked."""

import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gamelens
from examples.public_goods import Matcher, PublicGoods
from gamelens.api.comparing import compare_runs
from gamelens.games import FunctionAgent, PrisonersDilemma
from gamelens.settings.commands import ExplanationSettings
from gamelens.workflows.evolve import evolve
from gamelens.workflows.explain import explain
from gamelens.workflows.study import study
from tests.cheaply import leave_out_figures
from tests.reference import TINY, brute_force_shapley, files_in, market, write_files

QUICK = {"generations": 4, "population": 8, "checkpoint_every": 2}
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), np.arange(120) * 7, ["small", "large", "middle"])


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    leave_out_figures(monkeypatch)


@pytest.fixture(scope="module")
def run():
    return gamelens.evolve(seed=3, **QUICK)


def linear(rows):
    return rows["small"] - 9 * rows["large"] + 3 * rows["middle"]


def results_in(folder):
    return {name: content for name, content in files_in(folder).items() if name != "run.json"}


def test_nothing_is_written_unasked(run, tmp_path):
    found = run.explain(1)
    np.testing.assert_allclose(
        found.to_frame(), brute_force_shapley(run.agents[1], found.rows, found.background), atol=1e-12
    )
    shown = [run, found, gamelens.run_tournament(run.game, {"mine": run.agents[0], "fair": "fair"}, matches=2)]
    assert all(len(repr(result)) < 100 and result.findings[0][:20] in result._repr_html_() for result in shown)
    assert set(run.figures()) == {"learning_curves", "bid_space"}
    assert not list(tmp_path.iterdir())


def test_saving_gives_the_folders_that_the_commands_write(run, tmp_path):
    written = evolve(out="written", seed=3, figures=False, **QUICK).folder
    assert results_in(run.save("saved", figures=False)) == results_in(written)
    assert evolve(out="saved", seed=3, **QUICK).reused
    (result,) = explain(written, agents=[2], figures=False)
    assert results_in(run.explain(2).save("found", figures=False)) == results_in(result.folder)
    loaded = gamelens.load("saved")
    pd.testing.assert_frame_equal(loaded.metrics, run.metrics)
    assert (loaded.summary, loaded.game.players) == (run.summary, 3)


def test_saving_another_result_to_a_used_folder_needs_overwrite():
    for _ in range(2):
        folder = gamelens.explain_model(linear, TABLE).save("found", figures=False)
    other = gamelens.explain_model(lambda rows: -linear(rows), TABLE, name="linear")
    with pytest.raises(gamelens.InputError, match="overwrite"):
        other.save(folder)
    other.save(folder, overwrite=True, figures=False)
    assert "a higher value raises" in json.loads((folder / "summary.json").read_text())["findings"][1]


def test_bidders_train_in_memory_and_each_output_has_its_frame():
    run = gamelens.train(iterations=2, rounds=300)
    found = run.explain(0, explained_rows=4, background_rows=6)
    truth = brute_force_shapley(lambda x: run.agents[0].outputs(x)["estimated_value"], found.rows, found.background)
    np.testing.assert_allclose(found.to_frame("estimated_value"), truth, atol=1e-9)
    assert run.metrics["iteration"].tolist() == [0, 0, 0, 1, 1, 1]


def test_a_users_game_must_be_given_again_to_a_loaded_run():
    gamelens.evolve(game=PublicGoods(), **QUICK).save("goods", figures=False)
    assert len(gamelens.load("goods").agents) == 4
    with pytest.raises(gamelens.InputError, match="game="):
        gamelens.load("goods").explain()
    assert gamelens.load("goods", game=PublicGoods).surrogate(plain=True, dataset_rows=100).outputs == ["gift"]


def test_an_agent_is_explained_in_its_seat_at_its_table():
    def stingy(rows):
        return np.zeros(len(rows))

    found = gamelens.explain_agent(Matcher(), PublicGoods(), table=[stingy] * 4, seat=2, background="self-play")
    mean = np.average(found.background, axis=0, weights=found.background_weights)
    assert mean == pytest.approx([0.5 / 20, 0.25 / 20], rel=0.1)  # only the opening round has gifts
    np.testing.assert_allclose(found.to_frame(), (found.rows - mean) * [0.7, 0.3], atol=0.1)
    unnamed = FunctionAgent(lambda rows: rows[:, 0], ["own last gift"])
    assert "the gift is driven most by own last gift" in gamelens.explain_agent(unnamed, PublicGoods()).findings[0]


def test_a_models_frames_keep_the_users_index_and_lead_with_the_largest():
    found = gamelens.explain_model(linear, TABLE[:40], TABLE)
    truth = (TABLE[:40] - TABLE.mean()) * [1, -9, 3]
    pd.testing.assert_frame_equal(found.to_frame(), truth)
    ranking = found.importance
    pd.testing.assert_series_equal(
        ranking["importance"], truth.abs().mean().sort_values(ascending=False), check_names=False
    )
    assert ((ranking["ci_low"] < ranking["importance"]) & (ranking["importance"] < ranking["ci_high"])).all()
    drawn = gamelens.explain_model(linear, TABLE)
    pd.testing.assert_frame_equal(drawn.rows, TABLE.loc[drawn.to_frame().index])


def test_one_rows_contributions_have_their_signs():
    row, zeros = pd.DataFrame([[1.0, 1, 1]], columns=TABLE.columns), TABLE[:2] * 0
    assert gamelens.explain_model(linear, row, zeros).findings[:4] == [
        "linear: the output for this row is -5, from a base value of 0.",
        "large contributes -9.",
        "middle contributes +3.",
        "small contributes +1.",
    ]


def test_a_report_from_memory_and_a_summary_keep_users_text_as_text():
    table = TABLE.rename(columns={"large": "<b>x"})
    found = gamelens.explain_model(lambda rows: rows["<b>x"], table)
    assert "<b>x" not in found._repr_html_()
    assert "driven most by \\u003cb\\u003ex" in found.report("found.html").read_text("utf-8")


def test_standings_lead_with_the_best_and_cross_play_is_the_rows_payoff():
    def gives(gift):
        return lambda rows: np.full(len(rows), gift)

    game = PublicGoods()
    game.players = 2
    game.multiplier = 1.5
    result = gamelens.run_tournament(game, {"all": gives(1), "none": gives(0), "half": gives(0.5)}, matches=2)
    gifts = np.array([0, 0.5, 1])
    assert result.standings["entrant"].tolist() == ["none", "half", "all"]
    np.testing.assert_allclose(result.cross_play, 1 - gifts[:, None] + 0.75 * (gifts[:, None] + gifts))
    heat = result.figures()["cross_play"].axes[0]
    np.testing.assert_allclose(heat.images[0].get_array(), result.cross_play)
    noisy = gamelens.run_tournament("dollar", {"random": "random", "fair": "fair"}, matches=5).standings
    assert ((noisy["ci_low"] < noisy["mean_payoff"]) & (noisy["mean_payoff"] < noisy["ci_high"])).all()


def test_compared_runs_share_rows_and_a_background_pooled_from_every_agent(run):
    other = gamelens.evolve(seed=4, **QUICK)
    tables = compare_runs({"a": run, "b": other}, [0], ExplanationSettings.load(), {}).tables
    first, second = run.explain(0, seed=0), other.explain(0, seed=1)
    np.testing.assert_array_equal(tables["rows"], pd.concat([first.rows[:100], second.rows[100:]]))
    np.testing.assert_array_equal(tables["background"], pd.concat([first.background[:50], second.background[50:]]))


def test_a_tournament_takes_its_entrants_in_a_list():
    result = gamelens.run_tournament(PublicGoods(), [Matcher, Matcher(), "random"], matches=2, rounds=2)
    assert sorted(result.standings["entrant"]) == ["Matcher", "Matcher 2", "random"]


def test_a_table_may_have_more_seats_than_the_default_population():
    result = gamelens.run_tournament("dollar", ["fair"], players=60, matches=2, rounds=2)
    assert result.standings["mean_payoff"].item() == pytest.approx(1 / 60)


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
@pytest.mark.parametrize("of_agent", [True, False])
def test_a_result_does_not_follow_later_changes_to_the_users_table(run, form, of_agent):
    cells = np.random.default_rng(0).random((5, 4))
    table = pd.DataFrame(cells, list("vwxyz"), run.agents[0].feature_names) if form is pd.DataFrame else cells
    if of_agent:
        found = run.explain(0, rows=table, background=table)
    else:
        found = gamelens.explain_model(lambda rows: np.asarray(rows)[:, 0], table, table)

    def parts():
        return [found.to_frame(), found.rows, found.background, pd.DataFrame(found.attribution.data)]

    before = [part.copy() for part in parts()]
    if form is pd.DataFrame:
        table.iloc[:, 0] = 0.0
        table.index = list("abcde")
    else:
        table[:] = 0
    for then, now in zip(before, parts(), strict=True):
        pd.testing.assert_frame_equal(then, now)


def test_a_bidder_is_explained_without_its_table():
    run = gamelens.train(iterations=1, rounds=100)
    few = {"explained_rows": 4, "background_rows": 6}
    found = gamelens.explain_agent(run.agents[2], run.game, **few)
    np.testing.assert_allclose(found.attribution.predictions[:, 0], run.agents[2](found.rows))


def test_whatever_takes_out_takes_overwrite(run):
    calls = [
        partial(gamelens.explain_model, linear, TABLE),
        partial(gamelens.explain_agent, run.agents[0], run.game, explained_rows=4),
        partial(run.explain, explained_rows=4),
        partial(run.surrogate, dataset_rows=100, plain=True, max_error=100),
        partial(gamelens.run_tournament, run.game, {"fair": "fair"}, matches=2),
    ]
    for number, call in enumerate(calls):
        call(out=str(number))
        call(out=str(number), seed=1, overwrite=True)
        assert json.loads(Path(str(number), "run.json").read_text())["seed"] == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda run: gamelens.evolve(run.game), "game="),
        (lambda run: gamelens.evolve(game="dolar"), "dollar, auction"),
        (lambda run: study(["sweep.json"], game=PublicGoods()), "FILE.py:NAME"),
        (lambda run: gamelens.explain_agent(run.agents[0], run.game, table=run.agents[0]), "list of 3 agents"),
        (lambda run: gamelens.run_tournament(PrisonersDilemma(memory=100), ["bully"], matches=10**6), "limit"),
        (lambda run: gamelens.load(None), "path"),
        (lambda run: run.save(None), "path"),
        (lambda run: run.explain(agent=1.0), "no agent"),
        (lambda run: run.explain(rows=[[1, 2], [1]]), "same length"),
        (lambda run: gamelens.explain_model(linear, [[1, 2], [1]]), "rows"),
        (lambda run: gamelens.explain_model(linear, TABLE).plot.beeswarm(ax=3), "Axes"),
    ],
)
def test_a_mistake_is_named(run, mistake, message):
    with pytest.raises(gamelens.InputError, match=message):
        mistake(run)


def test_results_can_be_pickled(run):
    write_files({"g.py": market()})
    own = gamelens.evolve(game="g.py:Market", **TINY)
    tournament = gamelens.run_tournament(run.game, {name: name for name in ("fair", "random", "grudger")}, matches=2)
    for result in (own, run.explain(explained_rows=4), own.explain(explained_rows=4), tournament):
        assert pickle.loads(pickle.dumps(result)).contents(figures=False) == result.contents(figures=False)
    assert "simplex" in pickle.loads(pickle.dumps(tournament)).figures()
