"""The payoffs of a run's whole table: what its agents do for each other, and why one earns more than another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gamelens.aliases import Progress
from gamelens.analysis.payoff.company import Company
from gamelens.api import payoffs
from gamelens.api.credited import AgentValues, Credited
from gamelens.errors import InputError
from gamelens.runs.user_code import UserCode
from gamelens.settings.commands import PayoffSettings

if TYPE_CHECKING:
    from gamelens.api.run import Run


class RunPayoff:
    def __init__(
        self, run: Run, settings: PayoffSettings, chosen: Sequence[int], code: UserCode, progress: Progress
    ) -> None:
        """`chosen` are the agents whose gap is asked for, as far as the user named them."""
        self.run, self.settings, self.code, self.progress = run, settings, code, progress
        origins = [run.origin(k, settings.place) for k in chosen or [0]]  # which refuses an agent that the run lacks
        self.origin, self.subfolder = replace(origins[0], agent="The agents"), ""
        if settings.of == "gap":
            self.pair = _pair(run.scenario.by_earnings(run.summary), list(chosen))
            self.subfolder = "agent_{}_agent_{}".format(*self.pair)
            self.origin = replace(self.origin, agent=" over ".join(run.names[k] for k in self.pair))
        elif chosen:
            raise InputError("--of agents credits all of the agents, so leave out --agent.")

    def credit(self, stand_in: payoffs.StandIn) -> Credited:
        run, settings = self.run, self.settings
        table = run.table(settings.run, settings.checkpoint)
        which = run.qualifiers(settings.place)
        company = Company(run.game, table, "at their own table" + (f" ({', '.join(which)})" if which else ""))
        if settings.of == "agents":
            credit = payoffs.agents_credit(company, run.names, stand_in, settings, self.code, self.progress)
        else:
            credit = run.scenario.gap(company, run.names, self.pair, settings, self.progress)
        kind = AgentValues if settings.of == "agents" else Credited
        credit = replace(credit, findings=[*run.alarms, *credit.findings], notes=[*credit.notes, *run.notes])
        return kind(credit, self.origin, settings)


def _pair(by_earnings: list[int], chosen: list[int]) -> tuple[int, int]:
    """By default the highest earner, and the lowest of the others."""
    first = chosen[0] if chosen else by_earnings[0]
    others = chosen[1:] or [k for k in by_earnings if k != first][-1:]
    if len(others) != 1 or others[0] == first:
        raise InputError("A gap lies between two different agents. Name them with --agent, twice.")
    return first, others[0]
