import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

from gamelens import InputError
from gamelens.explain import shapley_values


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_step_that_fills_gaps_from_its_batch_is_refused(wrapped):
    """The mean of any large batch falls between the same two splits, so regrouping the rows shows nothing."""
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 6))).add_prefix("x")
    rows.loc[::15, "x0"] = np.nan
    filling = make_column_transformer(
        (FunctionTransformer(lambda x: x.fillna(x.mean())), ["x0"]), remainder="passthrough"
    )
    model = make_pipeline(filling, DecisionTreeRegressor(random_state=0))
    model.fit(rows, 3.0 * (rows["x0"].abs() > 0.3) + (rows["x1"] > 0))
    with pytest.raises(InputError, match="depends on the other rows"):
        shapley_values((lambda own: model.predict(own)) if wrapped else model, rows[:20], rows[20:120])


def test_a_model_that_cannot_take_a_single_row_is_still_explained():
    rows = np.random.default_rng(0).normal(size=(12, 3))
    found = shapley_values(lambda own: np.squeeze(np.asarray(own))[:, 0] * 2, rows[:4], rows[4:])
    np.testing.assert_allclose(found.values[:, 0], 2 * (rows[:4, 0] - rows[4:, 0].mean()))
