"""CSV and TSV.

Polars reads a block in which every line is a full row. It would pad short rows and overlook long ones,
so any other block goes through the csv module, which skips empty rows and says what is wrong.
"""

import csv
import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Wanted
from fourfold.sources import dialect, layout
from fourfold.sources.limits import LONGEST_LINE
from fourfold.sources.names import column_names
from fourfold.sources.numbers import uses_decimal_comma
from fourfold.sources.reader import Positions, RawRows
from fourfold.sources.text import Text, count_byte
from fourfold.types import Array

_QUOTE, _NEWLINE, _RETURN = b'"\n\r'
_TAIL_BYTES = 1 << 14
_INTEGER = re.compile(r"-?\d*")


class Delimited:
    def __init__(self, text: Text, header: bool = True) -> None:
        self._text = text
        self.name = text.name
        self._separator, sample = dialect.first_records(text.head.decode())
        rows = [record.cells for record in sample]
        if all(map(layout.is_blank, rows)):
            raise InputError(f"{self.name} is empty.")
        found = layout.find_header(rows, header)
        record = sample[found.row if header else found.row + 1]
        self._header_lines = record.stop if header else record.start
        self._has_title = found.has_title
        # numpy.savetxt writes its header as a comment.
        names = [found.cells[0].removeprefix("# "), *found.cells[1:]]
        self.columns: Sequence[str] = column_names(names, self.place(record.start + 1))
        self._first_rows = rows[found.row + 1 :]
        # Wider than `columns` when rows end in separators.
        widths = [len(row) for row in self._first_rows if not layout.is_blank(row)]
        self._width = max(len(self.columns), min(widths, default=0))
        self.decimal_comma = uses_decimal_comma(self._first_rows, likely=self._separator == ";")
        self.estimated_rows = max(text.estimated_lines - self._header_lines, 0)

    @property
    def remarks(self) -> list[str]:
        notable = {
            dialect.SEPARATORS[self._separator]: self._separator in ";|",
            "decimal commas": self.decimal_comma,
            "title skipped": self._has_title,
        }
        kind = "TSV" if self._separator == "\t" else "CSV"
        return [kind, *self._text.remarks, *(remark for remark, holds in notable.items() if holds)]

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def stores_text(self, column: str) -> bool:
        return False

    def holds_text(self, column: str) -> bool:
        return True

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        positions = {column: self.columns.index(column[0]) for column in wanted}
        types = {at: self._likely_type(at) for at in positions.values()}
        types |= {at: pl.String for (_, kind), at in positions.items() if kind == "label"}
        line = self._header_lines + 1
        unfinished = tail = b""
        to_skip = self._header_lines
        for block in self._text.blocks():
            *skipped, block = (unfinished + block).split(b"\n", to_skip)
            to_skip -= len(skipped)
            if not block:
                continue
            frame, lines, line_count, unfinished = self._read_regular(block, types, line) or self._read_any(
                block, list(types), line
            )
            if len(unfinished) > LONGEST_LINE:
                break
            line += line_count
            tail = (tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            yield RawRows({column: frame[str(at)] for column, at in positions.items()}, lines)
        if unfinished:
            raise self._open_quote(line, unfinished.decode())
        self._refuse_totals(tail.decode(errors="ignore"), line)

    def _likely_type(self, position: int) -> type[pl.DataType]:
        cells = (row[position] for row in self._first_rows if position < len(row))
        return pl.Int64 if all(map(_INTEGER.fullmatch, cells)) else pl.Float64

    def _read_regular(
        self, block: bytes, types: dict[int, type[pl.DataType]], line: int
    ) -> tuple[pl.DataFrame, Positions, int, bytes] | None:
        """The rows, their lines, how many lines that took and the bytes left; None if in any doubt."""
        line_count = count_byte(block, b"\n")
        quote_count = count_byte(block, b'"') if b'"' in block else 0
        last = self._width - 1
        frame = None
        if count_byte(block, self._separator.encode()) == line_count * last and quote_count % 2 == 0:
            # If every line also reaches the last column, none has a separator too few or too many.
            frame = self._frame(block, {last: pl.String} | types)
            if frame is None:
                return None
            is_full = frame.height == line_count and not frame[str(last)].has_nulls()
            if is_full and not (quote_count and any(_holds_quotes(frame[str(at)]) for at in types)):
                return frame, range(line, line + line_count), line_count, b""
        starts, end = self._row_starts(block)
        if starts is None:
            return None
        if frame is None or end < len(block):
            frame = self._frame(block[:end], types)
        if frame is None or frame.height != len(starts) - 1:
            return None
        lines = range(line, line + frame.height) if starts[-1] == frame.height else line + starts[:-1]
        return frame, lines, int(starts[-1]), block[end:]

    def _frame(self, block: bytes, types: dict[int, type[pl.DataType]]) -> pl.DataFrame | None:
        """The columns as `types` or else as text; None if a row is blank or runs past the header."""
        spare = range(len(self.columns), self._width)
        types = dict.fromkeys(spare, pl.String) | types
        frame = self._parse(block, types)
        if frame is None:
            frame = self._parse(block, dict.fromkeys(types, pl.String))
        if frame is None or any(frame[str(at)].count() for at in spare) or _may_hold_blank_rows(frame):
            return None
        return frame

    def _parse(self, block: bytes, types: dict[int, type[pl.DataType]]) -> pl.DataFrame | None:
        has_numbers = any(dtype != pl.String for dtype in types.values())
        if self.decimal_comma and has_numbers and (b"." in block or self._separator == ","):
            return None  # Polars would take 1.234 for a fraction.
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self._separator,
                schema={str(at): types.get(at, pl.String) for at in range(self._width)},
                columns=sorted(types),
                decimal_comma=self.decimal_comma and has_numbers,
            )
        except (pl.exceptions.PolarsError, OSError):
            return None

    def _row_starts(self, block: bytes) -> tuple[Array | None, int]:
        """Lines before each whole row and after the last, and the bytes those rows take.

        (None, 0) unless the rows are all of full width and every quote opens or closes a cell.
        """
        octets = np.frombuffer(block, np.uint8)
        separator = ord(self._separator)
        offsets = np.flatnonzero((octets == separator) | (octets == _NEWLINE) | (octets == _QUOTE))
        marks = octets[offsets]
        is_quote = marks == _QUOTE
        quotes = offsets[is_quote]
        beside_quotes = np.concatenate([octets[quotes[::2] - 1], octets[quotes[1::2] + 1]])
        if not np.isin(beside_quotes, [separator, _QUOTE, _NEWLINE, _RETURN], kind="table").all():
            return None, 0
        is_outside = ~(np.bitwise_xor.accumulate(is_quote) | is_quote)
        row_ends = np.flatnonzero(marks[is_outside] == _NEWLINE)
        if not len(row_ends) or np.any(np.diff(row_ends, prepend=-1) != self._width):
            return None, 0
        is_newline = marks == _NEWLINE
        closing_lines = np.flatnonzero(is_outside[is_newline])
        return np.append(0, closing_lines + 1), int(offsets[is_newline][closing_lines[-1]]) + 1

    def _read_any(self, block: bytes, positions: list[int], line: int) -> tuple[pl.DataFrame, Positions, int, bytes]:
        text = block.decode()
        source_lines = text.split("\n")
        width = len(self.columns)
        rows, lines = [], []
        # The added empty line stands alone unless a quote is still open.
        for cells, start, stop in dialect.records(text + "\n", self._separator):
            if stop == len(source_lines):
                break
            if stop > start + 1:
                self._check_quoting("\n".join(source_lines[start:stop]), line + start)
            if layout.is_blank(cells):
                continue
            if len(cells) != width and (len(cells) < width or layout.extent(cells) > width):
                raise self._ragged(cells, line + start, source_lines[start])
            rows.append([cells[at] for at in positions])
            lines.append(line + start)
        frame = pl.DataFrame(rows, schema={str(at): pl.String for at in positions}, orient="row")
        return frame, np.array(lines, np.int64), start, "\n".join(source_lines[start:]).encode()

    def _check_quoting(self, record: str, line: int) -> None:
        """Two stray quotes would otherwise swallow the rows between them."""
        try:
            list(dialect.records(record, self._separator, strict=True))
        except csv.Error as error:
            raise self._open_quote(line, record) from error

    def _open_quote(self, line: int, text: str) -> InputError:
        return InputError(
            f"{self.place(line)}: a quotation mark opens in {quoted(text.splitlines()[0])} and is not "
            "closed. Close or remove it; if the file was cut short, get a whole copy."
        )

    def _ragged(self, cells: layout.Row, line: int, text: str) -> InputError:
        if len(cells) < len(self.columns):
            fault = f"ends before column {quoted(self.columns[len(cells)])}"
            remedy = "Complete or delete the row; if the file was cut short, get a whole copy."
        else:
            fault = f"goes on after the last column, {quoted(self.columns[-1])}"
            remedy = f"Name every column, and put values that contain {self._separator!r} in quotes."
        return InputError(
            f"{self.place(line)}: the row {quoted(text.rstrip(chr(_RETURN)))} {fault} "
            f"(cells: {len(cells)}, columns: {len(self.columns)}). {remedy}"
        )

    def _refuse_totals(self, tail: str, next_line: int) -> None:
        first_line = next_line - tail.count("\n")
        last = list(dialect.records(tail, self._separator))
        layout.refuse_totals(
            self._first_rows,
            [record.cells for record in last],
            self.columns,
            lambda index: self.place(first_line + last[index].start),
        )


def _holds_quotes(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and cells.str.contains('"', literal=True).any()


def _may_hold_blank_rows(frame: pl.DataFrame) -> bool:
    if any(column.dtype != pl.String and not column.has_nulls() for column in frame):
        return False
    is_empty = pl.all().cast(pl.String).str.strip_chars().fill_null("") == ""
    return bool(frame.select(pl.all_horizontal(is_empty).any()).item())
