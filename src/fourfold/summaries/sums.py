"""Running sums of one number a row: enough for its mean and the variance of that mean."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.rows import Weights
from fourfold.summaries.score_counts import dot
from fourfold.types import Array


class Sums(NamedTuple):
    """Sums of x^0 and x^1 by mass, and of x^0, x^1 and x^2 by squared weight; and the largest x."""

    mass: Any
    total: Any
    squares: Any = 0.0
    squares_x: Any = 0.0
    squares_xx: Any = 0.0
    largest: Any = 0.0

    @property
    def mean(self) -> Any:
        return np.divide(self.total, self.mass)

    @property
    def variance(self) -> Any:
        """Of the mean, for independent rows."""
        mean = self.mean
        return np.maximum(self.squares_xx - 2 * mean * self.squares_x + mean**2 * self.squares, 0) / self.mass**2


def sum_rows(values: Array, mass: Weights | None) -> Sums:
    """Along the last axis. Rows whose value is NaN are left out."""
    total = np.add.reduce(values, -1, float)
    if values.ndim == 1 and total != total:
        defined = (~np.isnan(values)).nonzero()[0]
        return sum_rows(values[defined], mass and mass.take(defined))
    largest = np.maximum.reduce(values, -1, float, initial=0)
    if mass is None:
        return Sums(len(values), total, len(values), total, dot(values, values), largest)
    amount, squares = (np.add.reduce(each, -1, float) for each in (mass.total, mass.squares))
    weighted = mass.squares * values
    return Sums(amount, dot(mass.total, values), squares, weighted.sum(-1), dot(weighted, values), largest)


def merge_sums(parts: list[Sums]) -> Sums:
    *added, largest = zip(*parts, strict=True)
    return Sums._make([*map(sum, added), max(largest)])
