"""How numbers and users' labels are written in sentences and tables."""

from collections.abc import Iterable, Mapping
from decimal import ROUND_FLOOR, Decimal
from math import floor, inf, isfinite, isnan, log10

from fourfold.types import Label

_SMALLEST_P = 0.001


def number(value: float, digits: int = 3) -> str:
    """Write a value to `digits` decimals, with more where fewer would pass it off as exactly 0 or 1."""
    if not isfinite(value):
        return "undefined" if isnan(value) else str(value)
    if abs(value) >= 1000:
        return f"{value:,.{max(digits - 3, 0)}f}" if abs(value) < 1e12 else f"{value:.3g}"
    gap = min(abs(value), abs(1 - value))
    if 1e-12 < gap < 0.5 * 10**-digits:
        if gap < 1e-6 and abs(value) < 0.5:
            return f"{value:.1e}"
        digits = min(-floor(log10(gap)), 7)
    return f"{round(value, digits) + 0.0:.{digits}f}"


def digits_for(low: float, high: float) -> int:
    """Return enough decimals to tell the ends of an interval apart."""
    return min(max(3, 1 - floor(log10(high - low) + 0.7)), 6) if 0 < high - low < 1 else 3


def digits_apart(value: float, other: float, least: int = 3) -> int:
    """Return enough decimals for two values to look different, unless they differ by rounding alone."""
    differing = (digits for digits in range(least, 10) if number(value, digits) != number(other, digits))
    return next(differing, least)


def apart(value: float, other: float) -> tuple[str, str]:
    """Write two values that a sentence compares, down to the digit that differs."""
    digits = digits_apart(value, other)
    return number(value, digits), number(other, digits)


def shortest_between(below: float, score: float) -> float:
    """Return the decimal of fewest digits that flags `score` and not the next score `below` it."""
    if not isfinite(score) or score == 0 or (isinstance(score, int) and abs(score) > 2**53):
        return score
    exact = Decimal(repr(score))
    gap = score - below
    # A gap of several units in one place holds a multiple of it, and at most one of the place before.
    place = min(floor(log10(gap)) + 1, exact.adjusted()) if 0 < gap < inf else exact.adjusted()
    for step in (Decimal(1).scaleb(each) for each in range(place, max(place - 3, exact.adjusted() - 17), -1)):
        short = float(exact.quantize(step, ROUND_FLOOR))
        if below < short <= score and isfinite(short):
            return int(short) if isinstance(score, int) else short
    return score


def between(low: float, high: float, digits: int = 0) -> str:
    """Write an interval, or nothing if there is none."""
    digits = digits or digits_for(low, high)
    return "" if isnan(low) else f"{number(low, digits)} to {number(high, digits)}"


def signed(value: float, digits: int = 3) -> str:
    return f"{'+' if value > 0 else ''}{number(value, digits)}"


def percent(share: float) -> str:
    return f"{100 * share:.3g}%" if share < 0.999 or share == 1 else f"{100 * share:.6g}%"


def amount(rows: float) -> str:
    """Write a number of rows, or a sum of weights."""
    if isinstance(rows, int) or 1000 <= rows < 1e15:
        return f"{rows:,.0f}"
    return f"{rows:.4g}"


def people(cases: float) -> str:
    """Write a count of cases: whole, unless that would round a few away."""
    return f"{cases:,.0f}" if cases >= 0.95 or cases == 0 else f"{cases:.1g}"


def whole_parts(part: float, rest: float, total: float | None = None) -> tuple[float, float]:
    """Round two counts of cases so that they add up to their rounded `total`. A part under one case stays as it is."""
    if 0 < part < 1 or 0 < rest < 1 or not isfinite(part + rest):
        return part, rest
    # Halves go up, as they do in the page's script.
    whole = floor(part + 0.5)
    return whole, max(floor((part + rest if total is None else total) + 0.5) - whole, 0)


def price(false_alarms: float) -> str:
    """Write the price of a miss, counted in false alarms."""
    return f"{false_alarms:,.0f}" if 100 <= false_alarms < inf else f"{false_alarms:.3g}"


def p_value(p: float) -> str:
    """Write a p-value for a sentence."""
    return f"p < {_SMALLEST_P}" if p < _SMALLEST_P else f"p = {p_figure(p)}"


def p_figure(p: float) -> str:
    """Write a p-value for a table."""
    return f"<{_SMALLEST_P}" if p < _SMALLEST_P else f"{p:.2g}"


def joined_with_and(words: Iterable[str]) -> str:
    """The distinct words as a list in a sentence: "a, b and c"."""
    *others, last = dict.fromkeys(words)
    return f"{', '.join(others)} and {last}" if others else last


def segment_name(by: Mapping[str, Label]) -> str:
    return ", ".join(f"{column}={value}" for column, value in by.items())


def printable(text: object) -> str:
    """Users' text with every control and direction-changing character written out, so that it stays text."""
    shown = str(text)
    if shown.isprintable():
        return shown
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in shown)
