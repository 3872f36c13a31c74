"""What earns a payoff, as results: arrays, a data frame, sentences, figures and a folder."""

import json
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.payoff.credit import Credit, is_clear, part
from gamelens.api.explained import Origin
from gamelens.api.showing import Shown
from gamelens.errors import InputError
from gamelens.report.section import Drawings
from gamelens.runs.files import file_digests, to_json
from gamelens.runs.naming import choices_of
from gamelens.runs.store import Contents, Earlier, Request
from gamelens.settings.commands import PayoffSettings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

KIND, VALUES, WELFARE = "payoff", "values.csv", "welfare.csv"


def request_for(origin: Origin, settings: PayoffSettings, earlier: Earlier, overwrite: bool) -> Request:
    digests = {**origin.digests, **file_digests(background=settings.background)}
    subject = {
        "agent": origin.agent,
        "choices": choices_of(settings),
        "origin": origin.place,
        "version": origin.version,
    }
    identity = settings.model_dump() | {"digests": digests}
    return Request(KIND, identity, earlier, overwrite, None, {"subject": subject}, (VALUES,), (settings.background,))


class Credited(Shown):
    """`base_value + values.sum(axis=0)` equals `payoff`, in payoff `per` round or match."""

    def __init__(self, credit: Credit, origin: Origin, settings: PayoffSettings) -> None:
        self.credit, self.names, self.per, self.matches = credit, credit.names, credit.per, credit.matches
        self._saving = request_for(origin, settings, Earlier.CONFIRMED, overwrite=False)
        self._made = {"made_at": time.time(), "source": origin.source()}
        self.values: Array
        self.stderr: Array
        self.base_value: Any
        self.payoff: Any
        self.values, self.stderr = credit.values
        self.base_value, self.base_stderr = (own.tolist() for own in credit.base)
        self.payoff, self.payoff_stderr = (own.tolist() for own in credit.full)
        summary = {
            "of": settings.of,
            "subject": credit.subject,
            "among": credit.among,
            "per": credit.per,
            "matches": credit.matches,
            **credit.facts,
            "end_names": credit.end_names,
            "base_value": self.base_value,
            "base_stderr": self.base_stderr,
            "payoff": self.payoff,
            "payoff_stderr": self.payoff_stderr,
            "caption": credit.caption,
            "findings": [*credit.findings, credit.caption],
            "notes": credit.notes,
        }
        self.summary = json.loads(to_json(summary))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.credit.subject} {self.credit.among}, {self.matches:,} matches)"

    @property
    def plot(self) -> "CreditPlots":
        return CreditPlots(self.credit)

    def to_frame(self) -> pd.DataFrame:
        """Each value with its standard error, as in values.csv."""
        return self.credit.table.copy()

    def contents(self, figures: bool = True) -> Contents:
        return replace(super().contents(figures), about=self._made)

    def _request(self, overwrite: bool) -> Request:
        return replace(self._saving, overwrite=overwrite)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {VALUES: self.credit.table.reset_index()}

    def _drawings(self) -> Drawings:
        return {name: partial(self.plot.draw, name) for name in self.plot.offered}

    def _overview(self) -> pd.DataFrame:
        return self.credit.table.iloc[:, :5]


class InputValues(Credited):
    """What each input earns an agent. `loss_alone` is what it loses if only that input is hidden."""

    def __init__(self, credit: Credit, origin: Origin, settings: PayoffSettings) -> None:
        super().__init__(credit, origin, settings)
        self.feature_names = credit.names
        self.loss_alone, self.loss_alone_stderr, self.action_share = (
            credit.table[name].to_numpy(copy=True) for name in ("loss_alone", "loss_alone_stderr", "action_share")
        )


class AgentValues(Credited):
    """`values` is (givers, receivers), and `welfare` the sums of its rows."""

    def __init__(self, credit: Credit, origin: Origin, settings: PayoffSettings) -> None:
        super().__init__(credit, origin, settings)
        self.stand_in = credit.facts["stand_in"]
        self.values, self.stderr = (own[:, :-1] for own in credit.values)
        self.welfare, self.welfare_stderr = (own[:, -1] for own in credit.values)
        self.base_value, self.base_stderr = (own[:-1] for own in credit.base)
        self.payoff, self.payoff_stderr = (own[:-1] for own in credit.full)
        for name in ("base_value", "base_stderr", "payoff", "payoff_stderr"):
            self.summary[name] = self.summary[name][:-1]

    def _tables(self) -> dict[str, pd.DataFrame]:
        return super()._tables() | {WELFARE: self._overview().reset_index()}

    def _overview(self) -> pd.DataFrame:
        welfare = part(self.credit.values, (slice(None), -1))
        columns = {"value": welfare.mean, "stderr": welfare.stderr, "told_from_zero": is_clear(welfare)}
        return pd.DataFrame(columns, pd.Index(self.names, name="giver"))


class CreditPlots:
    """Each returns a `Figure`, and draws on `ax` if that is given."""

    def __init__(self, credit: Credit) -> None:
        self._credit = credit
        with_shares = ["shares"] if credit.facts.get("action") else []
        self.offered = ["gifts"] if "stand_in" in credit.facts else ["waterfall", *with_shares]

    def waterfall(self, ax: "Axes | None" = None) -> "Figure":
        """From the blind agent's payoff to the seeing one's, or from one bidder's to the other's."""
        return self.draw("waterfall", ax)

    def shares(self, ax: "Axes | None" = None) -> "Figure":
        """Each input's share of the action beside its share of the payoff."""
        return self.draw("shares", ax)

    def gifts(self, ax: "Axes | None" = None) -> "Figure":
        """A heat map of who gives what to whom."""
        return self.draw("gifts", ax)

    def draw(self, name: str, ax: "Axes | None" = None) -> "Figure":
        from gamelens.report import payoff_figures

        if name not in self.offered:
            raise InputError(f"This result has no figure {name!r}. It has: {', '.join(self.offered)}.")
        return getattr(payoff_figures, name)(self._credit, ax)
