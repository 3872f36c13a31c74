"""Figures of bidders in training."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from gamelens.games.ad_metrics import MARKET, METRICS
from gamelens.report.section import Drawings
from gamelens.report.training_figures import curves
from gamelens.scenarios.auction.settings import TrainSettings

TITLES = {"ctr_rmse": "Click-rate RMSE", "ctr_bias": "Click-rate bias"}
DECIMALS = 10  # an oracle's regrets and errors are rounding, which would otherwise fill their panels
WILD_BIAS = 10  # an untrained click model is out by powers of ten
MOST_LINES = 16  # that a legend can tell apart
RATIO_RANGE = (0, 1.1)


def training_drawings(table: pd.DataFrame, settings: TrainSettings) -> Drawings:
    table = table.round(DECIMALS)
    size = f"{settings.rounds_per_iter:,} auctions an iteration."
    runs = (
        f"Lines are means and bands are ranges over {settings.num_runs} runs." if settings.num_runs > 1 else "One run."
    )
    caption = own_caption = f"{size} {runs}"
    if (bidders := table["agent"].nunique()) > MOST_LINES:
        table = table.assign(agent="all")
        own_caption = f"{size} Lines are means and bands are ranges over all {bidders:,} bidders, in every run."
    market = table.drop_duplicates(["run", "iteration"]).assign(agent="all")
    own = [name for name in METRICS if name not in MARKET]

    def adjust(axes: Axes, measure: str) -> None:
        axes.set_title(TITLES.get(measure, axes.get_title()))
        if measure == "ctr_bias" and table[measure].max() > WILD_BIAS:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:.0e}")
        if measure == "best_response_ratio" and table[measure].min() < 0:
            axes.set_ylim(*RATIO_RANGE)

    return {
        "learning_curves": partial(
            curves, table, "iteration", "agent", own, "Bidders in training", own_caption, adjust
        ),
        "market": partial(curves, market, "iteration", "agent", MARKET, "The whole auction", caption),
    }
