"""Describe a log of decisions through trees, where there is no model to ask."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gamelens.aliases import Array
from gamelens.analysis.by_trees import recipe_of
from gamelens.analysis.direct import position_of
from gamelens.analysis.explanation import Explanation
from gamelens.analysis.wording import Z_95
from gamelens.errors import InputError
from gamelens.explain.adapters.choices import Decision, WholeNumberWatch, is_whole
from gamelens.explain.inputs import read_inputs
from gamelens.settings.commands import SurrogateSettings
from gamelens.surrogate.log import describe_log

WEAK_R2 = 0.5


def explain_log(log: pd.DataFrame, features: list[str], name: str, settings: SurrogateSettings) -> Explanation:
    """Rows with no value of `settings.target` record no decision, and are left out."""
    target, unit = str(settings.target), settings.group or settings.time
    decided, notes = np.flatnonzero(log[target].notna()), []
    if not len(decided):
        raise InputError(f"{name}: the target {target!r} is empty in every row.")
    if len(decided) < len(log):
        notes.append(f"{len(log) - len(decided):,} of the {len(log):,} rows have no {target}, and are left out.")
    log = log.iloc[decided]
    targets, alternatives = _targets(log[target].infer_objects(), settings)
    if settings.output and not alternatives:
        raise InputError("A log of amounts has one output, its --target: omit --output.")
    inputs, (units, how) = read_inputs(log[features], log[features].head(1)), _units(log, settings)
    if np.isinf(inputs.rows).any() or np.isinf(targets).any():
        raise InputError(f"{name} holds an infinite value, which trees cannot be fitted to.")
    fit = describe_log(inputs.rows, targets, units, features, recipe_of(settings), settings.seed)

    inputs = inputs.using(inputs.rows[fit.explained.positions], inputs.rows[fit.background.positions])
    labels = {own: f"chance of {target} = {own}" for own in alternatives} or {target: target}
    attribution = replace(fit.attribution, data=inputs.array(inputs.rows), output_names=tuple(labels), labels=labels)
    most_moved = int(np.abs(attribution.values).sum(axis=(0, 1)).argmax())
    leading = position_of(settings.output, labels) if settings.output else most_moved
    warnings = ["This is a description of the log, with no agent to check it against."]
    if not fit.r2 >= WEAK_R2:
        warnings.append("The trees predict held-out rows poorly, so read little into them.")
    found = Explanation(
        f"The log {name}",
        list(labels.values())[leading],
        replace(attribution, choices={target: alternatives}) if alternatives else attribution.for_output(0),
        inputs.frame(inputs.rows),
        inputs.frame(inputs.background),
        f"{len(inputs.background):,} fitted rows of the log",
        settings.seed,
        matches=units[fit.explained.positions] if unit else None,
        source_rows=decided[fit.explained.positions],
        row_weights=fit.explained.weights,
        weights=fit.background.weights,
        trust=f"TreeSHAP of trees fitted to the log, with R² {fit.r2:.4f} on {fit.held_out:,} rows held out {how}.",
        warnings=warnings,
        notes=notes,
        facts={"r2": fit.r2, "attribution_error": None, "describes": "log", "held_out": how},
    )
    held_out = targets[fit.explained.positions] - fit.attribution.predictions
    found.misfit = {
        output: _misfit(fit.attribution.values[..., k], held_out[:, k], found.shares)
        for k, output in enumerate(found.by_output)
    }
    found.test_directions(fit.predict, inputs, noisy=True)
    return found


def _misfit(values: Array, residuals: Array, shares: Array) -> Array:
    """Trees that understate a feature leave residuals that follow its values. The slope's 95% interval says how far."""
    values, residuals = values - shares @ values, residuals - shares @ residuals
    sizes = np.maximum(shares @ values**2, 1e-300)
    slopes = shares * residuals @ values / sizes
    margins = Z_95 * np.sqrt(shares**2 @ (values * (residuals[:, None] - slopes * values)) ** 2) / sizes
    return np.array([np.clip(1 + slopes - margins, 0, 1), np.maximum(1 + slopes + margins, 1)])


def _targets(column: pd.Series, settings: SurrogateSettings) -> tuple[Array, tuple[str, ...]]:
    """(rows, outputs), and the alternatives if the column holds a choice."""
    subject, is_number = f"The target {column.name!r}", column.dtype.kind in "fiub"
    values = column.to_numpy(float if is_number else object)
    if not is_number or (settings.whole_numbers == "choices" and is_whole(values)):
        decision = Decision(subject, values, labels_as_they_are=False)
        return decision.indicators(values), tuple(decision.alternatives)
    if settings.whole_numbers is None and np.isfinite(values).all():
        watch = WholeNumberWatch(subject, integer_inputs=True, ask_about_floats=True)
        watch.see(values)
        if watch.must_ask:
            raise watch.question()
    return values[:, None], ()


def _units(log: pd.DataFrame, settings: SurrogateSettings) -> tuple[Array, str]:
    """Each row's place in the order in which rows are held out, and that order in words."""
    name = settings.group or settings.time
    if name is None:
        return np.arange(len(log)), "from the end of the file"
    column = log[name]
    if column.hasnans:
        raise InputError(f"Column {name!r} has empty cells, so their rows cannot be held out by it.")
    if settings.time and column.dtype.kind not in "fiu":
        try:
            column = pd.to_datetime(column, format="ISO8601", utc=True)
        except ValueError:
            raise InputError(
                f"Column {name!r} must hold numbers or ISO 8601 times, such as 2026-03-31 14:05."
            ) from None
    units = pd.factorize(column, sort=True)[0]
    if settings.time:
        return units, f"as the latest by {name}"
    return np.random.default_rng(settings.seed).permutation(units.max() + 1)[units], f"in whole groups of {name}"
