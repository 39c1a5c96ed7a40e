"""The tables of a paper: the whole, then classes and segments."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from math import isnan
from typing import NamedTuple

from fourfold.evaluation.compare import Comparison, PairedResults
from fourfold.evaluation.differences import Difference
from fourfold.evaluation.findings import Segment
from fourfold.evaluation.report import Report
from fourfold.render.blocks import Table
from fourfold.render.paper.measures import cells_in, fraction, measures_of, title_of
from fourfold.render.selection import by_part_in_paper
from fourfold.results import Estimate
from fourfold.words import amount, between, digits_for, number, p_figure, percent, segment_name, signed


class Exhibit(NamedTuple):
    """A table with its caption."""

    caption: str
    table: Table


def exhibits(result: Report | Comparison) -> list[Exhibit]:
    """The main table, and then those of the classes and of the segments if there are any."""
    reports = result.reports if isinstance(result, Comparison) else {"": result}
    first, level = next(iter(reports.values())), percent(result.confidence_level)
    names = list(dict.fromkeys(name for report in reports.values() for name in measures_of(report)))
    few = by_part_in_paper(first, names, result.lead)
    header = ["Measure", "Model", "n/N", f"Estimate ({level} CI)", f"On new cases ({level} CI)"]
    header += [f"Difference ({level} CI)", "p"]
    paired = result if isinstance(result, Comparison) else None
    found = [Exhibit(_caption(result, first), _table(header, list(_rows(reports, reports, names, paired))))]
    if by_class := list(_class_rows(reports, few)):
        found.append(Exhibit("Performance in each class, against the rest.", _table(["Class", *header[:4]], by_class)))
    if by_segment := list(_segment_rows(reports, few, paired)):
        found.append(Exhibit("Performance in each subgroup.", _table(["Subgroup", *header], by_segment)))
    return found


def _caption(result: Report | Comparison, report: Report) -> str:
    if report.task == "binary":
        share = percent(report.prevalence or 0)
        positives = share + " by weight" * report.by_weight
        if not report.by_weight:
            positives = f"{round(report.rows * (report.prevalence or 0)):,} ({share})"
        label = f" ({report.positive})" * (report.positive != "positive")
        text = f"Performance in {report.rows:,} cases, of which {positives} are positive{label}."
    else:
        things = "classes" if report.task == "multiclass" else "labels"
        text = f"Performance in {report.rows:,} cases and {len(report.labels):,} {things}. Measures of one class"
        text += f" against the rest are means over the {things}."
    if isinstance(result, Comparison):
        if not result.paired:
            text = f"Performance in {' and '.join(f'{each.rows:,}' for each in result.reports.values())} cases."
        text += f" Differences are from {result.baseline}."
        if any(about.ideal is not None for about in report.about.values()):
            text += " For a measure with an ideal value, the difference is in the distance from that value."
    return f"{text} AUC, area under the ROC curve; CI, confidence interval." if "roc_auc" in report.metrics else text


def _table(header: list[str], rows: list[list[str]]) -> Table:
    """Without the columns that are empty. In the first two, a name is not repeated."""
    for above, row in reversed(list(pairwise(rows))):
        same = 0 if row[0] != above[0] else 1 + (header[1] == "Measure" and row[1] == above[1])
        row[:same] = [""] * same
    kept = [index for index in range(len(header)) if any(row[index] for row in rows)]
    align = "".join("r" if header[index] in ("n/N", "p") else "l" for index in kept)
    return Table([header[index] for index in kept], [[row[index] for index in kept] for row in rows], align)


def _with_interval(estimate: Estimate | Difference | None) -> str:
    if estimate is None:
        return ""
    digits = digits_for(estimate.low, estimate.high)
    value = (signed if isinstance(estimate, Difference) else number)(estimate.value, digits)
    return value if isnan(estimate.low) else f"{value} ({between(estimate.low, estimate.high, digits)})"


def _rows(
    reports: Mapping[str, Report], parts: Mapping[str, Report | Segment], names: list[str], paired: PairedResults | None
) -> Iterator[list[str]]:
    """A row for each measure of each model, on all its rows or on one segment."""
    differences = {(each.metric, each.model): each for each in (paired.differences if paired else ())}
    for name in names:
        for model, part in parts.items():
            report = reports[model]
            estimates = measures_of(part) if isinstance(part, Report) else part.metrics
            if name in estimates:
                positive = None if report.positive is None else report.labels.index(report.positive)
                counts = fraction(report, name, estimates, cells_in(report, part.confusion), positive)
                expected, difference = part.expected.get(name), differences.get((name, model))
                figures = estimates[name], None if expected == estimates[name] else expected, difference
                p = "" if difference is None or isnan(difference.p_adjusted) else p_figure(difference.p_adjusted)
                yield [title_of(report, name), model, counts, *map(_with_interval, figures), p]


def _class_rows(reports: Mapping[str, Report], names: list[str]) -> Iterator[list[str]]:
    cells = {model: cells_in(report, report.confusion) for model, report in reports.items()}
    for label, first in next(iter(reports.values())).classes.items():
        for name in names:
            for model, report in reports.items():
                if label in report.classes and name in (own := report.classes[label].metrics):
                    counts = fraction(report, name, own, cells[model], report.labels.index(label))
                    size = f"{'weight' if report.by_weight else 'n ='} {amount(first.support)}"
                    yield [f"{label} ({size})", title_of(report, name), model, counts, _with_interval(own[name])]


def _segment_rows(reports: Mapping[str, Report], names: list[str], paired: Comparison | None) -> Iterator[list[str]]:
    segments = {model: {segment_name(each.by): each for each in report.groups} for model, report in reports.items()}
    tests = {segment_name(each.by): each for each in (paired.groups if paired else ())}
    ordered = any(report.ordered_by for report in reports.values())
    found = list(dict.fromkeys(name for own in segments.values() for name in own))
    for name in found if ordered else sorted(found):
        parts = {model: own[name] for model, own in segments.items() if name in own}
        rows = " and ".join(dict.fromkeys(f"{part.rows:,}" for part in parts.values()))
        yield from ([f"{name} (n = {rows})", *row] for row in _rows(reports, parts, names, tests.get(name)))
