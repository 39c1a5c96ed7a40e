"""Differences and ratios of independent estimates, from nothing but their values and limits.

This is Zou and Donner's MOVER: each estimate's variance is recovered from its limit on the side that matters. It needs
no rows, so it serves segments, saved reports, and every kind of interval alike. Everything broadcasts.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from fourfold.inference.limits import normal_quantile, t_quantile, two_sided
from fourfold.results import Estimate
from fourfold.types import Array

# A score test takes the variance at the limit, and a likelihood ratio test about this share of the way there.
_LIKELIHOOD_RATIO = 2 / 3
# A normal deviate whose p-value is still above 0 as a float.
_LARGEST_Z = 37.0
# A p-value is found by trying so many deviates at once, so many times, and interpolating.
_TRIALS, _ROUNDS = 17, 3


class Reaches(NamedTuple):
    """Values, and how far their intervals reach down and up."""

    value: Array
    down: Array
    up: Array

    def take(self, entries: Array | int | list[int]) -> "Reaches":
        return Reaches(self.value[entries], self.down[entries], self.up[entries])

    def minus(self, other: "Reaches") -> tuple[Array, Array, Array]:
        """The differences, and their limits."""
        value = self.value - other.value
        return value, value - np.hypot(self.down, other.up), value + np.hypot(self.up, other.down)

    def over(self, other: "Reaches") -> tuple[Array, Array, Array]:
        """The ratios of values that cannot be negative. The limits exclude 1 just when the difference's exclude 0."""
        return self.value / other.value, self._least_ratio(other), 1 / other._least_ratio(self)

    def _least_ratio(self, other: "Reaches") -> Array:
        """The r at which the lower limit of self - r * other is 0."""
        product, top = self.value * other.value, np.maximum(self.value**2 - self.down**2, 0)
        root = np.sqrt(np.maximum(product**2 - top * (other.value**2 - other.up**2), 0))
        return np.where(top > 0, top / (product + root), 0 * self.down)


class Intervals(NamedTuple):
    """Estimates of one metric, whose intervals were made at the normal quantile `z` with at least `df` degrees of
    freedom. `low` and `high` are the ends of the metric's range.
    """

    reaches: Reaches
    df: Array
    z: float
    low: float = -inf
    high: float = inf
    #: Each variance is multiplied by this.
    factor: Array | float = 1.0

    def take(self, entries: Array | int | list[int]) -> "Intervals":
        factor = np.broadcast_to(self.factor, self.df.shape)[entries]
        return self._replace(reaches=self.reaches.take(entries), df=self.df[entries], factor=factor)

    def at(self, z: float | Array, *, far_tail: bool = False) -> Reaches:
        """The intervals at another quantile. For a share of rows, Wilson's interval becomes Wilson's at that level.

        In the `far_tail`, where many tests take us, a score test finds too much in skewed samples. The limit is then
        also at least as far as the likelihood ratio test would put it.
        """
        value, down, up = self.reaches
        growth = self.factor * (t_quantile(z, self.df) / t_quantile(self.z, self.df)) ** 2
        below, above = value - self.low, self.high - value
        return Reaches(value, _reach(down, below, above, growth, far_tail), _reach(up, above, below, growth, far_tail))


def intervals_of(
    estimates: Sequence[Estimate], df: Sequence[float | None], level: float, low: float = -inf, high: float = inf
) -> Intervals:
    """Gather estimates at one confidence level. One that has a `reason` was not measured, so it has no limits."""
    value, lower, upper = np.array([(each.value, each.low, each.high) for each in estimates], float).T
    unknown = np.where([each.reason is None for each in estimates], 0, np.nan)
    reaches = Reaches(value, value - lower + unknown, upper - value + unknown)
    return Intervals(
        reaches, np.maximum([inf if each is None else each for each in df], 1), normal_quantile(level), low, high
    )


def _reach(known: Array, ahead: Array, behind: Array, growth: Array, far_tail: bool) -> Array:
    """How far a limit lies once the square of its quantile has grown so many times.

    The variance is taken to be a parabola that vanishes at the ends of the range, `ahead` of the value and `behind`
    it, as a share's does. It is scaled to give the `known` reach.
    """
    # An infinite end puts no factor into the variance.
    (front, falls), (back, rises) = ((np.where(end < inf, end, 1), end < inf) for end in (ahead, behind))
    scale = growth * known**2 / (np.maximum(front - falls * known, 0) * (back + rises * known))

    def solve(share: float) -> Array:
        a, b = 1 + scale * share**2 * falls * rises, scale * share * (front * rises - back * falls) / 2
        return np.asarray((b + np.sqrt(b * b + a * scale * front * back)) / a)

    reach = np.maximum(solve(1), solve(_LIKELIHOOD_RATIO)) if far_tail else solve(1)
    return np.where(known > 0, np.fmin(reach, ahead), known)


class Family(NamedTuple):
    """So many tests that together may err only as often as one at this `level`, by Bonferroni's correction."""

    tests: int = 1
    level: float = 0.95

    @property
    def each_level(self) -> float:
        """The confidence level of each one."""
        return 1 - (1 - self.level) / self.tests

    @property
    def z(self) -> float:
        return normal_quantile(self.each_level)

    def reaches(self, intervals: Intervals, z: float | Array | None = None) -> Reaches:
        """The simultaneous intervals, or those at the quantile `z`."""
        return intervals.at(self.z if z is None else z, far_tail=self.tests > 1)

    def excess(self, first: Intervals, second: Intervals, z: float | Array | None = None) -> Array:
        """By how much each difference's interval misses 0. It is positive where the two differ beyond chance."""
        _, low, high = self.reaches(first, z).minus(self.reaches(second, z))
        return np.asarray(np.maximum(low, -high))

    def p_adjusted(self, first: Intervals, second: Intervals) -> Array:
        """For vectors of equal length: one less the level at which each simultaneous interval would just reach 0."""
        least = normal_quantile(1 - 1 / self.tests) if self.tests > 1 else 1e-9
        at_least, at_level = self.excess(first, second, np.array([[least], [self.z]]))
        p_values = np.where(at_level == at_level, 1.0, np.nan)
        if len(open_ := (at_least > 0).nonzero()[0]):
            # Starting on one side of the level keeps the p-value and the interval in agreement.
            differs, first, second = at_level[open_] > 0, first.take(open_), second.take(open_)
            z = self._crossing(first, second, np.where(differs, self.z, least), np.where(differs, _LARGEST_Z, self.z))
            p_values[open_] = np.minimum(self.tests * two_sided(z), 1)
        return p_values

    def _crossing(self, first: Intervals, second: Intervals, low: Array, high: Array) -> Array:
        """The quantile from `low` to `high` at which the excess falls to 0."""
        entries = np.arange(len(low))
        for _ in range(_ROUNDS):
            trials = low + (high - low) * np.linspace(0, 1, _TRIALS)[:, None]
            excess = self.excess(first, second, trials)
            last = np.clip((excess > 0).sum(0) - 1, 0, _TRIALS - 2)
            low, high = trials[last, entries], trials[last + 1, entries]
        before, after = excess[last, entries], excess[last + 1, entries]
        return np.asarray(low + (high - low) * np.fmin(before / np.maximum(before - after, 0), 1))


def welch_test(first: Intervals, second: Intervals, rows: Sequence[int], level: float) -> tuple[float, float, float]:
    """The textbook limits and p-value of a difference, from two intervals of the value plus and minus z errors."""
    from scipy.special import stdtr, stdtrit

    # An interval may have been cut short at one end of the range.
    variances = [float(max(each.reaches.down, each.reaches.up) / each.z) ** 2 for each in (first, second)]
    df = np.divide(sum(variances) ** 2, np.sum(np.square(variances) / np.subtract(rows, 1)))
    value, error = first.reaches.value - second.reaches.value, np.sqrt(sum(variances))
    reach = stdtrit(df, (1 + level) / 2) * error
    return float(value - reach), float(value + reach), float(2 * stdtr(df, -abs(value) / error))


def pooled_rest(intervals: Intervals, weights: Array) -> Intervals:
    """For each entry, the weighted mean of all the others. Those of weight 0 are left out."""
    value, down, up = (np.where(weights > 0, weights * each, 0) for each in intervals.reaches)

    def others(terms: Array) -> Array:
        # Running sums from both ends: subtracting a large term from the total would lose the small ones.
        before, after = np.cumsum(terms), np.cumsum(terms[::-1])[::-1]
        return np.asarray(np.append(0, before[:-1]) + np.append(after[1:], 0))

    total, variance = others(weights), down**2 + up**2
    reaches = Reaches(others(value) / total, np.sqrt(others(down**2)) / total, np.sqrt(others(up**2)) / total)
    df = others(variance) ** 2 / others(variance**2 / intervals.df)  # Satterthwaite's
    factor = np.fmax(others(variance * intervals.factor) / others(variance), 1)
    return intervals._replace(reaches=reaches, df=np.fmin(df, inf), factor=factor)


def extremes(reaches: Reaches, *, highest: bool) -> Array:
    """The few entries that can be the higher (or the lower) one of the pair with the most extreme limit."""
    value = reaches.value if highest else -reaches.value
    outward, inward = (reaches.up, reaches.down) if highest else (reaches.down, reaches.up)
    found = []
    for merit in (value + outward, value - inward):
        # An entry is out if two others beat it both in its value and in this limit, since a pair's limit moves by
        # no more than the reach of one entry does. A single one may be its partner in the pair.
        order = np.lexsort((-merit, -value))
        for _ in range(2):
            ahead = np.append(True, merit[order[1:]] > np.maximum.accumulate(merit[order])[:-1])[: len(order)]
            found.append(order[ahead])
            order = order[~ahead]
    return np.unique(np.concatenate(found))
