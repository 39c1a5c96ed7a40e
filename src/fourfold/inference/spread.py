"""Intervals from a variance, for metrics that are not a formula of a few cells."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

from fourfold.inference.limits import Limits, bounded, doubt, t_quantile


class Spread(NamedTuple):
    """How a value varies from sample to sample. Fields may be arrays, over classes or segments.

    It lies from `low` to `low + span`, and one row can move it by about `span / size`. `rows` is the
    smaller class's size for a ranking, and 0 otherwise. `unshared` is the part of the variance
    that pairing two models cannot cancel.
    """

    value: Any
    variance: Any
    size: Any
    rows: Any = 0.0
    freedom: Any = inf
    bias: Any = 0.0
    low: Any = 0.0
    span: Any = 1.0
    unshared: Any = 0.0

    @property
    def share(self) -> Any:
        return np.clip((self.value - self.bias - self.low) / self.span, 0, 1)

    @property
    def doubt(self) -> Any:
        return doubt(self.share, self.size, self.rows) if np.isfinite(self.span).all() else 0.0

    def limits(self, z: Any) -> Limits:
        quantile = t_quantile(z, self.freedom)
        if not np.isfinite(self.span).all():
            return self.wald(np.where(self.variance > 0, quantile, inf))  # no spread seen, and no bound to go by
        low, high = bounded(self.share, self.variance / self.span**2, self.size, self.rows, quantile)
        return self.low + self.span * low, self.low + self.span * high

    def wald(self, z: Any) -> Limits:
        return self.value - z * np.sqrt(self.variance), self.value + z * np.sqrt(self.variance)


def side_by_side(spreads: Sequence[Spread]) -> Spread:
    """One with an entry for each of these, or for each of their own."""
    tables = [np.broadcast_arrays(*each) if isinstance(each.value, np.ndarray) else each for each in spreads]
    return Spread._make(np.column_stack(tables).astype(float, copy=False))


def difference_limits(first: Spread, second: Spread, variance: Any) -> Callable[[Any], Limits]:
    """For the second value less the first, whose `variance` is given, as a function of z.

    Square and add the models' own half-widths, shrunk by as much of the pairing's gain as can be trusted.
    """
    weight = np.maximum((first.doubt + second.doubt) / 2, first.freedom == 0)
    variance = variance + first.unshared + second.unshared
    shrink = np.sqrt((1 - weight) * variance / np.maximum(first.variance + second.variance, 1e-300) + weight)
    value, a, b = second.value - first.value, first.value - first.bias, second.value - second.bias
    # Biases that come from replicates are much alike in truth, and differ mostly by noise.
    centre = np.where(first.unshared + second.unshared > 0, value, b - a)

    def limits(z: Any) -> Limits:
        (low_a, high_a), (low_b, high_b) = first.limits(z), second.limits(z)
        low, high = centre - shrink * np.hypot(b - low_b, high_a - a), centre + shrink * np.hypot(high_b - b, a - low_a)
        return np.minimum(low, value), np.maximum(high, value)

    return limits
