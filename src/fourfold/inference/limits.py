"""The interval behind every default estimate and test. docs/methods.md explains it.

A value is ruled out only if two things speak against it:

1. It lies more than z standard errors from the estimate, with the standard error that the estimate would have *if
   that value were true*. This is Wilson's score interval.
2. The sample could not have missed the rows that would make it true. At 95% it may have missed three,
   which is the rule of three.

Everything here broadcasts over classes and segments.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import erfc, inf, sqrt
from typing import NamedTuple

import numpy as np

from fourfold.summaries.sizes import Numbers
from fourfold.types import Array

Limits = tuple[Numbers, Numbers]

#: Fewer errors than this are too few for the normal approximation, by the textbook's rule of five.
FEW = 5
#: The standard errors that are taken off the allowance for unseen rows. Noise alone carries half of the samples
#: that lack those rows towards the truth, so a noisy estimate needs less of it.
NOISE_CREDIT = 0.5
#: The true bias is taken to lie between none and this many times its estimate.
BIAS_MARGIN = 2
_BOTH_SIGNS = np.array([-1.0, 1.0])
_erfc = np.frompyfunc(erfc, 1, 1)


@lru_cache
def normal_quantile(confidence_level: float) -> float:
    """The z of a two-sided interval."""
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1 - confidence_level) / 2)


def two_sided(z: Numbers) -> Numbers:
    """The p-value of a normal deviate."""
    if isinstance(z, np.ndarray):
        return np.asarray(_erfc(abs(z) / sqrt(2)), float)
    return erfc(abs(z) / sqrt(2))


def t_quantile(z: Numbers, df: Numbers) -> Numbers:
    """Student's quantile at the level of the normal quantile z, by Wallace's formula. Without any df it is NaN."""
    df = np.minimum(df, 1e18)
    return np.sqrt(df * np.expm1((z * (8 * df + 3) / (8 * df + 1)) ** 2 / df))


def normal_deviate(t: Numbers, df: Numbers) -> Numbers:
    """The inverse of `t_quantile`."""
    df = np.minimum(df, 1e18)
    return (8 * df + 1) / (8 * df + 3) * np.sqrt(df * np.log1p(t * t / df))


class Uncertainty(NamedTuple):
    """How an estimate varies from sample to sample: all that its intervals and tests need, at any level.

    `slope` is how fast the variance grows as the true value rises. `fall` and `rise` are how far one
    pseudo-observation would move the value down and up. `low` and `high` are the ends of its range.

    >>> hits, rows = 20, 25
    >>> p = hits / rows
    >>> share = Uncertainty(p, p * (1 - p) / rows, (1 - 2 * p) / rows, p / rows, (1 - p) / rows, 0.0, 1.0)
    >>> np.allclose(share.limits(1.96), wilson(p, rows, 1.96))
    True
    """

    value: Numbers
    variance: Numbers
    slope: Numbers = 0.0
    fall: Numbers = 0.0
    rise: Numbers = 0.0
    low: Numbers = -inf
    high: Numbers = inf
    df: Numbers = inf
    bias: Numbers = 0.0

    @property
    def standard_error(self) -> Numbers:
        return np.sqrt(self.variance)

    def limits(self, z: Numbers) -> Limits:
        """The interval at the normal quantile z. It always holds the value."""
        low, high = self.limit(_BOTH_SIGNS.reshape(2, *[1] * np.broadcast(*self).ndim), z)
        return low, high

    def limit(self, sign: Numbers, z: Numbers) -> Numbers:
        """The interval's lower limit if `sign` is -1, and its upper limit if it is 1."""
        side = self._side(sign)
        return side.centre + sign * side.reach(z)

    @np.errstate(all="ignore")
    def p_value(self, null: float = 0.0) -> Numbers:
        """One less the confidence level at which the interval just reaches `null`: a float, or a list of them."""
        sign = np.where(null > self.value, 1.0, -1.0)
        side = self._side(sign)
        return side.p_value(sign * (null - side.centre)).tolist()

    def wald(self, z: Numbers) -> Limits:
        """The textbook interval: the value plus and minus z standard errors."""
        reach = np.where(self.df > 0, z * self.standard_error, inf)
        return self.value - reach, self.value + reach

    def with_more_rows(self, factor: Numbers) -> "Uncertainty":
        """What to expect of a sample `factor` times as large that gives the same value."""
        value, variance, slope, fall, rise, low, high, df, bias = self
        scaled = variance / factor, slope / factor, fall / factor, rise / factor
        return Uncertainty(value, *scaled, low, high, (df + 1) * factor - 1, bias / factor)

    def _side(self, sign: Numbers) -> "_Side":
        centre = self.value + sign * np.fmax(-sign * BIAS_MARGIN * self.bias, 0)
        centre = np.minimum(np.maximum(centre, self.low), self.high)
        upwards = sign > 0
        room, pseudo = np.where(upwards, self.high - centre, centre - self.low), np.where(upwards, self.rise, self.fall)
        per_error = self.variance / room
        # With few errors between the value and the end of its range, go half of one further.
        start = np.where(room < FEW * per_error, np.minimum(per_error / 2, room), 0.0)
        step = np.maximum(sign * self.slope + per_error, 0)
        return _Side(centre, room, self.variance, step, start, self.df, pseudo)


class _Side(NamedTuple):
    """One side of an interval, with `room` from its `centre` to the end of the range.

    At a distance d, the variance is (variance + step d)(1 - d / room): the parabola that has the sample's own variance
    and slope, and vanishes at the end of the range. `start` is a continuity correction.
    """

    centre: Numbers
    room: Numbers
    variance: Numbers
    step: Numbers
    start: Numbers
    df: Numbers
    pseudo: Numbers

    def reach(self, z: Numbers) -> Numbers:
        """How far the limit lies. Where nothing can be said, it is the end of the range."""
        square, left = t_quantile(z, self.df) ** 2, self.room - self.start
        variance, kept = self.variance + self.step * self.start, 1 - self.start / self.room
        a, b = 1 + square * self.step / self.room, square * (self.step * kept - variance / self.room) / 2
        by_score = self.start + np.minimum((b + np.sqrt(b * b + a * square * variance * kept)) / a, left)
        unseen = -np.log(np.maximum(two_sided(z), 1e-300)) * self.pseudo
        unseen = np.where(self.room < inf, -self.room * np.expm1(-unseen / self.room), unseen)
        return np.fmin(np.maximum(by_score, unseen - NOISE_CREDIT * np.sqrt(self.variance)), self.room)

    def p_value(self, distance: Numbers) -> Array:
        """The inverse of `reach`."""
        variance = (self.variance + self.step * distance) * np.maximum(1 - distance / self.room, 0)
        by_score = two_sided(normal_deviate((distance - self.start) / np.sqrt(variance), self.df))
        unseen = np.minimum(distance + NOISE_CREDIT * np.sqrt(self.variance), self.room)
        unseen = np.where(self.room < inf, -self.room * np.log1p(-unseen / self.room), unseen)
        return np.where(distance > self.start, np.fmin(np.maximum(by_score, np.exp(-unseen / self.pseudo)), 1), 1.0)


def side_by_side(parts: Sequence[Uncertainty]) -> Uncertainty:
    """Join them into one, with an entry for each, or for each of their own entries."""
    if not any(isinstance(each.value, np.ndarray) for each in parts):
        return Uncertainty._make(np.array(list(zip(*parts, strict=True)), float))
    tables = [np.broadcast_arrays(*each) if isinstance(each.value, np.ndarray) else each for each in parts]
    return Uncertainty._make(np.column_stack(tables).astype(float, copy=False))


def wilson(share: Numbers, rows: Numbers, z: Numbers) -> Limits:
    """Wilson's interval: what the score interval comes to for a share of independent rows."""
    pull = z * z / rows
    centre, half = share + pull / 2, np.sqrt(pull * (share * (1 - share) + pull / 4))
    return (centre - half) / (1 + pull), (centre + half) / (1 + pull)


def has_few(share: Numbers, rows: Numbers) -> Numbers:
    """Whether there are some hits and some misses, and too few of either for Wilson's interval as it stands."""
    fewer = np.minimum(share, 1 - share) * rows
    return (fewer > 0) & (fewer < FEW - 1e-9)


def guarded_wilson(share: Numbers, rows: Numbers, z: Numbers) -> Limits:
    """Wilson's interval, with a continuity correction of half a row where hits or misses are few."""
    few = has_few(share, rows)
    if not np.count_nonzero(few):
        return wilson(share, rows, z)
    half = few * 0.5 / rows
    return wilson(np.maximum(share - half, 0), rows, z)[0], wilson(np.minimum(share + half, 1), rows, z)[1]


def clopper_pearson(hits: Array, rows: Array, z: float) -> Limits:
    """The exact interval for a share."""
    from scipy.special import betaincinv, ndtr

    tail, misses = ndtr(-z), rows - hits
    return (
        np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0.0),
        np.where(misses > 0, 1 - betaincinv(misses, hits + 1, tail), 1.0),
    )
