"""A diagnosis, with the verdict first."""

import fourfold.messages as messages
from fourfold.evaluation.diagnosis import Diagnosis, WeakSegment
from fourfold.render.blocks import Paragraph, Section, Table
from fourfold.render.report_blocks import interval_heading, note_blocks, setting, what_was_read
from fourfold.words import between, digits_for, number, signed


def diagnosis_sections(found: Diagnosis) -> list[Section]:
    """A diagnosis as sections, for the terminal and Markdown."""
    report, listing = found.report, listing_table(found)
    return [
        [Paragraph(found.verdict, "strong")],
        [Paragraph(what_was_read(found.source, report.rows), "faint"), Paragraph(setting(report), "faint")],
        _segments(found),
        [] if listing is None else [Paragraph(listing_title(found)), listing],
        [*(Paragraph(text, "faint") for text in method_text(found)), *note_blocks(found.notes)],
    ]


def reference_heading(found: Diagnosis) -> str:
    return found.baseline or "the rest"


def weak_gap_cells(segment: WeakSegment) -> list[str]:
    """The gap and its interval, to the same number of digits."""
    gap = segment.gap
    digits = digits_for(gap.low, gap.high)
    return [signed(gap.value, digits), between(gap.low, gap.high, digits)]


def _segments(found: Diagnosis) -> Section:
    if not found.segments:
        return []
    lead, *others = map(found.report.title, found.segments[0].metrics)
    header = ["where", "rows", lead, reference_heading(found), "gap", interval_heading(found.report.confidence_level)]
    rows = []
    for each in found.segments:
        first, *more = (number(estimate.value) for estimate in each.metrics.values())
        rows.append([each.name, f"{each.rows:,}", first, number(each.reference.value), *weak_gap_cells(each), *more])
    return [Table([*header, *others], rows, "lrrrrl" + "r" * len(others))]


def method_text(found: Diagnosis) -> list[str]:
    """How the rows were used, if anything was searched."""
    if not found.searched:
        return []
    told = messages.search_method(
        columns=len(found.searched),
        searched_rows=found.searched_rows,
        held_out_rows=found.held_out_rows,
        candidates=found.candidates,
        by_cluster="clusters" in found.report.design,
    )
    return [told, *[messages.held_out_figures(has_baseline=found.baseline is not None)] * bool(found.segments)]


def listing_title(found: Diagnosis) -> str:
    return messages.worst_rows_title(baseline=found.baseline, by_score="score" in found.listed)


def listing_table(found: Diagnosis) -> Table | None:
    """The worst rows, if they were asked for and there are any."""
    rows = [list(map(_cell, row)) for row in zip(*found.listed.values(), strict=True)]
    header = [name.replace("baseline_", "baseline ") for name in found.listed]
    return Table(header, rows, "l" + "r" * (len(header) - 1)) if rows else None


def _cell(value: object) -> str:
    return number(value) if isinstance(value, float) else "" if value is None else str(value)
