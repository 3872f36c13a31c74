"""What an agent's inputs earn, in words. Nothing is ranked that cannot be told from zero."""

import numpy as np
import pandas as pd

from gamelens.analysis.payoff.action_shares import ActionShares
from gamelens.analysis.payoff.credit import MOST_NAMED, Amounts, is_clear, margins
from gamelens.analysis.wording import counted, listing
from gamelens.explain.sampled_game import Measured

INTERVAL = 1.96  # standard errors
NOTABLE_SHARE = 0.05  # or, among many inputs, an even share
MISMATCH = 2  # times: how far apart the intervals of an input's two shares must lie


def input_findings(
    who: str, table: pd.DataFrame, ends: tuple[Measured, Measured, Measured], per: str, shares: ActionShares | None
) -> list[str]:
    """`table` is that of values.csv, with whether each input `moved` any match's payoff."""
    base, full, gain = ends
    values = Measured(table["value"].to_numpy(), table["stderr"].to_numpy())
    losses = Measured(table["loss_alone"].to_numpy(), table["loss_alone_stderr"].to_numpy())
    shown, table = Amounts(values, base, full), table.assign(margin=margins(values), loss_is_clear=is_clear(losses))
    clear = table[table["told_from_zero"]].sort_values("value", key=np.abs, ascending=False, kind="stable")
    lines = [
        f"{who}: {_headline(table)}.",
        f"Its payoff per {per} is {shown.end(full)}, and {shown.end(base)} when blind: "
        f"a difference of {shown(gain)} (one standard error).",
    ]
    for name, own in clear.head(MOST_NAMED).iterrows():
        value = shown(Measured(abs(own["value"]), own["stderr"]))
        lines.append(f"{name} {'earns' if own['value'] > 0 else 'costs'} {value}; {_hidden_alone(own, shown)}.")
    if len(clear) > MOST_NAMED:
        lines.append(f"The table has {counted(len(clear) - MOST_NAMED, 'smaller value')} that can be told from zero.")
    idle = ~table["moved"] & (table["loss_alone"] == 0)  # a value can also be zero since gains and losses cancel
    if len(clear) and (unclear := table.index[~table["told_from_zero"] & ~idle].tolist()):
        lines.append(f"For {listing(unclear)}, the value cannot be told from zero.")
    for name, own in table[~table["told_from_zero"] & table["loss_is_clear"]].head(MOST_NAMED).iterrows():
        lines.append(f"{name} still matters beside the other inputs: {_hidden_alone(own, shown)}.")
    if idle.any():
        lines.append(
            f"Hiding {listing(table.index[idle].tolist())} changed the payoff of no match in which it was tried."
        )
    return lines + (_mismatches(table, shares.action) if shares else [])


def _hidden_alone(own: pd.Series, shown: Amounts) -> str:
    loss, stderr = own["loss_alone"], own["loss_alone_stderr"]
    if not own["loss_is_clear"]:
        return f"hiding it alone loses nothing that can be told from zero ({shown(Measured(loss, stderr))})"
    return f"hiding it alone {'loses' if loss > 0 else 'gains'} {shown(Measured(abs(loss), stderr))}"


def _headline(table: pd.DataFrame) -> str:
    clear = table[table["told_from_zero"]]
    if clear.empty:
        return "no input earns anything that can be told from zero"
    if (clear["value"] < 0).all():
        return f"no input earns anything that can be told from zero, and seeing {listing(list(clear.index))} costs it"
    best = clear.loc[clear["value"].idxmax()]
    if larger := table.index[table["value"] > best["value"]].tolist():
        return f"{best.name} earns something, and {listing(larger)} may earn more, or nothing"
    # The errors of two values may be opposed, so they add.
    close = table.index[best["value"] - table["value"] <= INTERVAL * (best["stderr"] + table["stderr"])]
    if rivals := close.drop(best.name).tolist():
        return f"{best.name} earns most, though it cannot be told apart from {listing(rivals)}"
    return f"{best.name} earns most"


def _mismatches(table: pd.DataFrame, action: str) -> list[str]:
    """Inputs that move the action and earn nothing or little, and the reverse."""
    notable, total = min(NOTABLE_SHARE, 1 / len(table)), table["value"].abs().sum() or 1
    clear, moves = table["told_from_zero"], table["action_share_low"] >= notable
    least, most = ((table["value"] + sign * table["margin"]) / total for sign in (-1, 1))
    lines = []
    for names, verdict in (
        (table.index[moves & ~clear].tolist(), "nothing that can be told from zero"),
        (table.index[moves & clear & (table["value"] < 0)].tolist(), "less than nothing"),
    ):
        if names:
            verbs = ("drives", "earns") if len(names) == 1 else ("drive", "earn")
            lines.append(f"{listing(names)} {verbs[0]} the {action}, but {verbs[1]} {verdict}.")
    earns = clear & (table["value"] > 0)
    for name, own in table[earns & moves & (MISMATCH * most < table["action_share_low"])].head(MOST_NAMED).iterrows():
        lines.append(f"{name} drives the {action} more than it earns: {_both_shares(own, action)}.")
    quiet = earns & (least >= notable) & (least > MISMATCH * table["action_share_high"])
    for name, own in table[quiet].head(MOST_NAMED).iterrows():
        how = (
            f"but hardly affects the {action}" if own["action_share"] < notable else f"more than it drives the {action}"
        )
        lines.append(f"{name} earns {how}: {_both_shares(own, action)}.")
    return lines


def _both_shares(own: pd.Series, action: str) -> str:
    return f"its share is {own['action_share']:.0%} of the {action}, and {own['payoff_share']:.0%} of the payoff"
