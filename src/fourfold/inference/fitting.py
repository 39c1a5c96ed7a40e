"""The uncertainty of each kind of metric: means over rows, rankings, and averages over classes.

Each finds the same things: a variance from the rows' influences, and how far the pseudo-observation moves the value.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from math import isfinite, log
from operator import methodcaller
from typing import Any, NamedTuple, cast

import numpy as np

from fourfold.inference import influence
from fourfold.inference.effects import effective_rows, unlike_rows
from fourfold.inference.influence import Moments, bessel, moments
from fourfold.inference.limits import FEW, Uncertainty
from fourfold.inference.linearized import linearized_uncertainty
from fourfold.inference.pseudo import RANK_SHARE, row_weights, step_of, unlike, with_unseen_cluster, wrong_labels
from fourfold.inference.resampling import for_variance, replicate
from fourfold.inputs.rows import Rows
from fourfold.metrics.calibration import CalibrationMetric
from fourfold.metrics.kinds import ConfusionMetric, CountMetric, RankingMetric, RowMetric
from fourfold.metrics.losses import SMALLEST_PROBABILITY
from fourfold.metrics.metric import Measured, Metric
from fourfold.summaries.confusion import Confusion
from fourfold.summaries.ranking import ranking_of
from fourfold.summaries.score_counts import ScoreCounts, beside_levels, dot, stored_levels
from fourfold.summaries.sizes import Numbers, kish
from fourfold.summaries.summary import PerRow, Result, Summary
from fourfold.types import Array

#: The bootstrap replicates behind the variance of a metric that has no influence function.
REPLICATES = 200
_LARGEST_LOG_LOSS = -log(SMALLEST_PROBABILITY)


class Fit(NamedTuple):
    """A metric's uncertainty on some rows, and that of each class.

    `influence` gives each row's. It is handed the summary, which holds the fit and so must not be held by it.
    A metric without an influence function has `replicates` instead: their deviations, whose squares add up to the
    variance. `step` is how far one wrong row can move the value.
    `small_classes` marks an average over many rankings, of which most have only a few positives.
    """

    uncertainty: Uncertainty
    influence: Callable[[Summary], PerRow] | None = None
    replicates: Array | None = None
    classes: Uncertainty | None = None
    step: float = 0.0
    small_classes: bool = False

    @property
    def method(self) -> str:
        return "score" if self.replicates is None else "resampled-score"

    def too_biased(self, uncertainty: Uncertainty) -> bool:
        """Whether no interval holds: the bias outweighs the noise, and the classes are too small to tell how far."""
        return self.small_classes and bool(abs(uncertainty.bias) > uncertainty.standard_error)


def measure(metric: Metric, summary: Summary) -> Measured:
    """The metric's value on these rows, computed once for a report and the comparisons that it is part of."""
    return summary.remember((measure, metric), lambda: metric.measure(summary))


def fit(metric: Metric, summary: Summary, seed: int, *, paired: bool = False) -> Fit:
    """Fit any metric but a count metric of two classes, once. `paired` draws any replicates from the real rows."""
    view = metric.view(summary)
    paired = paired and is_resampled(metric)
    return view.remember(
        (fit, metric, seed, paired), lambda: _fit(metric, view, measure(metric, summary), seed, paired)
    )


def is_resampled(metric: Metric) -> bool:
    """Whether the metric has no influence function, so that its variance comes from replicates."""
    return metric.influence is None if isinstance(metric, RankingMetric) else isinstance(metric, ConfusionMetric)


def _fit(metric: Metric, summary: Summary, measured: Measured, seed: int, paired: bool) -> Fit:
    if isinstance(metric, RankingMetric):
        return _fit_ranking(metric, summary, measured, seed, paired)
    if isinstance(metric, RowMetric):
        return _fit_mean(metric, summary, measured.value)
    if isinstance(metric, CalibrationMetric):
        uncertainty, by_rows = linearized_uncertainty(metric, summary)
        return Fit(uncertainty, by_rows, step=max(uncertainty.fall, uncertainty.rise))
    if isinstance(metric, CountMetric):
        return _fit_counts(metric, summary, measured.value)
    return _fit_table(metric, summary, measured.value, seed, paired)


class RowCache:
    """Values for each row of models that are being compared. With `keep`, a model's serve all its pairs."""

    def __init__(self, *, keep: bool = False) -> None:
        self._kept: dict[Hashable, Any] | None = {} if keep else None

    def influence(self, summary: Summary, found: Fit) -> PerRow:
        assert found.influence is not None
        return self.once((influence, summary), partial(found.influence, summary))

    def once(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        if self._kept is None:
            return compute()
        if key not in self._kept:
            self._kept[key] = compute()
        return cast(Result, self._kept[key])


def has_delong(metric: Metric) -> bool:
    """Whether the metric is an AUC, whose variance is DeLong's."""
    return isinstance(metric, RankingMetric) and metric.influence is not None and not metric.averages_precision


def _bounded(
    metric: Metric, summary: Summary, value: Numbers, found: Moments, rows: Numbers, units: Numbers, ceiling: Numbers
) -> Uncertainty:
    """For a value that rests on so many `rows` and `units`, any one of which could be at either end of its range."""
    rows = rows / found.design_effect(summary)
    moves, df = ((value - metric.low) / rows, (ceiling - value) / rows), summary.design.df(units, summary.sizes)
    uncertainty = Uncertainty(value, found.variance, found.slope, *moves, metric.low, metric.high, df)
    if summary.design.rows_are_units:
        return uncertainty
    clusters = units if metric.needs == "labels" else unlike(units, rows)
    return with_unseen_cluster(uncertainty, (value - metric.low) / clusters, (ceiling - value) / clusters)


def _fit_mean(metric: RowMetric, summary: Summary, value: Numbers) -> Fit:
    sums, units = metric.sums(summary), summary.design.units(summary.sizes)
    rows, correction = kish(sums.mass, sums.squares), bessel(units)
    of_part = partial(influence.of_mean, formula=metric.values, mean=value, scale=np.sqrt(correction) / sums.mass)
    by_rows = methodcaller("by_row", of_part)
    if summary.design.rows_are_units:
        found = Moments(sums.variance * correction, sums.variance, sums.third_moment)
    else:
        found = moments(summary, by_rows(summary))
    ceiling = worst_loss(metric, summary)
    # The second pass is spared where a few of the largest losses there can be are less than the standard error.
    unbounded = metric.needs == "probabilities" and not isfinite(metric.high)
    if unbounded and np.any(FEW * _LARGEST_LOG_LOSS * found.design_effect(summary) > rows * np.sqrt(found.variance)):
        ceiling = np.maximum(ceiling, _loss_of_wrong_label(metric, summary))
    uncertainty = _bounded(metric, summary, value, found, rows, units, ceiling)
    return Fit(uncertainty, by_rows, step=(ceiling - metric.low) / rows)


def worst_loss(metric: RowMetric, summary: Summary) -> Numbers:
    """The most that an unseen row is taken to add to a mean."""
    if isfinite(metric.high):
        return metric.high
    if metric.error_prices is not None:
        return summary.sums(metric.error_prices, metric.error_prices).largest
    # Log loss: a miss that is less likely than the worst one seen, by as many times as there are units.
    return metric.sums(summary).largest + np.log1p(summary.design.units(summary.sizes))


def _loss_of_wrong_label(metric: RowMetric, summary: Summary) -> Numbers:
    """The root mean square of the losses if every label were wrong. It is large for an overconfident model."""

    def relabelled(rows: Rows) -> Array:
        return metric.values(replace(rows, truth=wrong_labels(rows)))

    sums = summary.sums((wrong_labels, metric.formula), relabelled)
    return np.sqrt(sums.squares_xx / sums.squares)


def _fit_counts(metric: CountMetric, summary: Summary, value: float) -> Fit:
    sizes, present = summary.sizes, summary.support > 0
    rows, units = kish(sizes.total, sizes.total_squares), summary.design.units(sizes)
    correction, is_share = bessel(units), metric.proportion is not None and metric.link is np.positive
    if not (metric.average in ("micro", "weighted") or (metric.has_table(summary) and is_share)) and present.any():
        # Classes count alike, so one row of the smallest moves the value most.
        each, classes = sizes.rows[0], np.count_nonzero(present)
        if metric.proportion:  # a class's precision rests on its predictions
            behind = (metric.proportion(*cells)[1] for cells in (summary.counts, summary.squares))
            each = np.minimum(each, np.maximum(kish(*behind), 1))
        typical = classes / (1 / sizes.units[0][present]).sum()
        rows, units, correction = classes * each[present].min(), min(classes * typical, units), bessel(max(typical, 2))
    found, by_rows = influence.of_counts(metric, summary, correction)
    bounded = isfinite(metric.high - metric.low)
    if bounded:
        uncertainty = _bounded(metric, summary, value, found, rows, units, metric.high)
    else:  # without a range, only the variance seen can bound the value
        variance = found.variance if found.variance > influence.ROUNDING else np.nan
        uncertainty = Uncertainty(
            value, variance, found.slope, 0, 0, metric.low, metric.high, summary.design.df(units, sizes)
        )
    if not (is_share or metric.average == "micro" or metric.has_table(summary)):
        bias = influence.bias_of_average(metric, summary, value, found.design_effect(summary))
        uncertainty = uncertainty._replace(bias=bias)
    return Fit(uncertainty, by_rows, step=(metric.high - max(metric.low, 0)) / rows if bounded else 0.0)


def _fit_table(metric: Metric, summary: Summary, value: float, seed: int, paired: bool) -> Fit:
    """The worst row for ordered classes is one of the first class that is taken for the last."""
    table, sizes = summary.confusion, summary.sizes
    units = summary.design.units(sizes)
    added = 0, table.size - 1, *[sizes.total / units] * 2
    columns = map(np.append, (table.truth, table.predicted, table.mass, table.squares), added)
    fall = np.fmax(abs(value - metric.formula(Confusion(table.size, *columns))), 1 / units)
    rise, df = (metric.high - value) / units, summary.design.df(units, sizes)
    uncertainty = Uncertainty(value, 0.0, 0.0, fall, rise, metric.low, metric.high, df)
    step = fall * units / kish(sizes.total, sizes.total_squares)
    return _resampled(metric, summary, Fit(uncertainty, step=step), seed, paired)


class _Ranked(NamedTuple):
    """What a ranking metric rests on: for each class, or for their average.

    `clusters` is how many the pseudo-observation is one of, and None for a design without any.
    """

    value: Numbers
    fall: Numbers
    rise: Numbers
    bias: Numbers
    units: Numbers
    clusters: Numbers

    def averaged(self, value: float, weights: Array, all_units: float) -> "_Ranked":
        used = weights > 0
        fall, rise = (np.fmax.reduce(weights * each) for each in (self.fall, self.rise))
        units = np.fmin(1 / (weights**2 / self.units)[used].sum(), all_units)  # by Satterthwaite's rule
        clusters = self.clusters
        if clusters is not None:
            clusters = (clusters / weights)[used].min(initial=max(all_units, RANK_SHARE))
        return _Ranked(value, fall, rise, dot(weights[used], self.bias[used]), units, clusters)

    def uncertainty(self, metric: RankingMetric, summary: Summary) -> Uncertainty:
        """All but the variance."""
        df, low, high = summary.design.df(self.units, summary.sizes), metric.low, metric.attainable
        if not has_delong(metric):  # the variance rests on a few rows: those at the top, or those near one threshold
            df = np.minimum(df, np.maximum(self.units - 1, 1) if metric.influence else np.sqrt(FEW * self.units))
        fall = self.fall
        if metric.restated:  # one negative may then stand for so many that nothing bounds the value from below
            fall = np.where(fall > self.value - low, np.nan, fall)[()]
        found = Uncertainty(self.value, 0.0, 0.0, fall, self.rise, low, high, df, self.bias)
        if self.clusters is None:
            return found
        return with_unseen_cluster(found, (self.value - low) / self.clusters, (high - self.value) / self.clusters)


def _ranked(metric: RankingMetric, summary: Summary, values: Array) -> _Ranked:
    """With an entry for each class against the rest, or for each stacked segment."""
    sizes, rows = summary.sizes, effective_rows(summary)
    units, bias = np.minimum(*sizes.units), np.zeros(len(values))
    if metric.averages_precision and not metric.restated:
        effects, entries = np.array(sizes.rows) / rows, summary.entries
        bias = np.hstack([_precision_bias(own, effects[:, entries(k)]) for k, own in enumerate(summary.grid_counts)])
    clusters = None if summary.design.rows_are_units else unlike(units, unlike_rows(summary).min(0))
    return _Ranked(values, *_moves(metric, summary, values, rows), bias, units, clusters)


def _fit_ranking(metric: RankingMetric, summary: Summary, measured: Measured, seed: int, paired: bool) -> Fit:
    each = _ranked(metric, summary, np.atleast_1d(measured.value) if measured.each is None else measured.each)
    if measured.weights is None:
        own = _Ranked._make(None if field is None else field[summary.entries(0)] for field in each)
        found = Fit(own.uncertainty(metric, summary), step=own.fall)
    else:
        own = each.averaged(measured.value, measured.weights, summary.design.units(summary.sizes))
        small = np.count_nonzero(summary.sizes.rows[0] < 2 * FEW) > max(len(each.value) / 2, FEW)
        of_average, of_classes = (one.uncertainty(metric, summary) for one in (own, each))
        found = Fit(of_average, classes=of_classes, step=own.fall, small_classes=bool(small))
    if metric.influence is None:
        return _resampled(metric, summary, found, seed, paired)
    return _with_ranking_variance(metric, summary, measured, found)


def _with_ranking_variance(metric: RankingMetric, summary: Summary, measured: Measured, found: Fit) -> Fit:
    def settled(uncertainty: Uncertainty, own: Moments) -> Uncertainty:
        return uncertainty._replace(variance=own.variance, slope=own.slope)

    if found.classes is None and summary.design.rows_are_units:
        own = influence.ranking_moments(metric, summary, measured.value)
        return found._replace(
            uncertainty=settled(found.uncertainty, own),
            influence=partial(influence.of_rankings, metric, measured=measured),
        )
    by_rows, own, of_classes = influence.by_rows(metric, summary, measured)
    classes = None if found.classes is None else settled(found.classes, of_classes)
    return found._replace(uncertainty=settled(found.uncertainty, own), influence=lambda _: by_rows, classes=classes)


def _moves(metric: RankingMetric, summary: Summary, values: Array, rows: Array) -> tuple[Array, Array]:
    """How far one more row moves a ranking metric: down if it ranks at the wrong end, up if at the right one."""
    sizes = summary.sizes
    mass = np.array([sizes.mass, sizes.total - sizes.mass])
    weight = np.concatenate([mass / rows] * 2)
    if summary.design.weighted and summary.design.rows_are_units:
        weight = row_weights(*map(np.column_stack, zip(*map(_halves, summary.grid_counts), strict=True)))
    below, above = values - metric.low, metric.attainable - values
    if metric.influence is None:
        each = zip(summary.grid_counts, FEW * weight.T, strict=True)
        moved = np.transpose([_with_extreme_rows(metric, *own, summary.count) for own in each]) - values
        return step_of(np.fmax(-moved.min(0), 0), below) / FEW, step_of(np.fmax(moved.max(0), 0), above) / FEW
    top_positive, top_negative, last_positive, last_negative = weight / np.concatenate([mass] * 2)
    if metric.averages_precision:
        # A negative lowers the precision of every positive below it, by one over that positive's rank.
        cost = weight[1] / mass[0] * np.log1p(np.minimum(mass[0] / (FEW * weight[1]), RANK_SHARE))
        return np.maximum(cost, below * last_positive), above * top_positive
    return below * np.maximum(top_negative, last_positive), above * np.maximum(top_positive, last_negative)


def _halves(levels: ScoreCounts) -> tuple[Array, Array]:
    """The four cells, and their squared weights, at the threshold that parts the classes best."""
    positives, negatives = map(beside_levels, levels.totals)
    best = np.nan_to_num(levels.tp / positives - levels.fp / negatives).argmax(-1)
    flagged = np.arange(len(levels)) <= best[..., None]
    mass, squares = (
        np.array([dot(each, side) for side in (flagged, ~flagged) for each in both])
        for both in ((levels.positives, levels.negatives), levels.squares)
    )
    return mass, squares


def _with_extreme_rows(metric: RankingMetric, levels: ScoreCounts, weight: Array, rows: int) -> Array:
    """The metric with each weight added in turn: as a first positive, first negative, last positive, last negative."""
    positives, negatives = (
        np.tile(np.pad(each, 1), (4, 1)).astype(float) for each in (levels.positives, levels.negatives)
    )
    positives[0, 0], negatives[1, 0], positives[2, -1], negatives[3, -1] = weight
    return np.asarray(metric.of(ranking_of(stored_levels(np.arange(len(levels) + 2), positives, negatives), rows)))


def _precision_bias(levels: ScoreCounts, design_effects: Array) -> Numbers:
    """The bias of average precision, to second order. Most of it is that a positive counts in its own precision."""
    flagged, own = levels.tp + levels.fp, levels.squares[0] * beside_levels(design_effects[0])
    of_tp, of_fp = own.cumsum(-1), levels.squares[1].cumsum(-1) * beside_levels(design_effects[1])
    each = own * levels.fp + levels.positives * (of_fp * levels.tp - of_tp * levels.fp) / flagged
    each = np.minimum(each / flagged**2, levels.positives * levels.fp / flagged)
    return np.fmax(each, 0).sum(-1) / levels.totals.positives


def _resampled(metric: Metric, summary: Summary, found: Fit, seed: int, paired: bool) -> Fit:
    """Take the variance and the bias from replicates, drawn on cells where that is enough."""
    pooled = for_variance(metric, summary, paired=paired)
    ((values, each),) = replicate([metric], pooled, REPLICATES, seed)
    measured = metric.measure(pooled)

    def settled(uncertainty: Uncertainty, drawn: Array, centre: Numbers) -> tuple[Uncertainty, Array]:
        defined = np.isfinite(drawn)
        mean = np.where(defined, drawn, 0).sum(0) / defined.sum(0)
        deviations = np.where(defined, drawn - mean, 0) / np.sqrt(defined.sum(0))
        variance, bias = (deviations**2).sum(0), mean - centre
        # The variance is taken to change with the value as that of a share does.
        below, above = uncertainty.value - uncertainty.low, uncertainty.high - uncertainty.value
        slope = np.where(below * above > 0, variance * (above - below) / (below * above), 0.0)[()]
        return uncertainty._replace(variance=variance, slope=slope, bias=bias), deviations

    uncertainty, deviations = settled(found.uncertainty, values, measured.value)
    classes = None if found.classes is None or each is None else settled(found.classes, each, measured.each)[0]
    return found._replace(uncertainty=uncertainty, replicates=deviations, classes=classes)
