"""Paired tests of each model against the first, on all rows and in each segment. Comparisons and gates share them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.decisions.held_out import held_out
from fourfold.evaluation.findings import Segment
from fourfold.evaluation.job import Job
from fourfold.evaluation.plan import Plan
from fourfold.evaluation.report import Report
from fourfold.inference.estimates import Confidence
from fourfold.inference.fitting import RowCache
from fourfold.inference.many import JointEstimate, joint_estimate
from fourfold.inference.paired import Paired, count_differences, paired
from fourfold.metrics.metric import Metric
from fourfold.summaries.pair import Pair
from fourfold.summaries.summary import Summary
from fourfold.types import Label


class Tested(NamedTuple):
    """The tests on all the rows, or on the segment `by`: for each rival, one for each metric.

    With three models or more, all the rows also have `joint` estimates: one for each metric.
    """

    by: dict[str, Label]
    rows: int
    tests: dict[str, list[Paired]]
    joint: list[JointEstimate]


def paired_tests(
    job: Job, plans: Mapping[str, Plan], reports: Mapping[str, Report], metrics: Sequence[Metric], *, gate: bool = False
) -> list[Tested]:
    """Test all the rows, and then each segment. A chosen threshold is judged by what to expect on new rows."""
    (baseline, *rivals), summaries = plans, [plan.summary for plan in plans.values()]
    of_parts = partial(_of_parts, metrics, rivals, plans[baseline].settings.confidence, gate)
    found = of_parts(*([summary] for summary in summaries), joint=len(rivals) > 1) + job.map_segments(
        of_parts, *summaries
    )
    parts = [part._replace(by=by) for part, by in zip(found, [{}, *job.segments], strict=True)]
    chosen = {name: _by_segment(reports[name]) for name, plan in plans.items() if plan.goal}

    def on_new_rows(model: str, part: Tested, metric: Metric, observed: float) -> float:
        if model not in chosen or metric.needs != "labels":
            return observed
        return float(chosen[model][tuple(part.by.values())].expected.get(metric.name, observed))

    for part in parts if chosen else ():
        for rival, tests in part.tests.items():
            for index, (metric, test) in enumerate(zip(metrics, tests, strict=True)):
                old, new = test.values
                values = on_new_rows(baseline, part, metric, old), on_new_rows(rival, part, metric, new)
                tests[index] = test.corrected(values)
        for index, joint in enumerate(part.joint):
            tests = [own[index] for own in part.tests.values()]
            part.joint[index] = joint.corrected(np.array([tests[0].values[0], *(test.values[1] for test in tests)]))
    return parts


def _by_segment(report: Report) -> dict[tuple[Label, ...], Report | Segment]:
    return {(): report, **{tuple(segment.by.values()): segment for segment in report.groups}}


def _of_parts(
    metrics: Sequence[Metric],
    rivals: Sequence[str],
    confidence: Confidence,
    gate: bool,
    *models: Sequence[Summary],
    joint: bool = False,
) -> list[Tested]:
    """`models` holds each model's summary of each part."""
    parts = []
    for first, *others in zip(*(map(held_out, each) for each in models), strict=True):
        pairs = {name: Pair(first, other) for name, other in zip(rivals, others, strict=True)}
        part = Tested({}, first.count, {name: [] for name in rivals}, [])
        counted = {name: count_differences(metrics, pair, confidence) for name, pair in pairs.items()}
        for metric in metrics:
            cache = RowCache(keep=len(rivals) > 1)
            for name, pair in pairs.items():
                own = counted[name].get(metric.name)
                part.tests[name].append(paired(metric, pair, confidence, gate=gate, cache=cache, counted=own))
            if joint:
                tests = [own[-1] for own in part.tests.values()]
                part.joint.append(joint_estimate(metric, [first, *others], tests, confidence, cache))
        parts.append(part)
    return parts
