"""Deciding what a report's verdict and notes say. `fourfold.messages` words them."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan

import fourfold.messages as messages
from fourfold.decisions.costs import worthwhile_prices
from fourfold.evaluation.baselines import BaselineTests
from fourfold.evaluation.findings import CASES, Decision, MetricInfo, Segment, Source
from fourfold.evaluation.plan import Plan
from fourfold.inputs.classes import similar_spellings
from fourfold.metrics import counting
from fourfold.metrics.ranked import SLACK, roc_auc
from fourfold.results import Estimate, Message, Note
from fourfold.types import Label

_CHANCE_AUC, _GOOD_AUC = 0.5, 0.9
# Sums of many weights can round an AUC of exactly one half by this much.
_AUC_ROUNDING = 1e-9
# Almost nobody is flagged when they number less than this share of the positives.
_FEW_FLAGGED = 0.1


def verdict(plan: Plan, metrics: Mapping[str, Estimate], decision: Decision, tests: BaselineTests) -> list[Message]:
    """The sentences that sum a model up, the most telling first."""
    sentences = []
    if plan.has_expected and decision.outcomes is not None:
        limits = filter(None, (decision.outcomes_low, decision.outcomes_high))
        tp, fp, fn, _ = map(Estimate, decision.outcomes, *limits)
        sentences.append(
            messages.outcomes(cases=CASES, found=tp, missed=fn, false_alarms=fp, prevalence=decision.prevalence)
        )
    elif tests.paired is not None and (values := plan.with_baseline(counting.accuracy, metrics)):
        accuracy, baseline = values
        if accuracy <= baseline + SLACK:
            equal = accuracy >= baseline - SLACK
            sentences.append(messages.accuracy_not_above(accuracy=accuracy, baseline=baseline, equal=equal))
        else:
            clearly = tests.paired < 1 - plan.settings.confidence.level
            sentences.append(
                messages.accuracy_above(
                    accuracy=accuracy, baseline=baseline, clearly=clearly, p=tests.paired, binomial_p=tests.binomial
                )
            )
    if not plan.has_expected and (costs := plan.with_baseline(counting.cost, metrics)):
        sentences.append(messages.cost_against_constant(cost=costs[0], baseline=costs[1]))
    if plan.computes(roc_auc) and not isnan((auc := metrics[roc_auc.name]).value):
        sentences.append(messages.auc(value=auc.value, averaged=plan.summary.task != "binary", grade=_grade(auc)))
    sentences = sentences or [messages.lead_metric(metric=plan.lead.title, estimate=metrics[plan.lead.name])]
    if _flags_almost_nobody(plan):
        sentences.insert(1, messages.flags_almost_nobody())
    return sentences


def default_threshold_notes(plan: Plan) -> Iterator[Note]:
    """The verdict's warning on the default threshold, as a note."""
    if _flags_almost_nobody(plan):
        message = messages.flags_almost_nobody()
        yield Note(message.code, message)


def _flags_almost_nobody(plan: Plan) -> bool:
    """Whether the default threshold flags far fewer rows than are positive, where a metric depends on it."""
    summary = plan.summary
    by_default = summary.threshold is not None and plan.settings.threshold is None and plan.goal is None
    if summary.task != "binary" or not by_default or all(metric.needs != "labels" for metric in plan.metrics):
        return False
    tp, fp, fn, _ = summary.counts
    return bool(tp + fp < _FEW_FLAGGED * (tp + fn))


def _grade(auc: Estimate) -> messages.AucGrade:
    """Place an AUC by its whole interval, or by its value if it has none."""
    low, high = (auc.value, auc.value) if isnan(auc.low) else (auc.low, auc.high)
    if high < _CHANCE_AUC - _AUC_ROUNDING:
        return "below_chance"
    if low <= _CHANCE_AUC + _AUC_ROUNDING:
        return "chance"
    return "good" if low > _GOOD_AUC else "perhaps_good" if high > _GOOD_AUC else "fair"


def source_notes(source: Source) -> Iterator[Note]:
    """Notes on the rows that were left out, which every model of a job shares."""
    yield from source.cautions
    if source.dropped:
        yield messages.dropped_rows(rows=source.dropped)
    if source.ignored:
        yield messages.ignored_rows(rows=source.ignored)
    if source.unmatched:
        yield messages.unmatched_rows(rows=source.unmatched)


def model_notes(
    plan: Plan,
    metrics: Mapping[str, Estimate],
    expected: Mapping[str, Estimate],
    decision: Decision,
    segments: Sequence[Segment],
) -> Iterator[Note]:
    """Notes on the labels, and on what could make the model useless or its figures misleading."""
    summary = plan.summary
    if plan.settings.background and any(metric.counted for metric in plan.metrics):
        yield messages.background_left_out(labels=list(plan.settings.background))
    if summary.task == "multiclass":
        yield from _similar_labels(summary.classes.labels)
    for column in segments[0].by if segments else ():
        yield from _similar_labels(list({segment.by[column]: None for segment in segments}), column)
    if values := plan.with_baseline(counting.accuracy, metrics):
        accuracy, baseline = values
        if accuracy <= baseline + SLACK:
            prices = worthwhile_prices(summary.counts) if decision.outcomes and not plan.has_expected else None
            yield messages.below_baseline(
                accuracy=accuracy, baseline=baseline, these_rows=plan.has_expected, prices=prices
            )
    if summary.has_abstentions and (share := summary.with_abstentions_as("only_error").counts.fn / summary.sizes.total):
        yield messages.abstained(share=float(share))
    if goal := plan.label_thresholds.goal:
        yield messages.label_thresholds_chosen(goal=str(goal))
    yield from _bounds_in_doubt(plan, expected)
    yield from _no_better_than_constant(plan, expected or metrics, decision)
    if plan.computes(roc_auc) and metrics[roc_auc.name].value < _CHANCE_AUC - _AUC_ROUNDING:
        yield messages.worse_than_chance()
    if summary.design.too_few_units(summary.sizes):
        yield messages.few_clusters()
    if summary.task != "binary" and summary.has_scores and not plan.probabilities and summary.score_range[0] < 0:
        yield messages.like_logits()
    if not summary.has_labels:
        yield messages.no_threshold()


def segment_notes(lead: str, about: MetricInfo, segments: Sequence[Segment]) -> Iterator[Note]:
    """Notes on the segments that differ from the rest beyond chance."""
    for side in ("worse", "better"):
        if unlike := [segment.by for segment in segments if segment.differs == side]:
            yield messages.segment_differs(metric=lead, side=about.side(side), segments=unlike)


def _similar_labels(labels: Sequence[Label], column: str | None = None) -> Iterator[Note]:
    if alike := similar_spellings(labels):
        yield messages.similar_labels(spellings=sorted(map(sorted, alike)), column=column)


def _bounds_in_doubt(plan: Plan, expected: Mapping[str, Estimate]) -> Iterator[Note]:
    for bound in plan.goal.constraints if plan.goal else ():
        own = expected.get(bound.metric.name)
        if own is not None and not bound.met_by(round(own.value, 2)) and not bound.met_by(own.value):
            yield messages.bound_in_doubt(constraint=str(bound), expected=own.value)


def _no_better_than_constant(plan: Plan, metrics: Mapping[str, Estimate], decision: Decision) -> Iterator[Note]:
    if plan.flags_nobody and decision.goal is not None:
        yield messages.flag_nobody(goal=decision.goal)
    elif costs := plan.with_baseline(counting.cost, metrics):
        cost, baseline = costs
        if cost >= baseline * (1 - SLACK):
            yield messages.no_cheaper_than_constant(cost=cost, baseline=baseline)
    elif plan.has_expected and decision.outcomes is not None:
        low, high = worthwhile_prices(decision.outcomes)
        if not low < 1 < high:
            yield messages.no_fewer_errors_than_constant(prices=(low, high))
