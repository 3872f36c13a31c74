"""What an explanation says, in words. Each sentence must be true of the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gamelens.aliases import Array
from gamelens.analysis.correlation import correlated_groups
from gamelens.analysis.directions import Direction
from gamelens.analysis.explanation import FEW_BACKGROUND, MOST_NAMED, Explanation
from gamelens.analysis.wording import Z_95, listing, rounded
from gamelens.explain import Importance

LEAST_SHARE = 0.05  # of all importance, for a feature to be named
MOST_NOISE = 0.3
MOST_PAIRS = 3
CORRELATED_ROWS = 2000  # that distinct rows are spread over by their frequencies
LEANING = 2 / 3  # of the movement, in one direction
FEW_ROWS_HOLD = 0.4  # of a total that is said to rest on them; and four times their share by number
DISTINCT_ROWS = "Each distinct row stands once, and weighs as often as it is met."


def findings(found: Explanation, output: str) -> list[str]:
    """Of one output. Those of the leading one also say what drives the others."""
    lines = [" ".join(cautions)] if (cautions := warnings(found, output)) else []
    leads = output == found.output
    decisions = _decisions(found) if leads and len(found.rows) > 1 else {}
    lines += _headed(found, output, decisions) + _strong_pairs(found, output)
    if leads and len(found.rows) > 1:
        lines += [line for line, alternatives in decisions.items() if output not in alternatives][:MOST_NAMED]
        # The other of two alternatives only mirrors this one.
        whole = found.attribution
        twos = [[whole.labels[name] for name in own] for own in whole.choices.values() if len(own) == 2]
        mirrors = [name for names in twos if output in names for name in names]
        lines += [_beside(found, other) for other in _next_outputs(found) if other not in mirrors]
    lines += [
        f"{listing(group['features'])} are strongly correlated, so their split rests on rows that rarely occur. "
        f"Together they contribute {rounded(group['importance'])} on average."
        for group in correlated_features(found, output)[:MOST_NAMED]
    ]
    lines += [*_background_outliers(found, output), caption(found, output)]
    return [*found.opening, *lines, *found.attribution.notes]


def drivers(found: Explanation) -> list[str]:
    """The findings in short: what the leading output reacts to."""
    return _headed(found, found.output, _decisions(found))


def warnings(found: Explanation, output: str) -> list[str]:
    if found.noise(output) > MOST_NOISE and found.by_output[output].values.any():
        noisy = "These values are largely sampling noise, which also inflates importance: raise the budget."
        return [*found.warnings, noisy]
    return found.warnings


def caption(found: Explanation, output: str) -> str:
    method, own = found.attribution.method, found.by_output[output]
    if found.trust:
        how = found.trust
    elif method == "partition":
        how = "Owen values from Partition, without standard errors."
    elif not own.stderr.any():
        how = "Exact Shapley values."
    elif own.values.any():
        percent = float(f"{100 * found.noise(output):.2g}")
        how = f"Shapley values by the {method} method, with standard errors {percent:g}% of their size."
    else:
        how = f"Shapley values by the {method} method, whose sampling met no effect."
    if found.frequencies is not None:
        how += f" {DISTINCT_ROWS}"
    elif found.row_weights is not None:
        how += " Rare rows are drawn more often, and weigh less in means."
    return f"{how} Background: {found.background_name}."


def correlated_features(found: Explanation, output: str) -> list[dict[str, Any]]:
    """Each set of strongly correlated features, with the importance of their summed attributions."""
    own = found.by_output[output]
    independent, data = len(found.rows) if found.matches is None else len(np.unique(found.matches)), own.data
    if found.frequencies is not None:
        independent, data = (
            len(found.frequencies),
            data.repeat(np.rint(found.shares * CORRELATED_ROWS).astype(int), axis=0),
        )
    return [
        {
            "features": [own.feature_names[j] for j in group],
            "importance": found.shares @ np.abs(own.values[:, group].sum(axis=1)),
        }
        for group in ([] if found.is_constant(output) else correlated_groups(data, independent))
    ]


def _decisions(found: Explanation) -> dict[str, list[str]]:
    """A headline for each choice, which no numbering of its alternatives changes, with their outputs."""
    whole, headlines = found.attribution, {}
    for name, alternatives in whole.choices.items():
        own = whole.for_outputs(alternatives)
        ranking = found.importance_of(own, together=True)
        is_binary_classifier = len(alternatives) == 2 and name == "class"
        reacts = not all(found.is_constant(whole.labels[alternative]) for alternative in alternatives)
        if reacts and ranking.mean.any() and not is_binary_classifier:
            line = f"{found.subject}: the {name} is driven most by {_leader(own.feature_names, ranking)}."
            headlines[line] = [whole.labels[alternative] for alternative in alternatives]
    return headlines


def _headed(found: Explanation, output: str, decisions: dict[str, list[str]]) -> list[str]:
    """The headline of its choice first. One of two alternatives would only repeat that."""
    about = _about(found, output)
    for headline, alternatives in decisions.items():
        if output in alternatives:
            return [headline, *about[len(alternatives) == 2 and len(about) > 1 :]]
    return about


def _leader(names: Sequence[str], ranking: Importance) -> str:
    first, *others = np.argsort(-ranking.mean, kind="stable")
    rivals = [names[j] for j in others if ranking.high[j] >= ranking.low[first] and ranking.high[j] > 0]
    return f"{names[first]} (its interval overlaps that of {listing(rivals)})" if rivals else names[first]


def _about(found: Explanation, output: str) -> list[str]:
    own, ranking = found.by_output[output], found.rankings[output]
    if found.is_constant(output):
        level = float(found.shares @ found.true_values(output).predictions)
        who = found.subject if len(found.outputs) == 1 else f"{found.subject}: the {output}"
        return [
            f"{who} hardly reacts to its inputs in these rows. The {output} is nearly constant at {rounded(level, 4)}, "
            f"varying by about {rounded(found.spread(output), 1)}, and no feature is ranked."
        ]
    if len(found.rows) == 1:
        return _one_row(found, output)
    if not ranking.mean.any():
        return [f"{found.subject}: no feature moves the {output} from its base value in these rows."]
    lines = [f"{found.subject}: the {output} is driven most by {_leader(own.feature_names, ranking)}."]
    shares = ranking.mean / ranking.mean.sum()
    for place, j in enumerate(np.argsort(-shares, kind="stable")[:MOST_NAMED]):
        if place and shares[j] < LEAST_SHARE:
            break
        name = own.feature_names[j]
        clauses = _direction(found.directions.get(output, {}).get(name, Direction()), output, ranking.mean[j])
        size = f"{name} moves it by {rounded(ranking.mean[j])} on average ({shares[j]:.0%} of the total)"
        lines.append(f"{'; '.join([size, *clauses])}.{_rests_on(found, found.shares * np.abs(own.values[:, j]))}")
    return lines


def _strong_pairs(found: Explanation, output: str) -> list[str]:
    """Where the headline is of a whole choice, so are these."""
    choice = found.choice_of(output) if output == found.output and len(found.rows) > 1 else None
    outputs = choice[1] if choice else [output]
    if found.interactions is None or all(map(found.is_constant, outputs)):
        return []
    strengths = found.pairs_across(outputs) if choice else found.pair_strengths[output]
    what = f"the chances of every {choice[0]}" if choice else f"the {output}"
    names, sizes, lines = found.attribution.feature_names, strengths.sizes, []
    for a, b in strengths.strong(MOST_PAIRS):
        by_row = np.array([2 * found.interactions_for(name).values[:, a, b] for name in outputs])
        opening, error = f"{names[a]} and {names[b]} interact", strengths.stderr[a, b]
        if len(found.rows) == 1:
            interval = f" ± {rounded(Z_95 * error, 1)}" if error else ""
            lines.append(
                f"{opening}: the pair contributes {rounded(by_row.item(), sign='+')}{interval}, half through each."
            )
            continue
        mains = f"{rounded(sizes[a, a])} and {rounded(sizes[b, b])}"
        size = f"{rounded(sizes[a, b])} on average, beside main effects of {mains}"
        if strengths.stderr[[a, b]].any():  # a main effect gathers the noise of all of its feature's pairs
            size = f"about {rounded(sizes[a, b], 2)} on average"
        few_rows = _rests_on(found, found.shares * np.abs(by_row).sum(axis=0))
        lines.append(f"{opening}: what one does depends on the other. The pair moves {what} by {size}.{few_rows}")
    if strengths.strong_count > MOST_PAIRS:
        lines[-1] += f" These are the strongest of {strengths.strong_count} strong pairs."
    if (unresolved := strengths.unresolved) > strengths.least_strong:
        lines.append(
            f"Pairs were sampled, and one of up to {rounded(unresolved, 2)} on average could be lost in that noise."
        )
    return lines


def _next_outputs(found: Explanation) -> list[str]:
    """After the leading one. Alternatives share a scale, so of those of one choice the most moved come first."""
    others = found.outputs[1:]
    if [len(own) for own in found.attribution.choices.values()] == [len(found.outputs)]:
        others.sort(key=lambda output: -found.rankings[output].mean.sum())
    return others[: MOST_NAMED - 1]


def _beside(found: Explanation, output: str) -> str:
    ranking = found.rankings[output]
    if found.is_constant(output) or not ranking.mean.any():
        return f"Beside it, {output} hardly moves in these rows."
    leader = _leader(found.attribution.feature_names, ranking)
    return f"Beside it, {output} is moved most by {leader}, by {rounded(ranking.mean.max())} on average."


def _direction(direction: Direction, output: str, size: float) -> list[str]:
    lowest, highest = direction.lowest, direction.highest
    among = "of its commonest values, " if direction.is_partial else ""
    clauses = {
        "raises": f"a higher value raises the {output}",
        "lowers": f"a higher value lowers the {output}",
        "peak": f"the {output} is highest near {highest}, and lower on either side",
        "valley": f"the {output} is lowest near {lowest}, and higher on either side",
        "zigzag": f"it pushes both ways: on average the {output} is highest near {highest} and lowest near {lowest}",
        "depends": f"which way it pushes depends on {direction.partner or 'other features'}",
        "category": f"{among}the {output} is on average highest for {highest}, and lowest for {lowest}",
        "trends up": f"over its range the {output} trends upward, though not at every step",
        "trends down": f"over its range the {output} trends downward, though not at every step",
    }
    said = [clauses[direction.shape]] if direction.shape in clauses else []
    if direction.shape == "depends" and (most := max(direction.upward, 1 - direction.upward)) >= LEANING:
        said[0] += f", and as it rises, {most:.0%} of the movement is {'up' if direction.upward > 0.5 else 'down'}"
    if abs(direction.if_missing) * direction.missing_share > LEAST_SHARE * size:
        way = "raises" if direction.if_missing > 0 else "lowers"
        said.append(f"a missing value {way} it by {rounded(abs(direction.if_missing))} on average, against a known one")
    return said


def _few_that_hold(parts: Array) -> list[int]:
    """The one or two positions that hold much of the total, if any do."""
    top = np.argsort(-parts, kind="stable")[:2]
    for count in (1, 2):
        enough = max(FEW_ROWS_HOLD, 4 * count / len(parts)) * parts.sum()
        is_whole = count == len(top) or parts[top[count]] < parts[top[0]] / 4
        if is_whole and parts[top[:count]].sum() > enough:
            return sorted(top[:count].tolist())
    return list(range(len(parts))) if len(parts) <= 2 else []


def _rests_on(found: Explanation, parts: Array) -> str:
    """Copies of one row of the user's table count as one."""
    if found.frequencies is not None:  # a distinct row is met many times
        return ""
    sources = np.arange(len(parts)) if found.source_rows is None else found.source_rows
    distinct, positions = np.unique(sources, return_inverse=True)
    if not (few := _few_that_hold(np.bincount(positions, parts))):
        return ""
    kind = "explained row" if found.source_rows is None else "row"
    return f" That rests largely on {listing([f'{kind} {distinct[k]}' for k in few])} (counted from 0)."


def _background_outliers(found: Explanation, output: str) -> list[str]:
    if found.background_outputs is None or found.frequencies is not None:
        return []
    if len(found.background) < FEW_BACKGROUND or found.is_constant(output):
        return []
    outputs = found.background_outputs[:, list(found.by_output).index(output)]
    few = _few_that_hold(np.abs(outputs - np.median(outputs)) * (1 if found.weights is None else found.weights))
    sources = found.background_sources
    rows = [f"background row {k}" if sources is None else f"row {sources[k]}" for k in few]
    return [f"The base value, and so each contribution, leans on {listing(rows)} (counted from 0)."] if few else []


def _one_row(found: Explanation, output: str) -> list[str]:
    own = found.by_output[output]
    (values,), (errors,), (base,), (prediction,) = own.values, own.stderr, own.base_values, own.predictions
    ends = f"{rounded(prediction, 4)}, from a base value of {rounded(base, 4)}"
    lines = [f"{found.subject}: the {output} for this row is {ends}."]
    real = int((np.abs(values) > 1e-12 * np.abs(values).max()).sum())  # the rest is rounding
    for j in np.argsort(-np.abs(values), kind="stable")[: min(MOST_NAMED, real)]:
        interval = f" ± {rounded(Z_95 * errors[j], 1)}" if errors[j] > 0 else ""
        lines.append(f"{own.feature_names[j]} contributes {rounded(values[j], sign='+')}{interval}.")
    return lines
