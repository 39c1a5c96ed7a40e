"""Splitting delimited text into cells, and finding its separator from the first lines."""

import io
import re
from collections.abc import Iterator
from importlib.util import find_spec, module_from_spec
from itertools import groupby, islice
from types import ModuleType
from typing import NamedTuple

from fourfold.sources.layout import SAMPLE_ROWS, Row, extent, is_blank
from fourfold.sources.limits import LONGEST_LINE

# In order of preference: commas come late, as they also occur in numbers and titles.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_DECLARATION = re.compile(r'"?sep=([\t;|,])"?\s*\n')


def _own_csv_module() -> ModuleType:
    """Load a second instance of the csv parser, so as to raise its field size limit and not the caller's."""
    spec = find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(4 * LONGEST_LINE)
    return module


_csv = _own_csv_module()


class Record(NamedTuple):
    """A row, and the lines it spans as a slice of the text's lines."""

    cells: Row
    start: int
    stop: int


def records(text: str, separator: str, *, strict: bool = False) -> Iterator[Record]:
    """Split text into rows. Spaces after a separator are skipped, so a run of spaces separates once."""
    reader = _csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    start = 0
    ends_in_space = [line.rstrip("\r").endswith(" ") for line in text.split("\n")] if separator == " " else None
    for cells in reader:
        # Padding at the end is no cell. Counted as one, it would hide that a cell in the middle is absent.
        if ends_in_space and ends_in_space[reader.line_num - 1] and not cells[-1]:
            cells.pop()
        yield Record(cells, start, reader.line_num)
        start = reader.line_num


def is_well_quoted(text: str, separator: str) -> bool:
    """Whether every quoted cell is closed, and ends at its closing quote."""
    try:
        list(records(text, separator, strict=True))
    except _csv.Error:
        return False
    return True


def quoted_cells(record: str, separator: str) -> list[bool]:
    """For each cell of a row's text, whether it is written in quotes."""
    mark = re.escape(separator)
    cells = re.findall(rf'(?:^|{mark}) *(?:(")(?:[^"]|"")*+"?)?[^{mark}]*', record)
    return list(map(bool, cells))


def first_records(text: str) -> tuple[str, list[Record]]:
    """The separator that splits the first lines most evenly, and the records it gives."""
    if declared := _DECLARATION.match(text):
        return declared[1], list(islice(records(text, declared[1]), 1, SAMPLE_ROWS))
    readings = {mark: list(islice(records(text, mark), SAMPLE_ROWS)) for mark in SEPARATORS}
    evenness = {mark: _evenness(readings[mark]) for mark in SEPARATORS if mark != " "}
    separator = max(evenness, key=evenness.__getitem__) if any(evenness.values()) else ","
    # Spaces occur in any text, so they separate only where nothing else does.
    rows = [record.cells for record in readings[" "] if not is_blank(record.cells)]
    if 2 * evenness[separator] < len(rows) and _is_split_by_spaces(rows, text):
        separator = " "
    return separator, readings[separator]


def _evenness(sample: list[Record]) -> int:
    """The longest run of rows that split into the same number of cells, two or more."""
    widths = (len(record.cells) for record in sample if not is_blank(record.cells))
    return max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)


def _is_split_by_spaces(rows: list[Row], text: str) -> bool:
    """Tell columns between spaces from one column of phrases, or from a ragged file with another separator."""
    body = rows[len(rows) // 2 :]
    others = re.compile(r"[\t;|,]")
    has_others = 2 * sum(any(map(others.search, row)) for row in body) > len(body) and not text.startswith('"')
    has_wide_header = extent(rows[0]) > 1 or text.startswith('"')
    return len(rows) > 1 and has_wide_header and not has_others and 2 * sum(extent(row) > 1 for row in body) > len(body)
