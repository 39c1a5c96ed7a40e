"""A report's segments as tables: their metrics, and the gaps that chance does not explain."""

from math import isnan

import fourfold.messages as messages
from fourfold.evaluation.findings import Segment
from fourfold.evaluation.gaps import Gap
from fourfold.evaluation.report import Report
from fourfold.render.blocks import Paragraph, Section, Table, Tone, tone_of
from fourfold.render.report_blocks import estimate_cells, interval_heading, left_out
from fourfold.render.selection import MOST_LINES
from fourfold.words import between, digits_for, number, percent, segment_name, signed


def segment_sections(report: Report) -> list[Section]:
    """The lead metric with its interval, the other tested metrics, and the gaps beyond chance."""
    if not report.groups:
        return []
    shown = shown_segments(report, MOST_LINES)
    sections = [_lead_section(report, shown)]
    if others := [name for name in report.tested if name != report.lead]:
        sections.append([_table_of_others(report, shown, others)])
    if clear := clear_gaps(report):
        sections.append(_gaps_section(report, clear))
    if summary := gap_summary(report):
        sections[-1].append(Paragraph(summary))
    return sections


def _lead_section(report: Report, shown: list[Segment]) -> Section:
    tones: list[Tone] = [segment_tone(report, segment, report.lead) for segment in shown]
    header = [
        "in order" if report.ordered_by else "worst first",
        "rows",
        "positive",
        metric_heading(report, report.lead),
    ]
    rows = [
        [
            segment_name(segment.by),
            f"{segment.rows:,}",
            "" if segment.prevalence is None else percent(segment.prevalence),
            *estimate_cells(segment.on_new_rows(report.lead)),
            remark(report, segment),
        ]
        for segment in shown
    ]
    table = Table([*header, interval_heading(report.confidence_level), ""], rows, "Lrrrll", tones)
    return [table, *left_out(len(rows), len(report.groups), "segments")]


def _table_of_others(report: Report, shown: list[Segment], others: list[str]) -> Table:
    rows = [
        [
            segment_name(segment.by),
            *(marked_value(report, segment, each) for each in others),
            "reference" * is_reference(report, segment),
        ]
        for segment in shown
    ]
    header = ["new rows" * bool(report.expected), *map(report.title, others), ""]
    return Table(header, rows, "L" + "l" * (len(others) + 1))


def _gaps_section(report: Report, clear: list[Gap]) -> Section:
    rows = [[segment_name(gap.by), report.title(gap.metric), *gap_cells(gap)] for gap in clear[:MOST_LINES]]
    header = ["* beyond chance", "", "gap", interval_heading(report.confidence_level), "ratio", ""]
    table = Table(header, rows, "Llrlrl", [tone_of(gap.verdict) for gap in clear[:MOST_LINES]])
    return [table, *left_out(len(rows), len(clear), "gaps")]


def shown_segments(report: Report, most: int) -> list[Segment]:
    """The segments for a table of about `most` lines, in the report's order. One that differs is never left out.

    Chance fills the bottom of a long list with tiny segments, so those go first. Of ordered ones, the last stay.
    """
    segments = report.groups
    if len(segments) <= most:
        return segments
    differing = {tuple(gap.by.values()) for gap in clear_gaps(report)}
    differing.add(tuple((report.reference or {}).values()))
    kept = {id(each) for each in segments if each.differs or tuple(each.by.values()) in differing}
    others = [each for each in segments if not each.too_small] or segments
    others = [each for each in others[:: -1 if report.ordered_by else 1] if id(each) not in kept]
    kept.update(map(id, others[: max(most - len(kept), 0)]))
    return [segment for segment in segments if id(segment) in kept]


def clear_gaps(report: Report) -> list[Gap]:
    """The gaps beyond chance, the clearest first."""
    return sorted((gap for gap in report.gaps if gap.verdict != "inconclusive"), key=lambda gap: gap.p_adjusted)


def gap_summary(report: Report) -> str:
    """The sentence that says what was tested and what is within chance; nothing if no gap could be tested."""
    tested = [gap for gap in report.gaps if not isnan(gap.low)]
    if not tested or report.reference is None:
        return ""
    return messages.gaps_tested(
        reference=report.reference,
        metrics=list(map(report.title, report.tested)),
        tested=len(tested),
        clear=sum(gap.verdict != "inconclusive" for gap in tested),
        untested=len(report.gaps) - len(tested),
    )


def is_reference(report: Report, segment: Segment) -> bool:
    return segment.by == report.reference


def metric_heading(report: Report, name: str) -> str:
    return report.title(name) + ", new rows" * (name in report.expected)


def remark(report: Report, segment: Segment) -> str:
    """How the segment's lead metric compares with the rest."""
    if segment.too_small:
        return "too small"
    return report.about[report.lead].side(segment.differs) if segment.differs else ""


def segment_tone(report: Report, segment: Segment, name: str) -> Tone:
    """Bad if the segment is worse than the reference or, in the lead metric, than the rest."""
    worse = name == report.lead and remark(report, segment) == "worse"
    if worse or (name in report.tested and report.gap(name, segment).verdict == "worse"):
        return "bad"
    return "faint" if segment.too_small else "plain"


def marked_value(report: Report, segment: Segment, name: str) -> str:
    """A segment's value, with a star if its gap to the reference is beyond chance."""
    star = "" if report.gap(name, segment).verdict == "inconclusive" else "*"
    return number(segment.on_new_rows(name).value) + star


def gap_cells(gap: Gap) -> list[str]:
    """The difference, its interval, the ratio and the verdict."""
    digits = digits_for(gap.low, gap.high)
    ratio = "" if isnan(gap.ratio.value) else number(gap.ratio.value, 2)
    verdict = "not tested" if isnan(gap.low) else "within chance" if gap.verdict == "inconclusive" else gap.verdict
    return [signed(gap.value, digits), between(gap.low, gap.high, digits), ratio, verdict]
