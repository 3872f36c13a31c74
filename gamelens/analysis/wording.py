"""Small turns of phrase."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence

Z_95 = 1.96  # standard errors in half of a 95% interval
MOST_IN_A_LIST = 6
MOST_DIGITS = 14
LARGEST_IN_FULL = 1e9  # beyond it, numbers get an exponent


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def rounded(number: float, digits: int = 3, sign: str = "") -> str:
    """To so many significant digits, as in 20,600 or 0.0412. A `sign` of "+" shows it on positive numbers too."""
    text = f"{number:{sign}.{digits}g}"
    return f"{float(text):{sign},.0f}" if "e+" in text and abs(number) < LARGEST_IN_FULL else text


def number_format(numbers: Iterable[float], digits: int = 4, apart: float = 0.0) -> Callable[[float], str]:
    """How to print these numbers side by side: `digits` of a typical one, and more if they differ only further on.

    Numbers that are as far `apart` as this never print the same.
    """
    finite = [float(number) for number in numbers if math.isfinite(number)]
    largest = max(map(abs, finite), default=0.0)
    if not largest:
        return "{:zg}".format
    typical = statistics.median_high(abs(number) for number in finite if abs(number) > largest * 10**-MOST_DIGITS)
    steps = [typical / 10 ** (digits - 1), (max(finite) - min(finite)) / 10 ** (digits - 2), apart]
    last = math.floor(
        math.log10(min((step for step in steps if step > largest * 10**-MOST_DIGITS), default=typical)) + 1e-9
    )
    if 1e-3 <= typical < LARGEST_IN_FULL:
        return f"{{:z.{max(-last, 0)}f}}".format
    return f"{{:z.{math.floor(math.log10(typical) + 1e-9) - last}e}}".format


def cut_off_in_words(share: float, rounds: int) -> list[str]:
    """Of matches that can end, and had not by their last round."""
    if share < 1e-3:
        return []
    which = (
        "No match ends: `done` was never true, so each was" if share > 1 - 1e-9 else f"{share:.1%} of the matches were"
    )
    return [f"{which} cut off after {rounds:,} rounds. With more `rounds` the results may differ."]


def listing(names: Sequence[str]) -> str:
    shown = [*names[: MOST_IN_A_LIST - 1], f"{len(names) - MOST_IN_A_LIST + 1} more"]
    *firsts, last = names if len(names) <= MOST_IN_A_LIST else shown
    return f"{', '.join(firsts)} and {last}" if firsts else last
