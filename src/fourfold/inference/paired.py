"""The difference between two models on the same rows: its intervals at any level, and a p-value that agrees with them.

The pseudo-observation of a difference depends on what the metric reads. For decisions, it is a row that only one of
the models gets wrong. For scores, it is a copy of one of the rows with a wrong label.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from math import inf, isnan, nan
from typing import NamedTuple, TypeGuard

import numpy as np

import fourfold.messages as messages
from fourfold.inference import grouped, influence
from fourfold.inference.cells import differences_in, paired_cells
from fourfold.inference.effects import effective_rows
from fourfold.inference.estimates import Confidence, percentile, uncertainty_of
from fourfold.inference.fitting import RowCache, fit, has_delong, is_resampled, measure, worst_loss
from fourfold.inference.influence import moments
from fourfold.inference.limits import Uncertainty, normal_quantile
from fourfold.inference.linearized import influence_of_wrong_labels
from fourfold.inference.pseudo import wrong_labels
from fourfold.inference.resampling import replicate, uses_random_groups
from fourfold.inference.testing import mcnemar
from fourfold.inputs.rows import amounts_of
from fourfold.metrics.calibration import CalibrationMetric
from fourfold.metrics.grouped import group_values, mean_of
from fourfold.metrics.kinds import CountMetric, RankingMetric, RowMetric
from fourfold.metrics.losses import subset_accuracy
from fourfold.metrics.metric import Measured, Metric
from fourfold.metrics.ranked import SLACK
from fourfold.results import Estimate
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.pair import Pair
from fourfold.summaries.score_counts import dot
from fourfold.summaries.sizes import Numbers
from fourfold.summaries.summary import PerRow, Summary
from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array

# With so many steps in a standard error, the rule of three lies inside the score limit at any p-value a float can hold.
_STEPS_IN_AN_ERROR = 20


class Paired(NamedTuple):
    """The second model's value less the first's. `values` has those two, and `span` is the most it can be.

    `sampling` is its uncertainty, and `unseen` the variance that a gate adds for the row that moved most.
    If `value` is a difference of distances from an ideal, `total` is the uncertainty of their sum.
    `other_test` is the p-value of a test that takes the place of the one that the limits imply.
    """

    value: float
    values: tuple[float, float] = (nan, nan)
    method: str = "none"
    sampling: Uncertainty | None = None
    unseen: Numbers = 0.0
    other_test: float | None = None
    span: float = inf
    replicates: Array | None = None
    reason: str | None = None
    total: Uncertainty | None = None

    @property
    def p_value(self) -> float:
        return p_values([self])[0]

    @property
    def standard_error(self) -> float:
        """The jackknife's standard error, with no allowance for unseen rows."""
        return nan if self.sampling is None else float(self.sampling.standard_error)

    def uncertainty(self, factor: float | Array = 1.0) -> Uncertainty:
        """The uncertainty on these rows, or on `factor` times as many."""
        assert self.sampling is not None
        scaled = self.sampling.with_more_rows(factor)
        return scaled._replace(variance=scaled.variance + self.unseen / factor**2)

    def estimate(self, level: float) -> Estimate:
        """The difference with its interval at any level. It excludes 0 just when the p-value is below 1 - level."""
        return estimates_of([self], [level])[0]

    def with_limits(self, limits: Sequence[float], level: float) -> Estimate:
        """The estimate, given the limits of its `uncertainty` at this level."""
        value, z, (low, high) = self.value, normal_quantile(level), limits
        if self.total is not None:
            # Either model may truly lie on the other side of the ideal. The difference is then the sum, up to its sign.
            corners = [np.sign(x * y) * min(abs(x), abs(y)) for x in (low, high) for y in self.total.limits(z)]
            low, high = float(min(corners)), float(max(corners))
        if self.replicates is not None:
            _, low, high, *_ = percentile(Estimate(value, low, high), self.replicates, level)
        p_value = nan if self.other_test is None and self.total is None else self.p_value
        if (low > 0 or high < 0) != (p_value < 1 - level) and not isnan(p_value):
            # McNemar's and the bootstrap's tests can just disagree with the limit next to 0: take it from the test.
            limit = value * (1 - z / max(normal_quantile(1 - max(p_value, 1e-15)), z / 2))
            low, high = (limit, high) if value > 0 else (low, limit)
        return Estimate(value, max(low, -self.span), min(high, self.span), self.method)

    def corrected(self, values: tuple[float, float]) -> "Paired":
        """The difference between these values, which are the two models' less the optimism of a chosen threshold."""
        if self.method == "identical" or values == self.values or isnan(self.value):
            return self
        found = self._replace(value=values[1] - values[0], values=values)
        if self.sampling is None:
            return found
        noise = sum((new - old) ** 2 for new, old in zip(values, self.values, strict=True))
        sampling = self.sampling._replace(value=found.value, variance=self.sampling.variance + noise)
        return found._replace(method="cross-fitted score", sampling=sampling, replicates=None, other_test=None)


def together(tests: Sequence[Paired]) -> Callable[[Numbers], Uncertainty]:
    """`Paired.uncertainty` of several tests at once, with a line for each. One call takes as long as that of one."""
    table = np.array([(*test.sampling, test.unseen) for test in tests if test.sampling], float).T[..., None]
    return Paired(nan, sampling=Uncertainty._make(table[:-1]), unseen=table[-1]).uncertainty


def p_values(tests: Sequence[Paired]) -> list[float]:
    """Each test's p-value, or NaN where there is none."""
    found = [nan if test.other_test is None else test.other_test for test in tests]
    if by_limits := [at for at, test in enumerate(tests) if test.other_test is None and test.sampling]:
        for at, (p_value,) in zip(by_limits, together([tests[at] for at in by_limits])(1.0).p_value(), strict=True):
            total = tests[at].total
            found[at] = p_value if total is None else max(p_value, total.p_value())
    return found


def estimates_of(tests: Sequence[Paired], levels: Sequence[float]) -> list[Estimate]:
    """Each test's `Paired.estimate` at its own level."""
    limits: Iterator[list[float]] = iter(())
    if z := [[normal_quantile(level)] for test, level in zip(tests, levels, strict=True) if test.sampling]:
        limits = iter(np.hstack(together(tests)(1.0).limits(np.array(z))).tolist())
    return [
        test.with_limits(next(limits), level) if test.sampling else Estimate(test.value, reason=test.reason)
        for test, level in zip(tests, levels, strict=True)
    ]


def count_differences(metrics: Sequence[Metric], pair: Pair, confidence: Confidence) -> dict[str, Uncertainty]:
    """The uncertainty of the difference in those metrics that are formulas of the pair's cells, found in one go."""
    plain = [each for each in metrics if _is_of_cells(each, pair) and not each.counting]
    if not plain or confidence.interval == "none":
        return {}
    found = differences_in(plain, paired_cells(_as_read_by(plain[0], pair)))
    return {metric.name: own for metric, own in zip(plain, found, strict=True)}


def _is_of_cells(metric: Metric, pair: Pair) -> TypeGuard[CountMetric]:
    return isinstance(metric, CountMetric) and metric.average is None and pair.first.task == "binary"


def _as_read_by(metric: Metric, pair: Pair) -> Pair:
    """The pair, with its rows pooled if the metric reads only their labels."""
    pooled = metric.needs == "labels" and pair.first.task != "multilabel" and not pair.first.priced_by_row
    return pair.labels if pooled else pair


def paired(
    metric: Metric,
    pair: Pair,
    confidence: Confidence,
    *,
    gate: bool = False,
    cache: RowCache | None = None,
    counted: Uncertainty | None = None,
) -> Paired:
    """Compare two models on one metric.

    A `gate` also fears a wrong label on the row that moved most, and sees no difference where nothing changed.
    `cache` may hold values of this metric from other pairs, and `counted` is its entry in `count_differences`.
    """
    if metric.counting:
        pair = Pair(*map(metric.answers_in, pair.models))
    cache = cache or RowCache()
    if (grouping := pair.first.design.grouping) is None:
        found = _of_rows(metric, pair, confidence, gate, cache, counted)
    else:
        pooled = _of_rows(metric, pair, confidence.for_pooled(grouping), gate, cache, counted)
        found = _averaged(metric, pair, pooled, confidence)
    if metric.ideal is not None and found.method != "identical":
        found = _of_distances(metric, metric.ideal, pair, found)
    return found._replace(other_test=nan) if metric.untested else found


def _of_distances(metric: Metric, ideal: float, pair: Pair, signed: Paired) -> Paired:
    """Turn a difference of two values into that of their distances from the ideal.

    It is their difference if both lie on one side, and their sum if not. The sum's standard error is taken to be that
    of perfectly correlated values, which is the most it can be.
    """
    first, second = (value - ideal for value in signed.values)
    found = signed._replace(value=abs(second) - abs(first))
    if signed.sampling is None or signed.replicates is not None:
        return found
    own = uncertainty_of(metric, pair.models)
    step = np.maximum(own.fall, own.rise).sum()
    total = Uncertainty(first + second, own.standard_error.sum() ** 2, fall=step, rise=step, df=own.df.min())
    nearer, farther = (signed.sampling, total) if first * second >= 0 else (total, signed.sampling)
    return found._replace(sampling=_at(nearer, found.value), total=_at(farther, abs(first) + abs(second)))


def _at(uncertainty: Uncertainty, value: float) -> Uncertainty:
    """The uncertainty at this value, which is its own or the opposite."""
    if value * uncertainty.value < 0:
        uncertainty = uncertainty._replace(slope=-uncertainty.slope, fall=uncertainty.rise, rise=uncertainty.fall)
    return uncertainty._replace(value=value)


def _averaged(metric: Metric, pair: Pair, pooled: Paired, confidence: Confidence) -> Paired:
    """The mean difference over the groups where both models have a value, given that on all rows together."""
    first, second = (group_values(metric, each).usable[0] for each in pair.models)
    found, changes = Paired(pooled.value, pooled.values, span=pooled.span, reason=pooled.reason), None
    if first is not None and second is not None:
        changes = second - first
        old, new = (mean_of(each[~np.isnan(first + second)]).item() for each in (first, second))
        found = Paired(new - old, (old, new), span=metric.high - metric.low)
    if not np.isfinite(found.value):
        return Paired(nan, found.values, reason=messages.undefined_for_a_model())
    if pooled.method == "identical":
        return pooled._replace(values=found.values)
    if confidence.interval == "none" or (pooled.reason and pooled.value == pooled.value):
        return found._replace(reason=pooled.reason)
    of_rows = pooled.estimate(confidence.level)
    variance = ((of_rows.high - of_rows.low) / (2 * confidence.z)) ** 2
    sampling = grouped.of_mean(
        metric, pair.first, changes, Uncertainty(pooled.value, variance), confidence.z, change=True
    )
    sampling = Uncertainty._make(np.asarray(each, float).ravel()[0] for each in sampling)
    return found._replace(method=grouped.method_of(pair.first, changes), sampling=sampling._replace(value=found.value))


def _of_rows(
    metric: Metric, pair: Pair, confidence: Confidence, gate: bool, cache: RowCache, counted: Uncertainty | None
) -> Paired:
    pair = _as_read_by(metric, pair)
    measured = [measure(metric, summary) for summary in pair.models]
    values = float(measured[0].value), float(measured[1].value)
    found = Paired(values[1] - values[0], values, span=metric.high - metric.low)
    if not np.isfinite(found.value):
        return Paired(nan, values, reason=messages.undefined_for_a_model())
    if _identical(metric, pair, measured, gate, cache):
        return found._replace(value=0.0, method="identical", sampling=Uncertainty(0.0, 0.0), other_test=1.0)
    if confidence.interval == "none":
        return found
    if _is_of_cells(metric, pair):
        sampling = counted or differences_in([metric], paired_cells(pair))[0]
        found = found._replace(method="score", sampling=sampling._replace(value=found.value))
    else:
        found = _by_fits(metric, pair, measured, found, confidence, gate, cache)
    if found.sampling is None:
        return found
    if pair.first.design.rows_are_units and found.method != "delong":
        found = found._replace(sampling=_no_surer_than_signs(metric, pair.first, found.sampling))
    if confidence.interval == "bootstrap":
        return _bootstrap(metric, pair, found, confidence)
    if metric.share_correct and pair.first.design.is_simple:
        return _mcnemar(pair, found, exact=confidence.interval == "exact")
    return found


def _no_surer_than_signs(metric: Metric, summary: Summary, sampling: Uncertainty) -> Uncertainty:
    """Let an unseen row favour one model as much as the average row favours the other. That tells on tiny samples."""
    rows = summary.design.units(summary.sizes)
    if isinstance(metric, RankingMetric):
        rows = np.minimum(*summary.sizes.rows).sum()
    step = 2 * abs(sampling.value) / rows
    return sampling._replace(fall=np.maximum(sampling.fall, step), rise=np.maximum(sampling.rise, step))


def _identical(metric: Metric, pair: Pair, measured: list[Measured], gate: bool, cache: RowCache) -> bool:
    """Whether the two are one model, as far as this metric can tell."""
    if metric.needs == "labels":
        return pair.same_labels and (gate or pair.same_scores)
    if pair.same_scores:
        return True
    if isinstance(metric, RankingMetric):  # with an influence function, equal ranks give a variance of 0 anyway
        if metric.influence is not None or abs(measured[1].value - measured[0].value) > SLACK:
            return False
        _, largest = _rank_changes(metric, Pair(*map(metric.view, pair.models)), measured[0], cache)
        return bool(largest * pair.first.count <= SLACK)
    if not (gate and isinstance(metric, RowMetric) and metric.needs == "scores"):
        return False
    return pair.first.reduce(
        lambda one, other: np.array_equal(metric.values(one.rows), metric.values(other.rows), True), all, pair.second
    )


def _by_fits(
    metric: Metric,
    pair: Pair,
    measured: list[Measured],
    found: Paired,
    confidence: Confidence,
    gate: bool,
    cache: RowCache,
) -> Paired:
    models, pair = pair.models, Pair(*map(metric.view, pair.models))
    if _is_resampled_on_grids(metric, pair.first):
        models = pair.on_grids().models
    fits = [fit(metric, summary, confidence.seed, paired=True) for summary in models]
    first, second = (each.uncertainty for each in fits)
    step, summary = max(each.step for each in fits), pair.first
    sampling = Uncertainty(found.value, 0.0, df=inf if summary.design.rows_are_units else min(first.df, second.df))
    found = found._replace(method=fits[0].method)
    if fits[0].replicates is not None and fits[1].replicates is not None:
        apart = fits[1].replicates - fits[0].replicates
        step = step if summary.design.rows_are_units else max(first.fall, second.fall)
        sampling = sampling._replace(variance=dot(apart, apart), fall=step, rise=step)
        return found._replace(sampling=sampling)
    of_first, of_second = pair.each(lambda index: cache.influence(pair.models[index], fits[index]))
    own = moments(summary, of_second, of_first)
    del of_first, of_second
    if confidence.interval == "delong" and has_delong(metric) and sampling.df > 0:
        return found._replace(method="delong", sampling=Uncertainty(found.value, own.variance))
    sampling = sampling._replace(variance=own.variance, slope=own.slope, bias=second.bias - first.bias)
    if fits[0].too_biased(sampling):
        return found._replace(method="none", reason=messages.too_biased())
    # A pass over the rows is spared where the largest step there can be would move no limit and no p-value.
    negligible = 0.0 if gate else np.sqrt(own.variance) / _STEPS_IN_AN_ERROR
    typical, worst = 0.0, 0.0
    if isinstance(metric, RankingMetric):
        if not _rank_steps(metric, pair).max() < negligible:
            typical, worst = _rank_changes(metric, pair, measured[0], cache)
    elif isinstance(metric, RowMetric) and metric.needs == "probabilities":
        scale = own.design_effect(summary) * summary.sizes.total_squares / summary.sizes.total**2
        ceiling = max(worst_loss(metric, each) for each in pair.models)
        if not (ceiling - metric.low) * scale < negligible:
            changes = summary.by_row(partial(_loss_changes, metric, ceiling, scale), pair.second)
            typical, worst = _sizes_of(summary, changes)
    elif isinstance(metric, CalibrationMetric):
        scale = own.design_effect(summary) * summary.sizes.total_squares / summary.sizes.total**2
        typical, worst = (scale * each for each in _sizes_of(summary, influence_of_wrong_labels(metric, pair)))
        # Where noise inflates one model's gaps more than the other's, the allowance for that is noisy too.
        before, after = (each.bias + each.removed for each in map(metric.linearized, pair.models))
        sampling = sampling._replace(variance=sampling.variance + abs(after**2 - before**2))
    else:
        # A formula without a range has no step, so only a variance can bound it.
        typical = step * own.design_effect(summary) if step or own.variance > influence.ROUNDING else nan
    return found._replace(sampling=sampling._replace(fall=typical, rise=typical), unseen=gate * worst**2)


def _is_resampled_on_grids(metric: Metric, summary: Summary) -> bool:
    """Where random groups can serve, they do: the cells of two grids can be millions."""
    of_ranking = isinstance(metric, RankingMetric) and is_resampled(metric) and not uses_random_groups(summary)
    return of_ranking and summary.task == "binary" and summary.design.rows_are_units


def _rank_steps(metric: RankingMetric, pair: Pair) -> Array:
    """The most that one row can do to each ranking's value."""
    smaller = np.min([effective_rows(each) for each in pair.models], (0, 1))
    return np.asarray((metric.high - metric.low) / (smaller + 1))


def _rank_changes(metric: RankingMetric, pair: Pair, measured: Measured, cache: RowCache) -> tuple[float, float]:
    """The sizes of what a wrong label on a row would do to the difference: how far it moved, over the smaller class."""
    scales = _rank_steps(metric, pair)

    def ranks(index: int) -> PerRow:
        summary = pair.models[index]
        return cache.once((summary, *scales), lambda: influence.ranks(summary, measured, scales))

    def compute() -> tuple[float, float]:
        return _sizes_of(pair.first, pair.first.by_row(lambda _, one, other: other - one, *pair.each(ranks)))

    # Of two classes, the ranks are the same for every metric that has a value.
    return pair.first.remember((pair.second, *scales), compute) if measured.weights is None else compute()


def _loss_changes(
    metric: RowMetric, ceiling: float, scale: float, first: InMemorySummary, second: InMemorySummary
) -> Array:
    """The same for a mean loss. The `ceiling` keeps a probability that was rounded to 0 from ruling it."""

    def block(rows: slice) -> Array:
        models = first.rows.take(rows), second.rows.take(rows)
        truth = wrong_labels(*models)
        one, other = (np.minimum(metric.values(replace(each, truth=truth)), ceiling) for each in models)
        return np.asarray((other - one) * scale)

    return np.concatenate(map_blocks(block, first.size, BLOCK // 2))


def _sizes_of(summary: Summary, changes: PerRow) -> tuple[float, float]:
    """The root mean square of a change that each row has, and the largest."""

    def of_part(part: InMemorySummary, change: Array) -> list[tuple[float, float]]:
        weights = part.rows.weights
        return [(dot(change, change if weights is None else change * weights.total), abs(change).max(initial=0))]

    squares, largest = zip(*summary.reduce(of_part, lambda parts: list(chain(*parts)), changes), strict=True)
    return float(np.sqrt(sum(squares) / summary.sizes.total)), float(max(largest))


def _mcnemar(pair: Pair, found: Paired, *, exact: bool) -> Paired:
    def tallied(first: InMemorySummary, second: InMemorySummary) -> Array:
        gains = (1 + subset_accuracy.values(second.rows) - subset_accuracy.values(first.rows)).astype(np.intp)
        return add_up(gains, 3, amounts_of(first.rows.weights))

    lost, _, won = pair.first.reduce(tallied, sum, pair.second).tolist()
    return found._replace(
        method="mcnemar-exact" if exact else "mcnemar-mid-p", other_test=mcnemar(lost, won, exact=exact)
    )


def _bootstrap(metric: Metric, pair: Pair, default: Paired, confidence: Confidence) -> Paired:
    """Percentile limits and their test. The same seed draws the same rows for both models."""
    first, second = (replicate([metric], each, confidence.resamples, confidence.seed)[0][0] for each in pair.models)
    differences, value = (
        metric.compared(second) - metric.compared(first),
        np.diff(metric.compared(np.array(default.values))),
    )
    if isnan(percentile(Estimate(default.value), differences, confidence.level).low):
        return default
    beyond = np.count_nonzero(differences * value <= 0)
    p_value = min(1.0, 2 * (int(beyond) + 1) / (int(np.count_nonzero(~np.isnan(differences))) + 1))
    return default._replace(method="bootstrap", replicates=differences, other_test=p_value)
