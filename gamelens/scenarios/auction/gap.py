"""Why one bidder earns more than another: its catalogue, its click model, or its shading.

Both bidders are first made alike in all but their catalogues: they know the true click rates, and bid one flat share of
the value. Then they get back their click models, and then their shading. Each part is what its step adds to the gap. A
click model belongs to its catalogue and a shading rule to its estimates, so no other order can be played. Changing both
bidders at once keeps them each other's rivals, so a part in which they are alike is zero.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace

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
from gamelens.games.seating import usual_turns
from gamelens.games.turns import Turns
from gamelens.settings.commands import PayoffSettings

PARTS = {
    "catalogue": "what it has to sell",
    "click model": "how well it picks and prices items",
    "shading": "how well it shades",
}
AUCTIONS_FOR_THE_SHARE = 20_000
ONE_SEED = "These errors leave out variation between training seeds. `gamelens compare RUN... --of gap` covers that."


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
    return Credit(
        subject=f"{first} over {second}",
        among=company.words,
        names=tuple(PARTS),
        values=values,
        base=base,
        full=full,
        gain=gain,
        per="auction",
        matches=outcome.matches,
        table=frame,
        caption=caption,
        findings=findings,
        notes=[*about_the_play(outcome, company.game.rounds), ONE_SEED],
        end_names=(second, first),
        facts={"flat_share": share},
    )


def _mean_shading(company: Company) -> float:
    """Of all that the bidder thinks its ads are worth, the share that it bids. It is the same for every seed."""
    lineup = company.lineup(AUCTIONS_FOR_THE_SHARE, rng := np.random.default_rng(0))
    played = play(company.game, company.agents, 1, AUCTIONS_FOR_THE_SHARE, rng, lineup=lineup, record=True)
    own = played.record.experience(company.index or 0)
    assert own is not None
    worth = own.outputs["estimated_value"].sum()
    return float(own.outputs["bid"].sum() / worth) if worth > 0 else 1.0


class _Ladder(Experiment):
    """Its one player is being the first bidder rather than the second. The outputs are the steps, and their sum."""

    def __init__(self, company: Company, second: int, share: float) -> None:
        super().__init__(company, 1, len(PARTS) + 1, "round")
        assert isinstance(company.game, AdAuction)
        self.game, self.pair, self.share = company.game, (company.index or 0, second), share

    def payoffs(self, present: Array, batch: Batch) -> Array:
        if not batch.shared:
            swapped = list(self.company.agents)
            swapped[self.pair[0]], swapped[self.pair[1]] = swapped[self.pair[1]], swapped[self.pair[0]]
            batch.shared.update(first=self._steps(batch, self.company.agents), second=self._steps(batch, swapped))
        return np.where(present, batch.shared["first"], batch.shared["second"])

    def _steps(self, batch: Batch, bidders: Sequence[Agent]) -> Array:
        """No bid depends on another, so one play gives the rivals' bids for every step."""
        watched: list[_Watched] = []

        def turn_taker(game: Game, post: Post, rng: np.random.Generator) -> Turns:
            if post.index not in self.pair:
                return usual_turns(game, post, rng)
            watched.append(_Watched(post, game, rng))
            return watched[-1]

        game, contexts, agents = self.game, batch.opening, list(bidders)
        assert isinstance(contexts, np.ndarray)
        played = play(
            game,
            agents,
            1,
            len(contexts),
            batch.seed,
            lineup=batch.lineup,
            opened=contexts.copy(),
            record="results",
            turn_taker=turn_taker,
        )
        as_they_are = {name: table[0] for name, table in played.record.actions.items()}
        knowing, flat = copy.deepcopy(as_they_are), copy.deepcopy(as_they_are)
        for own in watched:
            turns, catalogue = (own.post.matches, own.post.seat), game.catalogues[own.outputs["advertiser"][0]]
            worths = catalogue.click_rates(contexts[own.post.matches]) * catalogue.values
            knowing["item"][turns], knowing["bid"][turns] = worths.argmax(axis=1), self.share * worths.max(axis=1)
            flat["bid"][turns] = self.share * own.outputs["estimated_value"]
        levels = [self._expected_payoffs(contexts, actions, batch.seed) for actions in (knowing, flat, as_they_are)]
        return np.column_stack([*np.diff(levels, axis=0, prepend=0), levels[-1]])

    def _expected_payoffs(self, contexts: Array, actions: Arrays, seed: int) -> Array:
        """A win counts at its true click rate, which leaves the luck of clicks out of the error."""
        step, seat = self.game.step(contexts, actions, np.random.default_rng(seed)), self.company.seat
        return (step.feedback["won"] * step.details["worth"] - step.feedback["price"])[:, seat]


class _Watched(Turns):
    """Keeps a bidder's outputs."""

    def __init__(self, post: Post, game: Game, rng: np.random.Generator) -> None:
        super().__init__(post.agent, game, post.size, rng)
        self.post = post

    def take_post(
        self, post: Post, observation: Array, rng: np.random.Generator, going: Array | None
    ) -> tuple[Array, Arrays]:
        rows, self.outputs = super().take_post(post, observation, rng, going)
        return rows, self.outputs
