"""How a delimited file is written, judged from its first lines."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from fourfold.sources.layout import SAMPLE_ROWS, Row, is_blank
from fourfold.sources.limits import LONGEST_LINE

# In order of preference: commas come last, as they also occur in numbers and titles.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
_DECLARATION = re.compile(r'"?sep=([\t;|,])"?\s*\n')


class Record(NamedTuple):
    """A row, and the lines it spans as a slice of the text's lines."""

    cells: Row
    start: int
    stop: int


def records(text: str, separator: str, *, strict: bool = False) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_LINE))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    start = 0
    for cells in reader:
        yield Record(cells, start, reader.line_num)
        start = reader.line_num


def first_records(text: str) -> tuple[str, list[Record]]:
    """The separator that splits the first lines most evenly, and the records it gives."""
    if declared := _DECLARATION.match(text):
        return declared[1], list(islice(records(text, declared[1]), 1, SAMPLE_ROWS))
    readings = {mark: list(islice(records(text, mark), SAMPLE_ROWS)) for mark in SEPARATORS if mark in text}
    separator = max(readings, key=lambda mark: _evenness(readings[mark]), default=",")
    if not readings or not _evenness(readings[separator]):
        separator = ","
    return separator, list(islice(records(text, separator), SAMPLE_ROWS))


def _evenness(sample: list[Record]) -> int:
    """The longest run of rows that split into the same number of cells, two or more."""
    widths = (len(record.cells) for record in sample if not is_blank(record.cells))
    return max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)
