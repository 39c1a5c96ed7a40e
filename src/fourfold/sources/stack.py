"""Files with the same columns, one after another."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol, TypeAlias

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Wanted
from fourfold.sources import names
from fourfold.sources.labels import as_labels
from fourfold.sources.numbers import as_numbers
from fourfold.sources.reader import Positions, RawRows, Reader

# An origin is a file's number times this, plus a line.
_LINES_A_FILE = 1 << 40


class RawColumn(NamedTuple):
    values: pl.Series
    origins: Positions


Piece: TypeAlias = Mapping[Wanted, RawColumn]
# Told of each amount of work done, in rows.
Advance: TypeAlias = Callable[[float], None]


class RowSource(Protocol):
    """Rows with their numbers parsed, from stacked or joined files."""

    name: str
    columns: Sequence[str]
    estimated_rows: int
    unmatched: int

    @property
    def description(self) -> str: ...

    def resolve(self, name: str) -> str: ...

    def holds_text(self, column: str) -> bool: ...

    def place(self, column: str, origin: int) -> str: ...

    def pieces(self, wanted: Sequence[Wanted], advance: Advance) -> Iterator[Piece]: ...


class StackedFiles:
    unmatched = 0

    def __init__(self, readers: Sequence[Reader]) -> None:
        self._readers = readers
        first, more = readers[0], len(readers) - 1
        self.name = f"{first.name} and {more} more" if more else first.name
        self.columns = first.columns
        self.estimated_rows = sum(reader.estimated_rows for reader in readers)

    @property
    def description(self) -> str:
        remarks = dict.fromkeys(remark for reader in self._readers for remark in reader.remarks)
        return f"{self.name} ({', '.join(remarks)})"

    def resolve(self, name: str) -> str:
        return _column_of(self._readers[0], name)

    def holds_text(self, column: str) -> bool:
        return any(reader.holds_text(_column_of(reader, column)) for reader in self._readers)

    def place(self, column: str, origin: int) -> str:
        file, line = divmod(origin, _LINES_A_FILE)
        return self._readers[file].place(line)

    def pieces(self, wanted: Sequence[Wanted], advance: Advance) -> Iterator[Piece]:
        # Looked up in every file first, so that a missing column is found before the long read.
        in_each_file = [
            {(name, kind): (_column_of(reader, name), kind) for name, kind in wanted} for reader in self._readers
        ]
        for file, (reader, own) in enumerate(zip(self._readers, in_each_file, strict=True)):
            for cells, lines in _read_ahead(reader.batches(list(own.values()))):
                advance(len(lines))
                if len(lines):
                    origins = _shifted(lines, file * _LINES_A_FILE)
                    yield {
                        column: RawColumn(_converted(reader, stored, cells[stored], lines), origins)
                        for column, stored in own.items()
                    }


def _read_ahead(batches: Iterator[RawRows]) -> Iterator[RawRows]:
    """The next batch is read while the caller works on this one."""
    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = worker.submit(next, batches, None)
            yield batch


def _column_of(reader: Reader, name: str) -> str:
    return names.resolve(name, reader.columns, reader.name)


def _shifted(lines: Positions, by: int) -> Positions:
    return range(lines.start + by, lines.stop + by) if isinstance(lines, range) else lines + by


def _converted(reader: Reader, column: Wanted, cells: pl.Series, lines: Positions) -> pl.Series:
    name, kind = column
    if cells.dtype in (pl.Int128, pl.UInt128):  # NumPy has nothing so wide
        cells = cells.cast(pl.String)
    try:
        if kind == "label":
            return as_labels(cells, reader.decimal_comma)
        return as_numbers(
            cells, reader.decimal_comma, lambda row: f"{reader.place(int(lines[row]))}, column {quoted(name)}"
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{reader.name}, column {quoted(name)}: {cells.dtype} cannot serve as a {kind}. Save it as numbers or text."
        ) from error
