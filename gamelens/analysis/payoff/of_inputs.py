"""Which of an agent's inputs earn its payoff."""

import numpy as np
import pandas as pd

from gamelens.aliases import Array, Progress
from gamelens.analysis.payoff.action_shares import ActionShares, action_shares
from gamelens.analysis.payoff.company import Company
from gamelens.analysis.payoff.credit import Credit, about_the_play, is_clear, part
from gamelens.analysis.payoff.hiding import NEVER_HIDDEN, HiddenInputs
from gamelens.analysis.payoff.input_findings import input_findings
from gamelens.analysis.payoff.matches import run_experiment
from gamelens.analysis.subject import Subject
from gamelens.analysis.wording import listing
from gamelens.errors import InputError
from gamelens.explain.inputs import read_groups
from gamelens.explain.sampled_game import Measured
from gamelens.settings.commands import PayoffSettings

SELDOM_UNMATCHED = 0.001  # of the turns
UNNAMED_MEMORY = (
    "Its `policy` is not what it does, so its actions are not explained. Whatever it remembers without a name, it "
    "remembers of the mixed rows."
)


def credit_inputs(
    subject: Subject,
    company: Company,
    background: Array | Company,
    plays_its_policy: bool,
    settings: PayoffSettings,
    progress: Progress,
) -> Credit:
    every_name, every_owner = read_groups(settings.groups, list(subject.agent.policy_columns))
    can_hide = ~np.isin(subject.agent.policy_columns, subject.always_seen)
    credited = np.unique(every_owner[can_hide])
    names = tuple(every_name[k] for k in credited)
    owners = np.where(can_hide, credited.searchsorted(every_owner), NEVER_HIDDEN)
    conditional = settings.removal == "conditional"
    if conditional and (others := [feature.name for feature in subject.features if not feature.discrete]):
        raise InputError(
            f"Conditional removal is for discrete features, and the game does not declare {listing(others)} so. "
            "Use interventional removal, or give such a `Feature` discrete=True."
        )
    hiding = HiddenInputs(company, owners, background, conditional, settings.per)
    outcome = run_experiment(hiding, settings, f"Playing {subject.name} with inputs hidden", progress)
    assert outcome.losses
    values, losses = (part(own, np.s_[:, 0]) for own in (outcome.values, outcome.losses))
    base, full, gain = (part(outcome.ends, (k, 0)) for k in range(3))

    notes, shares = [*about_the_play(outcome, subject.game.rounds), *_about_hiding(subject, hiding)], None
    if plays_its_policy:
        met = hiding.situations(np.random.default_rng(settings.seed))
        try:
            shares = action_shares(subject, met, hiding.pool.rows, every_name, every_owner, settings.seed)
            shares = shares.of(credited)
        except InputError as error:
            notes.append(f"Its actions could not be explained. {error}")
    else:
        notes.append(UNNAMED_MEMORY)

    source, cautions = "that were given", list(subject.alarms)
    if isinstance(background, Company):
        source = f"that it meets {'there' if background is company else background.words}"
    elif broken := subject.broken_bounds(pd.DataFrame(background, columns=list(subject.agent.policy_columns))):
        cautions.append(f"The background holds rows that never occur: {broken[0]}.")
    caption = (
        f"{subject.name} {company.words}, {outcome.matches:,} matches under each coalition. A hidden input is drawn "
        f"in each round from the rows {source}{', among those that agree with what it sees' if conditional else ''}."
    )
    table = _table(names, values, losses, shares)
    who = f"{subject.name} {company.words}"
    findings = input_findings(who, table.assign(moved=outcome.moved), (base, full, gain), outcome.per, shares)
    return Credit(
        subject=subject.name,
        among=company.words,
        names=names,
        values=values,
        base=base,
        full=full,
        gain=gain,
        per=outcome.per,
        matches=outcome.matches,
        table=table,
        caption=caption,
        findings=[*subject.opening, *cautions, *findings],
        notes=[*notes, *subject.notes],
        facts={**subject.facts, "removal": settings.removal, "action": shares.action if shares else None},
    )


def _table(names: tuple[str, ...], values: Measured, losses: Measured, shares: ActionShares | None) -> pd.DataFrame:
    clear, unknown = is_clear(values), np.full(len(names), np.nan)
    columns = {
        "value": values.mean,
        "stderr": values.stderr,
        "told_from_zero": clear,
        "loss_alone": losses.mean,
        "loss_alone_stderr": losses.stderr,
        "payoff_share": values.mean / np.abs(values.mean).sum() if clear.any() else unknown,
        "action_share": shares.mean if shares else unknown,
        "action_share_low": shares.low if shares else unknown,
        "action_share_high": shares.high if shares else unknown,
    }
    return pd.DataFrame(columns, pd.Index(names, name="input"))


def _about_hiding(subject: Subject, hiding: HiddenInputs) -> list[str]:
    notes = []
    if subject.agent.memory_names:
        notes.append(
            f"Its memory ({listing(subject.agent.memory_names)}) follows the true features, and is an input of its "
            "own. A feature that reaches the action only through it earns nothing, but cannot be dropped."
        )
    if subject.always_seen:
        notes.append(f"Even when blind it sees {listing(subject.always_seen)}, so that its moves stay legal.")
    if hiding.conditional:
        notes.append("Under conditional removal an input also earns by what it tells of the hidden ones.")
    if hiding.unmatched > SELDOM_UNMATCHED * hiding.turns:
        notes.append(
            f"In {hiding.unmatched / hiding.turns:.1%} of the turns no background row agreed with what it saw, "
            "so nothing was hidden."
        )
    return notes
