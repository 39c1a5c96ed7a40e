"""Gaps between segments: to the reference, to the rest, and between the two that lie farthest apart.

The tests need only each segment's estimates, so they work alike in memory, on rows in parts and on a reopened report.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan, nan
from typing import Literal, NamedTuple

import numpy as np

import fourfold.messages as messages
from fourfold.evaluation.findings import MetricInfo, Segment
from fourfold.evaluation.naming import SegmentLike, find_segment
from fourfold.inference.independent import Family, Intervals, Reaches, extremes, intervals_of, pooled_rest
from fourfold.inputs.bins import NO_VALUE
from fourfold.results import Estimate
from fourfold.threads import lazy
from fourfold.types import Array, Label

# A segment with fewer rows is not tested: it could show little, and would raise the bar for all the others.
FEWEST_ROWS = 30
METHOD = "mover"

GapVerdict = Literal["better", "worse", "higher", "lower", "inconclusive"]


@dataclass(frozen=True)
class Gap:
    """A metric in the segment `by`, less its value in the report's reference. `ratio` divides them instead.

    The intervals hold for all of a report's gaps at once, and exclude 0, or a ratio of 1, just when the verdict is not
    'inconclusive'. A metric without a good direction, such as flag_rate, is 'higher' or 'lower'.

    >>> import fourfold as ff
    >>> report = ff.evaluate([1] * 200, [1] * 150 + [0] * 50, by=["a"] * 100 + ["b"] * 100, metrics="recall")
    >>> gap = report.gap("recall", "b")
    >>> gap.value, gap.ratio.value, gap.verdict
    (-0.5, 0.5, 'worse')
    """

    metric: str
    by: dict[str, Label]
    value: float
    low: float
    high: float
    ratio: Estimate
    p_adjusted: float
    verdict: GapVerdict
    reason: str | None = None


class Spread(NamedTuple):
    """How far apart the segments lie in one metric, and which two are the `lowest` and the `highest`."""

    estimate: Estimate
    lowest: dict[str, Label]
    highest: dict[str, Label]


class SegmentTests:
    """One family of tests: each segment against the reference in the `tested` metrics, and against the rest."""

    def __init__(
        self, segments: Sequence[Segment], about: Mapping[str, MetricInfo], tested: Sequence[str], level: float
    ) -> None:
        self.segments, self.about, self.tested, self.level = segments, about, tested, level
        self._rows = np.array([segment.rows for segment in segments])
        self._judged = ~np.array([segment.too_small for segment in segments])
        self._large = self._rows >= FEWEST_ROWS
        self._intervals: dict[str, Intervals] = {}
        self._gaps: dict[tuple[str, int], list[Gap]] = {}

    @lazy
    def _positions(self) -> dict[tuple[Label, ...], int]:
        return {tuple(segment.by.values()): index for index, segment in enumerate(self.segments)}

    def position(self, wanted: Segment | SegmentLike) -> int:
        """Where a segment is among them, given itself, its `by`, or anything that names it."""
        by = wanted.by if isinstance(wanted, Segment) else wanted
        if isinstance(by, dict) and list(by) == list(self.segments[0].by) and tuple(by.values()) in self._positions:
            return self._positions[tuple(by.values())]
        return find_segment(by, [segment.by for segment in self.segments], "segment")

    def intervals(self, name: str) -> Intervals:
        """Each segment's estimate of one metric."""
        if name not in self._intervals:
            estimates, about = [segment.on_new_rows(name) for segment in self.segments], self.about[name]
            df = [segment.df for segment in self.segments]
            found = intervals_of(estimates, df, self.level, about.low, about.high)
            self._intervals[name] = found._replace(factor=np.array([each.variance_factor for each in self.segments]))
        return self._intervals[name]

    def family(self, name: str | None = None) -> Family:
        """The family of all the tests. A metric that is not among those tested joins it as one more."""
        metrics, large = len({*self.tested, *filter(None, [name])}), int(self._large.sum())
        # Of two segments, each is the other's rest, so those tests are counted already.
        return Family(max(metrics * (large - 1) + int(self._judged.sum()) * (large > 2), 1), self.level)

    def against_the_rest(self, name: str, weights: Array) -> tuple[Array, Array]:
        """The sign of each segment's gap to the weighted mean of the others, or 0 within chance; and its p-value.

        A broken segment drags that mean along, which would make all the others look better. So those on the side
        of the clearest gap are set aside, and the others are tested again without them.
        """
        own, family = self.intervals(name), self.family()
        weights = weights * np.isfinite(own.reaches.down + own.reaches.up)
        signs, p_values = np.zeros(len(weights), int), np.full(len(weights), nan)
        while len(left := weights.nonzero()[0]) > 1:
            rest = pooled_rest(own, weights).take(left)
            p_values[left] = found = family.p_adjusted(own.take(left), rest)
            if not (differs := found < 1 - self.level).any():
                break
            side = np.sign(own.reaches.value[left] - rest.reaches.value)
            if len(left) > 2:
                # P-values tie at the smallest that a float can hold, and then the size of the gap decides.
                clarity = np.lexsort((-abs(own.reaches.value[left] - rest.reaches.value), found))
                differs &= side == side[clarity[0]]
            signs[left[differs]], weights[left[differs]] = side[differs], 0
        if len(left) == 1 and p_values[left[0]] < 1 - self.level:
            p_values[left] = nan  # it stood out only against segments that have been set aside
        return signs, p_values

    def largest(self) -> int:
        """The default reference. Of equally large segments, it is one that is like the rest."""
        ranks = [(NO_VALUE not in each.by.values(), each.rows, each.differs is None) for each in self.segments]
        return ranks.index(max(ranks))

    def beyond_chance(self, name: str, reference: int) -> Array:
        """A mask of the segments whose gap to the reference is beyond chance. It is far quicker than `gaps`."""
        own = self.intervals(name)
        differs = self.family(name).excess(own, own.take(reference)) > 0
        return np.asarray(differs & self._large & self._large[reference])

    def gaps(self, name: str, reference: int) -> list[Gap]:
        """Each segment's gap to the reference. The reference's own is 0."""
        if (name, reference) not in self._gaps:
            self._gaps[name, reference] = self._find_gaps(name, reference)
        return self._gaps[name, reference]

    @np.errstate(all="ignore")
    def _find_gaps(self, name: str, reference: int) -> list[Gap]:
        family, own, about = self.family(name), self.intervals(name), self.about[name]
        testable = self._large & self._large[reference]
        value, down, up = family.reaches(own)
        reaches = Reaches(value, np.where(testable, down, nan), np.where(testable, up, nan))
        gaps, ratios = reaches.minus(reaches.take(reference)), reaches.over(reaches.take(reference))
        p_values = np.where(testable, family.p_adjusted(own, own.take([reference] * len(value))), nan)
        columns = zip(np.transpose(gaps).tolist(), np.transpose(ratios).tolist(), p_values.tolist(), strict=True)
        found = []
        for index, (segment, (gap, ratio, p_value)) in enumerate(zip(self.segments, columns, strict=True)):
            if index == reference:
                gap, ratio, p_value = [0 * gap[0]] * 3, [ratio[0]] * 3, nan
            reason = None
            if index != reference and isnan(gap[1]):
                reason = segment.on_new_rows(name).reason or self.segments[reference].on_new_rows(name).reason
                reason = reason or (None if testable[index] else messages.too_few_rows(rows=FEWEST_ROWS))
            sides = segment.on_new_rows(name), self.segments[reference].on_new_rows(name)
            verdict = verdict_of((gap[1] > 0) - (gap[2] < 0), about, *sides)
            quotient = _estimate(*ratio) if about.low >= 0 else Estimate(nan, reason=messages.no_ratio())
            found.append(Gap(name, segment.by, gap[0], gap[1], gap[2], quotient, p_value, verdict, reason))
        return found

    @np.errstate(all="ignore")
    def spread(self, name: str, reference: int | None, *, ratio: bool) -> Spread:
        """The largest gap between two segments, or their smallest `ratio`. One of the two may have to be a `reference`.

        That value is biased by chance, so its limits are not its own: they are the most extreme ones among the
        simultaneous intervals of all the signed gaps. Where the metric is undefined, it could be anything.
        """
        intervals = self.intervals(name)
        known = np.isfinite(intervals.reaches.value).nonzero()[0]
        if len(known) < 2 or (reference is not None and reference not in known):
            return Spread(Estimate(nan, reason=messages.undefined_in_a_segment()), {}, {})
        pairs = len(known) * (len(known) - 1) // 2 if reference is None else len(known) - 1
        value, down, up = Family(pairs, self.level).reaches(intervals)
        unmeasured = np.array([each.on_new_rows(name).reason is not None for each in self.segments])
        down, up = np.where(unmeasured, [value - intervals.low, intervals.high - value], [down, up])
        reaches = Reaches(value, down, up)
        lower, higher = (known[extremes(reaches.take(known), highest=side)] for side in (False, True))
        if reference is None:
            lower, higher = (each.ravel() for each in np.meshgrid(lower, higher))
        else:
            lower, higher = np.append(lower, [reference] * len(higher)), np.append([reference] * len(lower), higher)
        lower, higher = lower[lower != higher], higher[lower != higher]
        below, above = reaches.take(lower), reaches.take(higher)
        if ratio:
            values, lows, highs = below.over(above)
            values = np.where(below.value == above.value, 1, values)
            at, limits = values.argmin(), (lows.min(), np.minimum(highs.min(), 1))
        else:
            values, lows, highs = above.minus(below)
            at, limits = values.argmax(), (np.maximum(lows.max(), 0), highs.max())
        estimate = _estimate(*map(float, (values[at], *limits)))
        if unmeasured.any():
            anything = {"low": 0.0} if ratio else {"high": intervals.high - intervals.low}
            estimate = estimate._replace(**anything, reason=messages.undefined_in_a_segment())
        return Spread(estimate, self.segments[lower[at]].by, self.segments[higher[at]].by)


def verdict_of(sign: int, about: MetricInfo, own: Estimate, other: Estimate) -> GapVerdict:
    """The verdict on a gap of this sign between two estimates; 0 is one within chance."""
    if not sign:
        return "inconclusive"
    higher_is_better = about.higher_is_better if about.ideal is None else lie_below(about.ideal, own, other)
    if about.share_flagged or about.describes_data or higher_is_better is None:
        return "higher" if sign > 0 else "lower"
    return "better" if (sign > 0) == higher_is_better else "worse"


def lie_below(ideal: float, first: Estimate, second: Estimate) -> bool | None:
    """Whether two values lie below the ideal on average, so that the higher is nearer to it. None if unclear."""
    return True if first.high + second.high < 2 * ideal else False if first.low + second.low > 2 * ideal else None


def _estimate(value: float, low: float, high: float) -> Estimate:
    return Estimate(value, low, high, "none" if isnan(low) else METHOD)
