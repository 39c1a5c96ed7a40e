"""CSV, TSV and text separated by spaces.

Polars reads a block in which every line is a full row. It would pad short rows and overlook long ones,
so any other block goes through the csv module, which skips empty rows and says what is wrong.
"""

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
_QUOTED_NA = re.compile(rb'"NA"(?!")')
_ID_NAME = re.compile(r"(?i)(.*[\s_.])?(id|index|row|name)")
_SPARE_SPACES = (b"  ", b"\n ", b" \n", b" \r")
_INTEGER = re.compile(r"-?\d*")


class Delimited:
    """A delimited text file. Without `header`, its first row is data and its columns are numbered."""

    # The place of the first row of separators alone. Such rows are skipped.
    empty_row: str | None = None

    def __init__(self, text: Text, header: bool = True) -> None:
        self._text = text
        self.name = text.name
        head = text.head.decode()
        self._separator, sample = dialect.first_records(head)
        rows = [record.cells for record in sample]
        if all(map(layout.is_blank, rows)):
            raise InputError(f"{self.name} is empty.")
        lines = head.split("\n")
        quoting = [dialect.quoted_cells("\n".join(lines[start:stop]), self._separator) for _, start, stop in sample]
        found = layout.find_header(rows, header)
        named = self._header_over_row_names(rows, quoting, found.row) if header else None
        self._has_row_names = named is not None
        if named is not None:
            cells = rows[named][: layout.extent(rows[named])]
            found = layout.Header(named, ["", *cells], not all(map(layout.is_blank, rows[:named])))
        self._has_title = found.has_title
        self._header_lines = sample[found.row].stop if header else sample[found.row + 1].start
        self._first_rows = rows[found.row + 1 :]
        by_column = layout.cells_by_column(self._first_rows)
        self._numeric = [at for at, cells in enumerate(by_column) if layout.is_numeric(cells)]
        place = self.place(sample[max(found.row, 0)].start + 1)
        if header:
            layout.refuse_missing_header(found.cells, self._first_rows, place)
        # numpy.savetxt writes its header as a comment.
        first, *others = found.cells
        names = others if first == "#" and self._separator == " " else [first.removeprefix("# "), *others]
        self.columns: Sequence[str] = column_names(names, place)
        self._quoted_words = _columns_of_quoted_words(self._first_rows, quoting[found.row + 1 :], self._separator)
        # Wider than `columns` when rows end in separators.
        widths = [len(row) for row in self._first_rows if not layout.is_blank(row)]
        self._width = max(len(self.columns), min(widths, default=0))
        self.decimal_comma = uses_decimal_comma(self._first_rows, likely=self._separator == ";")
        self.estimated_rows = max(text.estimated_lines - self._header_lines, 0)

    def _header_over_row_names(
        self, rows: Sequence[layout.Row], quoting: Sequence[Sequence[bool]], found: int
    ) -> int | None:
        """The index of the header if it is one name short because rows start with their names, as R writes them."""
        for at in range(found, max(found - 2, -1), -1):
            width = layout.extent(rows[at]) + 1
            body = [index for index in range(at + 1, len(rows)) if not layout.is_blank(rows[index])]
            row_names = {rows[index][0] for index in body}
            if width == 1 or len(row_names) < len(body) or {layout.extent(rows[index]) for index in body} != {width}:
                continue
            if quoting[at][0] and all(quoting[index][0] for index in body):
                return at
            # Without quotes, the last name may be the one that is missing, or a decimal comma may have split a cell.
            is_doubtful = self._separator == "," or len(body) < 3 or _ID_NAME.fullmatch(rows[at][0])
            is_title = width == 2 or rows[at][0].startswith("#") or not any(map(layout.is_number, rows[body[0]]))
            if not (is_doubtful or is_title or any(re.fullmatch(r"-?\d*\.\d+", name) for name in row_names)):
                return at
        return None

    @property
    def remarks(self) -> list[str]:
        notable = {
            dialect.SEPARATORS[self._separator]: self._separator in ";| ",
            "decimal commas": self.decimal_comma,
            "row names": self._has_row_names,
            "title skipped": self._has_title,
        }
        kind = {"\t": "TSV", " ": "text"}.get(self._separator, "CSV")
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
        types |= {at: pl.String for (_, kind), at in positions.items() if kind != "number"}
        quoted_words = self._quoted_words.intersection(at for (_, kind), at in positions.items() if kind != "number")
        line = self._header_lines + 1
        unfinished = tail = b""
        to_skip = self._header_lines
        for block in self._text.blocks():
            *skipped, block = (unfinished + block).split(b"\n", to_skip)
            to_skip -= len(skipped)
            if not block:
                continue
            has_na = bool(quoted_words) and b"N" in block and b"NA" in block
            if has_na:
                # Parsers do not say which cells were quoted. Padding, which labels lose later, marks the label "NA".
                block = _QUOTED_NA.sub(b'"NA "', block)
            frame, lines, line_count, unfinished = self._read_regular(block, types, line) or self._read_any(
                block, list(types), line
            )
            if len(unfinished) > LONGEST_LINE:
                break
            line += line_count
            tail = (tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            if has_na:
                frame = frame.with_columns(
                    pl.when(pl.col(str(at)) != "NA").then(pl.col(str(at))) for at in quoted_words
                )
            yield RawRows({column: frame[str(at)] for column, at in positions.items()}, lines)
        if unfinished:
            raise self._open_quote(line, unfinished.decode())
        self._refuse_totals(tail.decode(errors="ignore"), line, wanted)

    def _likely_type(self, position: int) -> type[pl.DataType]:
        cells = (row[position] for row in self._first_rows if position < len(row))
        return pl.Int64 if all(map(_INTEGER.fullmatch, cells)) else pl.Float64

    def _read_regular(
        self, block: bytes, types: dict[int, type[pl.DataType]], line: int
    ) -> tuple[pl.DataFrame, Positions, int, bytes] | None:
        """Read a block with Polars: its rows, their lines, the lines taken and the bytes left. None if in doubt."""
        if self._separator == " " and (block.startswith(b" ") or any(pad in block for pad in _SPARE_SPACES)):
            return None  # Polars would take each for an empty cell.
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
        starts, end = self._row_starts(block, line)
        if starts is None:
            return None
        if frame is None or end < len(block):
            frame = self._frame(block[:end], types)
        if frame is None or frame.height != len(starts) - 1:
            return None
        lines = range(line, line + frame.height) if starts[-1] == frame.height else line + starts[:-1]
        return frame, lines, int(starts[-1]), block[end:]

    def _frame(self, block: bytes, types: dict[int, type[pl.DataType]]) -> pl.DataFrame | None:
        """Parse the columns as `types`, or else as text; None if a row is blank or runs past the header."""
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

    def _row_starts(self, block: bytes, line: int) -> tuple[Array | None, int]:
        """Count the lines before each whole row and after the last, and the bytes that those rows take.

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
        starts, line_ends = np.append(0, closing_lines + 1), offsets[is_newline] + 1
        if len(closing_lines) <= closing_lines[-1]:
            # Of the rows that span lines, only those whose first and last lines are full rows may hide others.
            separators = np.diff(np.cumsum(marks == separator)[is_newline], prepend=0)
            is_full = separators == self._width - 1
            first, last = starts[:-1], closing_lines
            for row in np.flatnonzero((first < last) & is_full[first] & is_full[last]):
                record = block[line_ends[first[row] - 1] if row else 0 : line_ends[last[row]]]
                self._refuse_swallowed_rows(record.decode(), line + int(first[row]))
        return starts, int(line_ends[closing_lines[-1]])

    def _read_any(self, block: bytes, positions: list[int], line: int) -> tuple[pl.DataFrame, Positions, int, bytes]:
        """Read a block with the csv module, and refuse what is wrong with it. Returns what `_read_regular` does."""
        text = block.decode()
        source_lines = text.split("\n")
        width = len(self.columns)
        rows, lines = [], []
        # The added empty line stands alone unless a quote is still open.
        for cells, start, stop in dialect.records(text + "\n", self._separator):
            if stop == len(source_lines):
                break
            if stop > start + 1:
                record = "\n".join(source_lines[start:stop])
                if not dialect.is_well_quoted(record, self._separator):
                    raise self._open_quote(line + start, record)
                self._refuse_swallowed_rows(record, line + start)
            if layout.is_blank(cells):
                if len(cells) == width > 1:
                    self.empty_row = self.empty_row or self.place(line + start)
                continue
            if len(cells) != width and (len(cells) < width or layout.extent(cells) > width):
                raise self._ragged(cells, line + start, source_lines[start])
            rows.append([cells[at] for at in positions])
            lines.append(line + start)
        frame = pl.DataFrame(rows, schema={str(at): pl.String for at in positions}, orient="row")
        return frame, np.array(lines, np.int64), start, "\n".join(source_lines[start:]).encode()

    def _refuse_swallowed_rows(self, record: str, line: int) -> None:
        """Refuse a quoted cell whose lines are each a full row: two stray quotes have joined them."""
        rows = [text.split(self._separator) for text in record.split("\n") if text.strip()]
        if len(rows) < 2 or any(len(row) != self._width for row in rows):
            return
        # Commas and spaces are common in prose, so there it takes more evidence.
        if self._separator in ", " and (len(rows) < 3 or not self._numeric):
            return
        numbers = (row[at].strip('" \r') for row in rows for at in self._numeric if at < self._width)
        if all(row[0].strip() for row in rows) and all(layout.is_number(n) or layout.is_missing(n) for n in numbers):
            raise InputError(
                f"{self.place(line)}: a quotation mark opens in {quoted(record.splitlines()[0])} and closes on line "
                f"{line + record.rstrip().count(chr(_NEWLINE))}, which would make one row of {len(rows)}. "
                "Remove the two marks, or save the file with its text properly quoted."
            )

    def _open_quote(self, line: int, text: str) -> InputError:
        return InputError(
            f"{self.place(line)}: a quotation mark opens in {quoted(text.splitlines()[0])} and is not "
            "closed. Close or remove it; if the file was cut short, get a whole copy."
        )

    def _ragged(self, cells: layout.Row, line: int, text: str) -> InputError:
        if len(cells) < len(self.columns):
            fault = f"ends before column {quoted(self.columns[len(cells)])}"
            remedy = "Complete or delete the row; if the file was cut short, get a whole copy."
            if self._separator == " ":
                remedy = "Between spaces an empty cell cannot be seen. Fill every cell, or save the file as CSV."
        else:
            fault = f"goes on after the last column, {quoted(self.columns[-1])}"
            remedy = f"Name every column, and put values that contain {self._separator!r} in quotes."
        return InputError(
            f"{self.place(line)}: the row {quoted(text.rstrip(chr(_RETURN)))} {fault} "
            f"(cells: {len(cells)}, columns: {len(self.columns)}). {remedy}"
        )

    def _refuse_totals(self, tail: str, next_line: int, wanted: Sequence[Wanted]) -> None:
        first_line = next_line - tail.count("\n")
        last = list(dialect.records(tail, self._separator))
        layout.refuse_totals(
            self._first_rows,
            [record.cells for record in last],
            self.columns,
            lambda index: self.place(first_line + last[index].start),
            wanted,
        )


def _columns_of_quoted_words(rows: Sequence[layout.Row], quoting: Sequence[Sequence[bool]], separator: str) -> set[int]:
    """The columns in which a bare NA is a missing value, because every word is in quotes, as R writes them."""
    needs_quotes = re.compile(f'["\n{separator}]')
    bare: set[int] = set()
    quotes_freely = False
    for row, flags in zip(rows, quoting, strict=True):
        for at, (cell, is_quoted) in enumerate(zip(row, flags, strict=False)):
            if is_quoted:
                quotes_freely |= not needs_quotes.search(cell)
            elif cell.strip() not in ("", "NA"):
                bare.add(at)
    return set(range(max(map(len, rows)))) - bare if quotes_freely else set()


def _holds_quotes(cells: pl.Series) -> bool:
    """Whether any cell still has a quotation mark, which Polars and the csv module may read differently."""
    return cells.dtype == pl.String and cells.str.contains('"', literal=True).any()


def _may_hold_blank_rows(frame: pl.DataFrame) -> bool:
    if any(column.dtype != pl.String and not column.has_nulls() for column in frame):
        return False
    is_empty = pl.all().cast(pl.String).str.strip_chars().fill_null("") == ""
    return bool(frame.select(pl.all_horizontal(is_empty).any()).item())
