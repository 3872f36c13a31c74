"""What the page of agents and models is given to show."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Choice:
    """A decision among more than two alternatives."""

    summary: dict[str, Any]  # its name, importance and interactions
    attributions: dict[str, pd.DataFrame]  # of each alternative


@dataclass(frozen=True)
class View:
    """One explanation of one output."""

    agent: str
    variant: str  # such as "Surrogate"
    checkpoint: str
    summary: dict[str, Any]
    settings: dict[str, Any]
    attributions: pd.DataFrame
    stderr: pd.DataFrame
    rows: pd.DataFrame
    labels: pd.DataFrame
    settling: pd.DataFrame | None = None
    response: pd.DataFrame | None = None
    choice: Choice | None = None  # where the headline is of a whole choice

    @property
    def key(self) -> tuple[str, str, str, str]:
        """What the page's menus choose it by."""
        return self.agent, self.variant, self.checkpoint, self.summary["output"]


@dataclass(frozen=True)
class Training:
    metrics: pd.DataFrame
    step: str  # the column that counts generations or iterations
    findings: list[str]
    settings: dict[str, Any]
    command: str
    scales: Mapping[str, dict[str, object]]  # for some measures, the settings of their axis in Plotly


@dataclass(frozen=True)
class PayoffView:
    """One result of `gamelens payoff`, with its tables as records."""

    title: str
    summary: dict[str, Any]
    rows: list[dict[str, Any]]
    welfare: list[dict[str, Any]] | None
