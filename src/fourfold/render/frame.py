"""Results as tidy data frames: one estimate, difference or condition a row."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Literal

import narwhals.stable.v2 as nw

from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.check import Check
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.findings import ByMetric
from fourfold.evaluation.report import Report
from fourfold.render.text import Result
from fourfold.words import segment_name

_LIBRARIES = ("pandas", "polars", "pyarrow")
_NUMBERS = ("value", "low", "high", "p_value", "p_adjusted", "bound")

Record = dict[str, Any]


def as_frame(result: Result, library: Literal["pandas", "polars", "pyarrow"] | None = None) -> Any:
    """Return a result as a frame of this library: by default pandas if it is installed, else Polars."""
    if library is None:
        library = "pandas" if find_spec("pandas") else "polars"
    if library not in _LIBRARIES:
        raise InputError(f"library is {quoted(library)}. Give one of {listed(_LIBRARIES)}.")
    if not find_spec(library):
        raise InputError(f"{library} is not installed. Run: pip install {library}")
    if isinstance(result, Report):
        records = list(_estimates(result))
    else:
        records = list(_differences(result) if isinstance(result, Comparison) else _conditions(result))
    columns = {name: [record[name] for record in records] for name in records[0]}
    schema = {name: nw.Float64() if name in _NUMBERS else nw.String() for name in columns}
    # Before version 3, pandas would cast a missing text to "None".
    return nw.from_dict(columns, None if library == "pandas" else schema, backend=library).to_native()


def _fields(record: object, names: str) -> Record:
    return {name: getattr(record, name) for name in names.split()}


def _estimates(report: Report) -> Iterator[Record]:
    parts: list[tuple[str | None, str | None, ByMetric, ByMetric]] = [(None, None, report.metrics, report.expected)]
    parts += [(str(label), None, own.metrics, ByMetric()) for label, own in report.classes.items()]
    parts += [(None, segment_name(segment.by), segment.metrics, segment.expected) for segment in report.groups]
    for label, segment, observed, expected in parts:
        for basis, estimates in {"observed": observed, "expected": expected}.items():
            for metric, estimate in estimates.items():
                where = {"basis": basis, "label": label, "segment": segment}
                yield {"metric": metric, **_fields(estimate, "value low high method"), **where}


def _differences(result: Comparison) -> Iterator[Record]:
    for part in (result, *result.groups):
        for each in part.differences:
            figures = _fields(each, "model baseline metric value low high p_value p_adjusted method verdict")
            yield {**figures, "segment": segment_name(part.by) or None}


def _conditions(result: Check) -> Iterator[Record]:
    for each in result.conditions:
        figures = {**_fields(each, "metric kind bound"), **_fields(each.estimate, "value low high method")}
        yield {**figures, **_fields(each, "evidence status"), "segment": segment_name(each.by) or None}
