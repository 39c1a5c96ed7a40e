"""How numbers and users' labels are written in sentences and tables."""

from collections.abc import Mapping
from math import floor, inf, isfinite, isnan, log10

from fourfold.types import Label

_SMALLEST_P = 0.001


def number(value: float, digits: int = 3) -> str:
    """Write a value to `digits` decimals, with more where fewer would pass it off as exactly 0 or 1."""
    if not isfinite(value):
        return "undefined" if isnan(value) else str(value)
    if abs(value) >= 1000:
        return f"{value:,.0f}" if abs(value) < 1e12 else f"{value:.3g}"
    gap = min(abs(value), abs(1 - value))
    if 1e-12 < gap < 0.5 * 10**-digits:
        if gap < 1e-6 and abs(value) < 0.5:
            return f"{value:.1e}"
        digits = min(-floor(log10(gap)), 7)
    return f"{round(value, digits) + 0.0:.{digits}f}"


def digits_for(low: float, high: float) -> int:
    """Return enough decimals to tell the ends of an interval apart."""
    return min(max(3, 1 - floor(log10(high - low) + 0.7)), 6) if 0 < high - low < 1 else 3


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


def price(false_alarms: float) -> str:
    """Write the price of a miss, counted in false alarms."""
    return f"{false_alarms:,.0f}" if 100 <= false_alarms < inf else f"{false_alarms:.3g}"


def p_value(p: float) -> str:
    """Write a p-value for a sentence."""
    return f"p < {_SMALLEST_P}" if p < _SMALLEST_P else f"p = {p_figure(p)}"


def p_figure(p: float) -> str:
    """Write a p-value for a table."""
    return f"<{_SMALLEST_P}" if p < _SMALLEST_P else f"{p:.2g}"


def segment_name(by: Mapping[str, Label]) -> str:
    return ", ".join(f"{column}={value}" for column, value in by.items())


def printable(text: object) -> str:
    """Users' text with every control and direction-changing character written out, so that it stays text."""
    shown = str(text)
    if shown.isprintable():
        return shown
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in shown)
