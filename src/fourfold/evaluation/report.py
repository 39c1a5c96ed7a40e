"""One model's report, and how it is computed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fourfold.decisions.calibration import CALIBRATION_METRICS, Calibration
from fourfold.errors import InputError
from fourfold.evaluation.averaging import Averaging, averaging_notes, averaging_of
from fourfold.evaluation.baselines import baseline_tests, baselines
from fourfold.evaluation.calibration import calibration_later
from fourfold.evaluation.expected import decision, expect
from fourfold.evaluation.findings import (
    ByMetric,
    ClassResult,
    Curves,
    Decision,
    MetricInfo,
    Mistake,
    NotComputed,
    Scored,
    Segment,
    Source,
    metric_info,
    shown_name,
)
from fourfold.evaluation.gaps import Gap, SegmentTests
from fourfold.evaluation.job import Job
from fourfold.evaluation.naming import SegmentLike
from fourfold.evaluation.notes import model_notes, source_notes, verdict
from fourfold.evaluation.plan import Plan, make_plan
from fourfold.evaluation.scores import curves_of, miscalibration_notes
from fourfold.evaluation.segments import segment_results, with_decision_metrics
from fourfold.evaluation.settings import Settings
from fourfold.evaluation.tables import (
    abstentions_of,
    as_given,
    commonest_mistakes,
    confusion_table,
    is_by_weight,
    prevalence_of,
)
from fourfold.inference.estimates import estimate
from fourfold.keywords import option
from fourfold.metrics.catalogue import MetricLike
from fourfold.render.outputs import Outputs
from fourfold.render.plots import Plots
from fourfold.results import Estimate, Note
from fourfold.summaries.confusion import Counts
from fourfold.threads import lazy
from fourfold.types import Array, Label


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Report(Scored, Outputs, Plots):
    """One model's results. ``report["recall"]`` is an `Estimate`, and ``print(report)`` shows them all.

    It is a mapping from the metrics' names, as they were asked for, to their estimates.

    Attributes
    ----------
    metrics, expected
        Estimates by name: for these rows, and for new ones if a threshold was chosen or a prevalence given.
    metrics_named
        Whether the metrics were asked for by name. Of the usual list, a view may show only the main ones.
    lead
        The name of the metric that matters most. `groups`, the segments, are sorted by it, worst first, unless
        some of their columns have an order of their own. `ordered_by` names those.
    reference, tested
        The segment that the others are set against, and the metrics in which they are. See `gap`.
    sentences
        The verdict, a sentence at a time.
    baselines
        What the best constant answer scores on each metric.
    confusion
        The truth in rows, with both axes in the order of `labels`. It is None without predictions, for
        multilabel rows, and beyond 2,000 classes. `mistakes` lists its largest errors. With `abstain` it holds the
        answered rows, and `abstentions` the others of each class.
    averaging
        With `fold`, `repeat` or `within`: what the metrics are averaged over, their pooled values, and each fold's.
    threshold, thresholds
        Positive means score >= threshold, or <= if `lower_is_positive`. Where each label of a multilabel job has its
        own, they are in `thresholds`.
    by_weight
        Whether counts are sums of weights. `design` lists what the intervals allow for, which equal weights are not.

    >>> import fourfold as ff
    >>> report = ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
    >>> report["roc_auc"].value, report.threshold, report.confusion.tolist()
    (0.75, 0.5, [[1, 1], [1, 1]])
    """

    task: Literal["binary", "multiclass", "multilabel"]
    rows: int
    labels: tuple[Label, ...]
    positive: Label | None
    prevalence: float | None
    threshold: float | None
    thresholds: dict[Label, float] = field(default_factory=dict)
    lower_is_positive: bool = False
    flags_nobody: bool
    confidence_level: float
    design: tuple[str, ...]
    by_weight: bool
    priced_by_row: bool
    sentences: Sequence[str]
    lead: str
    metrics: ByMetric
    expected: ByMetric
    baselines: dict[str, float]
    baseline_p_value: float | None
    binomial_p_value: float | None
    about: dict[str, MetricInfo]
    confusion: Array | None
    abstentions: Array | None = None
    mistakes: list[Mistake]
    classes: dict[Label, ClassResult]
    groups: list[Segment]
    decision: Decision
    curves: Curves | None
    notes: list[Note]
    source: Source
    averaging: Averaging | None = None
    reference: dict[str, Label] | None = None
    tested: tuple[str, ...] = ()
    ordered_by: tuple[str, ...] = ()
    metrics_named: bool = False
    _calibrate: Callable[[], Calibration] | None = None

    @lazy
    def calibration(self) -> Calibration | None:
        """How well the probabilities match the outcomes, if there are any. It is computed when first asked for."""
        return None if self._calibrate is None else self._calibrate()

    def __getitem__(self, metric: MetricLike) -> Estimate:
        try:
            return super().__getitem__(metric)
        except NotComputed as absent:
            with suppress(NotComputed, KeyError):  # the printed report shows these, though they were not named
                name = shown_name(metric, [each.name for each in CALIBRATION_METRICS])
                if self.averaging is None and self.calibration is not None:
                    return self.calibration.metrics[name]
            raise absent from None

    def title(self, name: str) -> str:
        return (name in self.about and self.about[name].asked_as) or name

    @property
    def shown_threshold(self) -> float | None:
        """The threshold as text and pages show it: the shortest decimal that gives the same counts."""
        return self.threshold if self.decision.short_threshold is None else self.decision.short_threshold

    @property
    def counts(self) -> Counts | None:
        """The cells of a two-class confusion matrix by name."""
        if self.confusion is None or self.positive is None:
            return None
        yes = self.labels.index(self.positive)
        table = self.confusion.tolist()
        return Counts(table[yes][yes], table[1 - yes][yes], table[yes][1 - yes], table[1 - yes][1 - yes])

    @property
    def is_graded(self) -> bool:
        """Whether the rows said only if each answer was right. Then there are no `labels`."""
        return not self.labels

    @property
    def verdict(self) -> str:
        """The summary in words."""
        return " ".join(self.sentences)

    def on_new_rows(self, name: str) -> Estimate:
        """Return the metric of this `name` as expected on new rows, where that differs from these, or as observed.

        >>> import fourfold as ff
        >>> round(ff.from_counts(tp=9, fp=1, fn=1, tn=9, prevalence=0.1).on_new_rows("precision").value, 3)
        0.5
        """
        return self.expected.get(name) or self.metrics[name]

    def gap(self, metric: MetricLike, segment: Segment | SegmentLike) -> Gap:
        """Return a segment's value of a `metric` less that of the reference, with its interval, ratio and verdict.

        `segment` is its value, or with several columns their values: in order, or by column.

        >>> import fourfold as ff
        >>> report = ff.evaluate([1] * 200, [1] * 190 + [0] * 10, by=["a"] * 120 + ["b"] * 80)
        >>> report.reference, report.gap("recall", "b").value
        ({'by': 'a'}, -0.125)
        """
        if not self.groups:
            raise InputError(f"There are no segments, and so no gaps. Name a column as {option('by')}.")
        tests = self.segment_tests
        reference = tests.largest() if self.reference is None else tests.position(self.reference)
        return tests.gaps(shown_name(metric, self.metrics), reference)[tests.position(segment)]

    @lazy
    def gaps(self) -> list[Gap]:
        """The gap of every other segment to the reference, in each of the `tested` metrics."""
        return [self.gap(name, each) for name in self.tested for each in self.groups if each.by != self.reference]

    @lazy
    def segment_tests(self) -> SegmentTests:
        """The family of tests behind `gap`."""
        return SegmentTests(self.groups, self.about, self.tested, self.confidence_level)


def holds_standard(report: Report, name: str) -> bool:
    """Whether the report holds the catalogue's metric of this name, rather than a user's formula or nothing."""
    return name in report.about and not report.about[name].custom


@np.errstate(all="ignore")
def assess(job: Job, model: str, settings: Settings) -> Report:
    """Compute the report of one of the job's models."""
    return report_on(job, make_plan(job.models[model], settings.for_model(model, list(job.models))))


@np.errstate(all="ignore")
def values_in(job: Job, settings: Settings) -> dict[str, float]:
    """The values that the report of a job's only model would hold, by title, without the work for all else in it."""
    plan = with_decision_metrics(make_plan(job.models[""], settings.for_model("", [""])), job)
    (found,) = estimate(plan.metrics, [plan.summary], plan.settings.confidence, by_class=False)
    return {each.title: found.metrics[each.name].value for each in plan.metrics}


def report_on(job: Job, plan: Plan) -> Report:
    """Compute what the plan asks for. Call it with NumPy's warnings for division off."""
    plan = with_decision_metrics(plan, job)
    about = {metric.name: metric_info(metric, plan.standard, plan.summary.task) for metric in plan.metrics}
    summary, settings, confidence = plan.summary, plan.settings, plan.settings.confidence
    ((metrics, by_class, metric_notes),) = estimate(plan.metrics, [summary], confidence)
    (expected,) = expect(plan, [summary], [metrics])
    segments, decided, tests = segment_results(plan, job, about), decision(plan), baseline_tests(plan, metrics)
    notes = [
        *source_notes(job.source),
        *averaging_notes(plan),
        *model_notes(plan, metrics, expected, decided, segments.groups),
    ]
    notes += [*segments.notes, *dict.fromkeys(metric_notes)]
    by_default = settings.metrics is None and settings.threshold is None and plan.goal is None
    if by_default and summary.task == "binary" and summary.threshold is not None:
        notes += miscalibration_notes(summary)
    return Report(
        task=summary.task,
        rows=summary.count,
        labels=() if summary.is_graded else summary.classes.labels,
        positive=summary.classes.positive_label,
        prevalence=prevalence_of(summary),
        threshold=None if summary.threshold is None else settings.oriented(summary.threshold),
        thresholds=plan.label_thresholds.by_label,
        lower_is_positive=settings.class_spec.lower_is_positive,
        flags_nobody=plan.flags_nobody,
        confidence_level=confidence.level,
        design=summary.design.terms,
        by_weight=is_by_weight(summary),
        priced_by_row=summary.priced_by_row,
        sentences=verdict(plan, metrics, decided, tests),
        lead=plan.lead.name,
        metrics=ByMetric(metrics),
        metrics_named=settings.metrics is not None,
        expected=expected,
        baselines=baselines(plan, metrics),
        baseline_p_value=tests.paired,
        binomial_p_value=tests.binomial,
        about=about,
        confusion=confusion_table(summary),
        abstentions=abstentions_of(summary),
        mistakes=commonest_mistakes(summary),
        classes=_class_results(plan, by_class),
        groups=segments.groups,
        reference=segments.reference,
        tested=segments.tested,
        ordered_by=segments.ordered_by,
        decision=decided,
        curves=curves_of(plan) if summary.task == "binary" else None,
        _calibrate=calibration_later(plan, metrics),
        notes=notes,
        source=job.source,
        averaging=averaging_of(plan),
    )


def _class_results(plan: Plan, by_metric: dict[str, list[Estimate]]) -> dict[Label, ClassResult]:
    summary = plan.summary
    if summary.task == "binary" or summary.is_graded:
        return {}
    columns = as_given(summary.support, summary).tolist(), *by_metric.values()
    return {
        label: ClassResult(support, ByMetric(zip(by_metric, estimates, strict=True)), curves_of(plan, index))
        for index, (label, support, *estimates) in enumerate(zip(summary.classes.labels, *columns, strict=True))
    }
