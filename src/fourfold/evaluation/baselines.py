"""What a constant answer would score, and whether the model beats it."""

from collections.abc import Sequence
from math import isclose, isfinite, isnan
from typing import Any, NamedTuple

import numpy as np

from fourfold.evaluation.plan import Plan
from fourfold.inference.effects import fewest_df
from fourfold.inference.influence import moments
from fourfold.inference.limits import Uncertainty
from fourfold.inference.testing import binomial_tail, mid_p
from fourfold.inputs.rows import ANSWERED, Rows, Weights
from fourfold.metrics import counting
from fourfold.metrics.kinds import CountMetric, RankingMetric, RowMetric
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.score_counts import dot
from fourfold.summaries.summary import Summary
from fourfold.types import Array

_MOST_CLASSES_WITH_SCORES = 100


class BaselineTests(NamedTuple):
    """The p-values of accuracy against the best constant answer's, where each test applies."""

    paired: float | None = None
    binomial: float | None = None


def baselines(plan: Plan, estimates: dict[str, Estimate]) -> dict[str, float]:
    """The best constant answer's score on each metric, unless that is a perfect score, as it is for recall."""
    summary = plan.summary
    if summary.task == "multilabel":
        return {}
    if _is_within_groups(summary):  # each group has a constant answer of its own
        pairs = {metric.name: plan.with_baseline(metric, estimates) for metric in plan.metrics}
        chances = {metric.name: metric.chance for metric in plan.metrics if isinstance(metric.chance, float)}
        return chances | {name: pair[1] for name, pair in pairs.items() if pair}
    constant, answers, found = _constant(summary), _constant_counts(summary, plan.metrics), {}
    for metric in plan.metrics:
        if metric.cost_of:
            if costs := plan.with_baseline(metric, estimates):
                found[metric.name] = costs[1]
        elif metric.counting == "only_error":
            continue
        elif not (metric.describes_data or metric.share_flagged or isnan(estimates[metric.name].value)):
            value = _constant_score(metric, summary, constant, answers)
            best = (metric.high if metric.higher_is_better else metric.low) if metric.ideal is None else metric.ideal
            if isfinite(value) and not isclose(value, best, abs_tol=1e-14 * (metric.needs != "labels")):
                found[metric.name] = value
    return found


def _is_within_groups(summary: Summary) -> bool:
    return summary.design.grouping is not None and summary.design.grouping.over == "groups"


def _constant(summary: Summary, answer: int | None = None) -> Summary:
    """The constant model as a row for each class, scored with the shares. By default it answers with the commonest."""
    binary, sizes = summary.task == "binary", summary.sizes
    mass = np.concatenate([sizes.total - sizes.mass, sizes.mass]) if binary else sizes.mass
    present = mass.nonzero()[0]
    truth = present.astype(bool if binary else int)
    predicted = np.full_like(truth, mass.argmax() if answer is None else answer)
    scores = None
    if summary.has_scores and len(mass) <= _MOST_CLASSES_WITH_SCORES:
        shares = (mass / sizes.total)[None].repeat(len(present), 0)
        scores = shares[:, 1] if binary else shares
    side = {ANSWERED: np.ones(len(present), bool)} if summary.has_abstentions else {}
    return InMemorySummary(Rows(summary.classes, truth, predicted, scores, Weights(weight=mass[present]), side=side))


def _constant_counts(summary: Summary, metrics: Sequence[Metric]) -> list[list[Any]]:
    """The four cells of two classes when no row is flagged and when all are, if any of the metrics reads them."""
    if summary.task != "binary" or not any(isinstance(metric, CountMetric) for metric in metrics):
        return []
    tp, fp, fn, tn = summary.counts
    return list(map(list, np.array([[0, 0, tp + fn, fp + tn], [tp + fn, fp + tn, 0, 0]], float)))


def _constant_score(metric: Metric, summary: Summary, constant: Summary, counts: list[list[Any]]) -> float:
    """The best constant answer's value, or NaN if it has none."""
    # Zero over zero counts as 0 for a share or a correlation. For a ratio or an unknown formula, 0 would mislead.
    zero_means_useless = metric.source is None and not (isinstance(metric, CountMetric) and metric.odds)
    if isinstance(metric, CountMetric) and summary.task == "binary" and not metric.average:
        formula = metric.for_choosing if zero_means_useless else metric.raw
        return _best(metric, [formula(*cells) for cells in counts])
    if isinstance(metric, RankingMetric) and summary.task == "binary" and metric.chance is not None:
        return float(summary.support[0] / summary.sizes.total) if metric.chance == "prevalence" else metric.chance
    if isinstance(metric, RowMetric) and metric.of_constant:
        return float(metric.of_constant(summary.support, **metric.arguments) / summary.sizes.total)
    if metric.needs != "labels" and not constant.has_scores:
        return np.nan
    measures = map(metric.measure, [constant, *(_constant(summary, each) for each in _other_answers(metric, summary))])
    return _best(metric, [each.value for each in measures if zero_means_useless or not np.any(each.abstained)])


def _best(metric: Metric, values: Sequence[float]) -> float:
    """The best of the values that are defined, or NaN."""
    return float((max if metric.higher_is_better else min)([each for each in values if each == each], default=np.nan))


def _other_answers(metric: Metric, summary: Summary) -> list[int]:
    """The classes that may be a better answer than the commonest, since the metric leaves out a background."""
    counted = metric.counted[: len(summary.classes.labels)]
    if metric.needs != "labels" or all(counted):
        return []
    return [0, 1] if summary.task == "binary" else [int((summary.sizes.mass * counted).argmax())]


def baseline_tests(plan: Plan, estimates: dict[str, Estimate]) -> BaselineTests:
    """Test accuracy against the best constant answer's, if the report holds both."""
    summary, values = plan.summary, plan.with_baseline(counting.accuracy, estimates)
    if values is None or summary.task == "multilabel" or _is_within_groups(summary):
        return BaselineTests()
    simple = summary.design.is_simple and summary.design.grouping is None
    return BaselineTests(paired_p_value(summary), binomial_p_value(summary, *values) if simple else None)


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
    if summary.design.is_simple:
        return mid_p(*(round(table.mass[gains == side].sum()) for side in (1, -1)))
    variance = dot(abs(gains), table.squares)
    if not summary.design.rows_are_units:
        variance = moments(summary, summary.by_row(lambda part: gain(part.rows.truth, part.rows.predicted))).variance
    lead = dot(gains, table.mass)
    tail: float = Uncertainty(lead, variance, df=fewest_df(summary)).p_value() / 2
    return tail if lead > 0 else 1 - tail
