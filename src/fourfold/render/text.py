"""Laying blocks out in 80 columns."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fourfold.evaluation.check import Check
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.diagnosis import Diagnosis
from fourfold.evaluation.report import Report
from fourfold.render.blocks import Paragraph, Section, Table, Tone
from fourfold.render.comparison_blocks import check_sections, comparison_sections
from fourfold.render.diagnosis_blocks import diagnosis_sections
from fourfold.render.report_blocks import report_sections
from fourfold.render.segment_blocks import segment_sections
from fourfold.words import printable

WIDTH = 80
_LONGEST_HEADING = 32

Result = Report | Comparison | Check | Diagnosis


def sections_of(result: Result) -> list[Section]:
    """Any result as paragraphs and tables."""
    if isinstance(result, Diagnosis):
        return diagnosis_sections(result)
    if isinstance(result, Report):
        return report_sections(result, segment_sections(result))
    return comparison_sections(result) if isinstance(result, Comparison) else check_sections(result)


def plain_text(result: Result) -> str:
    return "\n".join(line for line, _ in lay_out(sections_of(result)))


def lay_out(sections: Sequence[Section], width: int = WIDTH) -> Iterator[tuple[str, Tone]]:
    """Yield each line with its tone. Whatever users wrote is made printable here."""
    for index, section in enumerate(filter(None, sections)):
        if index:
            yield "", "plain"
        for block in section:
            yield from _paragraph(block, width) if isinstance(block, Paragraph) else _table(block, width)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _paragraph(paragraph: Paragraph, width: int) -> Iterator[tuple[str, Tone]]:
    # No-break spaces hold a name to its figure while the text is wrapped.
    text = "\xa0".join(map(printable, paragraph.text.split("\xa0")))
    for room in range(width, width // 2 - 1, -2):  # wide characters take two columns each
        lines = [line.replace("\xa0", " ") for line in textwrap.wrap(text, room, break_on_hyphens=False)]
        if all(_width(line) <= width for line in lines):
            break
    for line in lines:
        yield line, paragraph.tone


class _TableColumn(NamedTuple):
    heading: str
    cells: list[str]
    side: str

    @property
    def body(self) -> int:
        return max(map(_width, self.cells))

    @property
    def wanted(self) -> int:
        return max(self.body, _width(self.heading))

    @property
    def least(self) -> int:
        """The narrowest it may be. Users' names are cut to fit; figures never are."""
        return min(self.wanted, 12 if self.side == "L" else max(8, self.body))


def _table(table: Table, width: int) -> Iterator[tuple[str, Tone]]:
    """Lay out a table. Columns that do not fit go on below, beside the first again; empty ones are left out."""
    rows = [list(map(printable, row)) for row in (table.header, *table.rows)]
    columns = (_TableColumn(heading, cells, side) for heading, *cells, side in zip(*rows, table.align, strict=False))
    first, *rest = (column for column in columns if any(column.cells))
    parts = [[first]]
    for column in rest:
        if len(parts[-1]) > 1 and sum(each.least + 1 for each in parts[-1]) + column.least > width:
            parts.append([first])
        parts[-1].append(column)
    tones: list[Tone] = table.tones or ["plain"] * len(table.rows)
    for part in parts:
        widths, gap = _widths(part, width)
        yield from ((line, "faint") for line in _headings(part, widths, gap))
        for *cells, tone in zip(*(column.cells for column in part), tones, strict=True):
            yield (" " * gap).join(map(_fitted, cells, widths, (column.side for column in part))).rstrip(), tone


def _widths(columns: list[_TableColumn], width: int) -> tuple[list[int], int]:
    """The columns' widths and the gap between them. Room for headings is given up first, then room for names."""
    widths, least = [min(column.wanted, width) for column in columns], [column.least for column in columns]
    gap = 2 if sum(least) + 2 * (len(columns) - 1) <= width else 1
    for floors in ([max(column.body, column.least) for column in columns], least):
        spare = [max(own - floor, 0) for own, floor in zip(widths, floors, strict=True)]
        for _ in range(min(sum(widths) + gap * (len(columns) - 1) - width, sum(spare))):
            widest = spare.index(max(spare))
            widths[widest] -= 1
            spare[widest] -= 1
    return widths, gap


def _headings(columns: list[_TableColumn], widths: list[int], gap: int) -> list[str]:
    """The heading lines. A heading wider than its column ends where that does, on a line above if it needs the room."""
    placed, end = [], -gap
    for column, own in zip(columns, widths, strict=True):
        end += gap + own
        room = max(own, min(_width(column.heading), _LONGEST_HEADING))
        if column.heading:
            placed.append((room > own, max(end - room, 0), _fitted(column.heading, room, column.side).rstrip()))
    lines: list[dict[int, str]] = [{}]
    for _, start, text in sorted(placed):
        for line in lines:
            if all(at + _width(other) < start or start + _width(text) < at for at, other in line.items()):
                line[start] = text
                break
        else:
            lines.append({start: text})
    return list(map(_spaced, reversed(lines)))


def _spaced(texts: dict[int, str]) -> str:
    """A line with each text at its column."""
    line = ""
    for start, text in sorted(texts.items()):
        line += " " * (start - _width(line)) + text
    return line


def _fitted(cell: str, room: int, side: str) -> str:
    """Pad a cell, or cut it in the middle, since long names tend to differ at an end."""
    kept = min(len(cell), room)
    shown = cell
    while _width(shown) > room:
        kept -= 1
        shown = f"{cell[: (kept + 1) // 2]}~{cell[len(cell) - kept // 2 :]}"
    padding = " " * (room - _width(shown))
    return shown + padding if side in "lL" else padding + shown
