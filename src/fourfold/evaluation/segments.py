"""A model's results in each segment, worst first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from math import inf
from typing import Any

import numpy as np

from fourfold.decisions.prevalence import at_prevalence
from fourfold.evaluation.expected import expect
from fourfold.evaluation.findings import ByMetric, Segment
from fourfold.evaluation.job import Job
from fourfold.evaluation.plan import Plan
from fourfold.evaluation.tables import confusion_table, prevalence_of
from fourfold.inference.estimates import can_batch, estimate
from fourfold.inference.limits import two_sided
from fourfold.inference.testing import holm
from fourfold.metrics.kinds import RowMetric
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate
from fourfold.summaries.sizes import kish
from fourfold.summaries.summary import Summary

# A segment is too small to judge with fewer rows than this, or, of two classes, with fewer of either.
FEWEST_ROWS, FEWEST_OF_A_CLASS = 30, 10
_MOST_CLASSES_IN_A_TABLE = 30


def segment_results(plan: Plan, job: Job) -> list[Segment]:
    """Estimate the plan's metrics in each segment, and test its lead metric against the other segments'."""
    if not job.segments:
        return []
    confidence, sign = plan.settings.confidence, 1 if plan.lead.higher_is_better else -1
    segments, rows = zip(
        *job.map_segments(partial(_each_alone, plan), plan.summary, stacked=_can_stack(plan)), strict=True
    )
    leads = [segment.on_new_rows(plan.lead.name) for segment in segments]
    gaps, p_values = _against_the_rest(leads, np.array(rows), confidence.z)
    for key, segment, gap, p_value in zip(job.segments, segments, gaps, p_values, strict=True):
        segment.by, segment.p_adjusted = key, p_value
        segment.differs = ("better" if sign * gap > 0 else "worse") if p_value < 1 - confidence.level else None
    return sorted(segments, key=lambda segment: worst_first(segment.on_new_rows(plan.lead.name).value, plan.lead))


def worst_first(value: float, metric: Metric) -> float:
    """A key that sorts a metric's values from worst to best, with undefined ones last. Rounding breaks no tie."""
    return inf if value != value else round(value if metric.higher_is_better else -value, 12)


def _each_alone(plan: Plan, summaries: Sequence[Summary]) -> list[tuple[Segment, float]]:
    """Each segment's own results, and its effective number of rows: 0 if they are too few to judge."""
    results = estimate(plan.metrics, summaries, plan.settings.confidence, by_class=False)
    for metric in plan.metrics:
        if isinstance(metric, RowMetric) and metric.candidates:
            for result, own in zip(results, _cheapest(metric.candidates, summaries, plan), strict=True):
                result.metrics[metric.name] = own
    expected = expect(plan, summaries, [result.metrics for result in results])
    segments: list[Segment] = []
    rows, tabled = [], _is_tabled(plan)
    for summary in summaries:
        effective, small = _effective_rows(summary)
        tables = confusion_table(summary) if tabled else None
        facts = summary.count, prevalence_of(summary), small
        facts_of_each: Iterable[tuple[Any, ...]]
        if summary.stacked:
            facts_of_each = zip(
                *(each.tolist() for each in facts), repeat(None) if tables is None else tables, strict=False
            )
        else:
            facts_of_each = [(*facts[:2], bool(small), tables)]
        for count, prevalence, too_small, table in facts_of_each:
            result, on_new_rows = results[len(segments)], expected[len(segments)]
            notes = list(dict.fromkeys(result.notes))
            segments.append(
                Segment({}, count, prevalence, ByMetric(result.metrics), on_new_rows, table, notes, too_small)
            )
        rows += np.ravel(effective * ~small).tolist()
    return list(zip(segments, rows, strict=True))


def _cheapest(
    candidates: Callable[[Summary], list[Metric]], summaries: Sequence[Summary], plan: Plan
) -> Iterator[Estimate]:
    """The cost of each segment's own cheapest constant answer, which need not be that of all the rows."""
    for summary in summaries:
        costs = [
            [result.metrics[answer.name] for result in estimate([answer], [summary], plan.settings.confidence)]
            for answer in candidates(summary)
        ]
        yield from (min(options, key=float) for options in zip(*costs, strict=True))


def _effective_rows(summary: Summary) -> tuple[Any, Any]:
    """The effective number of rows, and whether they are too few to judge."""
    sizes = summary.sizes
    rows = kish(sizes.total, sizes.total_squares)
    small = (rows < FEWEST_ROWS - 1e-9) | summary.design.too_few_units(sizes)
    if summary.task == "binary":
        small |= np.minimum(*sizes.rows)[summary.entries(0)] < FEWEST_OF_A_CLASS - 1e-9
    return rows, small


def _is_tabled(plan: Plan) -> bool:
    """Whether each segment gets a confusion matrix."""
    of_labels = any(metric.needs == "labels" for metric in plan.metrics)
    return of_labels and len(plan.summary.classes.labels) <= _MOST_CLASSES_IN_A_TABLE


def _can_stack(plan: Plan) -> bool:
    """Whether many small segments can be estimated at once, in a `SegmentBatch`."""
    summary, settings = plan.summary, plan.settings
    restated = [at_prevalence(metric, settings.prevalence) or metric for metric in plan.metrics]
    return can_batch(restated, summary, settings.confidence)


def _against_the_rest(leads: Sequence[Estimate], rows: np.ndarray, z: float) -> tuple[list[float], list[float]]:
    """Each segment's gap to the others' mean, weighted by rows, and its p-value after Holm's correction.

    Standard errors come from the intervals, on the side that faces the others.
    """
    value, low, high = np.array([(lead.value, lead.low, lead.high) for lead in leads]).T
    judged = np.isfinite(high - low) & (rows > 0)
    weight = rows * judged
    totals, spreads = np.where(judged, weight * value, 0), np.where(judged, weight * (high - low) / 2, 0) ** 2
    others = weight.sum() - weight
    gap = value - (totals.sum() - totals) / others
    error = np.sqrt(np.where(gap > 0, value - low, high - value) ** 2 + (spreads.sum() - spreads) / others**2) / z
    scores = np.where(judged & (np.count_nonzero(judged) > 1), np.nan_to_num(gap / error), np.nan)
    return gap.tolist(), holm(list(map(two_sided, scores.tolist())))
