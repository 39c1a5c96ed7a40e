"""Running sums of one number a row: enough for its mean and the variance of that mean."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.rows import Weights
from fourfold.summaries.score_counts import dot
from fourfold.types import Array


class Sums(NamedTuple):
    """Sums of x^0 and x^1 by weight, and of x^0 to x^3 by squared weight; and the largest x."""

    mass: Any
    total: Any
    squares: Any = 0.0
    squares_x: Any = 0.0
    squares_xx: Any = 0.0
    squares_xxx: Any = 0.0
    largest: Any = 0.0

    @property
    def mean(self) -> Any:
        return np.divide(self.total, self.mass)

    @property
    def variance(self) -> Any:
        """The variance of the mean, for independent rows."""
        mean = self.mean
        return np.maximum(self.squares_xx - 2 * mean * self.squares_x + mean**2 * self.squares, 0) / self.mass**2

    @property
    def third_moment(self) -> Any:
        """The third central moment of the mean, likewise. Each row's third weight is taken to be the typical one."""
        mean = self.mean
        cubes = self.squares_xxx - mean * (3 * self.squares_xx - mean * (3 * self.squares_x - mean * self.squares))
        most = self.variance**1.5  # which only rounding can pass
        return np.minimum(np.maximum(cubes / self.mass**2 * (self.squares / self.mass**2), -most), most)


def sum_rows(values: Array, mass: Weights | None) -> Sums:
    """Along the last axis. Rows whose value is NaN are left out."""
    total = np.add.reduce(values, -1, float)
    if values.ndim == 1 and total != total:
        defined = (~np.isnan(values)).nonzero()[0]
        return sum_rows(values[defined], mass and mass.take(defined))
    largest = np.maximum.reduce(values, -1, float, initial=0)
    if mass is None:
        squared = values * values
        return Sums(len(values), total, len(values), total, squared.sum(-1, float), dot(squared, values), largest)
    amount, squares = (np.add.reduce(each, -1, float) for each in (mass.total, mass.squares))
    weighted = mass.squares * values
    powers = weighted.sum(-1), dot(weighted, values), dot(weighted * values, values)
    return Sums(amount, dot(mass.total, values), squares, *powers, largest)


def merge_sums(parts: list[Sums]) -> Sums:
    if len(parts) == 1:
        return parts[0]
    *added, largest = zip(*parts, strict=True)
    return Sums._make([*map(sum, added), max(largest)])
