"""Tables, and models of them whose answers have closed forms."""

import numpy as np
import pandas as pd

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.random((200, 3)), columns=["a", "b", "c"])
AWKWARD = pd.DataFrame(
    {
        "size": np.where(RNG.random(120) < 0.1, np.nan, RNG.random(120)),
        "city": RNG.choice(["Oslo", "=Rome", None], 120),
        "tier": pd.Categorical(RNG.choice(["low", "top"], 120), ["low", "top", "unused"]),
        "flag": RNG.random(120) < 0.3,
        "age": pd.array(RNG.integers(20, 60, 120), "Int64"),
        "rooms": RNG.integers(1, 5, 120),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 90, 120), "D"),
    }
)
FEW = {"explained_rows": 12, "background_rows": 12}


def product(rows):
    return 10 * rows["a"] * rows["b"] + rows["c"]


def awkward(rows):
    return (
        rows["size"].fillna(-3) * (1 + rows["flag"])
        + 2 * (rows["city"] == "Oslo")
        - 5 * rows["city"].isna()
        + rows["tier"].cat.codes
        + rows["age"].fillna(0).astype(float) / 10
        + rows["rooms"] / 7
        + rows["day"].dt.month
    )
