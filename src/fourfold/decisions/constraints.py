"""Bounds on a metric, such as 'precision>=0.9'. They are parsed, never evaluated as code."""

import re
from math import isfinite
from typing import Any, NamedTuple

from fourfold.errors import InputError, quoted
from fourfold.metrics.catalogue import MetricLike, MetricSet
from fourfold.metrics.metric import Metric
from fourfold.metrics.ranked import SLACK

_FORM = r"(?P<metric>[^<>]*[^<>=\s])\s*(?P<sign>>=|<=|>|<)\s*(?P<bound>[^<>=]+)"


class Constraint(NamedTuple):
    """A bound on a metric. `sign` is one of >=, <=, > and <."""

    metric: Metric
    sign: str
    bound: float

    @property
    def from_below(self) -> bool:
        return self.sign[0] == ">"

    def met_by(self, values: Any) -> Any:
        """Whether each value meets the bound. NaN does not; one that differs by rounding alone is at the bound."""
        slack = SLACK * abs(self.bound) * (1 if "=" in self.sign else -1)
        if self.from_below:
            return values >= self.bound - slack if "=" in self.sign else values > self.bound - slack
        return values <= self.bound + slack if "=" in self.sign else values < self.bound + slack

    def __str__(self) -> str:
        return f"{self.metric.title} {self.sign} {self.bound:g}"


def parse_constraint(text: str | tuple[MetricLike, str, float], known: MetricSet) -> Constraint:
    """Read a constraint from text, or from (metric, sign, bound), which serves a formula of the user's own."""
    if isinstance(text, tuple) and len(text) == 3 and text[1] in (">=", "<=", ">", "<"):
        return constraint(*text, known)
    parts = re.fullmatch(_FORM, text.strip().replace("≥", ">=").replace("≤", "<=")) if isinstance(text, str) else None
    if parts is None:
        raise InputError(
            f"Cannot read the constraint {quoted(text)}. Write a metric, >= or <=, and a number, as in "
            "'precision>=0.9' or 'flag_rate<=2%'. In a shell, keep the quotes."
        )
    return constraint(parts["metric"], parts["sign"], parts["bound"], known)


def constraint(wanted: MetricLike, sign: str, bound: object, known: MetricSet) -> Constraint:
    """Check a bound on a metric, which is resolved among the job's `known` ones."""
    metric, number = known.find(wanted), read_number(bound)
    if number is None or not isfinite(number):
        raise InputError(f"The bound on {metric.name} is {quoted(bound)}. Give a number, as in 'precision>=0.9'.")
    if not metric.low <= number <= metric.high:
        raise InputError(
            f"{metric.name} runs from {metric.low:g} to {metric.high:g}, so {number:g} is no bound on it. "
            "Write a share as 0.9 or 90%, as in 'precision>=0.9'."
        )
    return Constraint(metric, sign, number)


def read_number(value: Any) -> float | None:
    """Read a number, or text such as 0.02 or 2%. Return None for anything else."""
    try:
        if isinstance(value, str) and value.strip().endswith("%"):
            return float(f"{value.strip()[:-1].strip()}e-2")
        return float(value)
    except (TypeError, ValueError):
        return None
