"""The difference between two models on the same rows, with its interval and p-value."""

from math import nan, sqrt
from typing import Any, NamedTuple

import numpy as np

from fourfold.inference.cells import Cells, cells_by, difference_of, paired_cells
from fourfold.inference.estimates import Confidence, percentile
from fourfold.inference.fitting import fit
from fourfold.inference.resampling import replicate
from fourfold.inference.spread import Spread, difference_limits
from fourfold.inference.testing import invert, mcnemar, two_sided
from fourfold.metrics.counting import accuracy
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.losses import subset_accuracy
from fourfold.metrics.metric import Measured, Metric
from fourfold.results import Estimate
from fourfold.summaries.pair import Pair
from fourfold.summaries.score_counts import dot
from fourfold.summaries.summary import Summary
from fourfold.threads import map_blocks
from fourfold.types import Array


class Paired(NamedTuple):
    """The second model's value less the first's, and those two values."""

    estimate: Estimate
    p_value: float
    values: tuple[float, float] = (nan, nan)


def paired(metric: Metric, pair: Pair, confidence: Confidence) -> Paired:
    if metric.needs == "labels" and pair.first.task != "multilabel" and not pair.first.priced_by_row:
        pair = pair.labels
    measured = [metric.measure(summary) for summary in pair.models]
    values = float(measured[0].value), float(measured[1].value)
    return _tested(metric, pair, measured, confidence)._replace(values=values)


def _tested(metric: Metric, pair: Pair, measured: list[Measured], confidence: Confidence) -> Paired:
    value = float(measured[1].value - measured[0].value)
    if not np.isfinite(value):
        return Paired(Estimate(nan, reason="it is undefined or infinite for one of the models"), nan)
    if pair.same_scores and (metric.needs != "labels" or pair.same_labels):
        return Paired(Estimate(0.0, 0.0, 0.0, "identical"), 1.0)
    if confidence.interval == "none":
        return Paired(Estimate(value), nan)
    if _is_accuracy(metric, pair):
        result = _accuracy(value, pair, confidence)
    elif isinstance(metric, CountMetric) and metric.average is None and pair.first.task == "binary":
        result = _by_cells(difference_of(metric), value, paired_cells(pair), confidence.z, "cell-score")
    else:
        fits = [
            fit(metric, each, one, confidence.seed, paired=True)
            for each, one in zip(pair.models, measured, strict=True)
        ]
        terms = pair.each(lambda index: fits[index].deviations())
        variance = pair.first.reduce(_squared_apart, sum, *terms)
        result = _spreads(value, fits[0].spread, fits[1].spread, variance, fits[0].method, confidence)
    if confidence.interval == "bootstrap":
        result = _bootstrap(metric, pair, result, confidence)
    span, (_, low, high, method, _) = metric.high - metric.low, result.estimate
    estimate = Estimate(value, max(min(low, value), -span), min(max(high, value), span), method)
    return Paired(estimate, result.p_value if value else 1.0)


def _squared_apart(_: Summary, first: Array, second: Array) -> Any:
    return sum(map_blocks(lambda rows: dot(apart := second[rows] - first[rows], apart), len(first)))


def _is_accuracy(metric: Metric, pair: Pair) -> bool:
    return metric.formula is subset_accuracy.formula or (metric.formula is accuracy.formula and metric.average is None)


def _by_cells(formula: Any, value: float, cells: Cells, z: float, method: str) -> Paired:
    low, high = cells.limits(formula, value, z)
    return Paired(Estimate(value, low.item(), high.item(), method), invert(lambda z: cells.limits(formula, value, z)))


def _accuracy(value: float, pair: Pair, confidence: Confidence) -> Paired:
    first, second = (subset_accuracy.values(summary.rows).astype(np.intp) for summary in pair.models)
    cells = cells_by(1 + second - first, np.ones(3, bool), pair.first)
    result = _by_cells(
        lambda lost, same, won: (won - lost) / (lost + same + won), value, cells, confidence.z, "cell-score"
    )
    if not cells.simple:
        return result
    exact = confidence.interval == "exact"
    p_value = mcnemar(int(cells.mass[0, 0]), int(cells.mass[2, 0]), exact=exact)
    return Paired(result.estimate._replace(method="mcnemar-exact" if exact else "mcnemar-mid-p"), p_value)


def _spreads(
    value: float, first: Spread, second: Spread, variance: float, method: str, confidence: Confidence
) -> Paired:
    z = confidence.z
    if confidence.interval == "delong" and method == "delong-wilson" and first.freedom > 0:
        error = sqrt(variance)
        p_value = two_sided(value / error) if error else 0.0
        return Paired(Estimate(value, value - z * error, value + z * error, "delong"), p_value)
    limits = difference_limits(first, second, variance)
    low, high = limits(z)
    return Paired(Estimate(value, float(low), float(high), method), invert(limits))


def _bootstrap(metric: Metric, pair: Pair, default: Paired, confidence: Confidence) -> Paired:
    """The same seed draws the same rows for both models."""
    first, second = (replicate([metric], summary, *confidence[2:])[0][0] for summary in pair.models)
    differences = second - first
    estimate = percentile(default.estimate, differences, confidence.level)
    if estimate.method != "bootstrap":
        return default
    beyond = min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0))
    return Paired(estimate, min(1.0, 2 * (int(beyond) + 1) / (int(np.count_nonzero(~np.isnan(differences))) + 1)))
