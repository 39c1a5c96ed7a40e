"""What a constant answer would score, and whether the model beats it."""

import numpy as np

from fourfold.evaluation.plan import Plan
from fourfold.inference.influence import all_units, of_accuracy
from fourfold.inference.testing import binomial_tail
from fourfold.inputs.rows import Mass, Rows
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate
from fourfold.summaries.summary import Summary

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
        elif metric.name not in _OF_THE_DATA and "cost" not in metric.name:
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
    return Summary(Rows(summary.classes, truth, answer, scores, Mass(weight=mass[present])))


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


def baseline_p_value(summary: Summary, accuracy: float, baseline: float) -> float:
    """One-sided binomial test that accuracy is above the baseline, on the effective number of rows."""
    rows = float(summary.count)
    if summary.weighted or summary.clustered:
        variance = of_accuracy(summary, accuracy)
        rows = min(rows, accuracy * (1 - accuracy) / variance if variance > 1e-300 else all_units(summary))
    return binomial_tail(round(accuracy * round(rows)), round(rows), baseline)
