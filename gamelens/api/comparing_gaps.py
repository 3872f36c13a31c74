"""Whether the reasons why one agent earns more than another hold across seeds."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from gamelens.aliases import Progress
from gamelens.analysis.intervals import across_seeds
from gamelens.analysis.payoff.credit import is_clear
from gamelens.analysis.wording import counted, number_format
from gamelens.api.compared_seeds import Seed, Seeds
from gamelens.api.run import Run
from gamelens.api.sections import Tabled
from gamelens.errors import InputError
from gamelens.report.section import Drawings, Section
from gamelens.settings.commands import ExplanationSettings

WHOLE = "whole gap"
PICKED = (
    "These two earn most and least in the first run. Picking them so favours a gap: to test a pair that you chose "
    "beforehand, name it with --agent, twice."
)
ONE_WORLD = (
    "Seeds of one world share its catalogues, so their intervals cover training only. To see whether the answer holds "
    "for other catalogues, compare runs of other seeds with no world_seed."
)


def compare_gaps(
    runs: Mapping[str, Run],
    agents: Sequence[int] | None,
    settings: ExplanationSettings,
    unfinished: Mapping[str, str],
    progress: Progress,
    every_replicate: bool,
) -> Tabled:
    """Seeds that trained badly count too, since that may be the very reason for the gap."""
    seeds = Seeds(runs, settings, every_replicate)
    pair = _pair(seeds.each[0].run, agents)
    gaps = []
    for number, seed in enumerate(seeds.each):
        # Matches of its own for each, so that the spread between seeds covers the error of playing too.
        gaps.append(_gap(seed, pair, settings.checkpoint, settings.seed + number))
        progress("Playing runs", number + 1, len(seeds.each))
    by_run = pd.concat(gaps, ignore_index=True)
    means = _means(by_run)

    findings = [f"Compared {counted(len(gaps), 'run')} in {counted(means['condition'].nunique(), 'condition')}."]
    notes, conditions = [*seeds.notes, *([] if agents else [PICKED])], []
    for condition, parts in means.groupby("condition", sort=False):
        own = [seed for seed in seeds.each if seed.condition == condition]
        names = [own[0].run.names[agent] for agent in pair]
        worlds = len({str(seed.run.scenario.facts(seed.run.game)) for seed in own})
        conditions.append({"condition": condition, "seeds": len(own), "worlds": worlds, "agents": names})
        findings += _in_words(f"{condition} ({counted(len(own), 'seed')} in {counted(worlds, 'world')})", parts, *names)
        if worlds == 1 < len(own):
            notes.append(ONE_WORLD)
    findings += seeds.remarks
    findings += [f"{label} failed to train, and is left out of the means: {why}." for label, why in unfinished.items()]
    notes += [
        f"{seed.label} is counted, although {why}."
        for seed in seeds.each
        for agent, why in seed.failures().items()
        if agent in pair
    ]

    first, second = (" or ".join(dict.fromkeys(run.names[agent] for run in runs.values())) for agent in pair)
    drawings = partial(_drawings, by_run, f"The lead of {first} over {second}")
    summary = {"conditions": conditions, "failed": unfinished, "notes": list(dict.fromkeys(notes))}
    return Tabled(
        "compare", settings.model_dump(), Section(findings, {"gap": means, "gap_by_run": by_run}, drawings), summary
    )


def _pair(run: Run, agents: Sequence[int] | None) -> tuple[int, int]:
    by_earnings = run.scenario.by_earnings(run.summary)
    pair = agents or (by_earnings[0], by_earnings[-1])
    if len(pair) != 2 or pair[0] == pair[1]:
        raise InputError("A gap lies between two different agents. Name them with --agent, twice.")
    return pair[0], pair[1]


def _gap(seed: Seed, pair: tuple[int, int], checkpoint: int | None, play_seed: int) -> pd.DataFrame:
    """A row for the whole, and one for each part."""
    found = seed.run.payoff(pair[0], rival=pair[1], of="gap", run=seed.replicate, checkpoint=checkpoint, seed=play_seed)
    gain = found.credit.gain
    whole = {"part": WHOLE, "value": gain.mean, "stderr": gain.stderr, "told_from_zero": bool(is_clear(gain))}
    about = {"run": seed.label, "condition": seed.condition}
    return pd.DataFrame([about | row for row in (whole, *found.to_frame().reset_index().to_dict("records"))])


def _means(by_run: pd.DataFrame) -> pd.DataFrame:
    """With the numbers of seeds in which the first agent is clearly `ahead`, and clearly `behind`."""
    keys, told = ["condition", "part"], by_run["told_from_zero"]
    sides = by_run.assign(ahead=told & (by_run["value"] > 0), behind=told & (by_run["value"] < 0))
    counts = sides.groupby(keys, sort=False)[["ahead", "behind"]].sum()
    return across_seeds(by_run, keys).rename(columns={"mean": "value"}).join(counts, on=keys)


def _in_words(condition: str, parts: pd.DataFrame, first: str, second: str) -> list[str]:
    lines = []
    for own in parts.itertuples():
        start = f"{condition}: the gap per auction" if own.part == WHOLE else f"The {own.part}"
        if not own.ahead and not own.behind:
            lines.append(f"{start} cannot be told from zero in any seed.")
            continue
        leader, lead, low, high = first, own.value, own.ci_low, own.ci_high
        count = f"It favours {first} in {counted(own.ahead, 'seed')}, and {second} in {own.behind}."
        if lead < 0:
            leader, lead, low, high = second, -lead, -high, -low
            count = f"It favours {second} in {counted(own.behind, 'seed')}, and {first} in {own.ahead}."
        shown = number_format([lead], digits=3)
        size = f"{shown(lead)} (95% interval {shown(low)} to {shown(high)})"
        if own.seeds == 1:
            lines.append(f"{start} puts {leader} ahead by {shown(lead)}. An interval needs two seeds.")
        elif low > 0:
            lines.append(f"{start} puts {leader} ahead by {size}. {count}")
        else:
            lines.append(f"{start} is undecided, with a mean for {leader} of {size}. {count}")
    return lines


def _drawings(by_run: pd.DataFrame, title: str) -> Drawings:
    from gamelens.report.study_figures import across_seeds_plot

    drawn = by_run.assign(feature=by_run["part"], seed=by_run.groupby(["condition", "part"]).cumcount())
    return {"gap": partial(across_seeds_plot, drawn, title, "Payoff per auction", "The parts add up to the whole gap.")}
