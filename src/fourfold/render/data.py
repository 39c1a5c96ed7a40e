"""Results as strict JSON data. docs/json.md describes the format."""

from collections.abc import Mapping
from math import isfinite, isnan
from typing import Any

import numpy as np

import fourfold.messages as messages
from fourfold.evaluation.check import Check, Condition
from fourfold.evaluation.compare import Comparison, Difference, PairedResults
from fourfold.evaluation.findings import Curves, Segment, Source
from fourfold.evaluation.report import Report
from fourfold.results import Estimate

FORMAT = 1
_OF_CURVES = ("sweep", "complete", "roc_band", "precision_band")


def as_data(result: Report | Comparison | Check, *, curves: bool = False) -> dict[str, Any]:
    """Return a result as dicts, lists, text and finite numbers. `curves` adds the points of the curves."""
    if isinstance(result, Report):
        return _report(result, curves)
    return _comparison(result, curves) if isinstance(result, Comparison) else _check(result, curves)


def _plain(value: Any) -> Any:
    """Records as objects, arrays as lists, and numbers that JSON lacks as null."""
    if isinstance(value, Estimate):
        return _estimate(value)
    if isinstance(value, float):
        return float(value) if isfinite(value) else None
    if isinstance(value, str):
        return str(value)  # a Message as plain text
    if isinstance(value, np.ndarray):
        return value.tolist() if value.dtype.kind in "iu" else _plain(value.tolist())
    if hasattr(value, "_asdict") or hasattr(value, "__dataclass_fields__"):
        return _plain(value._asdict() if isinstance(value, tuple) else vars(value))  # type: ignore[attr-defined]
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _estimate(estimate: Estimate) -> dict[str, Any]:
    value, low, high, method, reason = estimate
    data = {"value": _plain(value), "low": _plain(low), "high": _plain(high), "method": method}
    if reason is None and not isnan(high) and not isfinite(high - low):
        reason = messages.unbounded_interval()
    return data if reason is None else {**data, "reason": str(reason)}


def _labelled(by: Mapping[str, Any]) -> dict[str, str]:
    return {column: str(value) for column, value in by.items()}


def _source(source: Source) -> dict[str, Any]:
    return {
        name: _plain(getattr(source, name)) for name in ("description", "columns", "guessed", "dropped", "unmatched")
    }


def _threshold(report: Report) -> dict[str, Any]:
    if report.threshold is None or isfinite(report.threshold):
        return {"threshold": report.threshold}
    return {"threshold": None, "reason": str(messages.infinite_threshold(threshold=report.threshold))}


def _report(report: Report, curves: bool) -> dict[str, Any]:
    def with_curves(own: Curves | None) -> dict[str, Any]:
        if not curves:
            return {}
        return {"curves": own and {name: _plain(getattr(own, name)) for name in _OF_CURVES}}

    return {
        "format": FORMAT,
        "task": report.task,
        "rows": report.rows,
        "labels": list(map(str, report.labels)),
        "positive": None if report.positive is None else str(report.positive),
        "prevalence": report.prevalence,
        **_threshold(report),
        "confidence_level": report.confidence_level,
        "design": list(report.design),
        "verdict": report.verdict,
        "confusion": _plain(report.confusion),
        "metrics": _plain(report.metrics),
        "expected": _plain(report.expected),
        "baselines": _plain(report.baselines),
        "baseline_p_value": report.baseline_p_value,
        "binomial_p_value": report.binomial_p_value,
        "decision": _plain(report.decision),
        "calibration": _plain(report.calibration),
        "classes": {
            str(label): {"support": own.support, "metrics": _plain(own.metrics), **with_curves(own.curves)}
            for label, own in report.classes.items()
        },
        "mistakes": [
            {"truth": str(truth), "predicted": str(said), "rows": rows} for truth, said, rows in report.mistakes
        ],
        "groups": list(map(_segment, report.groups)),
        "notes": _plain(report.notes),
        "source": _source(report.source),
        **with_curves(report.curves),
    }


def _segment(segment: Segment) -> dict[str, Any]:
    return {**_plain(segment), "by": _labelled(segment.by)}


def _difference(difference: Difference) -> dict[str, Any]:
    return {name: each for name, each in _plain(difference).items() if name != "reason" or each is not None}


def _differences(found: PairedResults) -> dict[str, Any]:
    return {
        "rows": found.rows,
        "differences": list(map(_difference, found.differences)),
        "dominance": _plain(found.dominance),
    }


def _comparison(result: Comparison, curves: bool) -> dict[str, Any]:
    return {
        "format": FORMAT,
        **{
            name: _plain(getattr(result, name))
            for name in ("verdict", "baseline", "lead", "family", "confidence_level")
        },
        **_differences(result),
        "groups": [{"by": _labelled(segment.by), **_differences(segment)} for segment in result.groups],
        "models": {name: _report(report, curves) for name, report in result.reports.items()},
        "notes": _plain(result.notes),
        "source": _source(result.source),
    }


def _condition(condition: Condition) -> dict[str, Any]:
    data = {**_plain(condition), "by": _labelled(condition.by)}
    estimate = data.pop("estimate")
    return {**data, **estimate}


def _check(result: Check, curves: bool) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "status": result.status,
        "conditions": list(map(_condition, result.conditions)),
        "report": _report(result.report, curves),
        "comparison": result.comparison and _comparison(result.comparison, curves),
    }
