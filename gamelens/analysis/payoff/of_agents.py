"""What each agent's presence does for each agent."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gamelens.aliases import Progress
from gamelens.analysis.payoff.company import Company
from gamelens.analysis.payoff.credit import MOST_NAMED, Amounts, Credit, about_the_play, is_clear, part
from gamelens.analysis.payoff.matches import run_experiment
from gamelens.analysis.payoff.replacing import ReplacedAgents
from gamelens.analysis.wording import counted, listing
from gamelens.errors import InputError
from gamelens.explain.sampled_game import Measured
from gamelens.games import Agent
from gamelens.settings.commands import PayoffSettings

MAX_AGENTS = 100


def require_few_agents(count: int) -> None:
    if count > MAX_AGENTS:
        raise InputError(f"There are {count:,} agents, and at most {MAX_AGENTS} can be credited. Pass fewer.")


def credit_agents(
    company: Company, names: Sequence[str], stand_in: tuple[str, Agent], settings: PayoffSettings, progress: Progress
) -> Credit:
    """`stand_in` has its name first. The last receiver is welfare, the sum of the agents' payoffs."""
    require_few_agents(len(names))
    label, substitute = stand_in
    replacing = ReplacedAgents(company, substitute, settings.per)
    outcome = run_experiment(replacing, settings, "Playing with agents replaced", progress)
    values, (base, full, gain) = outcome.values, (part(outcome.ends, k) for k in range(3))
    welfare, gifts = part(values, np.s_[:, -1]), part(values, np.s_[:, :-1])
    table = pd.DataFrame(
        {
            "value": gifts.mean.ravel(),
            "stderr": gifts.stderr.ravel(),
            "told_from_zero": is_clear(gifts).ravel(),
        },
        pd.MultiIndex.from_product([names, names], names=["giver", "receiver"]),
    )
    notes = about_the_play(outcome, company.game.rounds)
    if kept := sorted(replacing.kept_actions):
        notes.append(f"The stand-in does not choose the {listing(kept)}: a replaced agent keeps its own.")
    if len(names) > company.game.players:
        notes.append(f"A match seats {company.game.players} of the {len(names)} agents, and the others earn 0 in it.")
    caption = (
        f"The agents {company.words}, {outcome.matches:,} matches under each coalition. The stand-in for an absent "
        f"agent is {label}. Welfare is the sum of the agents' payoffs."
    )
    shown = Amounts(values, base, full)
    findings = [
        f"The agents {company.words}, with {label} as the stand-in: welfare per {outcome.per} is "
        f"{shown.end(part(full, -1))}, and {shown.end(part(base, -1))} with only stand-ins (one standard error).",
        *_effects(names, welfare, gifts, shown),
    ]
    return Credit(
        subject="The agents",
        among=company.words,
        names=tuple(names),
        values=values,
        base=base,
        full=full,
        gain=gain,
        per=outcome.per,
        matches=outcome.matches,
        table=table,
        caption=caption,
        findings=findings,
        notes=notes,
        end_names=("only stand-ins", "all agents"),
        facts={"stand_in": label},
    )


def _effects(names: Sequence[str], welfare: Measured, gifts: Measured, shown: Amounts) -> list[str]:
    clear = is_clear(welfare)
    order = [k for k in np.argsort(-np.abs(welfare.mean), kind="stable").tolist() if clear[k]]
    lines = [
        f"{names[k]} {'raises' if welfare.mean[k] > 0 else 'lowers'} welfare by {shown(_size(part(welfare, k)))}."
        for k in sorted(order[:MOST_NAMED])
    ]
    if len(order) > MOST_NAMED:
        lines.append(f"The table has {counted(len(order) - MOST_NAMED, 'smaller effect')} that can be told from zero.")
    if not clear.any():
        lines.append("No agent has an effect on welfare that can be told from zero.")
    elif not clear.all():
        lines.append(f"For {listing(np.array(names)[~clear].tolist())}, the effect cannot be told from zero.")
    to_others = np.where(is_clear(gifts) & ~np.eye(len(names), dtype=bool), gifts.mean, 0)
    for sign, noun, verb in ((1, "gain", "gives"), (-1, "loss", "costs")):
        giver, receiver = divmod(int((sign * to_others).argmax()), len(names))
        if sign * to_others[giver, receiver] > 0:
            amount = shown(_size(part(gifts, (giver, receiver))))
            lines.append(f"The largest measured {noun} to another: {names[giver]} {verb} {names[receiver]} {amount}.")
    if len(names) > 1 and not to_others.any():
        lines.append("No agent has an effect on another that can be told from zero.")
    return lines


def _size(measured: Measured) -> Measured:
    return Measured(np.abs(measured.mean), measured.stderr)
