"""Estimates as intervals on a line: of metrics, classes, segments, differences and conditions."""

from collections.abc import Iterable, Sequence
from itertools import compress
from math import inf, isfinite, isnan, nan
from statistics import median
from typing import NamedTuple

from fourfold.evaluation.check import Check, failures_first
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.diagnosis import Diagnosis
from fourfold.evaluation.differences import Difference
from fourfold.evaluation.findings import MetricInfo, shown_name
from fourfold.evaluation.report import Report
from fourfold.keywords import option
from fourfold.metrics.catalogue import MetricLike
from fourfold.render.blocks import Tone, tone_of
from fourfold.render.charts.axes import Axis, round_axis
from fourfold.render.charts.models import NothingToPlot, Plotted
from fourfold.render.comparison_blocks import (
    bound_of,
    condition_cells,
    condition_place,
    condition_text,
    difference_cells,
    own_values,
    shortfall_of,
    standing_cells,
    standing_header,
    value_heading,
)
from fourfold.render.diagnosis_blocks import reference_heading, weak_gap_cells
from fourfold.render.report_blocks import estimate_cells, interval_heading
from fourfold.render.segment_blocks import (
    gap_cells,
    is_reference,
    marked_value,
    metric_heading,
    remark,
    segment_tone,
    shown_segments,
)
from fourfold.render.selection import headline_differences, weakest_first
from fourfold.results import Estimate
from fourfold.words import amount, number, percent, segment_name

_AVERAGES: dict[str | None, str] = {
    "weighted": "Larger classes count more.",
    "micro": "All classes pooled.",
    "samples": "The mean over rows.",
}

_STANDING_TONES: dict[str, Tone] = {"contender": "good", "ruled out": "faint", "untested": "plain"}


class RangeRow(NamedTuple):
    """One row: an estimate, with `cells` for its value, interval and further columns. It may have its own `axis`."""

    name: str
    estimate: Estimate
    cells: list[str]
    reference: float = nan
    detail: str = ""
    tone: Tone = "plain"
    axis: Axis | None = None

    @property
    def points(self) -> tuple[float, float, float]:
        return self.estimate.value, self.estimate.low, self.estimate.high


class Ranges(NamedTuple):
    """A table of intervals. `header` names its columns, and `reference` the mark beside each interval."""

    title: str
    header: list[str]
    axis: Axis
    rows: list[RangeRow]
    reference: str = ""
    left_out: int = 0


def _spanning(label: str, rows: Iterable[RangeRow], *also: float) -> Axis:
    return round_axis(label, [*also, *(end for row in rows for end in (*row.points, row.reference))], 4)


def _on_its_range(row: RangeRow, about: MetricInfo, usual: Axis) -> RangeRow:
    """Put the row on the usual axis from 0 to 1 if that suits the metric, else on one of its own."""
    own = _spanning("", [row], 0, about.high)
    return row if (own.low, own.high) == (usual.low, usual.high) else row._replace(axis=own)


def _baseline(report: Report, name: str) -> float:
    """The best constant answer's score. At another prevalence than the rows', it is known for some metrics only."""
    prevalence, about = report.decision.prevalence, report.about[name]
    if prevalence is None or name not in report.expected:
        return report.baselines.get(name, nan)
    if about.chance is not None:
        return prevalence if about.chance == "prevalence" else about.chance
    return report.expected[about.baseline].value if about.baseline and about.baseline in report.expected else nan


def metric_ranges(report: Report, names: Sequence[str]) -> Ranges:
    """What to expect on new rows if that differs from these, beside the best constant answer."""
    axis, rows = round_axis("", steps=4), []
    for name in names:
        observed, about = report[name], report.about[name]
        shown, baseline = report.on_new_rows(name), _baseline(report, name)
        baseline = nan if isnan(shown.value) else baseline
        cells = [*estimate_cells(shown), "" if isnan(baseline) else number(baseline)]
        cells += [number(observed.value)] * bool(report.expected)
        cells += [number(report.averaging.pooled[name])] if report.averaging else []
        remarks = [about.meaning, _AVERAGES.get(about.average), shown.reason and f"Here {shown.reason}."]
        if report.expected and name not in report.expected:
            remarks.append("For these rows only.")
        row = RangeRow(report.title(name), shown, cells, baseline, " ".join(filter(None, remarks)))
        rows.append(_on_its_range(row, about, axis))
    value = "new rows" if report.expected else "value"
    header = ["metric", value, interval_heading(report.confidence_level), "constant answer", "these rows"]
    return Ranges(
        "Metrics",
        header[: 4 + bool(report.expected)] + ["pooled"] * bool(report.averaging),
        axis,
        rows,
        "best constant answer",
    )


def class_ranges(report: Report, most: int) -> Ranges | None:
    """An interval for each of the `most` weakest classes, or None if no metric has a value by class."""
    names, labels = weakest_first(report)
    if not names:
        return None
    rows = []
    for label in labels[:most]:
        own = report.classes[label]
        lead, *others = (own[name] for name in names)
        cells = [*estimate_cells(lead), *(number(each.value) for each in others), amount(own.support)]
        rows.append(RangeRow(str(label), lead, cells, report[names[0]].value))
    size = "weight" if report.by_weight else "rows"
    kind = "label" if report.task == "multilabel" else "class"
    first, *rest = map(report.title, names)
    header = [kind, first, interval_heading(report.confidence_level), *rest, size]
    return Ranges("Classes", header, _spanning(first, rows), rows, "average of all classes", len(labels) - len(rows))


def segment_ranges(result: Plotted, most: int, metric: MetricLike | None = None) -> Ranges:
    """A report's segments, worst first, or a comparison's difference in each."""
    if not result.groups:
        raise NothingToPlot(f"There are no segments to draw. Name a column as {option('by')}.")
    wanted = result.lead if metric is None else metric
    return (
        _segment_differences(result, most, wanted)
        if isinstance(result, Comparison)
        else _segments(result, most, wanted)
    )


def _segments(report: Report, most: int, metric: MetricLike) -> Ranges:
    """Each segment's own interval, beside the reference's value. The other tested metrics are further columns."""
    name, rows = shown_name(metric, report.metrics), []
    others = [each for each in report.tested if each != name]
    reference = next((each for each in report.groups if is_reference(report, each)), report)
    for segment in shown_segments(report, most):
        own = segment.on_new_rows(name)
        positive = "" if segment.prevalence is None else percent(segment.prevalence)
        cells = [*estimate_cells(own), *(marked_value(report, segment, each) for each in others)]
        cells += [f"{segment.rows:,}", positive, remark(report, segment) if name == report.lead else ""]
        tone = segment_tone(report, segment, name)
        rows.append(RangeRow(segment_name(segment.by), own, cells, reference.on_new_rows(name).value, tone=tone))
    header = ["segment", metric_heading(report, name), interval_heading(report.confidence_level)]
    header += [*map(report.title, others), "rows", "positive", "against the rest"]
    mark = f"reference: {segment_name(report.reference)}" if report.reference else "all rows"
    title = f"{report.title(name)} by segment"
    return Ranges(title, header, _spanning(name, rows), rows, mark, len(report.groups) - len(rows))


def gap_ranges(report: Report, most: int) -> Ranges | None:
    """The gaps to the reference with the intervals that were tested, the clearest first."""
    tested = sorted((gap for gap in report.gaps if not isnan(gap.low)), key=lambda gap: gap.p_adjusted)
    rows = [
        RangeRow(
            segment_name(gap.by),
            Estimate(gap.value, gap.low, gap.high),
            gap_cells(gap),
            0.0,
            report.title(gap.metric),
            tone_of(gap.verdict, "faint" if gap.verdict == "inconclusive" else "plain"),
        )
        for gap in tested[:most]
    ]
    if not rows:
        return None
    is_share = [report.about[gap.metric].high == 1 for gap in tested[:most]]
    axis = _around_zero("Gap", list(compress(rows, is_share)) or rows)
    if any(is_share):
        rows = [
            row if ok else row._replace(axis=_around_zero("", [row])) for row, ok in zip(rows, is_share, strict=True)
        ]
    header = ["segment", "gap", interval_heading(report.confidence_level), "ratio", "verdict"]
    return Ranges("Gaps", header, axis, rows, "no gap", len(tested) - len(rows))


def weak_ranges(found: Diagnosis) -> Ranges:
    """A diagnosis's segments, each beside what it fell below."""
    name, interval, rows = found.report.title(found.lead), interval_heading(found.report.confidence_level), []
    for each in found.segments:
        cells = [*estimate_cells(each.estimate), number(each.reference.value), "{} ({})".format(*weak_gap_cells(each))]
        facts = [f"{each.rows:,} rows, {percent(each.rows / found.report.rows)} of all"]
        facts += [f"{found.report.title(other)} {number(own.value)}" for other, own in each.metrics.items()][1:]
        rows.append(RangeRow(each.name, each.estimate, cells, each.reference.value, "; ".join(facts), "bad"))
    header = ["where", name, interval, reference_heading(found), "gap"]
    return Ranges("Weak segments", header, _spanning(name, rows), rows, reference_heading(found))


def _difference(name: str, found: Difference, detail: str = "") -> RangeRow:
    estimate = Estimate(found.value, found.low, found.high)
    detail += " It moves with the prevalence, which differs." * found.moves_with_prevalence
    change, interval, *test = difference_cells(found)
    cells = [change, interval, *own_values(found), *test]
    return RangeRow(name, estimate, cells, 0.0, detail, tone_of(found.verdict, "faint"))


def _difference_header(result: Comparison, first: str, model: str) -> list[str]:
    return [first, "change", interval_heading(result.confidence_level), result.baseline, model, "p", "verdict"]


def _reach(row: RangeRow) -> float:
    return max((abs(end) for end in row.points if isfinite(end)), default=0)


def _around_zero(label: str, rows: Iterable[RangeRow]) -> Axis:
    reach = max(map(_reach, rows)) or 1
    return round_axis(label, (-reach, reach), 4)


def _segment_differences(result: Comparison, most: int, metric: MetricLike) -> Ranges:
    rivals = [name for name in result.reports if name != result.baseline]
    name = result.difference(metric, rivals[0]).metric
    rows = [
        _difference(
            segment_name(segment.by) + f": {model}" * (len(rivals) > 1),
            segment.difference(name, model),
            f"{segment.rows:,} rows",
        )
        for segment in result.groups[:most]
        for model in rivals
    ][:most]
    title, model = result.title(name), rivals[0] if len(rivals) == 1 else "this model"
    axis = _around_zero(f"Change in {title} from {result.baseline}", rows)
    left_out = len(result.groups) * len(rivals) - len(rows)
    return Ranges(
        f"{title} by segment", _difference_header(result, "segment", model), axis, rows, "no change", left_out
    )


def ranking_ranges(result: Comparison, most: int) -> Ranges:
    """The models from best to worst by the lead metric, with the contenders marked."""
    rows: list[RangeRow] = []
    for name in result.ranking[:most]:
        estimate = result.reports[name].on_new_rows(result.lead)
        best = rows[0].estimate.value if rows else estimate.value
        cells = _standing_last(standing_cells(result, name))
        rows.append(RangeRow(name, estimate, cells, best, tone=_STANDING_TONES[cells[-1]]))
    header = ["model", *_standing_last(standing_header(result))]
    axis, left_out = _spanning(header[1], rows), len(result.ranking) - len(rows)
    return Ranges(f"Models by {header[1]}", header, axis, rows, "the best model", left_out)


def _standing_last(cells: list[str]) -> list[str]:
    """Move whether a model may be the best to the last cell, which takes its row's colour."""
    *estimate, standing, against = cells
    return [*estimate, against, standing]


def difference_ranges(result: Comparison, model: str, widest: float = inf) -> Ranges:
    """A model's differences. Shares have one axis, up to `widest` times the usual reach; the rest have their own."""
    about = result.reports[model].about
    shown = headline_differences(result, model)
    rows = [_difference(result.title(each.metric), each, about[each.metric].meaning) for each in shown]
    shares = list(compress(rows, (about[each.metric].high == 1 for each in shown))) or rows[:1]
    usual = median(map(_reach, shares)) or 1
    shares = [row for row in shares if _reach(row) <= widest * usual]
    rows = [row if row in shares else row._replace(axis=_around_zero("", [row])) for row in rows]
    axis = _around_zero(f"Change from {result.baseline}", shares)
    return Ranges(
        f"{model} against {result.baseline}", _difference_header(result, "metric", model), axis, rows, "no change"
    )


def condition_ranges(result: Check, most: int) -> Ranges:
    """A check's conditions, failures first, each on an axis that holds its interval and its bound."""
    rows, change = [], f"change from {result.comparison.baseline}" if result.comparison else "change from the baseline"
    for each in failures_first(result.conditions)[:most]:
        remarks = [condition_place(each), change * (each.kind == "max_drop"), shortfall_of(result, each)]
        remarks.append("the interval cannot tell; settled as asked" * (each.status != each.evidence))
        row = RangeRow(
            condition_text(result, each),
            each.estimate,
            [*condition_cells(each), each.status],
            bound_of(result, each),
            "; ".join(filter(None, remarks)),
            tone_of(each.status, "faint"),
        )
        rows.append(row._replace(axis=_spanning("", [row])))
    value = value_heading(result)
    header = ["condition", value, interval_heading(result.report.confidence_level), "status"]
    return Ranges("Conditions", header, Axis("", 0, 1, ()), rows, "the bound", len(result.conditions) - len(rows))
