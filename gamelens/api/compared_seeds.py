"""The seeds that a comparison sets side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gamelens.analysis.conditions import conditions_of
from gamelens.api.run import Run, require_one_kind
from gamelens.runs.user_code import differ
from gamelens.settings.commands import ExplanationSettings

NO_SOURCE = "A game or learner given as an object leaves no record of its source, so such runs are taken to share one."


@dataclass(frozen=True)
class Seed:
    """One training: a run, or one of its replicates."""

    label: str
    condition: str
    run: Run
    replicate: int

    def failures(self) -> dict[int, str]:
        """Why training failed, for each agent for which it did."""
        run = self.run
        return run.scenario.failed_agents(run.summary, run.settings, run.metrics, self.replicate)


class Seeds:
    """Of `runs` by their labels.

    With `every_replicate`, a run that is alone in its condition gives a seed for each replicate. Among several runs it
    gives one: replicates share a world, so they would be no independent draws beside runs from other worlds.
    """

    def __init__(self, runs: Mapping[str, Run], settings: ExplanationSettings, every_replicate: bool = False) -> None:
        require_one_kind(list(runs.values()), "be compared")
        conditions = dict(zip(runs, conditions_of(_with_sources(list(runs.values()))), strict=True))
        # The same agents twice are one seed, not two that agree.
        labels_by_agents: dict[str, dict[str, str]] = {}
        for label, run in runs.items():
            own = labels_by_agents.setdefault(conditions[label], {})
            own.setdefault(run.digest(settings.run, settings.checkpoint), label)

        self.each: list[Seed] = []
        self.remarks = []
        self.notes = [note for run in runs.values() for note in run.notes]
        for label, run in runs.items():
            condition = conditions[label]
            distinct = labels_by_agents[condition].values()
            if label not in distinct:
                self.remarks.append(f"{label} holds the same agents as another run, and is not counted twice.")
            elif every_replicate and len(distinct) == 1 and run.replicates > 1:
                self.each += [Seed(f"{label}, run {k}", condition, run, k) for k in range(run.replicates)]
            else:
                self.each.append(Seed(label, condition, run, settings.run))
                if run.replicates > 1:
                    self.notes.append(f"Of {label}, only replicate {settings.run} is compared; --run picks another.")
        if len(runs) > 1 and any(run.has_own_code and not run.trained.source for run in runs.values()):
            self.notes.append(NO_SOURCE)
        self.notes = list(dict.fromkeys(self.notes))


def _with_sources(runs: Sequence[Run]) -> list[dict[str, object]]:
    """Each run's settings, with the versions of gamelens and of the user's source: another version is no mere seed."""
    versions: list[dict[str, str]] = []
    settings = []
    for run in runs:
        own = run.settings | {"gamelens": run.trained.written_by}
        if source := run.trained.source:
            number = next((k for k, known in enumerate(versions) if not differ(known, source)), len(versions))
            if number == len(versions):
                versions.append({})
            versions[number] |= source
            own["source"] = f"version {number + 1}"
        settings.append(own)
    return settings
