"""What a constant answer would score, and whether the model beats it."""

import numpy as np

from fourfold.evaluation.plan import Plan
from fourfold.inference.design import class_freedom
from fourfold.inference.influence import by_unit, squared
from fourfold.inference.limits import t_quantile
from fourfold.inference.testing import binomial_tail, invert, mid_p
from fourfold.inputs.rows import Rows, Weights
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.score_counts import dot
from fourfold.summaries.summary import Summary
from fourfold.types import Array

_OF_THE_DATA = ("baseline_accuracy", "baseline_cost", "prevalence", "flag_rate")
_MOST_CLASSES_WITH_SCORES = 100


def baselines(plan: Plan, estimates: dict[str, Estimate]) -> dict[str, float]:
    """The best constant answer's score on each metric, unless that is a perfect score, as it is for recall."""
    summary = plan.summary
    if summary.task == "multilabel":
        return {}
    constant, found = _constant(summary), {}
    for metric in plan.metrics:
        if metric.name == "cost" and "baseline_cost" in estimates:
            found["cost"] = estimates["baseline_cost"].value
        elif (
            metric.name not in _OF_THE_DATA and "cost" not in metric.name and not np.isnan(estimates[metric.name].value)
        ):
            value = _score(metric, summary, constant)
            if np.isfinite(value) and value != (metric.high if metric.higher_is_better else metric.low):
                found[metric.name] = value
    return found


def _constant(summary: Summary) -> Summary:
    """A row for each class, answered with the commonest class and scored with the classes' shares."""
    binary, sizes = summary.task == "binary", summary.sizes
    mass = np.append(sizes.total - sizes.mass, sizes.mass) if binary else sizes.mass
    present = mass.nonzero()[0]
    truth, answer = (
        present.astype(bool if binary else int),
        np.full(len(present), mass.argmax(), bool if binary else int),
    )
    scores = None
    if summary.has_scores and len(mass) <= _MOST_CLASSES_WITH_SCORES:
        shares = np.tile(mass / sizes.total, (len(present), 1))
        scores = shares[:, 1] if binary else shares
    return Summary(Rows(summary.classes, truth, answer, scores, Weights(weight=mass[present])))


def _score(metric: Metric, summary: Summary, constant: Summary) -> float:
    if isinstance(metric, CountMetric) and summary.task == "binary" and not metric.average:
        tp, fp, fn, tn = summary.counts
        flagged = np.array([0.0, 1.0])
        values = metric.for_choosing(
            (tp + fn) * flagged, (fp + tn) * flagged, (tp + fn) * (1 - flagged), (fp + tn) * (1 - flagged)
        )
        return float((np.fmax if metric.higher_is_better else np.fmin)(*values))
    if metric.name.startswith("top_k"):
        return float(np.sort(summary.support)[-int(metric.arguments["k"]) :].sum() / summary.sizes.total)
    if metric.needs != "labels" and not constant.has_scores:
        return np.nan
    return float(metric.measure(constant).value)


def binomial_p_value(summary: Summary, accuracy: float, baseline: float) -> float:
    """The customary one-sided test that accuracy is above the baseline, for independent rows.

    It takes the baseline for a known number, though it comes from the same rows, and so passes too
    many useless models of high recall. Verdicts go by `paired_p_value`.
    """
    return binomial_tail(round(accuracy * summary.count), summary.count, baseline)


def paired_p_value(summary: Summary) -> float:
    """One-sided: is accuracy above the baseline? This is McNemar's test against the constant answer."""
    table = summary.confusion
    commonest = add_up(table.truth, table.size, table.mass).argmax()

    def gain(truth: Array, predicted: Array | None) -> Array:
        return np.asarray(np.subtract(truth == predicted, truth == commonest, dtype=float))

    gains = gain(table.truth, table.predicted)
    if not (summary.weighted or summary.clustered):
        return mid_p(*(round(table.mass[gains == side].sum()) for side in (1, -1)))
    variance = dot(abs(gains), table.squares)
    if summary.clustered:
        by_cluster = summary.by_row(lambda part: by_unit(gain(part.rows.truth, part.rows.predicted), part.rows))
        variance = squared(summary, by_cluster)
    lead, error, freedom = dot(gains, table.mass), np.sqrt(variance), class_freedom(summary).min()
    tail = invert(lambda z: (lead - t_quantile(z, freedom) * error, lead + t_quantile(z, freedom) * error)) / 2
    return tail if lead > 0 else 1 - tail
