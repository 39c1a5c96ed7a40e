"""A gate for a model: each condition is decided on the whole interval, not on the value."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isinf, isnan
from pathlib import Path
from typing import Literal

from fourfold.decisions.constraints import Constraint
from fourfold.errors import InputError
from fourfold.evaluation.compare import Comparison, compare_models
from fourfold.evaluation.findings import Segment
from fourfold.evaluation.gate import Gate, Status
from fourfold.evaluation.job import Job
from fourfold.evaluation.report import Report, assess
from fourfold.evaluation.settings import Settings
from fourfold.output import PathName
from fourfold.render.outputs import Outputs
from fourfold.results import Estimate
from fourfold.types import Label

Kind = Literal["min", "max", "max_drop"]
EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


@dataclass(frozen=True)
class Condition:
    """One bound, on all rows or on the segment `by`. With kind `max_drop`, `estimate` is model less baseline.

    `evidence` is what the interval says, and `status` what came of it.
    """

    kind: Kind
    metric: str
    bound: float
    by: dict[str, Label]
    estimate: Estimate
    evidence: Status
    status: Status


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


def run_check(job: Job, settings: Settings, gate: Gate) -> Check:
    """Decide each condition, on all rows and in each segment. The job's last model is gated against its first."""
    model, conditions = list(job.models)[-1], []
    comparison = compare_models(job, settings) if gate.changes else None
    report = comparison.reports[model] if comparison else assess(job, model, settings)
    parts: list[tuple[dict[str, Label], Report | Segment]] = [
        ({}, report),
        *((each.by, each) for each in report.groups),
    ]
    for bound in gate.bounds:
        name = bound.metric.name
        if report.decision.prevalence is not None and name not in report.expected:
            raise InputError(f"{name} cannot be restated at another prevalence. Check it in a call without one.")
        for by, part in parts:
            conditions.append(_decided("min" if bound.from_below else "max", bound, by, part.on_new_rows(name), gate))
    for change in gate.changes:
        assert comparison is not None
        for segment in (comparison, *comparison.groups):
            found = segment.difference(change.metric.name, model)
            own = Estimate(found.value, found.low, found.high, found.method, found.reason)
            conditions.append(_decided("max_drop", change, segment.by, own, gate))
    statuses = {condition.status for condition in conditions}
    status: Status = "fail" if "fail" in statuses else "inconclusive" if "inconclusive" in statuses else "pass"
    return Check(status, conditions, report, comparison)


def _decided(kind: Kind, bound: Constraint, by: dict[str, Label], estimate: Estimate, gate: Gate) -> Condition:
    """Judge one bound by both ends of the interval. An undefined value never passes."""
    ends = (estimate.value, estimate.value) if isnan(estimate.low) else (estimate.low, estimate.high)
    undefined = estimate.reason is not None and not isinf(estimate.value)
    met = [bound.met_by(end) for end in ends]
    evidence: Status = "inconclusive" if undefined or met[0] != met[1] else "pass" if met[0] else "fail"
    status = evidence
    if evidence == "inconclusive":
        status = "fail" if undefined and gate.inconclusive == "pass" else gate.inconclusive
    shown = abs(bound.bound) if kind == "max_drop" else bound.bound
    return Condition(kind, bound.metric.name, shown, by, estimate, evidence, status)
