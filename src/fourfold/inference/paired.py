"""The difference between two models on the same rows, with its interval and p-value."""

from math import inf, nan, sqrt
from typing import Any, NamedTuple

import numpy as np

from fourfold.inference.cells import POSITIVE_CELLS, Cells, cluster_products
from fourfold.inference.estimates import Confidence, percentile
from fourfold.inference.limits import Limits
from fourfold.inference.resampling import replicate
from fourfold.inference.spread import Spread, fit
from fourfold.inference.testing import invert, mcnemar, two_sided
from fourfold.metrics.counting import accuracy
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.losses import subset_accuracy
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate
from fourfold.summaries.cells import tally
from fourfold.summaries.levels import dot
from fourfold.summaries.pair import Pair
from fourfold.types import Array


class Paired(NamedTuple):
    """The second model's value less the first's."""

    estimate: Estimate
    p_value: float


def paired(metric: Metric, pair: Pair, confidence: Confidence) -> Paired:
    if metric.needs == "labels" and pair.first.task != "multilabel" and not pair.first.priced_by_row:
        pair = pair.labels
    measured = [metric.measure(summary) for summary in pair.models]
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
        result = _counts(metric, value, pair, confidence.z)
    else:
        fits = [
            fit(metric, each, one, confidence.seed, paired=True)
            for each, one in zip(pair.models, measured, strict=True)
        ]
        terms = pair.each(lambda index: fits[index].deviations())
        apart = terms[1] - terms[0]
        result = _spreads(value, fits[0].spread, fits[1].spread, dot(apart, apart), fits[0].method, confidence)
    if confidence.interval == "bootstrap":
        result = _bootstrap(metric, pair, result, confidence)
    span, (_, low, high, method, _) = metric.high - metric.low, result.estimate
    estimate = Estimate(value, max(min(low, value), -span), min(max(high, value), span), method)
    return Paired(estimate, result.p_value if value else 1.0)


def _is_accuracy(metric: Metric, pair: Pair) -> bool:
    return metric.formula is subset_accuracy.formula or (metric.formula is accuracy.formula and metric.average is None)


def _cells(cell: Array, positive: Array, pair: Pair) -> Cells:
    """Cells with a second axis of length 1, along which `invert` can try many quantiles at once."""
    first = pair.first
    mass, squares = (each.astype(float)[:, None] for each in tally(cell, len(positive), first.rows.mass))
    cells = Cells(mass, squares, positive, first.weighted)
    if not first.clustered:
        return cells
    clusters = np.minimum(*first.sizes.units)[first.support > 0].min(initial=inf)
    return cells._replace(covariance=cluster_products(cell, len(positive), first.rows)[..., None], clusters=clusters)


def _by_cells(formula: Any, value: float, cells: Cells, z: float, method: str) -> Paired:
    low, high = cells.limits(formula, value, z)
    return Paired(Estimate(value, low.item(), high.item(), method), invert(lambda z: cells.limits(formula, value, z)))


def _accuracy(value: float, pair: Pair, confidence: Confidence) -> Paired:
    first, second = (subset_accuracy.values(summary.rows).astype(np.intp) for summary in pair.models)
    cells = _cells(1 + second - first, np.ones(3, bool), pair)
    result = _by_cells(
        lambda lost, same, won: (won - lost) / (lost + same + won), value, cells, confidence.z, "cell-score"
    )
    if not cells.simple:
        return result
    exact = confidence.interval == "exact"
    p_value = mcnemar(int(cells.mass[0, 0]), int(cells.mass[2, 0]), exact=exact)
    return Paired(result.estimate._replace(method="mcnemar-exact" if exact else "mcnemar-mid-p"), p_value)


def _counts(metric: CountMetric, value: float, pair: Pair, z: float) -> Paired:
    """Eight cells: the first model's four where the second flags the row, then where it does not."""
    assert pair.second.rows.predicted is not None

    def formula(*cells: Array) -> Any:
        flagged, cleared = cells[:4], cells[4:]
        first = [one + other for one, other in zip(flagged, cleared, strict=True)]
        second = [side[start] + side[start + 2] for side in (flagged, cleared) for start in (0, 1)]
        return metric.for_choosing(*second) - metric.for_choosing(*first)

    cell = pair.first.cell + 4 * ~pair.second.rows.predicted
    return _by_cells(formula, value, _cells(cell, np.tile(POSITIVE_CELLS, 2), pair), z, "cell-score")


def _spreads(
    value: float, first: Spread, second: Spread, variance: float, method: str, confidence: Confidence
) -> Paired:
    z = confidence.z
    if confidence.interval == "delong" and method == "delong-wilson":
        error = sqrt(variance)
        p_value = two_sided(value / error) if error else 0.0
        return Paired(Estimate(value, value - z * error, value + z * error, "delong"), p_value)
    # Square and add the models' own half-widths, shrunk by as much of the pairing's gain as can be trusted.
    doubt = (first.doubt + second.doubt) / 2
    shrink = np.sqrt((1 - doubt) * variance / max(first.variance + second.variance, 1e-300) + doubt)

    def limits(z: Any) -> Limits:
        (low_a, high_a), (low_b, high_b) = first.limits(z), second.limits(z)
        a, b = first.value - first.bias, second.value - second.bias
        low, high = b - a - shrink * np.hypot(b - low_b, high_a - a), b - a + shrink * np.hypot(high_b - b, a - low_a)
        return np.minimum(low, value), np.maximum(high, value)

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
