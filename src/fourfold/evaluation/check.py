"""A gate for a model: each condition is decided on the whole interval, not on the value."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isinf, isnan, nan
from pathlib import Path
from typing import Literal

import numpy as np

import fourfold.messages as messages
from fourfold.decisions.constraints import Constraint
from fourfold.errors import InputError
from fourfold.evaluation.averaging import rows_in_one_repeat
from fourfold.evaluation.compare import Comparison, compare_plans, plan_models, shared_metrics
from fourfold.evaluation.findings import Segment
from fourfold.evaluation.gate import Gate, Status
from fourfold.evaluation.job import Job
from fourfold.evaluation.notes import default_threshold_notes
from fourfold.evaluation.paired import paired_tests
from fourfold.evaluation.plan import Plan, make_plan
from fourfold.evaluation.report import Report, report_on
from fourfold.evaluation.settings import Settings
from fourfold.evaluation.shortfall import uncertainties
from fourfold.evaluation.unpaired import compare_unpaired, differences, matched_segments
from fourfold.inference.limits import Uncertainty
from fourfold.inference.power import rows_needed
from fourfold.keywords import command, option
from fourfold.output import PathName
from fourfold.render.outputs import Outputs
from fourfold.results import Estimate
from fourfold.types import Array, Label

Kind = Literal["min", "max", "max_drop", "max_gap", "min_ratio"]
EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


@dataclass(frozen=True)
class Condition:
    """One bound, on all rows or on the segment `by`. With kind `max_drop`, `estimate` is model less baseline.

    `evidence` is what the interval says, and `status` what came of it. Where the interval cannot tell, `certified` is
    the strictest bound that these rows would pass, and `rows_needed` roughly how many would settle this one.
    With kind `max_gap` or `min_ratio`, `between` holds the two segments that set the value, the lower first.
    """

    kind: Kind
    metric: str
    bound: float
    by: dict[str, Label]
    estimate: Estimate
    evidence: Status
    status: Status
    certified: float | None = None
    rows_needed: int | None = None
    between: tuple[dict[str, Label], ...] = ()


@dataclass(frozen=True, repr=False)
class Check(Outputs):
    """A gate's outcome. It is true only if it passed, so ``assert ff.check(...)`` works and prints the conditions.

    `report` is the model's, and `comparison` sets it against the baseline if there was one.

    >>> import fourfold as ff
    >>> ff.check([0, 1] * 100, [0, 1] * 100, min={"recall": 0.9}).status
    'pass'
    """

    status: Status
    conditions: list[Condition]
    report: Report
    comparison: Comparison | None

    @property
    def passed(self) -> bool:
        """Whether every condition passed."""
        return self.status == "pass"

    @property
    def exit_code(self) -> int:
        """The command line's exit status: 0 for pass, 1 for fail and 3 for inconclusive."""
        return EXIT_CODES[self.status]

    def __bool__(self) -> bool:
        return self.passed

    def save_plots(self, directory: PathName, *, format: Literal["png", "svg", "pdf"] = "png") -> list[Path]:
        """Write the figures of the comparison, or of the report if there was no baseline, and return their paths.

        `directory` is made if need be. `format` is the kind of file.

        >>> import tempfile, fourfold as ff
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     ff.check([0, 1] * 9, [0, 1] * 9, min={"recall": 0.5}).save_plots(folder)[0].name
        'confusion.png'
        """
        return (self.comparison or self.report).save_plots(directory, format=format)


def failures_first(conditions: Sequence[Condition]) -> list[Condition]:
    return sorted(conditions, key=lambda each: ("fail", "inconclusive", "pass").index(each.status))


@np.errstate(all="ignore")
def run_check(job: Job, settings: Settings, gate: Gate, earlier: Report | None = None) -> Check:
    """Decide each condition, on all rows and in each segment.

    The job's last model is gated against its first, or against an `earlier` report on other rows.
    """
    model = list(job.models)[-1]
    if gate.spreads and len(job.segments) < 2:
        raise InputError(
            f"{option('max_gap')} and {option('min_ratio')} are bounds between segments. "
            f"Name a column with two values or more as {option('by')}."
        )
    if gate.changes and earlier is None:
        plans = plan_models(job, settings)
        comparison = compare_plans(job, plans, settings)
        plan, report = plans[model], comparison.reports[model]
        conditions = [*_bounds(job, plan, report, gate), *_changes(job, plans, comparison, gate)]
    else:
        plan = make_plan(job.models[model], settings.for_model(model, list(job.models)))
        comparison, report = None, report_on(job, plan)
        conditions = list(_bounds(job, plan, report, gate))
    if earlier is not None:
        # The baseline's file is an input too, which no output may replace.
        report = replace(report, source=replace(report.source, paths=report.source.paths + earlier.source.paths))
        names = [change.metric.name for change in gate.changes]
        comparison = compare_unpaired({"baseline": earlier, "model": report}, names, source=report.source)
        conditions += _changes_since(comparison, gate)
    if gate.spreads:
        warnings = list(default_threshold_notes(plan))
        conditions += _spreads(report, gate, to_reference=settings.reference is not None, flags_few=bool(warnings))
        report = replace(report, notes=[*report.notes, *warnings])
    statuses = {condition.status for condition in conditions}
    status: Status = "fail" if "fail" in statuses else "inconclusive" if "inconclusive" in statuses else "pass"
    return Check(status, conditions, report, comparison)


def _bounds(job: Job, plan: Plan, report: Report, gate: Gate) -> Iterator[Condition]:
    """Judge the bounds on the model's own metrics."""
    if plan.label_thresholds.goal is not None:
        raise InputError(
            "Thresholds chosen for each label are optimistic on the same rows, so a gate cannot rest on them. "
            f"Choose them on other rows with {command('evaluate')}, and pass them as {option('threshold')}."
        )
    for bound in gate.bounds:
        name, behind = bound.metric.name, None
        _check_restated(report, name)
        for by, part in _parts(report):
            found = _decided("min" if bound.from_below else "max", bound, by, part.on_new_rows(name), gate)
            if _is_open(found):
                behind = behind or uncertainties(job, plan, name)
                own = behind[tuple(by.values())]._replace(value=found.estimate.value)
                rows = rows_in_one_repeat(part.rows, report.averaging)
                found = _with_shortfall(found, bound, own.with_more_rows, rows, report.confidence_level)
            yield found


def _changes(job: Job, plans: Mapping[str, Plan], comparison: Comparison, gate: Gate) -> Iterator[Condition]:
    """Judge the bounds on its change from the baseline. Each must hold, so no interval is adjusted for their number."""
    model, level = list(plans)[-1], comparison.confidence_level
    shared = {metric.name: metric for metric in shared_metrics(list(plans.values()), plans[model].settings)}
    metrics = [shared[comparison.difference(change.metric.name, model).metric] for change in gate.changes]
    tested = paired_tests(job, plans, comparison.reports, metrics, gate=True)
    by_segment = {tuple(part.by.values()): part for part in tested}
    for index, change in enumerate(gate.changes):
        for part in (by_segment[tuple(each.by.values())] for each in (comparison, *comparison.groups)):
            test = part.tests[model][index]
            found = _decided("max_drop", change, part.by, test.estimate(level), gate)
            rows = rows_in_one_repeat(part.rows, comparison.reports[model].averaging)
            yield _with_shortfall(found, change, test.uncertainty, rows, level) if _is_open(found) else found


def _changes_since(comparison: Comparison, gate: Gate) -> Iterator[Condition]:
    """Judge the same bounds against a report on other rows. A segment that it lacks cannot pass."""
    earlier, report = comparison.reports.values()
    matches = matched_segments(earlier, report)
    if report.groups and not matches:
        raise InputError(
            f"With {option('by')}, each condition must hold in every segment, and the baseline has none of these. "
            f"Make it with the same {option('by')}, or check the drop in a call without one."
        )
    for change in gate.changes:
        _check_restated(report, name := change.metric.name)
        found = differences(comparison.reports, [(earlier, report), *matches], name)
        of_part = dict(zip([(), *(tuple(segment.by.values()) for _, segment in matches)], found, strict=True))
        for by, _ in _parts(report):
            estimate = Estimate(nan, reason=messages.not_in_baseline())
            if own := of_part.get(tuple(by.values())):
                estimate = Estimate(own.value, own.low, own.high, own.method, own.reason)
            yield _decided("max_drop", change, by, estimate, gate)


def _spreads(report: Report, gate: Gate, *, to_reference: bool, flags_few: bool) -> Iterator[Condition]:
    """Judge the bounds between any two segments, or between the reference and any other.

    `flags_few` says that the default threshold flags almost nobody. Segments then look alike whatever the model is,
    so a bound on its decisions can fail but cannot pass.
    """
    for bound in gate.spreads:
        _check_restated(report, bound.metric.name)
        tests = report.segment_tests
        kind: Kind = "min_ratio" if bound.from_below else "max_gap"
        reference = tests.position(report.reference) if to_reference and report.reference else None
        estimate, *between = tests.spread(bound.metric.name, reference, ratio=bound.from_below)
        # The segments where it is defined may be enough to fail it.
        if not (isnan(estimate.low) or bound.met_by(estimate.low) or bound.met_by(estimate.high)):
            estimate = estimate._replace(reason=None)
        if flags_few and bound.metric.needs == "labels" and evidence_for(bound, estimate) == "pass":
            estimate = Estimate(estimate.value, reason=messages.alike_by_default())
        yield replace(_decided(kind, bound, {}, estimate, gate), between=tuple(filter(None, between)))


def _parts(report: Report) -> list[tuple[dict[str, Label], Report | Segment]]:
    return [({}, report), *((each.by, each) for each in report.groups)]


def _check_restated(report: Report, name: str) -> None:
    if report.decision.prevalence is not None and name not in report.expected:
        raise InputError(f"{name} cannot be restated at another prevalence. Check it in a call without one.")


def _is_open(condition: Condition) -> bool:
    """Whether it has an interval, which straddles the bound."""
    return condition.evidence == "inconclusive" and condition.estimate.reason is None


def _with_shortfall(
    condition: Condition, bound: Constraint, with_more_rows: Callable[[Array], Uncertainty], rows: int, level: float
) -> Condition:
    """Add what these rows can certify, and how many would settle the bound."""
    limit = condition.estimate.low if bound.from_below else condition.estimate.high
    certified = None if isinf(limit) else abs(limit) if condition.kind == "max_drop" else limit
    return replace(condition, certified=certified, rows_needed=rows_needed(with_more_rows, rows, bound.bound, level))


def evidence_for(bound: Constraint, estimate: Estimate) -> Status:
    """Judge one bound by both ends of the interval."""
    ends = (estimate.value, estimate.value) if isnan(estimate.low) else (estimate.low, estimate.high)
    met = [bound.met_by(end) for end in ends]
    return "inconclusive" if _is_undefined(estimate) or met[0] != met[1] else "pass" if met[0] else "fail"


def _is_undefined(estimate: Estimate) -> bool:
    return estimate.reason is not None and not isinf(estimate.value)


def _decided(kind: Kind, bound: Constraint, by: dict[str, Label], estimate: Estimate, gate: Gate) -> Condition:
    """Settle one bound. An undefined value never passes."""
    status = evidence = evidence_for(bound, estimate)
    if evidence == "inconclusive":
        status = "fail" if _is_undefined(estimate) and gate.inconclusive == "pass" else gate.inconclusive
    shown = abs(bound.bound) if kind == "max_drop" else bound.bound
    return Condition(kind, bound.metric.name, shown, by, estimate, evidence, status)
