import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gamelens.agents import Blueprint
from gamelens.explain import shapley_values
from gamelens.games import DivideTheDollar
from tests.reference import brute_force_shapley, network_outputs

hidden_sizes = st.lists(st.integers(1, 9), max_size=3)


def random_player(hidden, seed, players=3, networks=1):
    blueprint = Blueprint(DivideTheDollar(players), hidden)
    return blueprint.build(np.random.default_rng(seed).normal(0, 0.7, (networks, blueprint.size)))


@given(hidden_sizes, st.integers(0, 99), st.integers(2, 5), st.sampled_from([1, 7, 1100]))
def test_the_kernel_is_a_tanh_network(hidden, seed, players, count):
    player = random_player(hidden, seed, players)
    rows = np.random.default_rng(seed).random((count, 2 * players - 2))
    expected = network_outputs(player, rows)[:, 0]
    np.testing.assert_allclose(player(rows), expected, atol=1e-6)
    np.testing.assert_allclose(player(rows.astype(np.float32)), expected, atol=1e-4)


@given(hidden_sizes, st.integers(0, 99))
def test_the_fast_path_gives_the_policys_own_shapley_values(hidden, seed):
    player, rng = random_player(hidden, seed), np.random.default_rng(seed)
    rows, background, weights = rng.random((2, 4)), rng.random((600, 4)), rng.random(600)
    mask = np.array([[True, False, False, True]])
    direct = [player(np.where(mask, row, background)).mean() for row in rows]
    np.testing.assert_allclose(player.coalition_means(rows, background, mask)[:, 0], direct, atol=1e-12)
    values = shapley_values(player, rows, background, weights=weights).values
    np.testing.assert_allclose(values, brute_force_shapley(player, rows, background, weights), atol=1e-12)


def test_a_population_is_its_members_side_by_side():
    population, rows = random_player([8], 0, networks=3), np.random.default_rng(0).random((3, 5, 4))
    for k, bids in enumerate(population(rows.reshape(-1, 4)).reshape(3, 5)):
        member = type(population).from_arrays(population.to_arrays() | {"parameters": population.parameters[k]})
        np.testing.assert_allclose(bids, member(rows[k]), atol=1e-14)


def test_an_untrained_player_bids_the_equal_share():
    blueprint = Blueprint(DivideTheDollar(5))
    np.testing.assert_allclose(blueprint.build(np.zeros(blueprint.size))(np.ones((1, 8))), 0.2, atol=1e-7)


def test_data_frames_are_matched_by_name_and_bad_rows_refused():
    player, rows = random_player([8], 0), np.random.default_rng(0).random((3, 4))
    np.testing.assert_array_equal(player(pd.DataFrame(rows, columns=player.feature_names).iloc[:, ::-1]), player(rows))
    for bad, message in ((rows[:, :3], "shape"), (rows * np.nan, "NaN")):
        with pytest.raises(ValueError, match=message):
            player(bad)
