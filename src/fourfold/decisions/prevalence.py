"""Restating results for a population with another share of positives. Recall and FPR carry over."""

from dataclasses import replace
from typing import Any

import numpy as np

from fourfold.metrics.curves import class_weights
from fourfold.metrics.kinds import CountMetric, RankingMetric
from fourfold.metrics.metric import Metric
from fourfold.summaries.confusion import Counts
from fourfold.summaries.ranking import Ranking, Slab
from fourfold.summaries.score_counts import ScoreCounts, Totals, beside_levels


def restate(counts: Counts, prevalence: float | None) -> Counts:
    """Return the counts for the same number of rows, with this share of them positive."""
    if prevalence is None:
        return counts
    tp, fp, fn, tn = counts
    positive, negative = class_weights(tp + fn, fp + tn, prevalence, tp + fp + fn + tn)
    return Counts(tp * positive, fp * negative, fn * positive, tn * negative)


def count_metric_at(metric: CountMetric, prevalence: float | None) -> CountMetric:
    """The count metric with its formula applied to restated counts."""
    if prevalence is None or metric.prevalence_free:
        return metric

    def formula(*cells: Any, **arguments: float) -> Any:
        return metric.formula(*restate(Counts(*cells), prevalence), **arguments)

    return replace(metric, formula=formula, proportion=None, table=None, share_correct=False)


def at_prevalence(metric: Metric, prevalence: float | None) -> Metric | None:
    """The metric as it would be in that population; None if it cannot be restated."""
    if isinstance(metric, CountMetric):
        return None if metric.average else count_metric_at(metric, prevalence)
    if not isinstance(metric, RankingMetric):
        return metric if prevalence is None and metric.needs != "labels" else None
    if prevalence is None or metric.prevalence_free:
        return metric

    def formula(ranking: Ranking, prevalence: float, **arguments: float) -> Any:
        return metric.formula(_Restated(ranking, prevalence), **arguments)

    return replace(
        metric,
        formula=formula,
        influence=None,
        cumulative_influence=None,
        arguments={**metric.arguments, "prevalence": prevalence},
    )


class _Restated(Ranking):
    """A ranking whose negatives weigh as much as it takes to give the prevalence."""

    __slots__ = ("original", "stretch")

    def __init__(self, original: Ranking, prevalence: float) -> None:
        negatives = original.positives * (1 / prevalence - 1)
        super().__init__((), Totals(original.positives, negatives), original.rows)
        self.original, self.stretch = original, beside_levels(np.divide(negatives, original.negatives))

    def map(self, function: Any) -> list[Any]:
        stretch = self.stretch

        def stretched(slab: Slab) -> Any:
            levels = slab.levels()
            running = levels.tp, levels.fp * stretch
            return function(ScoreCounts(levels.score, levels.positives, levels.negatives * stretch, running=running))

        return self.original.map(stretched)
