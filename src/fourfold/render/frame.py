"""Results as tidy data frames: one estimate, difference or condition a row."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, get_args

from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.check import Check
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.diagnosis import Diagnosis
from fourfold.evaluation.findings import ByMetric
from fourfold.evaluation.gaps import Gap
from fourfold.evaluation.report import Report
from fourfold.types import Label
from fourfold.words import segment_name

if TYPE_CHECKING:
    from fourfold.render.text import Result

Library = Literal["pandas", "polars", "pyarrow"]
_LIBRARIES = get_args(Library)

# A row of the table. Its "segment" holds the segment's value by key, and is empty for all rows together.
Record = dict[str, Any]


def as_frame(columns: dict[str, list[Any]], library: Library | None = None) -> Any:
    """Return columns as a frame of this library: by default pandas if it is installed, else Polars."""
    if library is None:
        library = "pandas" if find_spec("pandas") else "polars"
    if library not in _LIBRARIES:
        raise InputError(f"library is {quoted(library)}. Give one of {listed(_LIBRARIES)}.")
    if not find_spec(library):
        raise InputError(f"{library} is not installed. Run: pip install {library}")
    if library == "pandas":
        pd = import_module(library)

        # Plain pandas would turn whole numbers with gaps into floats, which rounds long ids.
        return pd.DataFrame({name: pd.array(own) if _is_whole(own) else own for name, own in columns.items()})
    import narwhals.stable.v2 as nw

    empty = {name for name, own in columns.items() if all(each is None for each in own)}
    frame = nw.from_dict(columns, backend=library)
    return frame.with_columns(*(nw.col(name).cast(nw.String()) for name in empty)).to_native()


def columns_of(result: "Result") -> dict[str, list[Any]]:
    """Return a result's table. `segment` names each row's segment, and a column for each of its keys follows."""
    if isinstance(result, Diagnosis):
        return _weak_segments(result)
    if isinstance(result, Report):
        records = list(_estimates(result))
    else:
        records = list(_differences(result) if isinstance(result, Comparison) else _conditions(result))
    columns = {name: [record.get(name) for record in records] for name in {k: None for each in records for k in each}}
    segments = columns["segment"]
    columns["segment"] = [segment_name(by) if by else None for by in segments]
    for key in {key: None for by in segments for key in by or ()}:
        name = key
        while name in columns:
            name = f"by_{name}"
        columns[name] = [by.get(key) if by else None for by in segments]
    return columns


def _is_whole(values: list[Any]) -> bool:
    return isinstance(values, list) and {type(each) for each in values if each is not None} in ({int}, {bool})


def _fields(record: object, names: str) -> Record:
    return {name: getattr(record, name) for name in names.split()}


def _estimates(report: Report) -> Iterator[Record]:
    parts: list[tuple[str | None, dict[str, Label], ByMetric, ByMetric]] = [(None, {}, report.metrics, report.expected)]
    parts += [(str(label), {}, own.metrics, ByMetric()) for label, own in report.classes.items()]
    parts += [(None, segment.by, segment.metrics, segment.expected) for segment in report.groups]
    for label, segment, observed, expected in parts:
        for basis, estimates in {"observed": observed, "expected": expected}.items():
            for metric, estimate in estimates.items():
                where = {"basis": basis, "label": label, "segment": segment}
                record = {"metric": metric, **_fields(estimate, "value low high method"), **where}
                if report.averaging is not None and estimates is report.metrics:
                    record |= {name: getattr(report.averaging, name)[metric] for name in ("pooled", "left_out")}
                is_tested = segment and metric in report.tested and (basis == "expected") == (metric in expected)
                yield record | _gap_fields(report.gap(metric, segment)) if is_tested else record


def _gap_fields(gap: Gap) -> Record:
    ratio = {"ratio": gap.ratio.value, "ratio_low": gap.ratio.low, "ratio_high": gap.ratio.high}
    return {"gap": gap.value, "gap_low": gap.low, "gap_high": gap.high, **ratio, **_fields(gap, "p_adjusted verdict")}


def _differences(result: Comparison) -> Iterator[Record]:
    for part in (result, *result.groups):
        for each in part.differences:
            figures = _fields(each, "model baseline metric value low high p_value p_adjusted method verdict")
            figures |= {} if result.paired else _fields(each, "moves_with_prevalence")
            yield {**figures, "segment": part.by}


def _weak_segments(found: Diagnosis) -> dict[str, list[Any]]:
    """A row for each segment. The columns are there even if no segment is."""
    attributes = {"segment": "name", "rows": "rows", "held_out_rows": "held_out_rows"}
    attributes |= {name: f"estimate.{name}" for name in ("value", "low", "high", "method")}
    attributes |= {"reference": "reference.value", "gap": "gap.value", "gap_low": "gap.low", "gap_high": "gap.high"}
    attributes |= {"p_adjusted": "p_adjusted"}
    columns = {name: list(map(attrgetter(path), found.segments)) for name, path in attributes.items()}
    return {"metric": [found.lead] * len(found.segments), **columns}


def _conditions(result: Check) -> Iterator[Record]:
    for each in result.conditions:
        figures = {**_fields(each, "metric kind bound"), **_fields(each.estimate, "value low high method")}
        between = dict(zip(("lowest", "highest"), map(segment_name, each.between), strict=False))
        yield {**figures, **_fields(each, "evidence status certified rows_needed"), "segment": each.by, **between}
