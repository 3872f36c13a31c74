"""`gamelens compare`: explain several runs on shared rows, and see how far their seeds agree."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gamelens.aliases import Array, Progress, no_progress
from gamelens.errors import InputError
from gamelens.explain import shapley_values
from gamelens.games import AdAuction, Game
from gamelens.report.intervals import across_seeds, rank_agreement
from gamelens.runs.folder import RunFolder
from gamelens.runs.output import claim
from gamelens.runs.settings import ExplanationSettings
from gamelens.runs.tables import to_csv
from gamelens.workflows.entrants import require_same_kind, run_labels
from gamelens.workflows.loading import TrainedRun
from gamelens.workflows.result import Result
from gamelens.workflows.subjects import Outputs, Subject, file_digests, subjects_of

DEFAULT_OUT = Path("runs/compare")
NOT_A_CONDITION = {"seed", "random_seed", "world_seed", "checkpoint_every", "output_dir"}
MOST_NAMED = 12


@dataclass
class _Entry:
    label: str
    run: TrainedRun
    condition: str
    subjects: list[Subject]
    failure: str
    values: Array = None  # type: ignore[assignment]  # (agents, rows, features), once explained
    constant: bool = False


def compare(
    runs: Sequence[Path | str],
    out: Path | str = DEFAULT_OUT,
    *,
    agents: Sequence[int] | None = None,
    config: Path | str | dict[str, Any] | None = None,
    game: str | Game | None = None,
    overwrite: bool = False,
    figures: bool = True,
    progress: Progress = no_progress,
    **flags: Any,
) -> Result:
    """`runs` are run folders or sweeps. Runs that differ only in their seeds form a condition."""
    settings = ExplanationSettings.load(config, **flags)
    folders = [inner for given in runs for inner in _runs_in(RunFolder(given))]
    trained = [TrainedRun(folder.path) for folder in folders if folder.finished]
    unfinished = [str(folder.path) for folder in folders if not folder.finished]
    if not trained:
        raise InputError("None of these runs has finished. Repeat their commands to resume them.")
    require_same_kind(trained, "be compared")
    entries = [
        _Entry(label, run, condition, list(subjects_of(run, agents, settings, game)), _failure(run))
        for label, run, condition in zip(run_labels(trained), trained, _conditions(trained), strict=True)
    ]
    digests = {
        "runs": [run.digest(settings.run, settings.checkpoint) for run in trained],
        "choice of agents": agents or None,
    }
    identity = settings.model_dump() | {"digests": digests | file_digests(background=settings.background)}
    with claim(out, "compare", identity, overwrite) as folder:
        if folder.finished:
            return Result.of(folder, reused=True)
        files, backgrounds = _explain_all(entries, settings, progress)
        by_run = pd.concat(_importance(entry) for entry in entries)
        conditions = [
            _condition(name, [e for e in entries if e.condition == name], by_run)
            for name in by_run["condition"].unique()
        ]
        tables = {
            "importance_by_run": by_run,
            "importance": pd.concat(table for table, _ in conditions),
            "agreement": pd.DataFrame([facts for _, facts in conditions]),
        }
        files |= {f"{name}.csv": to_csv(table) for name, table in tables.items()}
        counted = by_run[by_run["counted"]]
        if figures and len(counted):
            from gamelens.report.study_figures import across_seeds_plot
            from gamelens.report.style import as_files

            drawn = counted.assign(
                value=counted["importance"], seed=counted.groupby(["condition", "feature"]).cumcount()
            )
            files |= as_files(
                {"importance": across_seeds_plot(drawn, "Importance", "Mean absolute contribution", backgrounds)}
            )
        folder.write_all(files)
        failed = {entry.label: entry.failure for entry in entries if entry.failure} | dict.fromkeys(
            unfinished, "it has not finished"
        )
        findings = [
            f"Compared {len(entries)} runs in {len(conditions)} condition{'s' * (len(conditions) > 1)}. {backgrounds}"
        ]
        findings += [_in_words(*condition) for condition in conditions[:MOST_NAMED]]
        findings += [f"{label} failed to train, and is left out of the means: {why}." for label, why in failed.items()]
        notes = list(dict.fromkeys(note for run in trained for note in run.notes))
        folder.finish(
            {"conditions": [facts for _, facts in conditions], "failed": failed, "findings": findings, "notes": notes}
        )
        return Result.of(folder)


def _runs_in(folder: RunFolder) -> list[RunFolder]:
    if folder.kind != "study":
        return [folder]
    return [RunFolder(folder.path / relative) for relative in folder.summary["runs"]]


def _flat(settings: Any, key: str = "") -> Iterator[tuple[str, str]]:
    nested = isinstance(settings, list) and any(isinstance(part, dict) for part in settings)
    if isinstance(settings, dict) or nested:
        for name, part in enumerate(settings) if nested else settings.items():
            yield from _flat(part, f"{key}.{name}".lstrip("."))
    elif key not in NOT_A_CONDITION and settings is not None:
        yield key, str(settings)


def _conditions(runs: Sequence[TrainedRun]) -> list[str]:
    """Each run's settings, as far as they differ from another's."""
    flat = [dict(_flat(run.settings)) for run in runs]
    varied = [key for key in dict.fromkeys(itertools.chain(*flat)) if len({own.get(key) for own in flat}) > 1]
    ends = [key.rsplit(".", 1)[-1] for key in varied]
    shown = {key: end if ends.count(end) == 1 else key for key, end in zip(varied, ends, strict=True)}
    return [", ".join(f"{shown[key]}={own[key]}" for key in varied if key in own) or "all" for own in flat]


def _failure(run: TrainedRun) -> str:
    """Why training plainly missed what its objective paid for, if it did."""
    summary = run.summary
    if losing := [name for name, own in summary.get("bidders", {}).items() if not own["net_utility"] > 0]:
        return f"{losing[0]} ends with no surplus"
    if summary["game"] == "DivideTheDollar" and summary["objective"] in ("field", "team"):
        if summary["settled_outcome_rates"]["uncoordinated"] > 0.5:
            return "most settled rounds are uncoordinated"
        if run.settings.get("subsidy") and summary["subsidy_taken"] < 0.5:
            return "its players take less than half of the subsidy"
    return ""


def _explain_all(
    entries: list[_Entry], settings: ExplanationSettings, progress: Progress
) -> tuple[dict[str, bytes], str]:
    """Fill in the entries' values. Agents that see different features, or contexts, cannot share rows."""
    alike: dict[Any, list[_Entry]] = {}
    for entry in entries:
        first = entry.subjects[0]
        if len({tuple(subject.agent.feature_names) for subject in entry.subjects}) > 1:
            raise InputError(f"The agents of {entry.label} read different features. Choose among them with --agent.")
        context = first.game.context if isinstance(first.game, AdAuction) else ()
        alike.setdefault((tuple(first.agent.feature_names), context), []).append(entry)
    files, done = {}, 0
    for place, ((names, _), group) in enumerate(alike.items()):
        rows, background = _pooled_sample(group, settings)
        for name, table in (("rows", rows), ("background", background)):
            files[f"{name}{f'_{place + 1}' * (len(alike) > 1)}.csv"] = to_csv(pd.DataFrame(table, columns=names))
        for entry in group:
            outputs = [Outputs(subject.agent, [settings.output or subject.agent.action]) for subject in entry.subjects]
            entry.values = np.array(
                [shapley_values(model, rows, background, seed=settings.seed).values for model in outputs]
            )
            spread = max(model(np.concatenate([rows, background])).std() for model in outputs)
            entry.constant = spread <= entry.subjects[0].constant_below(outputs[0].names[0]) + 1e-12
            progress("Explaining runs", done := done + 1, len(entries))
    source = settings.background or "what their agents meet, pooled"
    sets = f" Runs with other features have rows of their own, in {len(alike)} sets." * (len(alike) > 1)
    return files, f"They share {len(rows)} rows, and a background of {len(background)} from {source}.{sets}"


def _pooled_sample(group: list[_Entry], settings: ExplanationSettings) -> tuple[Array, Array]:
    """An equal part from each run, so that the rows favour none."""
    rows: list[Array] = []
    backgrounds: list[Array] = []
    for k, entry in enumerate(group):
        subject, seed = entry.subjects[k % len(entry.subjects)], settings.seed + k
        explained, background, _ = subject.rows_and_background(settings.explained_rows, settings.background_rows, seed)
        chosen = subject.chosen_background(settings.background, settings.background_rows, seed)
        for pool, own in ((rows, explained.rows), (backgrounds, background if chosen is None else chosen)):
            pool.append(np.array_split(own, len(group))[k])
    return np.concatenate(rows), np.concatenate(backgrounds)


def _importance(entry: _Entry) -> pd.DataFrame:
    """A run's importance is the mean over its agents: seats are no replicates."""
    about = {"run": entry.label, "condition": entry.condition, "seed": entry.run.folder.manifest["seed"]}
    table = {"feature": entry.subjects[0].agent.feature_names, "importance": np.abs(entry.values).mean(axis=(0, 1))}
    return pd.DataFrame(about | table | {"constant": entry.constant, "counted": not entry.failure})


def _condition(name: str, entries: list[_Entry], by_run: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    own = by_run[by_run["condition"] == name]
    table = across_seeds(
        own.assign(importance=own["importance"].where(own["counted"])), ["condition", "feature"], "importance"
    )
    reacting = [entry for entry in entries if not entry.failure and not entry.constant]
    ranks, agreeing, weights = [], np.zeros(len(table)), np.zeros(len(table))
    for pair in itertools.combinations(reacting, 2):
        ranks.append(rank_agreement(*(pd.Series(np.abs(entry.values).mean(axis=(0, 1))) for entry in pair)))
        # Weighted by size, since the sign of a value near zero says little.
        products = pair[0].values.mean(axis=0) * pair[1].values.mean(axis=0)
        agreeing, weights = (
            agreeing + (np.abs(products) ** 0.5 * (products > 0)).sum(axis=0),
            weights + (np.abs(products) ** 0.5).sum(axis=0),
        )
    table = table.rename(columns={"mean": "importance"}).assign(sign_agreement=pd.Series(agreeing) / pd.Series(weights))
    facts = {
        "condition": name,
        "seeds": int(table["seeds"].max()),
        "constant_seeds": sum(entry.constant and not entry.failure for entry in entries),
        "rank_agreement": pd.Series(ranks, dtype=float).mean(),
        "sign_agreement": agreeing.sum() / weights.sum() if weights.any() else np.nan,
    }
    return table.sort_values("importance", ascending=False), facts


def _in_words(table: pd.DataFrame, facts: dict[str, Any]) -> str:
    start, top = f"{facts['condition']} ({facts['seeds']} seed{'s' * (facts['seeds'] != 1)}):", table.iloc[0]
    if facts["seeds"] == facts["constant_seeds"]:
        return f"{start} {'the agents hardly react to their inputs, so ' * bool(facts['seeds'])}nothing is ranked."
    line = f"{start} {top['feature']} matters most, at {top['importance']:.3g}"
    if np.isnan(facts["sign_agreement"]):
        return f"{line}. Agreement needs two seeds that react."
    return (
        f"{line} ({top['ci_low']:.3g} to {top['ci_high']:.3g}). Between seeds, ranks correlate by "
        f"{facts['rank_agreement']:.2f} and {facts['sign_agreement']:.0%} of signs agree."
    )
