"""How a bidder did in a batch of auctions, judged with what only the simulator knows."""

import numpy as np

from gamelens.aliases import Array
from gamelens.games.ad_auction import AdAuction
from gamelens.games.record import Record

SUMS = ("gross_utility", "net_utility", "allocation_regret", "estimation_regret", "overbid_regret", "underbid_regret")
MEANS = ("ctr_rmse", "ctr_bias", "shading", "best_expected_value", "best_response_ratio")
MARKET = ("revenue", "social_surplus", "social_welfare")
METRICS = (*SUMS, *MEANS, *MARKET)
SHADING_STEPS, DECILES = 100, 10
TINY = 1e-200  # keeps a divisor from zero


def auction_metrics(game: AdAuction, record: Record) -> Array:
    """(advertisers, METRICS), where agent k of the record is advertiser k. A mean over nothing is NaN."""
    revenue, surplus = record.feedback["price"].sum(), record.payoffs.sum()
    return np.array(
        [[*_of_bidder(game, record, k), revenue, surplus, revenue + surplus] for k in range(len(game.catalogues))]
    )


def _of_bidder(game: AdAuction, record: Record, agent: int) -> list[float]:
    own = record.experience(agent)
    if own is None:
        return [0.0] * len(SUMS) + [np.nan] * len(MEANS)
    turns, catalogue = record.turns_of(agent), game.catalogues[agent]
    bid, ctr, value, shading = (own.outputs[name] for name in ("bid", "ctr", "value", "shading"))
    won, true_ctr, to_beat = own.feedback["won"], record.details["click_rate"][turns], record.details["to_beat"][turns]
    price, worth = record.details["price"][turns[:2]], record.details["worth"][turns]
    best = (catalogue.click_rates(record.details["context"][turns[:2]]) * catalogue.values).max(axis=1)
    surplus = won * (worth - price)
    return [
        (own.feedback["click"] * value).sum(),
        own.feedback["payoff"].sum(),
        (best - worth).sum(),
        (ctr * value - worth).sum(),
        (price - to_beat)[won].sum(),
        np.maximum(price - bid, 0)[~won & (price < worth)].sum(),
        np.sqrt(np.mean((ctr - true_ctr) ** 2)),
        (ctr[won] / np.maximum(true_ctr[won], TINY)).mean() if won.any() else np.nan,
        shading.mean(),
        best.mean(),
        best_response_ratio(surplus, ctr * value, worth, to_beat, game.first_price),
    ]


def best_response_ratio(surplus: Array, estimate: Array, worth: Array, to_beat: Array, first_price: bool) -> float:
    """The expected `surplus` made, over that of the best shading rule against the same rival bids.

    The rule has one factor for each decile of the estimated value. It is chosen on half of the rounds and scored on
    the other half, both ways round.
    """
    decile = np.searchsorted(np.quantile(estimate, np.arange(1, DECILES) / DECILES), estimate)
    least_winning = np.floor(np.minimum(to_beat / np.maximum(estimate, TINY), 1) * SHADING_STEPS).astype(int) + 1
    shape = (2, DECILES, SHADING_STEPS + 2)
    cells = np.ravel_multi_index((np.arange(len(estimate)) % 2, decile, least_winning), shape)

    def over_wins(amounts: Array) -> Array:
        """(half, decile, shading): the total over the rounds that this shading wins."""
        return np.bincount(cells, amounts, np.prod(shape)).reshape(shape).cumsum(axis=-1)[..., :-1]

    paid = over_wins(estimate) * np.linspace(0, 1, SHADING_STEPS + 1) if first_price else over_wins(to_beat)
    gains = over_wins(worth) - paid
    best = np.take_along_axis(gains[::-1], gains.argmax(axis=-1, keepdims=True), axis=-1).sum()
    return float(surplus.sum() / best) if best > 0 else np.nan
