import json
import sys

import numpy as np
import pytest
import torch  # noqa: F401  (loaded, as beside a user's network)

from gamelens.surrogate import trees


@pytest.mark.parametrize(("platform", "threads"), [("darwin", "1"), ("linux", "0")])
def test_beside_torch_on_a_mac_trees_grow_in_one_thread(monkeypatch, platform, threads):
    import xgboost  # noqa: F401  (which looks for its library by platform)

    monkeypatch.setattr(sys, "platform", platform)
    rows = np.random.default_rng(0).random((50, 2))
    for booster in (
        trees.fit_trees("xgboost", rows, rows[:, 0], 0, validation=(rows, rows[:, 0])),
        trees.fit_to_mixed_rows("xgboost", rows, rows[:, 0], 0, rounds=2, bins=8, has_steps=False),
    ):
        assert json.loads(booster.save_config())["learner"]["generic_param"]["nthread"] == threads
