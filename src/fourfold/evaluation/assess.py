"""One model's findings."""

from dataclasses import dataclass
from math import nan

import numpy as np

from fourfold.evaluation import wording
from fourfold.evaluation.baselines import baselines, binomial_p_value, paired_p_value
from fourfold.evaluation.expected import decision, expect
from fourfold.evaluation.findings import About, ClassResult, Estimates, Findings
from fourfold.evaluation.groups import segment_results
from fourfold.evaluation.job import Job
from fourfold.evaluation.plan import Plan, make_plan
from fourfold.evaluation.scores import calibration_of, curves_of, misleading_half
from fourfold.evaluation.settings import Settings
from fourfold.evaluation.tables import as_given, commonest_mistakes, confusion_table, prevalence_of
from fourfold.inference.estimates import estimate
from fourfold.results import Estimate
from fourfold.types import Label


@dataclass(frozen=True)
class Assessed:
    """The findings, with the plan that a comparison goes on from."""

    findings: Findings
    plan: Plan


@np.errstate(all="ignore")
def assess(job: Job, model: str, settings: Settings) -> Assessed:
    settings = settings.for_model(model, list(job.models))
    plan = make_plan(job.models[model], settings)
    summary, confidence = plan.summary, settings.confidence
    ((metrics, by_class, notes),) = estimate(plan.metrics, [summary], confidence)
    (expected,) = expect(plan, [summary], [metrics])
    groups, decided = segment_results(plan, job), decision(plan)
    paired = binomial = calibration = None
    if "accuracy" in metrics and "baseline_accuracy" in metrics and summary.task != "multilabel":
        paired = paired_p_value(summary)
        if not (summary.weighted or summary.clustered):
            binomial = binomial_p_value(summary, metrics["accuracy"].value, metrics["baseline_accuracy"].value)
    if plan.probabilities and settings.metrics is None and summary.task != "multilabel":
        calibration = calibration_of(summary, nan if confidence.interval == "none" else confidence.z)
        if summary.threshold == 0.5 and settings.threshold is None and plan.goal is None:
            notes += misleading_half(summary)
    findings = Findings(
        task=summary.task,
        rows=summary.count,
        labels=summary.classes.labels,
        positive=summary.classes.positive_label,
        prevalence=prevalence_of(summary),
        threshold=summary.threshold,
        confidence_level=confidence.level,
        design=("weights",) * summary.weighted + ("clusters",) * summary.clustered,
        by_weight=summary.weighted or summary.unit != 1,
        verdict=wording.verdict(plan, metrics, decided, paired, binomial),
        lead=plan.lead,
        metrics=Estimates(metrics),
        expected=expected,
        baselines=baselines(plan, metrics),
        baseline_p_value=paired,
        binomial_p_value=binomial,
        about={each.name: About(each.use, each.low, each.high, each.higher_is_better) for each in plan.metrics},
        confusion=confusion_table(summary),
        mistakes=commonest_mistakes(summary),
        classes=_class_results(plan, by_class),
        groups=groups,
        decision=decided,
        curves=curves_of(plan) if summary.task == "binary" else None,
        calibration=calibration,
        notes=[*wording.notes(plan, job.source, metrics, expected, decided, groups), *notes],
        source=job.source,
    )
    return Assessed(findings, plan)


def _class_results(plan: Plan, by_metric: dict[str, list[Estimate]]) -> dict[Label, ClassResult]:
    summary = plan.summary
    if summary.task == "binary":
        return {}
    columns = as_given(summary.support, summary).tolist(), *by_metric.values()
    return {
        label: ClassResult(support, Estimates(zip(by_metric, estimates, strict=True)), curves_of(plan, index))
        for index, (label, support, *estimates) in enumerate(zip(summary.classes.labels, *columns, strict=True))
    }
