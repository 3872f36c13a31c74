"""The five CSV files that AuctionGym writes, under its names, with its columns and in its order."""

import pandas as pd

from gamelens.scenarios.auction.settings import TrainSettings

BY_NAME = ["agent", "run", "iteration"]  # as text, so that "Bidder 10" comes before "Bidder 2"
BY_RUN = ["run", "place", "iteration"]  # an agent's place is that in the settings
ORDERS = {"net_utility": BY_NAME, "gross_utility": BY_NAME, "overbid_regret": BY_RUN, "underbid_regret": BY_RUN}
OF_MARKET = {"revenue": "Auction Revenue", "social_surplus": "Social Surplus", "social_welfare": "Social Welfare"}


def auctiongym_tables(settings: TrainSettings, metrics: pd.DataFrame) -> dict[str, pd.DataFrame]:
    ending = (
        f"{settings.rounds_per_iter}_rounds_{settings.num_iter}_iters_{settings.num_runs}_runs_"
        f"{settings.obs_embedding_size}_emb_of_{settings.embedding_size}.csv"
    )
    metrics = metrics.assign(place=metrics.groupby(["run", "iteration"]).cumcount())
    tables = {name: metrics.sort_values(order)[["run", "agent", "iteration", name]] for name, order in ORDERS.items()}
    market = metrics[metrics["place"] == 0].rename(columns=OF_MARKET)
    market = market.melt(["run", "iteration"], list(OF_MARKET.values()), "measure_name", "measure")
    tables["results"] = market[["run", "iteration", "measure", "measure_name"]]
    return {
        f"{name}_{ending}": table.rename(columns=lambda column: column.replace("_", " ").title())
        for name, table in tables.items()
    }
