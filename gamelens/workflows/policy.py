"""`explain`, `surrogate` and `payoff` for a saved policy. Always afresh, as its environment may have changed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from gamelens.aliases import Progress, no_progress
from gamelens.api import credited, of_agents, payoffs
from gamelens.api.of_policies import LoadedPolicy
from gamelens.api.showing import Shown
from gamelens.environments.options import PolicyOptions
from gamelens.runs.naming import choices_of
from gamelens.runs.store import Earlier, Result, store_each
from gamelens.runs.user_code import UserCode
from gamelens.settings.base import Config
from gamelens.settings.commands import ExplainSettings, PayoffSettings, SurrogateSettings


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
    asked = {name: value for name, value in flags.items() if value is not None}
    rows, background = flags.pop("rows", None), flags.pop("background", None)
    settings: Any
    if command == "payoff":
        settings = payoffs.load_settings(config, flags, background=background)
    else:
        kind: Any = ExplainSettings if command == "explain" else SurrogateSettings
        settings = of_agents.load_settings(kind, config, background, flags)
    with UserCode() as code:
        policy = LoadedPolicy(options, settings.seed, code)
        compute: Callable[..., Shown] = getattr(policy, command)
        asked |= {} if command == "surrogate" else {"progress": progress}
        root = Path(out) if out else Path("runs") / policy.folder_name / command / choices_of(settings, rows)
        jobs = []
        for agent in dict.fromkeys(map(policy.position, agents or policy.agents)):
            origin, own = policy.origin(agent), policy.settled(settings, agent)
            request = (
                credited.request_for(origin, own, Earlier.REPLACED, overwrite)
                if isinstance(own, PayoffSettings)
                else origin.request(own, rows, Earlier.REPLACED, overwrite)
            )
            jobs.append(
                (
                    root / f"agent_{agent}",
                    request,
                    lambda _, agent=agent: compute(agent, config=config, **asked).contents(figures),
                )
            )
        return store_each(jobs)
