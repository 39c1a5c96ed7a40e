"""From metrics and summaries to estimates, by the interval that the user asked for."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate, chain, groupby
from math import isfinite, isnan, nan
from typing import Any, NamedTuple, TypeVar

import numpy as np

import fourfold.messages as messages
from fourfold.inference import grouped
from fourfold.inference.cells import Cells, cells_of, count_limits, gradient, proportion_limits, stack_cells
from fourfold.inference.fitting import RowCache, fit, has_delong, is_resampled, measure
from fourfold.inference.influence import bessel
from fourfold.inference.limits import Uncertainty, normal_quantile, side_by_side
from fourfold.inference.resampling import replicate, smallest_for
from fourfold.inputs.rows import Grouping
from fourfold.metrics.calibration import CalibrationMetric
from fourfold.metrics.grouped import group_values
from fourfold.metrics.kinds import CountMetric, RankingMetric, RowMetric
from fourfold.metrics.metric import Measured, Metric
from fourfold.results import Estimate, Note
from fourfold.summaries.batched import SegmentBatch
from fourfold.summaries.confusion import Counts
from fourfold.summaries.summary import Capability, PerRow, Summary
from fourfold.threads import BLOCK, parallel_map
from fourfold.types import Array

Result = TypeVar("Result")
INTERVALS = ("auto", "wilson", "exact", "delong", "bootstrap", "none")


class Confidence(NamedTuple):
    """How intervals are to be made."""

    level: float = 0.95
    interval: str = "auto"
    resamples: int = 2000
    seed: int = 0

    @property
    def z(self) -> float:
        return normal_quantile(self.level)

    def for_pooled(self, grouping: Grouping) -> "Confidence":
        """How to treat all rows together. A mean within groups makes no use of their interval."""
        return self._replace(interval="none") if grouping.over == "groups" else self


class Estimated(NamedTuple):
    """One summary's estimates by metric, each class's by metric, and what a reader must be told."""

    metrics: dict[str, Estimate]
    classes: dict[str, list[Estimate]]
    notes: list[Note]


def estimate(
    metrics: Sequence[Metric], summaries: Sequence[Summary], confidence: Confidence, *, by_class: bool = True
) -> list[Estimated]:
    """Estimate the metrics on each summary, or on each segment stacked in it, all in one call of each formula."""
    if summaries[0].has_abstentions and any(metric.counting for metric in metrics):
        return _with_abstentions(metrics, summaries, confidence, by_class)
    if (grouping := summaries[0].design.grouping) is None:
        return _of_rows(metrics, summaries, confidence, by_class)
    pooled = _of_rows(metrics, summaries, confidence.for_pooled(grouping), by_class)
    return [_averaged(metrics, *each, confidence) for each in zip(summaries, pooled, strict=True)]


def _with_abstentions(
    metrics: Sequence[Metric], summaries: Sequence[Summary], confidence: Confidence, by_class: bool
) -> list[Estimated]:
    """Estimate together the metrics that count abstentions alike. "No answer" is not listed among the classes."""
    found, classes = [], len(summaries[0].classes.labels)
    for counting in dict.fromkeys(metric.counting for metric in metrics):
        alike = [metric for metric in metrics if metric.counting == counting]
        found.append(estimate(alike, list(map(alike[0].answers_in, summaries)), confidence, by_class=by_class))
    names, results = [metric.name for metric in metrics], []
    for parts in zip(*found, strict=True):
        whole, each = ChainMap(*(part.metrics for part in parts)), ChainMap(*(part.classes for part in parts))
        by_name = {name: each[name][:classes] for name in names if name in each}
        notes = [note for part in parts for note in part.notes]
        results.append(Estimated({name: whole[name] for name in names}, by_name, notes))
    return results


def _averaged(metrics: Sequence[Metric], summary: Summary, pooled: Estimated, confidence: Confidence) -> Estimated:
    """Turn the estimates on all of a summary's rows together into means over its groups."""
    result = Estimated({}, {}, list(pooled.notes))
    for metric in metrics:
        found, own = group_values(metric, summary), pooled.metrics[metric.name]
        result.notes.extend(found.notes(metric) if own.value == own.value else ())
        (mean,) = _means(metric, summary, found.usable[0], [own], confidence)
        result.metrics[metric.name] = mean
        if metric.name in pooled.classes and (found.too_small or found.classes is not None):
            classes = pooled.classes[metric.name]
            result.classes[metric.name] = _means(metric, summary, found.usable[1], classes, confidence)
    return result


def _means(
    metric: Metric, summary: Summary, values: Array | None, pooled: Sequence[Estimate], confidence: Confidence
) -> list[Estimate]:
    """The mean of each column of the groups' values, given the estimate of each on the rows together."""
    value, low, high = np.array([(each.value, each.low, each.high) for each in pooled]).T
    mean, *limits = grouped.mean_with_limits(metric, summary, values, (value, low, high), confidence.z)
    means = as_estimates(metric, mean, *(_NO_LIMITS if confidence.interval == "none" else limits))
    # A reason why the rows give no interval, or a value of 0, holds for the groups too.
    return [
        own
        if not (rows.reason and isfinite(rows.value) and isfinite(own.value))
        else Estimate(own.value, reason=rows.reason)
        if isnan(rows.low)
        else own._replace(reason=rows.reason)
        for own, rows in zip(means, pooled, strict=True)
    ]


def _of_rows(
    metrics: Sequence[Metric], summaries: Sequence[Summary], confidence: Confidence, by_class: bool
) -> list[Estimated]:
    binary, cells = summaries[0].task == "binary", None
    for summary in summaries if not binary and confidence.interval != "none" else ():
        summary.wants_influences = True
    if any(isinstance(metric, CountMetric) for metric in metrics) and (binary or by_class):
        cells = stack_cells([cells_of(summary) for summary in summaries]) if binary else cells_of(summaries[0])
    starts = [0, *accumulate(summary.stacked or 1 for summary in summaries)]
    notes: list[list[Note]] = [[] for _ in range(starts[-1])]
    found: dict[str, list[Estimate] | _Unsolved] = {}
    measured: dict[str, list[Measured]] = {}
    counted = [each for each in metrics if isinstance(each, CountMetric)]
    plain = [each for each in counted if binary and each.average is None]
    for name, (estimates, together) in _by_cells(plain, cells, confidence).items():
        found[name], measured[name] = estimates, [together]
    of_classes = {}
    for metric in (each for each in metrics if each.name not in found):
        measured[metric.name] = _of_each(partial(measure, metric), summaries)
        found[metric.name], classes = _by_fit(metric, summaries, measured[metric.name], confidence)
        if by_class and metric.class_values(summaries[0], measured[metric.name][0].each) is not None:
            of_classes[metric.name] = classes
    for name, (classes, _) in _by_cells(
        [each for each in counted if each.name in of_classes], cells, confidence
    ).items():
        of_classes[name] = classes
    columns = _solved({metric.name: found[metric.name] for metric in metrics}, confidence.z)
    for metric in metrics:
        estimates = columns[metric.name]
        for start, summary, own in zip(starts, summaries, measured[metric.name], strict=False):
            for index, note in metric.explain_each(summary, own):
                notes[start + index].append(note)
                if note.code == "zero_division" and own.weights is None:
                    estimates[start + index] = estimates[start + index]._replace(reason=messages.set_to_zero())
    by_entry = zip(zip(*columns.values(), strict=True), notes, strict=True)
    results = [Estimated(dict(zip(columns, own, strict=True)), of_classes, told) for own, told in by_entry]
    if confidence.interval == "bootstrap":
        for result, summary in zip(results, summaries, strict=True):
            _bootstrap(metrics, summary, result, confidence)
    return results


def _by_cells(
    metrics: Sequence[CountMetric], cells: Cells | None, confidence: Confidence
) -> dict[str, tuple[list[Estimate], Measured]]:
    """`estimate_counts`, by each metric's name."""
    found = estimate_counts(metrics, cells, confidence) if cells and metrics else []
    return {metric.name: own for metric, own in zip(metrics, found, strict=False)}


def uncertainty_of(metric: Metric, summaries: Sequence[Summary], seed: int = 0) -> Uncertainty:
    """A metric's standard error and its limits at any level, with an entry for each summary or stacked segment."""
    summaries = list(map(metric.answers_in, summaries))
    if summaries[0].design.grouping is None:
        return _uncertainty_of_rows(metric, summaries, seed)
    return side_by_side(
        [
            grouped.of_mean(
                metric,
                each,
                group_values(metric, each).usable[0],
                _uncertainty_of_rows(metric, [each], seed),
                Confidence().z,
            )._replace(low=metric.low, high=metric.high)
            for each in summaries
        ]
    )


def _uncertainty_of_rows(metric: Metric, summaries: Sequence[Summary], seed: int) -> Uncertainty:
    if isinstance(metric, CountMetric) and metric.average is None and summaries[0].task == "binary":
        return stack_cells([cells_of(each) for each in summaries]).uncertainty(
            metric.for_choosing, metric.low, metric.high
        )
    fits = _of_each(partial(fit, metric, seed=seed), summaries)
    return side_by_side([each.uncertainty for each in fits])


def influence_by_unit(metric: Metric, summary: Summary, seed: int = 0, cache: RowCache | None = None) -> PerRow:
    """Each independent unit's influence on a metric. The squares add up to its variance.

    Models on the same rows have theirs in the same order, so the dot product of two is their covariance. A metric
    without an influence function gives the deviations of its bootstrap replicates, which line up likewise.
    """
    summary = metric.answers_in(summary)
    if isinstance(metric, CountMetric) and metric.average is None and summary.task == "binary":
        slopes = gradient(metric.for_choosing, np.array(summary.counts))
        slopes *= 1 if summary.design.rows_are_units else np.sqrt(bessel(summary.design.units(summary.sizes)))
        return summary.by_row(lambda part: part.design.sum_by_unit(slopes.take(part.cell), part.rows))
    if (found := fit(metric, summary, seed, paired=True)).influence is None:
        return found.replicates
    summary, cache = metric.view(summary), cache or RowCache()
    return summary.by_row(lambda part, own: part.design.sum_by_unit(own, part.rows), cache.influence(summary, found))


def capabilities_needed(
    metric: Metric, confidence: Confidence, *, binary: bool, row_by_row: bool = False
) -> set[Capability]:
    """What a summary must support to give this metric with its interval.

    `row_by_row` says that models are compared on rows that cannot be dealt into random groups.
    """
    needed = {Capability.ROW_RESAMPLING} if confidence.interval == "bootstrap" else set()
    flattens = isinstance(metric, RankingMetric) and metric.average == "micro" and not binary
    if metric.average:
        needed.add(Capability.FLATTENING if flattens else Capability.OTHER_VIEWS)
    if isinstance(metric, RankingMetric) and is_resampled(metric) and confidence.interval != "none":
        needed.add(Capability.GRID_RESAMPLING if flattens or (binary and not row_by_row) else Capability.ROW_RESAMPLING)
    elif not isinstance(metric, CountMetric | RowMetric | RankingMetric):
        needed.add(Capability.GRID_RESAMPLING)
    return needed


def can_batch(metrics: Sequence[Metric], summary: Summary, confidence: Confidence) -> bool:
    """Whether a `SegmentBatch` of this summary's segments can give all these estimates."""
    if summary.task != "binary" or not summary.design.rows_are_units or summary.design.grouping is not None:
        return False
    if summary.has_abstentions:
        return False
    strictest = confidence._replace(interval="auto") if confidence.interval == "none" else confidence
    return all(capabilities_needed(metric, strictest, binary=True) <= SegmentBatch.supports for metric in metrics)


def _of_each(function: Callable[[Summary], Result], summaries: Sequence[Summary]) -> list[Result]:
    """On threads, where there are many summaries of some size. A few large ones use the threads themselves."""
    rows = summaries[len(summaries) // 2].size
    return parallel_map(function, summaries, rows * (rows <= 2 * BLOCK))


def estimate_counts(
    metrics: Sequence[CountMetric], cells: Cells, confidence: Confidence
) -> list[tuple[list[Estimate], Measured]]:
    """For each metric, an estimate for each entry along the cells' second axis, and their values as measured."""
    counts = Counts(*cells.each)
    measured = [Measured(*metric.guarded(counts)) for metric in metrics]
    values, limits = np.array([own.value for own in measured], float).reshape(len(metrics), -1), _NO_LIMITS
    if confidence.interval != "none":
        limits = count_limits(metrics, cells, confidence.z, confidence.interval)
    return list(zip(_table_of_estimates(metrics, values, *limits), measured, strict=True))


_NO_LIMITS: tuple[Any, Any, Any] = (nan, nan, "none")


def as_estimates(metric: Metric, values: Array, low: Any, high: Any, method: Any) -> list[Estimate]:
    """An estimate for each of the values. The limits and the method may be one for all."""
    return _table_of_estimates([metric], values[None], low, high, method)[0]


def _table_of_estimates(
    metrics: Sequence[Metric], values: Array, low: Any, high: Any, method: Any
) -> list[list[Estimate]]:
    """The same for a line of values for each metric.

    Intervals stay within the metric's range and hold the value. A value that is not finite has a reason.
    """
    low, high = np.minimum(low, values), np.maximum(high, values)
    if not (isinstance(method, str) and method == "none"):  # a limit that cannot be found is the range's own
        ranges = np.array([(each.low, each.high) for each in metrics])
        low, high = np.fmax(low, ranges[:, :1]), np.fmin(high, ranges[:, 1:])
    methods = np.empty(values.shape, object)
    methods[...] = method
    lines = zip(values.tolist(), low.tolist(), high.tolist(), methods.tolist(), strict=True)
    table = [list(map(Estimate, *line)) for line in lines]
    for at, index in zip(*(~np.isfinite(values)).nonzero(), strict=True):
        if isnan((found := table[at][index]).value):
            table[at][index] = Estimate(nan, reason=metrics[at].why_undefined)
        else:
            table[at][index] = found._replace(reason=messages.infinite())
    return table


class _Unsolved(NamedTuple):
    """A metric's uncertainty on each summary, whose limits are still to be found. Those `too_biased` get none."""

    metric: Metric
    parts: list[Uncertainty]
    method: str
    too_biased: list[int]


def _solved(found: Mapping[str, list[Estimate] | _Unsolved], z: float) -> dict[str, list[Estimate]]:
    """Find the limits of all the unsolved metrics in one go, which takes hardly longer than those of one."""
    unsolved, solved = [each for each in found.values() if isinstance(each, _Unsolved)], {}
    if unsolved:
        metrics, parts, methods, too_biased = zip(*unsolved, strict=True)
        together = side_by_side(list(chain(*parts)))
        values, low, high = np.array([together.value, *together.limits(z)]).reshape(3, len(metrics), -1)
        table = _table_of_estimates(metrics, values, low, high, np.array(methods, object)[:, None])
        for metric, estimates, indexes in zip(metrics, table, too_biased, strict=True):
            solved[metric.name] = _without_limits(estimates, indexes)
    return {name: solved[name] if isinstance(each, _Unsolved) else each for name, each in found.items()}


def _without_limits(estimates: list[Estimate], too_biased: Sequence[int]) -> list[Estimate]:
    for index in too_biased:
        estimates[index] = Estimate(estimates[index].value, reason=messages.too_biased())
    return estimates


def _by_fit(
    metric: Metric, summaries: Sequence[Summary], measured: Sequence[Measured], confidence: Confidence
) -> tuple[list[Estimate] | _Unsolved, list[Estimate]]:
    """Each summary's estimate, and those of the first one's classes if it is a ranking."""
    if confidence.interval == "none":
        each = measured[0].each
        by_class = [] if each is None else as_estimates(metric, each, *_NO_LIMITS)
        return as_estimates(metric, _values(measured), *_NO_LIMITS), by_class
    z = confidence.z
    if _is_proportion(metric, summaries[0]):
        values, rows = _values(measured), np.hstack([summary.count for summary in summaries], dtype=float)
        limits = proportion_limits(np.rint(values * rows), rows, z, confidence.interval)
        return as_estimates(metric, values, *limits), []
    fits = _of_each(partial(fit, metric, seed=confidence.seed), summaries)
    delong = confidence.interval == "delong" and has_delong(metric)
    too_biased = [index for index, one in enumerate(fits) if one.too_biased(one.uncertainty)]
    own = _Unsolved(metric, [one.uncertainty for one in fits], "delong" if delong else fits[0].method, too_biased)
    by_class = []
    if (classes := fits[0].classes) is not None:
        by_class = as_estimates(metric, classes.value, *(classes.wald(z) if delong else classes.limits(z)), own.method)
    if not delong:
        return own, by_class
    together = side_by_side(own.parts)
    return _without_limits(as_estimates(metric, together.value, *together.wald(z), own.method), too_biased), by_class


def _values(measured: Sequence[Measured]) -> Array:
    return np.hstack([one.value for one in measured], dtype=float)


def _is_proportion(metric: Metric, summary: Summary) -> bool:
    """Whether the value is a plain share of independent rows."""
    if isinstance(metric, CountMetric):
        return summary.design.is_simple and metric.has_table(summary) and metric.proportion is not None
    return summary.design.is_simple and metric.share_correct


def _bootstrap(metrics: Sequence[Metric], summary: Summary, result: Estimated, confidence: Confidence) -> None:
    """Put percentile intervals in place of the default ones."""

    def reads(metric: Metric) -> int:
        return 2 if isinstance(metric, RowMetric | CalibrationMetric) else int(isinstance(metric, RankingMetric))

    undefined = {}
    for _, group in groupby(sorted(metrics, key=reads), reads):
        alike = list(group)
        pooled = smallest_for(alike[0], summary, whole=True)
        for metric, (values, each) in zip(alike, replicate(alike, pooled, *confidence[2:]), strict=True):
            own = result.metrics[metric.name]
            result.metrics[metric.name] = percentile(own, values, confidence.level)
            if own.value == own.value and (lost := int(np.isnan(values).sum())):
                undefined[metric.name] = lost
            if each is not None and metric.name in result.classes:
                by_class = zip(result.classes[metric.name], each.T, strict=True)
                result.classes[metric.name] = [percentile(*pair, confidence.level) for pair in by_class]
    if undefined:
        result.notes.append(messages.undefined_replicates(resamples=confidence.resamples, undefined=undefined))


def percentile(default: Estimate, replicates: Array, level: float) -> Estimate:
    """The default interval stays where replicates do not vary: a sample without errors shows no uncertainty."""
    defined = replicates[~np.isnan(replicates)]
    if default.value != default.value or not len(defined):
        return default
    low, high = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf").tolist()
    if not high - low > 1e-12:
        return default
    return default._replace(low=min(low, default.value), high=max(high, default.value), method="bootstrap")
