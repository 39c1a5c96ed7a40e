"""A gate for a model: each condition is decided on the whole interval, not on the value."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isinf, isnan
from typing import Any, Literal

from fourfold.decisions.constraints import Constraint
from fourfold.errors import InputError
from fourfold.evaluation.assess import assess
from fourfold.evaluation.compare import compare_models
from fourfold.evaluation.comparison import Compared
from fourfold.evaluation.findings import Findings, Group, ahead
from fourfold.evaluation.gate import Gate, Status
from fourfold.evaluation.job import Job
from fourfold.evaluation.settings import Settings
from fourfold.results import Estimate
from fourfold.types import Label

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


@dataclass(frozen=True)
class Condition:
    """One bound, on all rows or on the segment `by`. With kind `max_drop`, `estimate` is model less baseline.

    `evidence` is what the interval says, and `status` what came of it.
    """

    kind: Literal["min", "max", "max_drop"]
    metric: str
    bound: float
    by: dict[str, Label]
    estimate: Estimate
    evidence: Status
    status: Status


@dataclass(frozen=True, repr=False)
class Checked:
    """The conditions, and the report and comparison behind them."""

    status: Status
    conditions: list[Condition]
    report: Findings
    comparison: Compared | None

    @property
    def passed(self) -> bool:
        return self.status == "pass"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    def __bool__(self) -> bool:
        return self.passed


def failures_first(conditions: Sequence[Condition]) -> list[Condition]:
    return sorted(conditions, key=lambda each: ("fail", "inconclusive", "pass").index(each.status))


def run_check(job: Job, settings: Settings, gate: Gate) -> Checked:
    """The model is the job's last; the baseline, if there is one, its first."""
    model, conditions = list(job.models)[-1], []
    comparison = compare_models(job, settings) if gate.changes else None
    report = comparison.reports[model] if comparison else assess(job, model, settings).findings
    parts: Sequence[Findings | Group] = [report, *report.groups]
    for bound in gate.bounds:
        name = bound.metric.name
        if report.decision.prevalence is not None and name not in report.expected:
            raise InputError(f"{name} cannot be restated at another prevalence. Check it in a call without one.")
        for part in parts:
            own = ahead(part, name)
            conditions.append(_decided("min" if bound.from_below else "max", bound, getattr(part, "by", {}), own, gate))
    for change in gate.changes:
        assert comparison is not None
        for group in (comparison, *comparison.groups):
            found = group.difference(change.metric.name, model)
            own = Estimate(found.value, found.low, found.high, found.method, found.reason)
            conditions.append(_decided("max_drop", change, group.by, own, gate))
    statuses = {condition.status for condition in conditions}
    status: Status = "fail" if "fail" in statuses else "inconclusive" if "inconclusive" in statuses else "pass"
    return Checked(status, conditions, report, comparison)


def _decided(kind: Any, bound: Constraint, by: dict[str, Label], estimate: Estimate, gate: Gate) -> Condition:
    ends = (estimate.value, estimate.value) if isnan(estimate.low) else (estimate.low, estimate.high)
    undefined = estimate.reason is not None and not isinf(estimate.value)
    met = [bound.met_by(end) for end in ends]
    evidence: Status = "inconclusive" if undefined or met[0] != met[1] else "pass" if met[0] else "fail"
    status = evidence
    if evidence == "inconclusive":
        status = "fail" if undefined and gate.inconclusive == "pass" else gate.inconclusive
    shown = abs(bound.bound) if kind == "max_drop" else bound.bound
    return Condition(kind, bound.metric.name, shown, by, estimate, evidence, status)
