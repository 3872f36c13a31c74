"""Why one bidder earns more than another: its catalogue, its click model, or its shading.

Both bidders are first made alike in all but their catalogues: they know the true click rates, and bid one flat share of
the value. Then they get back their click models, and then their shading. Each part is what its step adds to the gap. A
click model belongs to its catalogue and a shading rule to its estimates, so no other order can be played. Changing both
bidders at once keeps them each other's rivals, so a part in which they are alike is zero.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from gamelens.aliases import Array, Arrays, Progress
from gamelens.analysis.payoff.company import Company
from gamelens.analysis.payoff.credit import Amounts, Credit, about_the_play, is_clear, part
from gamelens.analysis.payoff.experiment import Batch, Experiment
from gamelens.analysis.payoff.matches import run_experiment
from gamelens.explain.sampled_game import Measured
from gamelens.games import AdAuction, Agent, Game, play
from gamelens.games.lineup import Post
from gamelens.games.seating import TurnTaker, usual_turns
from gamelens.games.turns import Turns
from gamelens.settings.commands import PayoffSettings

PARTS = {
    "catalogue": "what it has to sell",
    "click model": "how well it picks and prices items",
    "shading": "how well it shades",
}
AUCTIONS_FOR_THE_SHARE = 20_000


def credit_gap(
    table: Company, names: Sequence[str], pair: tuple[int, int], settings: PayoffSettings, progress: Progress
) -> Credit:
    """The net utility of the first of the `pair` less that of the second, in an auction that it takes part in."""
    first, second = (names[k] for k in pair)
    share = float(np.mean([_mean_shading(replace(table, index=k)) for k in pair]))
    company = replace(table, index=pair[0])
    outcome = run_experiment(_Ladder(company, pair[1], share), settings, f"Playing {first} and {second}", progress)
    values = part(outcome.values, np.s_[0, :-1])
    base, full, gain = (part(outcome.ends, (k, -1)) for k in range(3))
    clear, shown = is_clear(values), Amounts(values, base, full)
    frame = pd.DataFrame(
        {"value": values.mean, "stderr": values.stderr, "told_from_zero": clear}, pd.Index(list(PARTS), name="part")
    )
    gap = "cannot be told from zero" if not is_clear(gain) else f"favours {first if gain.mean > 0 else second}"
    findings = [
        f"{first} earns {shown.level(float(full.mean))} in an auction, and {second} {shown.level(float(base.mean))}: "
        f"the gap of {shown(gain)} (one standard error) {gap}."
    ]
    for (name, meaning), mean, stderr, is_told in zip(PARTS.items(), *values, clear, strict=True):
        verdict = f"puts {first if mean > 0 else second} ahead by {shown(Measured(abs(mean), stderr))}"
        unclear = f"makes no difference that can be told from zero ({shown(Measured(mean, stderr))})"
        findings.append(f"The {name} ({meaning}) {verdict if is_told else unclear}.")
    caption = (
        f"{first} and {second} {company.words}, {outcome.matches:,} auctions. Both first know the true click rates and "
        f"bid {share:.0%} of the value, then get back their click models, and then their shading."
    )
    about = (
        "auction",
        outcome.matches,
        frame,
        caption,
        findings,
        about_the_play(outcome, company.game.rounds),
        (second, first),
    )
    return Credit(
        f"{first} over {second}", company.words, tuple(PARTS), values, base, full, gain, *about, {"flat_share": share}
    )


def _mean_shading(company: Company) -> float:
    """Of all that the bidder thinks its ads are worth, the share that it bids. It is the same for every seed."""
    lineup = company.lineup(AUCTIONS_FOR_THE_SHARE, rng := np.random.default_rng(0))
    played = play(company.game, company.agents, 1, AUCTIONS_FOR_THE_SHARE, rng, lineup=lineup, record=True)
    own = played.record.experience(company.index or 0)
    assert own is not None
    worth = (own.outputs["ctr"] * own.outputs["value"]).sum()
    return float(own.outputs["bid"].sum() / worth) if worth > 0 else 1.0


class _Ladder(Experiment):
    """Its one player is being the first bidder rather than the second. The outputs are the steps, and their sum."""

    def __init__(self, company: Company, second: int, share: float) -> None:
        super().__init__(company, 1, len(PARTS) + 1, "round")
        self.pair, self.share = (company.index or 0, second), share

    def slowdown(self) -> float:
        return len(PARTS)

    def payoffs(self, present: Array, batch: Batch) -> Array:
        if not batch.shared:
            swapped = list(self.company.agents)
            swapped[self.pair[0]], swapped[self.pair[1]] = swapped[self.pair[1]], swapped[self.pair[0]]
            batch.shared.update(first=self._steps(batch, self.company.agents), second=self._steps(batch, swapped))
        return np.where(present, batch.shared["first"], batch.shared["second"])

    def _steps(self, batch: Batch, bidders: Sequence[Agent]) -> Array:
        turn_takers: list[TurnTaker] = [partial(self._turn_taker, True), partial(self._turn_taker, False), usual_turns]
        levels = [self.earned(self.play(batch, own, bidders))[:, self.company.seat] for own in turn_takers]
        return np.column_stack([*np.diff(levels, axis=0, prepend=0), levels[-1]])

    def _turn_taker(self, knows_rates: bool, game: Game, post: Post, rng: np.random.Generator) -> Turns:
        assert isinstance(game, AdAuction)
        return (
            _Flat(game, post, rng, self.share, knows_rates) if post.index in self.pair else usual_turns(game, post, rng)
        )


class _Flat(Turns):
    """The bidder still acts, so that the random draws of others in its seat stay as they are."""

    def __init__(self, game: AdAuction, post: Post, rng: np.random.Generator, share: float, knows_rates: bool) -> None:
        super().__init__(post.agent, game, post.size, rng)
        self._catalogues, self._share, self._knows_rates = game.catalogues, share, knows_rates

    def take_post(
        self, post: Post, observation: Array, rng: np.random.Generator, going: Array | None
    ) -> tuple[Array, Arrays]:
        rows, own = super().take_post(post, observation, rng, going)
        if not self._knows_rates:
            return rows, {**own, "bid": self._share * own["ctr"] * own["value"]}
        catalogue = self._catalogues[int(np.ravel(own["advertiser"])[0])]
        worth = catalogue.click_rates(observation[post.matches]) * catalogue.values
        return rows, {**own, "item": worth.argmax(axis=1), "bid": self._share * worth.max(axis=1)}
