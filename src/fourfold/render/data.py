"""Results as strict JSON data, and back. docs/formats.md describes the format.

Every field of a result is written and read by its type, so a new one needs no code here. `_LAYOUTS` lists only
where the JSON departs from the fields.
"""

from collections.abc import Callable, Iterator, Mapping
from math import isfinite, isnan
from typing import Any

import fourfold.messages as messages
from fourfold.decisions.calibration import Calibration
from fourfold.evaluation.check import Condition
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.diagnosis import Diagnosis, WeakSegment
from fourfold.evaluation.differences import Difference
from fourfold.evaluation.findings import ClassResult, Curves, Source
from fourfold.evaluation.gaps import Gap
from fourfold.evaluation.report import Report
from fourfold.render.codecs import Codec, Context, Damaged, Data, JsonLayout, RecordCodec, codecs
from fourfold.render.outputs import Outputs
from fourfold.results import Estimate, Message, Note

FORMAT = 1


def as_data(result: Outputs, *, curves: bool = False) -> dict[str, Data]:
    """Return a result as dicts, lists, text and finite numbers. `curves` adds what only a page needs."""
    return _codec_of(type(result)).write(result, "", Context({}, curves))  # type: ignore[no-any-return]


def from_data(data: Mapping[str, Data]) -> Outputs:
    """Return the result that `as_data` wrote. Raise `Damaged` if the data is not one."""
    for kind in _kinds(Outputs):
        if data.get("result") == _name_of(kind):
            return _codec_of(kind).read(data, "", Context({}))  # type: ignore[no-any-return]
    raise Damaged("/result names no kind of result")


def _kinds(parent: type[Outputs]) -> Iterator[type[Outputs]]:
    for kind in parent.__subclasses__():
        yield kind
        yield from _kinds(kind)


def _name_of(kind: type) -> str:
    return kind.__name__.lower()


class _Result(RecordCodec):
    """A result has its own `exact`, so that one which is part of another can be cut out and opened alone."""

    def write(self, value: Any, at: str, context: Context) -> Data:
        own = context._replace(exact={})
        data = super().write(value, "", own)
        return {"format": FORMAT, "result": _name_of(self.written), **data, "exact": own.exact}

    def build(self, data: Data, at: str, context: Context) -> Any:
        try:
            return super().build(data, "", Context(dict(data.get("exact", {}))))
        except Damaged as error:
            raise Damaged(f"{at}{error}") from None


class _Note(RecordCodec):
    """A note keeps the facts that it was worded from, by which like notes are merged."""

    def build(self, data: Data, at: str, context: Context) -> Any:
        code, text = super().build(data, at, context)
        message = Message(text)
        message.code = code
        message.arguments = _codec_of(dict[str, object]).read(data.get("arguments", {}), f"{at}/arguments", context)
        return Note(code, message)


def _why_unbounded(estimate: Estimate) -> dict[str, str]:
    bounded = estimate.reason is not None or isnan(estimate.high) or isfinite(estimate.high - estimate.low)
    return {} if bounded else {"reason": messages.unbounded_interval()}


def _of_report(report: Report) -> dict[str, str]:
    infinite = isinstance(report.threshold, float) and not isfinite(report.threshold)
    reason = {"reason": messages.infinite_threshold(threshold=report.threshold or 0)} if infinite else {}
    return {"verdict": report.verdict, **reason}


_LAYOUTS: dict[type, JsonLayout] = {
    Gap: JsonLayout(if_set=("reason",)),
    Report: JsonLayout(cached=("gaps", "calibration"), with_curves=("curves",), added=_of_report),
    ClassResult: JsonLayout(with_curves=("curves",)),
    # The key `ece` has always held the plain value. The corrected one is among the calibration's `metrics`.
    Calibration: JsonLayout(renamed={"plain_ece": "ece"}),
    Curves: JsonLayout(cached=("roc_band", "precision_band")),
    Comparison: JsonLayout(renamed={"reports": "models"}, added=lambda result: {"verdict": result.verdict}),
    Diagnosis: JsonLayout(added=lambda result: {"verdict": result.verdict}),
    WeakSegment: JsonLayout(added=lambda segment: {"name": segment.name}),
    Difference: JsonLayout(if_set=("reason", "ideal")),
    Condition: JsonLayout(flattened=("estimate",)),
    Estimate: JsonLayout(if_set=("reason",), added=_why_unbounded),
    Note: JsonLayout(added=lambda note: {"arguments": note.arguments}),
    # Without the command, the same job gives the same JSON however it was run.
    Source: JsonLayout(omitted=("cautions", "paths", "categories"), with_curves=("command",)),
}


def _record_of(kind: type, codec_of: Callable[[Any], Codec]) -> Codec:
    layout = next((_LAYOUTS[each] for each in kind.__mro__ if each in _LAYOUTS), JsonLayout())
    return (_Result if issubclass(kind, Outputs) else _Note if kind is Note else RecordCodec)(kind, layout, codec_of)


_codec_of = codecs(_record_of)
