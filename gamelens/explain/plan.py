"""Which estimator each row gets and what it may spend. Jobs that are too large or too poor are refused here."""

from dataclasses import dataclass

from gamelens.errors import InputError
from gamelens.explain import exact, kernel, partition
from gamelens.explain.sampler import least_cost

METHODS = ("auto", "exact", "permutation", "kernel", "sampling", "partition")
DEFAULT_TOLERANCE = 0.02
DEFAULT_BUDGET = 2_000_000  # model rows for each explained row, unless a few passes take more
CHEAP_EXACT = 1_000_000  # likewise
CHEAP_EXACT_FEATURES = 8  # exact then costs no more than a few passes of sampling, whatever the background
FAST_PATH_GAIN = 8
MAX_MODEL_ROWS = 10**11  # for a whole job
MAX_BACKGROUND = 1_000_000


@dataclass(frozen=True)
class Plan:
    method: str
    least: int  # the model rows that the row is sure to cost
    budget: int  # the most that the estimator may spend


def plan_row(method: str, features: int, background: int, budget: int | None, stochastic: bool, fast: bool) -> Plan:
    """The plan for a row with this many features that can matter."""
    # Each explained row is charged for the two runs over the background that give the base value and check the model.
    overhead = 2 * background
    exact_cost = least_cost("exact", features, background, True) if stochastic else (2**features - 2) * background
    if budget is None:
        cheap = features <= CHEAP_EXACT_FEATURES or exact_cost <= CHEAP_EXACT * (FAST_PATH_GAIN if fast else 1)
    else:
        cheap = exact_cost + overhead <= budget
    cheap = cheap and features <= exact.MAX_FEATURES
    if features < 2 or (method in ("auto", "kernel") and cheap) or (method == "kernel" and features < 5):
        method = "exact"
    elif method == "auto":
        method = "permutation"
    _require_supported(method, features, stochastic)

    if method == "partition":
        least, usual = (n * background for n in partition.coalitions_needed(features))
    else:
        least = max(0, exact_cost) if method == "exact" else least_cost(method, features, background, stochastic)
        usual = max(DEFAULT_BUDGET, 8 * least)
    if budget is None:
        return Plan(method, least, least + usual if method == "exact" else max(least, usual))
    overhead += 2 * (method != "exact")  # the row itself, twice
    if budget < least + overhead:
        advice = " Raise it, or use method 'auto'." if method == "exact" else ""
        raise InputError(
            f"A budget of {budget} model rows for each explained row is too small: the least for {method} with "
            f"{features} features and {background} background rows is {least + overhead}.{advice}"
        )
    return Plan(method, least, budget - overhead)


def _require_supported(method: str, features: int, stochastic: bool) -> None:
    limit = {"exact": exact.MAX_FEATURES, "kernel": kernel.MAX_FEATURES}.get(method, features)
    if features > limit:
        raise InputError(
            f"Method {method!r} takes at most {limit} features, and {features} can matter here. "
            "Use method 'auto' or 'permutation', or put features in groups."
        )
    if method == "partition" and stochastic:
        raise InputError("Partition has no standard errors to show a stochastic model's noise. Use method 'auto'.")


def require_affordable(model_rows: int) -> None:
    if model_rows > MAX_MODEL_ROWS:
        raise InputError(
            f"This job needs {model_rows:.1e} model rows, and the limit is {MAX_MODEL_ROWS:.0e}. Use method "
            "'permutation' with a smaller budget, explain fewer rows, or summarise the background."
        )
