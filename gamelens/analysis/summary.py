"""An explanation's headline numbers, as `summary.json` holds them."""

from typing import Any

import numpy as np

from gamelens.analysis.correlation import trends
from gamelens.analysis.directions import Direction
from gamelens.analysis.explanation import Explanation
from gamelens.analysis.findings import caption, correlated_features, findings
from gamelens.analysis.tables import file_of, listed_pairs, ranked_pairs

MOST_PAIRS = 10


def summarise(found: Explanation) -> dict[str, Any]:
    about = {output: _about(found, output) for output in found.outputs}
    leading = about.pop(found.output)
    return {
        "subject": found.subject,
        "output": found.output,
        "method": found.attribution.method,
        "background": found.background_name,
        "explained_rows": len(found.rows),
        "background_rows": found.attribution.background_size,
        "model_rows": float(found.attribution.model_rows.mean()),
        **found.facts,
        **leading,
        "choice": _whole_choice(found),
        "other_outputs": {output: {"file": file_of(found, output)} | own for output, own in about.items()},
        "notes": [*found.notes, *_intervals(found)],
    }


def _about(found: Explanation, output: str) -> dict[str, Any]:
    constant = bool(found.is_constant(output))
    return {
        "constant": constant,
        "importance": [] if constant else ranked_features(found, output),
        "correlated_features": correlated_features(found, output),
        "interactions": ranked_pairs(found, output, MOST_PAIRS) if found.interactions else None,
        "caption": caption(found, output),
        "findings": findings(found, output),
    }


def _whole_choice(found: Explanation) -> dict[str, Any] | None:
    """Where the leading output is one of more than two alternatives, the headline ranks them together."""
    if (choice := found.choice_of(found.output)) is None or len(found.rows) < 2:
        return None
    (name, outputs), whole = choice, found.attribution
    ranking = found.importance_of(whole.for_outputs(whole.choices[name]), together=True)
    importance = [
        {"feature": feature, "importance": mean, "ci_low": low, "ci_high": high}
        for feature, mean, low, high in zip(whole.feature_names, ranking.mean, ranking.low, ranking.high, strict=True)
    ]
    return {
        "name": name,
        "outputs": outputs,
        "importance": sorted(importance, key=lambda own: -own["importance"]),
        "interactions": listed_pairs(found, found.pairs_across(outputs), MOST_PAIRS) if found.interactions else None,
    }


def ranked_features(found: Explanation, output: str) -> list[dict[str, Any]]:
    own, ranking = found.by_output[output], found.rankings[output]
    slopes, directions = trends(own), found.directions.get(output, {})
    shapes = [directions.get(name, Direction()).shape for name in own.feature_names]
    return [
        {
            "feature": own.feature_names[j],
            "importance": ranking.mean[j],
            "ci_low": ranking.low[j],
            "ci_high": ranking.high[j],
            "share": ranking.mean[j] / (ranking.mean.sum() or 1),
            "correlation": slopes[j],
            "direction": shapes[j] if shapes[j] in ("raises", "lowers") else "mixed",
            "shape": shapes[j],
        }
        for j in np.argsort(-ranking.mean, kind="stable")
    ]


def _intervals(found: Explanation) -> list[str]:
    if len(found.rows) < 2 or all(map(found.is_constant, found.outputs)):
        return []
    grouped = found.frequencies is not None or (
        found.matches is not None and len(np.unique(found.matches)) < len(found.rows)
    )
    drawn = (found.reference or found.attribution).background_spread is not None
    return [
        f"Importance intervals (95%) resample the explained rows{' and the background' if drawn else ''}"
        f"{', keeping those of one match or source together' if grouped else ''}. "
        "They leave out variation between training seeds."
    ]
