"""Curves, each a view of one table: what is flagged at each threshold."""

from math import frexp, inf
from typing import NamedTuple

import numpy as np

from fourfold.metrics import counting
from fourfold.metrics.hull import upper_hull
from fourfold.metrics.kinds import CountMetric
from fourfold.summaries.confusion import Counts
from fourfold.summaries.levels import Levels
from fourfold.summaries.ranking import Ranking, Slab
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array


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
    """The rows flagged at each threshold, highest first. The first threshold flags nobody."""

    thresholds: Array
    tp: Array
    fp: Array

    @property
    def counts(self) -> Counts:
        return Counts(self.tp, self.fp, self.tp[-1] - self.tp, self.fp[-1] - self.fp)

    @property
    def prevalence(self) -> float:
        return float(self.tp[-1] / (self.tp[-1] + self.fp[-1]))

    def take(self, rows: Array) -> "Sweep":
        return Sweep(self.thresholds[rows], self.tp[rows], self.fp[rows])

    def at_prevalence(self, prevalence: float) -> "Sweep":
        """The same rates in a population with this share of positives, of total mass 1."""
        return Sweep(self.thresholds, self.tp * (prevalence / self.tp[-1]), self.fp * ((1 - prevalence) / self.fp[-1]))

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
        # Scaling by a power of two is exact, and keeps products of huge weights finite.
        return self.take(upper_hull(*(np.ldexp(each, -frexp(each[-1])[1]) for each in (self.fp, self.tp))))


def sweep(ranking: Ranking) -> Sweep:
    """Every distinct score of a ranking."""

    def of(slab: Slab) -> tuple[Array, Array, Array]:
        levels = slab.levels()
        return levels.scores, levels.tp, levels.fp

    return _joined(*zip(*ranking.map(of), strict=True))


def sweep_of(levels: Levels) -> Sweep:
    return _joined((levels.scores,), (levels.tp,), (levels.fp,))


def _joined(scores: tuple[Array, ...], tp: tuple[Array, ...], fp: tuple[Array, ...]) -> Sweep:
    """Thresholds are float64, or Python integers where a float would round them."""
    rounded = scores[0].dtype.kind != "f" and max(int(scores[0][0]), -int(scores[-1][-1])) > 2**53
    return Sweep(
        np.concatenate([[inf], *scores], dtype=object if rounded else float),
        np.concatenate([[0], *tp], dtype=float),
        np.concatenate([[0], *fp], dtype=float),
    )
