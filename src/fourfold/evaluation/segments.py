"""A model's results in each segment, and what stands out among them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat
from math import inf
from typing import Any, Literal, NamedTuple

import numpy as np

import fourfold.messages as messages
from fourfold.decisions.prevalence import at_prevalence
from fourfold.errors import InputError
from fourfold.evaluation.expected import expect
from fourfold.evaluation.findings import ByMetric, MetricInfo, Segment
from fourfold.evaluation.gaps import FEWEST_ROWS, SegmentTests, lie_below
from fourfold.evaluation.job import Job
from fourfold.evaluation.naming import find_segment, ordering
from fourfold.evaluation.notes import segment_notes
from fourfold.evaluation.plan import Plan
from fourfold.evaluation.tables import confusion_table, prevalence_of
from fourfold.inference.estimates import can_batch, estimate
from fourfold.inference.grouped import MOST_DF
from fourfold.inference.shared_clusters import variance_factors
from fourfold.keywords import option
from fourfold.metrics import counting
from fourfold.metrics.kinds import RowMetric
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate, Note
from fourfold.summaries.sizes import kish
from fourfold.summaries.summary import Summary
from fourfold.types import Label
from fourfold.words import segment_name

# A segment of two classes is too small to judge with fewer of either than this.
FEWEST_OF_A_CLASS = 10
_MOST_CLASSES_IN_A_TABLE = 30
# What a decision depends on, besides the lead metric.
_OF_DECISIONS = (counting.recall, counting.fpr, counting.precision, counting.flag_rate)
# So many values in a column, with mostly small segments, suggest that it should be cut into bins.
_MANY_VALUES = 100


class SegmentResults(NamedTuple):
    """What a report holds about its segments, under the names that it has there."""

    groups: list[Segment]
    reference: dict[str, Label] | None = None
    tested: tuple[str, ...] = ()
    ordered_by: tuple[str, ...] = ()
    notes: Sequence[Note] = ()


def with_decision_metrics(plan: Plan, job: Job) -> Plan:
    """The plan with all that its segments are tested on, unless the user chose the metrics."""
    if job.segments and plan.settings.metrics is None and plan.summary.task == "binary" and plan.summary.has_labels:
        names = {metric.name for metric in plan.metrics}
        return replace(plan, metrics=[*plan.metrics, *(each for each in _OF_DECISIONS if each.name not in names)])
    return plan


def segment_results(plan: Plan, job: Job, about: Mapping[str, MetricInfo]) -> SegmentResults:
    """Estimate the plan's metrics in each segment, and test the segments against the reference and the rest."""
    settings, lead = plan.settings, plan.lead
    if not job.segments:
        if settings.reference is not None:
            raise InputError(f"{option('reference')} names a segment, and there are none. Add {option('by')}.")
        return SegmentResults([])
    named = None if settings.reference is None else find_segment(settings.reference, job.segments, option("reference"))
    segments, rows = zip(
        *job.map_segments(partial(_each_alone, plan), plan.summary, stacked=_can_stack(plan)), strict=True
    )
    tests = SegmentTests(segments, about, tested := _tested(plan), settings.confidence.level)
    for key, segment in zip(job.segments, segments, strict=True):
        segment.by = key
    _allow_for_shared_clusters(plan, job, tests, named)
    signs, p_values = tests.against_the_rest(lead.name, np.array(rows) * (not lead.untested))
    for segment, sign, p_value in zip(segments, signs.tolist(), p_values.tolist(), strict=True):
        segment.p_adjusted = p_value
        if sign:
            segment.differs = _side(sign, lead, segment, segments, rows)
    reference = tests.largest() if named is None else named
    groups = sorted(segments, key=lambda segment: worst_first(segment.on_new_rows(lead.name).value, lead))
    ordered_by, place = ordering(job.segments, settings.bins, job.source.categories)
    if ordered_by:
        groups = sorted(segments, key=lambda segment: place(segment.by))
    notes = [*segment_notes(lead.title, about[lead.name], groups), *_gap_notes(tests, reference)]
    notes += _tiny_notes(segments, ordered_by)
    return SegmentResults(groups, segments[reference].by, tested, ordered_by, notes)


def _side(
    sign: int, lead: Metric, segment: Segment, segments: Sequence[Segment], rows: Sequence[float]
) -> Literal["better", "worse"] | None:
    """Whether a segment that lies on this side of the rest is better or worse. None if its interval cannot tell."""
    higher_is_better: bool | None = lead.higher_is_better
    if lead.ideal is not None:
        others = [
            (each[lead.name].value, size) for each, size in zip(segments, rows, strict=True) if each is not segment
        ]
        values, sizes = np.array([each for each in others if each[0] == each[0]]).T
        rest = float(np.average(values, weights=sizes))
        higher_is_better = lie_below(lead.ideal, segment[lead.name], Estimate(rest, rest, rest))
    return None if higher_is_better is None else "better" if (sign > 0) == higher_is_better else "worse"


def _tested(plan: Plan) -> tuple[str, ...]:
    """The metrics that were asked for; else the lead and, where rows are flagged, those of that decision."""
    if plan.settings.metrics is not None:
        return tuple(metric.name for metric in plan.metrics if not metric.untested)
    deciding = [each.name for each in _OF_DECISIONS if plan.computes(each) and plan.summary.task != "multiclass"]
    return tuple(dict.fromkeys([plan.lead.name, *deciding]))


def _allow_for_shared_clusters(plan: Plan, job: Job, tests: SegmentTests, reference: int | None) -> None:
    summary = plan.summary
    if summary.design.rows_are_units or summary.design.grouping or plan.settings.confidence.interval == "none":
        return
    metrics = [metric for metric in plan.metrics if metric.name in tests.tested]
    anchor = tests.largest() if reference is None else reference
    factors = variance_factors(metrics, partial(job.sum_over_clusters, summary), len(job.segments), anchor)
    for segment, factor in zip(tests.segments, factors.round(9).tolist(), strict=True):
        segment.variance_factor = factor


def _gap_notes(tests: SegmentTests, reference: int) -> Iterator[Note]:
    differing = {name: tests.beyond_chance(name, reference) for name in tests.tested}
    if metrics := [tests.about[name].asked_as or name for name, each in differing.items() if each.any()]:
        keys = [tests.segments[index].by for index in np.any(list(differing.values()), 0).nonzero()[0]]
        names = list(map(segment_name, keys))
        yield messages.segment_gap(metrics=metrics, reference=segment_name(tests.segments[reference].by), names=names)


def _tiny_notes(segments: Sequence[Segment], ordered_by: Sequence[str]) -> Iterator[Note]:
    if len(segments) >= _MANY_VALUES and 2 * sum(segment.too_small for segment in segments) > len(segments):
        for column in (column for column in segments[0].by if column not in ordered_by):
            if (values := len({segment.by[column] for segment in segments})) >= _MANY_VALUES:
                yield messages.tiny_segments(column=column, values=values)


def worst_first(value: float, metric: Metric) -> float:
    """A key that sorts a metric's values from worst to best, with undefined ones last. Rounding breaks no tie."""
    return inf if value != value else round(metric.compared(value) * (1 if metric.higher_is_better else -1), 12)


def _each_alone(plan: Plan, summaries: Sequence[Summary]) -> list[tuple[Segment, float]]:
    """Each segment's own results, and its effective number of rows: 0 if they are too few to judge."""
    results = estimate(plan.metrics, summaries, plan.settings.confidence, by_class=False)
    for metric in plan.metrics:
        if isinstance(metric, RowMetric) and metric.candidates:
            for result, own in zip(results, _cheapest(metric.candidates, summaries, plan), strict=True):
                result.metrics[metric.name] = own
    expected = expect(plan, summaries, [result.metrics for result in results])
    segments: list[Segment] = []
    rows: list[float] = []
    tabled = _is_tabled(plan)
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
        if summary.design.terms:
            for segment, df in zip(segments[len(rows) :], np.ravel(_least_df(summary)).tolist(), strict=True):
                segment.df = df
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


def _least_df(summary: Summary) -> Any:
    """The degrees of freedom of a metric that rests on the smaller of two classes, or on all of many."""
    design, sizes = summary.design, summary.sizes
    units = design.units(sizes)
    if summary.task == "binary":
        smaller = np.minimum(*sizes.units)[summary.entries(0)]
        units = np.where(smaller > 0, smaller, units)
    df = design.df(units, sizes)
    if design.grouping and design.grouping.over == "folds":
        df = np.minimum(df, np.full(np.shape(units), min(design.grouping.groups - 1, MOST_DF)))
    # Rounded, so that the order in which weights were added up does not show.
    return np.round(df, 6)


def _is_tabled(plan: Plan) -> bool:
    """Whether each segment gets a confusion matrix."""
    of_labels = any(metric.needs == "labels" for metric in plan.metrics)
    return of_labels and len(plan.summary.classes.labels) <= _MOST_CLASSES_IN_A_TABLE


def _can_stack(plan: Plan) -> bool:
    """Whether many small segments can be estimated at once, in a `SegmentBatch`."""
    summary, settings = plan.summary, plan.settings
    restated = [at_prevalence(metric, settings.prevalence) or metric for metric in plan.metrics]
    return can_batch(restated, summary, settings.confidence)
