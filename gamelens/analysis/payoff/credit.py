"""Who or what is credited with a payoff, as plain data."""

from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.payoff.matches import Outcome
from gamelens.analysis.wording import cut_off_in_words, number_format
from gamelens.explain.sampled_game import Measured

FALSE_ALARM = 0.01  # the chance that any of several values that are truly zero is told from zero
FINEST_STEP = 1e-4  # of the largest value: differences below this are not printed
MOST_NAMED = 6  # in the findings
IN_BUNDLES = (
    "The number of random draws in this game depends on the actions, or it ignores its seed, so coalitions could not "
    "meet the same chance. The standard errors allow for that, and are wider."
)


@dataclass(frozen=True)
class Credit:
    """Values that lead from one payoff to another. Those of agents have a last axis for the receivers."""

    subject: str
    among: str
    names: tuple[str, ...]
    values: Measured
    base: Measured
    full: Measured
    gain: Measured  # full less base
    per: str
    matches: int
    table: pd.DataFrame  # a row for each name
    caption: str
    findings: list[str]
    notes: list[str]
    end_names: tuple[str, str] = ("blind", "seeing")
    facts: dict[str, object] = field(default_factory=dict)  # for the summary


def is_clear(values: Measured) -> Array:
    """Which can be told from zero, allowing for how many there are."""
    return np.abs(values.mean) > margins(values)


def margins(values: Measured) -> Array:
    return NormalDist().inv_cdf(1 - FALSE_ALARM / (2 * np.size(values.mean))) * values.stderr


def part(measured: Measured, index: int | tuple[int | slice, ...]) -> Measured:
    return Measured(measured.mean[index], measured.stderr[index])


class Amounts:
    """Prints payoffs with the digits that their differences need."""

    def __init__(self, values: Measured, *ends: Measured) -> None:
        errors = values.stderr[np.isfinite(values.stderr) & (values.stderr > 0)]
        largest = max(np.abs(values.mean).max(), errors.max(initial=0))
        step = max(float(np.median(errors)) if errors.size else 0.0, FINEST_STEP * largest)
        self.plain = number_format([largest], digits=3, apart=step)
        self.level = number_format([float(np.abs(end.mean).max()) for end in ends], digits=3, apart=step)

    def __call__(self, measured: Measured) -> str:
        return f"{self.plain(float(measured.mean))} ± {self._error(float(measured.stderr))}"

    def end(self, measured: Measured) -> str:
        """A payoff itself, which can be on another scale than the values."""
        return f"{self.level(float(measured.mean))} ± {self._error(float(measured.stderr))}"

    def _error(self, stderr: float) -> str:
        """One that is not zero never prints as zero."""
        text = self.plain(stderr)
        return text if float(text) or not stderr else f"{stderr:.1g}"


def about_the_play(outcome: Outcome, rounds: int) -> list[str]:
    """What a reader must know before trusting the values."""
    notes = [
        f"Under some coalitions, {line[0].lower()}{line[1:]}" for line in cut_off_in_words(outcome.cut_off, rounds)
    ]
    if outcome.in_bundles:
        notes.append(IN_BUNDLES)
    if np.isinf(outcome.values.stderr).any():
        notes.append("No match paid anything. Nothing bounds a rare payoff, so the standard errors are infinite.")
    elif outcome.missed_tolerance and outcome.values.mean.any():
        reached = np.linalg.norm(outcome.values.stderr) / np.linalg.norm(outcome.values.mean)
        notes.append(
            f"After {outcome.matches:,} matches the standard errors are {reached:.1%} of the values' size, short of "
            f"the tolerance of {100 * outcome.missed_tolerance:g}%. More `matches` would narrow them."
        )
    return notes
