"""Curves, each a view of one table: what is flagged at each threshold."""

from math import inf
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.direction import negated
from fourfold.metrics import counting
from fourfold.metrics.kinds import CountMetric
from fourfold.summaries.confusion import Counts
from fourfold.summaries.hull import upper_hull
from fourfold.summaries.ranking import Ranking, ranking_of
from fourfold.summaries.score_counts import ScoreCounts
from fourfold.threads import BLOCK, map_blocks, parallel_map
from fourfold.types import Array

_ZERO = np.zeros(1)


class Curve(NamedTuple):
    """Points in order, each with the threshold that gives it. It unpacks as ``x, y, thresholds``.

    >>> import fourfold as ff
    >>> ff.roc_curve([0, 1], [0.2, 0.7]).thresholds
    array([inf, 0.7, 0.2])
    """

    x: Array
    y: Array
    thresholds: Array


class Sweep(NamedTuple):
    """The rows flagged at each threshold, from flagging nobody to flagging everybody."""

    thresholds: Array
    tp: Array
    fp: Array

    @property
    def counts(self) -> Counts:
        return Counts(self.tp, self.fp, self.tp[-1] - self.tp, self.fp[-1] - self.fp)

    @property
    def prevalence(self) -> float:
        return float(self.tp[-1] / (self.tp[-1] + self.fp[-1]))

    def negated(self) -> "Sweep":
        """The same counts for scores of the opposite sign, whose thresholds then rise."""
        return self._replace(thresholds=negated(self.thresholds))

    def take(self, rows: Array) -> "Sweep":
        return Sweep(self.thresholds[rows], self.tp[rows], self.fp[rows])

    def at_prevalence(self, prevalence: float) -> "Sweep":
        """The same rates in a population with this share of positives, of total mass 1."""
        positive, negative = class_weights(self.tp[-1], self.fp[-1], prevalence, 1)
        return Sweep(self.thresholds, self.tp * positive, self.fp * negative)

    def of(self, metric: CountMetric) -> Array:
        """Any count metric at every threshold."""
        values = np.empty(len(self.tp))

        def fill(rows: slice) -> None:
            tp, fp = self.tp[rows], self.fp[rows]
            values[rows] = metric.guarded(Counts(tp, fp, self.tp[-1] - tp, self.fp[-1] - fp))[0]

        with np.errstate(all="ignore"):
            map_blocks(fill, len(values), BLOCK // 2)
        return values

    def roc(self) -> Curve:
        with np.errstate(invalid="ignore"):
            return Curve(self.fp / self.fp[-1], self.tp / self.tp[-1], self.thresholds)

    def det(self) -> Curve:
        fpr, recall, thresholds = self.roc()
        return Curve(fpr, 1 - recall, thresholds)

    def gain(self) -> Curve:
        return Curve(self.of(counting.flag_rate), self.of(counting.recall), self.thresholds)

    # With nobody flagged there is no precision, so these two start at the second threshold.
    def precision_recall(self) -> Curve:
        return Curve(self.of(counting.recall)[1:], self.of(counting.precision)[1:], self.thresholds[1:])

    def lift(self) -> Curve:
        return Curve(self.of(counting.flag_rate)[1:], self.of(counting.lift)[1:], self.thresholds[1:])

    def hull(self) -> "Sweep":
        """The thresholds that are the cheapest at some price of a miss."""
        return self.take(upper_hull(self.fp, self.tp))


def class_weights(positives: Any, negatives: Any, prevalence: float, total: Any) -> tuple[Any, Any]:
    """The weights of a positive and of a negative that give this prevalence and this total mass."""
    return prevalence * total / positives, (1 - prevalence) * total / negatives


def sweep(ranking: Ranking) -> Sweep:
    """Count the rows flagged at every distinct score of a ranking."""
    if len(ranking.slabs) < 2:
        parts = ranking.map(lambda slab: _columns(slab.levels()))
        return Sweep(*map(np.concatenate, zip(_start(parts[0][0][0], parts[-1][0][-1]), *parts, strict=True)))
    # Each slab writes straight into the result, which can be many times the size of the input.
    starts = np.cumsum([1, *ranking.map(len)])
    first = _start(*ranking.score_range())
    swept = Sweep(*(np.empty(starts[-1], each.dtype) for each in first))

    def fill(index: int) -> None:
        for whole, start, own in zip(swept, first, _columns(ranking.slabs[index].levels()), strict=True):
            whole[:1], whole[starts[index] : starts[index + 1]] = start, own

    parallel_map(fill, range(len(ranking.slabs)))
    return swept


def sweep_of(levels: ScoreCounts) -> Sweep:
    return sweep(ranking_of(levels, len(levels)))


def _columns(levels: ScoreCounts) -> tuple[Array, Array, Array]:
    return levels.scores, levels.tp, levels.fp


def _start(*ends: Any) -> tuple[Array, Array, Array]:
    """The entry that flags nobody. Thresholds are float64, or Python integers where a float would round the `ends`."""
    rounded = any(isinstance(end, Integral) and abs(int(end)) > 2**53 for end in ends)
    return np.array([inf], object if rounded else float), _ZERO, _ZERO
