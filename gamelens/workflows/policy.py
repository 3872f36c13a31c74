"""`explain`, `surrogate` and `payoff` for a saved policy. Always afresh, as its environment may have changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from gamelens.aliases import Progress, no_progress
from gamelens.analysis.payoff.company import company_of
from gamelens.api import credited, of_agents, payoffs
from gamelens.api.of_policies import LoadedPolicy
from gamelens.environments.options import PolicyOptions
from gamelens.runs.naming import choices_of
from gamelens.runs.store import Compute, Contents, Earlier, Request, Result, store_each
from gamelens.runs.user_code import UserCode
from gamelens.settings.base import Config
from gamelens.settings.commands import ExplainSettings, PayoffSettings, SurrogateSettings

Settings = ExplainSettings | SurrogateSettings | PayoffSettings


def for_policy(
    command: Literal["explain", "surrogate", "payoff"],
    options: PolicyOptions,
    out: Path | str | None = None,
    *,
    agents: Sequence[int] | None = None,
    config: Config = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> list[Result]:
    """A folder for each of the environment's `agents`, by default all, under runs/POLICY."""
    rows, background = flags.pop("rows", None), flags.pop("background", None)
    settings: Settings
    if command == "payoff":
        settings = payoffs.load_settings(config, flags, background=background)
    elif command == "explain":
        settings = of_agents.load_settings(ExplainSettings, config, background, flags)
    else:
        settings = of_agents.load_settings(SurrogateSettings, config, background, flags)

    def job(agent: int) -> tuple[Path, Request, Compute]:
        origin, own = policy.origin(agent), policy.settled(settings, agent)

        def compute(_: object) -> Contents:
            subject = policy.subject(agent)
            if isinstance(own, PayoffSettings):
                company = company_of(subject, "self-play")
                return payoffs.of_inputs(subject, origin, company, background, own, progress).contents(figures)
            if isinstance(own, ExplainSettings):
                return of_agents.directly(subject, origin, rows, background, own, progress).contents(figures)
            return of_agents.by_trees(subject, origin, background, own).contents(figures)

        if isinstance(own, PayoffSettings):
            return root / f"agent_{agent}", credited.request_for(origin, own, Earlier.REPLACED, overwrite), compute
        return root / f"agent_{agent}", origin.request(own, rows, Earlier.REPLACED, overwrite), compute

    with UserCode() as code:
        policy = LoadedPolicy(options, settings.seed, code)
        root = Path(out) if out else Path("runs") / policy.folder_name / command / choices_of(settings, rows)
        return store_each([job(agent) for agent in dict.fromkeys(map(policy.position, agents or policy.agents))])
