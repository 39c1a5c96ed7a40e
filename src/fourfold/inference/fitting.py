"""How much a metric varies on some rows: rankings, means over rows, and averages over classes."""

from collections.abc import Callable
from functools import partial
from math import inf, isfinite
from typing import Any, NamedTuple

import numpy as np

from fourfold.inference import influence
from fourfold.inference.design import all_units, class_freedom, overall_freedom, small_sample
from fourfold.inference.limits import plenty
from fourfold.inference.resampling import replicate, smallest_for
from fourfold.inference.spread import Spread
from fourfold.metrics.kinds import CountMetric, RankingMetric, RowMetric
from fourfold.metrics.metric import Measured, Metric
from fourfold.metrics.ranked import average_precision, partial_auc, partial_auc_recall
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.score_counts import ScoreCounts, dot
from fourfold.summaries.sizes import ClassSizes, kish
from fourfold.summaries.summary import PerRow, Summary
from fourfold.types import Array

# Replicates behind the variance of a metric that has no formula for it.
_DRAWS = 200


class Fit(NamedTuple):
    """A metric's spread and that of each class. `deviations` gives terms whose squares add up to its variance.

    Two models' terms line up, so the variance of their difference is that of the terms' differences.
    """

    spread: Spread
    method: str
    deviations: Callable[[], PerRow]
    classes: Spread | None = None


def fit(metric: Metric, summary: Summary, measured: Measured, seed: int, *, paired: bool = False) -> Fit:
    """For any metric but a count metric of two classes. `paired` keeps the deviations on the real rows."""
    if isinstance(metric, RankingMetric):
        return _fit_ranking(metric, metric.view(summary), measured, seed, paired)
    summary = metric.view(summary)
    if isinstance(metric, RowMetric):
        return _fit_mean(metric, summary, measured.value)
    sizes = summary.sizes
    present = sizes.mass > 0
    everything = not isinstance(metric, CountMetric) or metric.average in ("micro", "weighted")
    if everything or (isinstance(metric, CountMetric) and metric.has_table(summary) and metric.proportion):
        size, units = kish(sizes.total, sizes.total_squares), all_units(summary)
        freedom = overall_freedom(summary)
    else:
        rows = sizes.rows[0]
        if isinstance(metric, CountMetric) and metric.proportion:  # a class's precision rests on its predictions
            behind = (metric.proportion(*cells)[1] for cells in (summary.counts, summary.squares))
            rows = np.minimum(rows, np.maximum(kish(*behind), 1))
        size = np.count_nonzero(present) * rows[present].min(initial=summary.count)
        units, freedom = max(sizes.units[0][present].min(initial=inf), 2), class_freedom(summary).min()
    spread = _ranged(metric, Spread(measured.value, 0.0, size, freedom=freedom))
    if not isinstance(metric, CountMetric):
        size = np.fmin(size, spread.span / _worst_miss(metric, summary.confusion, measured.value))
        return _resampled(metric, summary, spread._replace(size=size), seed, paired)
    variance, deviations = influence.of_counts(metric, summary, measured.value, small_sample(units))
    is_share = metric.proportion is not None and metric.link is np.positive  # which has no bias
    biased = not (is_share or metric.average == "micro" or metric.has_table(summary))
    bias = influence.bias_of_average(metric, summary, measured.value) if biased else 0.0
    return Fit(spread._replace(variance=variance, bias=bias), "delta-wilson", deviations)


def _worst_miss(metric: Metric, table: Confusion, value: float) -> Any:
    """How far one more row, with the first of ordered classes taken for the last, would move the value."""
    added = 0, table.size - 1, *[table.squares.sum() / table.mass.sum()] * 2
    columns = map(np.append, (table.truth, table.predicted, table.mass, table.squares), added)
    return abs(value - metric.formula(Confusion(table.size, *columns)))


def _ranged(metric: Metric, spread: Spread) -> Spread:
    return spread._replace(low=metric.low, span=metric.high - metric.low)


def _fit_mean(metric: RowMetric, summary: Summary, value: Any) -> Fit:
    sums, units = metric.sums(summary), all_units(summary)
    size, correction = kish(sums.mass, sums.squares), small_sample(units)

    of_part = partial(influence.of_mean, formula=metric.values, mean=value, scale=np.sqrt(correction) / sums.mass)
    deviations = partial(summary.by_row, of_part)
    variance = influence.squared(summary, deviations()) if summary.clustered else sums.variance * correction
    # A loss without a ceiling gets one a little above the largest seen.
    span = metric.high - metric.low if isfinite(metric.high) else sums.largest + np.log(size + 1)
    spread = Spread(value, variance, size, freedom=overall_freedom(summary), low=metric.low, span=span)
    return Fit(spread, "delta-wilson", deviations)


def _fit_ranking(metric: RankingMetric, summary: Summary, measured: Measured, seed: int, paired: bool) -> Fit:
    binary = summary.task == "binary"
    each = np.atleast_1d(measured.value) if measured.each is None else measured.each
    classes = _ranking_spreads(metric, summary, each)
    average = None if binary else _average_spread(measured, classes)
    if metric.influence is not None and not metric.balanced:
        tails = np.ravel([_heavy_tails(metric, summary, k, classes) for k in range(len(summary.rankings()))])
        classes = classes._replace(freedom=1 / (1 / classes.freedom + tails))
    spread = average or Spread._make(
        field[summary.entries(0)] if isinstance(field, np.ndarray) else field for field in classes
    )
    if metric.influence is None:
        return _resampled(metric, summary, spread, seed, paired, None if binary else classes)
    method = "delta-wilson" if metric.cumulative_influence else "delong-wilson"
    if binary and not summary.clustered:
        variance = influence.ranking_variance(metric, summary, measured.value)
        return Fit(
            spread._replace(variance=variance), method, lambda: influence.of_rankings(metric, summary, measured)[0]
        )
    deviations, variances = influence.of_rankings(metric, summary, measured)
    by_class = None if binary else classes._replace(variance=variances)
    return Fit(spread._replace(variance=influence.squared(summary, deviations)), method, lambda: deviations, by_class)


def _ranking_spreads(metric: RankingMetric, summary: Summary, each: Array) -> Spread:
    """Everything but the variance, for each class."""
    sizes, arguments = summary.sizes, metric.arguments
    positives, negatives = sizes.rows
    rows, units = np.minimum(positives, negatives), np.minimum(*sizes.units)
    size = np.sqrt(rows * units)
    # Metrics of one end of the curve rest on the rows there alone.
    if arguments:
        fpr, recall = arguments.get("max_fpr", arguments.get("fpr", 1)), arguments.get("min_recall", 0)
        rows = np.minimum(np.minimum(positives * (1 - recall), negatives * fpr), arguments.get("k", inf)).clip(1)
        size = np.minimum(size, rows)
    if metric.name.startswith("average_precision"):
        # A negative ranked first costs about log(m) / m.
        heavier = _heavier(metric, sizes)
        size = np.fmin(size, positives / (1 + 0.75 * each * heavier * np.log1p(positives / heavier)))
    elif arguments.keys() & {"recall", "precision"}:
        # What is flagged at the bound, counted in negatives; and the positives that lie beyond a bound on recall.
        found = positives * arguments.get("recall", np.fmax(each, 0.2))
        reach = np.fmin(
            found / arguments.get("precision", each) / _heavier(metric, sizes),
            3 * positives * (1 - arguments.get("recall", 0)),
        )
        size, rows = np.fmin(size, reach), np.fmin(rows, reach)
    spread = _ranged(metric, Spread(each, 0.0, np.maximum(size, 0.5), rows, class_freedom(summary)))
    if metric.formula is average_precision.formula:
        return spread._replace(bias=np.ravel([_self_credit(levels) for levels in summary.grid_counts]))
    if metric.formula is partial_auc.formula:
        return spread._replace(span=arguments["max_fpr"])
    return spread._replace(span=1 - arguments["min_recall"]) if metric.formula is partial_auc_recall.formula else spread


def _heavier(metric: RankingMetric, sizes: ClassSizes) -> Any:
    """How many positives one negative weighs as much as, and so how far it can move a precision."""
    positives, negatives = sizes.rows
    share = metric.arguments.get("prevalence", sizes.mass / sizes.total)
    return (1 / share - 1) * positives / negatives


def _heavy_tails(metric: RankingMetric, summary: Summary, index: int, classes: Spread) -> Any:
    """One over Satterthwaite's degrees of freedom: a variance that rests on a few far-flung rows is unsure.

    It takes over from `doubt` as rows become plenty, and is too small to matter before.
    """
    value, rows = classes.value[summary.entries(index)], classes.rows[summary.entries(index)]
    matters = (rows >= 50) & (value == value)
    if not matters.any():
        return 0.0 * rows
    by_class, fourth = influence.outline_moments(metric, summary, index, value)
    second = by_class.sum(0)
    # Satterthwaite's factor is a half. A row's pull on the AUC is bounded, and on average precision it is not.
    tails = (0.6 if metric.cumulative_influence else 0.4) * plenty(rows) * fourth / second**2
    return np.where(matters & (second >= 1e-24), tails, 0.0)  # any less is a perfect ranking, but for rounding


def _average_spread(measured: Measured, classes: Spread) -> Spread:
    assert measured.weights is not None
    used = (measured.weights > 0).nonzero()[0]
    if not len(used):
        return Spread(measured.value, np.nan, 1.0)
    weights = measured.weights[used]
    return classes._replace(
        value=measured.value,
        size=(classes.size[used] / weights).min(),
        rows=classes.rows[used].min(),
        freedom=classes.freedom[used].min(),
        bias=dot(weights, np.broadcast_to(classes.bias, classes.size.shape)[used]),
    )


def _self_credit(levels: ScoreCounts) -> Any:
    """Average precision runs high because each positive counts towards its own precision."""
    return dot(levels.squares[0], levels.fp / (levels.tp + levels.fp + 0.0) ** 2) / levels.totals.positives


def _resampled(
    metric: Metric, summary: Summary, spread: Spread, seed: int, paired: bool, classes: Spread | None = None
) -> Fit:
    """Take the variance and the bias from replicates, drawn on cells where that is enough."""
    pooled = summary if paired else smallest_for(metric, summary, whole=False)
    ((values, each),) = replicate([metric], pooled, _DRAWS, seed)
    measured = metric.measure(pooled)

    def settled(spread: Spread, drawn: Array, centre: Any) -> tuple[Spread, Array]:
        defined = np.isfinite(drawn)
        mean = np.where(defined, drawn, 0).sum(0) / defined.sum(0)
        deviations = np.where(defined, drawn - mean, 0) / np.sqrt(defined.sum(0))
        # Replicates show only about half of the bias of a maximum, and their variance is itself noisy.
        bias, freedom = 2 * (mean - centre), np.minimum(spread.freedom, 15)
        variance = (deviations**2).sum(0) + bias**2
        return spread._replace(variance=variance, bias=bias, freedom=freedom, unshared=bias**2), deviations

    spread, deviations = settled(spread, values, measured.value)
    if classes is not None and each is not None:
        classes = settled(classes, each, measured.each)[0]
    return Fit(spread, "resampled-wilson", lambda: deviations, classes)
