"""From metrics and summaries to estimates, by the interval that the user asked for."""

from collections.abc import Sequence
from itertools import groupby
from math import nan
from typing import Any, NamedTuple

import numpy as np

from fourfold.inference.cells import Cells, cells_of, count_limits, proportion_limits, stack_cells
from fourfold.inference.limits import normal_quantile
from fourfold.inference.resampling import replicate, smallest_for
from fourfold.inference.spread import Spread, fit
from fourfold.metrics.kinds import CountMetric, RankingMetric, RowMetric
from fourfold.metrics.losses import subset_accuracy
from fourfold.metrics.metric import Measured, Metric
from fourfold.results import Estimate, Note
from fourfold.summaries.confusion import Counts
from fourfold.summaries.summary import Summary
from fourfold.types import Array

INTERVALS = ("auto", "wilson", "exact", "delong", "bootstrap", "none")
_SET_TO_ZERO = "set to 0: the predictions leave its denominator empty"


class Confidence(NamedTuple):
    """How intervals are to be made."""

    level: float = 0.95
    interval: str = "auto"
    resamples: int = 2000
    seed: int = 0

    @property
    def z(self) -> float:
        return normal_quantile(self.level)


class Estimated(NamedTuple):
    """One summary's estimates by metric, each class's by metric, and what a reader must be told."""

    metrics: dict[str, Estimate]
    classes: dict[str, list[Estimate]]
    notes: list[Note]


def estimate(
    metrics: Sequence[Metric], summaries: Sequence[Summary], confidence: Confidence, *, by_class: bool = True
) -> list[Estimated]:
    """The summaries, such as those of segments, go through each interval formula together."""
    results = [Estimated({}, {}, []) for _ in summaries]
    binary, cells = summaries[0].task == "binary", None
    if any(isinstance(metric, CountMetric) for metric in metrics) and (binary or by_class):
        cells = stack_cells([cells_of(summary) for summary in summaries]) if binary else cells_of(summaries[0])
    for metric in metrics:
        if binary and cells is not None and isinstance(metric, CountMetric) and metric.average is None:
            estimates, abstained = estimate_cells(metric, cells, confidence)
            measured = [Measured(each.value, flag) for each, flag in zip(estimates, abstained, strict=True)]
        else:
            measured = [metric.measure(summary) for summary in summaries]
            estimates, classes = _by_spread(metric, summaries, measured, confidence)
            if by_class and metric.class_values(summaries[0], measured[0].each) is not None:
                if isinstance(metric, CountMetric) and cells is not None:
                    classes = estimate_cells(metric, cells, confidence)[0]
                results[0].classes[metric.name] = classes
        for result, summary, each, measurement in zip(results, summaries, estimates, measured, strict=True):
            set_to_zero = measurement.weights is None and measurement.abstained
            result.metrics[metric.name] = each._replace(reason=_SET_TO_ZERO) if set_to_zero else each
            result.notes.extend(metric.explain(summary, measurement))
    if confidence.interval == "bootstrap":
        for result, summary in zip(results, summaries, strict=True):
            _bootstrap(metrics, summary, result, confidence)
    return results


def estimate_cells(metric: CountMetric, cells: Cells, confidence: Confidence) -> tuple[list[Estimate], list[bool]]:
    """An estimate for each entry along the cells' second axis, and whether the model abstained there."""
    values, abstained = metric.guarded(Counts(*cells.mass))
    limits = _NO_LIMITS
    if confidence.interval != "none":
        limits = count_limits(metric, values, cells, confidence.z, confidence.interval)
    return as_estimates(metric, values, *limits), np.broadcast_to(abstained, values.shape).tolist()


_NO_LIMITS: tuple[Any, Any, Any] = (nan, nan, "none")


def as_estimates(metric: Metric, values: Array, low: Any, high: Any, method: Any) -> list[Estimate]:
    """Intervals stay within the metric's range and hold the value; a value that is not finite has a reason."""
    low, high = np.minimum(low, values), np.maximum(high, values)
    if not (isinstance(method, str) and method == "none"):  # a limit that cannot be found is the range's own
        low, high = np.fmax(low, metric.low), np.fmin(high, metric.high)
    methods = [method] * len(values) if isinstance(method, str) else np.broadcast_to(method, values.shape).tolist()
    estimates = list(map(Estimate, values.tolist(), low.tolist(), high.tolist(), methods))
    for index in (~np.isfinite(values)).nonzero()[0]:
        if np.isnan(values[index]):
            estimates[index] = Estimate(nan, reason=metric.why_undefined())
        else:
            estimates[index] = estimates[index]._replace(reason="infinite: its denominator is 0")
    return estimates


def _by_spread(
    metric: Metric, summaries: Sequence[Summary], measured: Sequence[Measured], confidence: Confidence
) -> tuple[list[Estimate], list[Estimate]]:
    """Each summary's estimate, and those of the first one's classes if it is a ranking."""
    values, each, z = np.array([one.value for one in measured], float), measured[0].each, confidence.z
    if confidence.interval == "none":
        return as_estimates(metric, values, *_NO_LIMITS), [] if each is None else as_estimates(
            metric, each, *_NO_LIMITS
        )
    if _is_proportion(metric, summaries[0]):
        rows = np.array([summary.count for summary in summaries], float)
        return as_estimates(
            metric, values, *proportion_limits(np.rint(values * rows), rows, z, confidence.interval)
        ), []
    fits = [fit(metric, summary, one, confidence.seed) for summary, one in zip(summaries, measured, strict=True)]

    def of(spread: Spread) -> list[Estimate]:
        if confidence.interval == "delong" and fits[0].method == "delong-wilson":
            return as_estimates(metric, spread.value, *spread.wald(z), "delong")
        return as_estimates(metric, spread.value, *spread.limits(z), fits[0].method)

    classes = fits[0].classes
    return of(Spread._make(np.array([one.spread for one in fits], float).T)), [] if classes is None else of(classes)


def _is_proportion(metric: Metric, summary: Summary) -> bool:
    """Whether the value is a plain share of independent rows."""
    if summary.weighted or summary.clustered:
        return False
    if isinstance(metric, CountMetric):
        return metric.has_table(summary) and metric.proportion is not None
    return metric.formula is subset_accuracy.formula


def _bootstrap(metrics: Sequence[Metric], summary: Summary, result: Estimated, confidence: Confidence) -> None:
    """Put percentile intervals in place of the default ones."""

    def reads(metric: Metric) -> int:
        return 2 if isinstance(metric, RowMetric) else int(isinstance(metric, RankingMetric))

    undefined = {}
    for _, group in groupby(sorted(metrics, key=reads), reads):
        alike = list(group)
        pooled = smallest_for(alike[0], summary, whole=True)
        for metric, (values, each) in zip(alike, replicate(alike, pooled, *confidence[2:]), strict=True):
            own = result.metrics[metric.name]
            result.metrics[metric.name] = percentile(own, values, confidence.level)
            if own.value == own.value and (lost := np.count_nonzero(np.isnan(values))):
                undefined[metric.name] = lost
            if each is not None and metric.name in result.classes:
                by_class = zip(result.classes[metric.name], each.T, strict=True)
                result.classes[metric.name] = [percentile(*pair, confidence.level) for pair in by_class]
    if undefined:
        counts = ", ".join(f"{lost} for {name}" for name, lost in undefined.items())
        message = f"Of {confidence.resamples} bootstrap replicates, some were undefined and left out: {counts}."
        result.notes.append(Note("undefined_replicates", message))


def percentile(default: Estimate, replicates: Array, level: float) -> Estimate:
    """The default interval stays where replicates do not vary: a sample without errors shows no uncertainty."""
    defined = replicates[~np.isnan(replicates)]
    if default.value != default.value or not len(defined):
        return default
    low, high = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf").tolist()
    if not high - low > 1e-12:
        return default
    return default._replace(low=min(low, default.value), high=max(high, default.value), method="bootstrap")
