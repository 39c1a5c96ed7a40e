"""Concatenating files into one source of rows, with their columns matched by name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
from typing import NamedTuple, Protocol, TypeAlias

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Wanted
from fourfold.sources import names
from fourfold.sources.labels import as_labels
from fourfold.sources.numbers import as_numbers
from fourfold.sources.reader import Positions, RawRows, Reader
from fourfold.sources.values import as_values

# A row's origin is one integer: its file's index times this, plus its line.
_LINES_A_FILE = 1 << 40


class RawColumn(NamedTuple):
    """Consecutive values of one column, and the origin of each."""

    values: pl.Series
    origins: Positions


Piece: TypeAlias = Mapping[Wanted, RawColumn]
# Called with the number of rows done since the last call.
Advance: TypeAlias = Callable[[float], None]


class RowSource(Protocol):
    """Provides rows with their numbers parsed, from stacked or joined files."""

    name: str
    columns: Sequence[str]
    estimated_rows: int
    unmatched: int

    @property
    def description(self) -> str: ...

    def resolve(self, name: str) -> str: ...

    def stores_text(self, column: str) -> bool: ...

    def holds_text(self, column: str) -> bool: ...

    def place(self, column: str, origin: int) -> str: ...

    def unmatched_beside(self, column: str) -> int:
        """Return how many rows a join dropped from the table that has this column. Known after reading."""

    def pieces(self, wanted: Sequence[Wanted], advance: Advance) -> Iterator[Piece]: ...


class StackedFiles:
    """The rows of several files in turn. It lists the columns of any file; one that is read must be in all."""

    unmatched = 0

    def __init__(self, readers: Sequence[Reader]) -> None:
        self._readers = readers
        first, more = readers[0], len(readers) - 1
        self.name = f"{first.name} and {more} more" if more else first.name
        columns = list(first.columns)
        known = {column.casefold() for column in columns}
        for reader in readers[1:]:
            columns += [column for column in reader.columns if column.casefold() not in known]
            known.update(column.casefold() for column in reader.columns)
        self.columns: Sequence[str] = columns
        self.estimated_rows = sum(reader.estimated_rows for reader in readers)

    @property
    def description(self) -> str:
        remarks = dict.fromkeys(remark for reader in self._readers for remark in reader.remarks)
        return f"{self.name} ({', '.join(remarks)})"

    def resolve(self, name: str) -> str:
        return names.resolve(name, self.columns, self.name)

    def stores_text(self, column: str) -> bool:
        return any(reader.stores_text(_column_of(reader, column)) for reader in self._readers)

    def holds_text(self, column: str) -> bool:
        return any(reader.holds_text(_column_of(reader, column)) for reader in self._readers)

    def unmatched_beside(self, column: str) -> int:
        return 0

    @property
    def empty_row(self) -> str | None:
        """The place of the first row that was skipped for having only empty cells. Known after reading."""
        return next(filter(None, (getattr(reader, "empty_row", None) for reader in self._readers)), None)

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
    """Yield the batches, reading each on another thread while the caller works on the one before."""

    def read(result: "Future[RawRows | None]") -> None:
        try:
            result.set_result(next(batches, None))
        except BaseException as error:  # noqa: BLE001  (raised again in the caller's thread)
            result.set_exception(error)

    def start() -> tuple[Thread, "Future[RawRows | None]"]:
        # Not an executor: those refuse work once the main thread has ended.
        result: Future[RawRows | None] = Future()
        thread = Thread(target=copy_context().run, args=(read, result))
        thread.start()
        return thread, result

    thread, coming = start()
    try:
        while (batch := coming.result()) is not None:
            thread, coming = start()
            yield batch
    finally:
        thread.join()


def _column_of(reader: Reader, name: str) -> str:
    return names.resolve(name, reader.columns, reader.name)


def _shifted(lines: Positions, by: int) -> Positions:
    return range(lines.start + by, lines.stop + by) if isinstance(lines, range) else lines + by


def _converted(reader: Reader, column: Wanted, cells: pl.Series, lines: Positions) -> pl.Series:
    """Convert stored cells to labels or numbers."""
    name, kind = column
    if cells.dtype in (pl.Int128, pl.UInt128):  # NumPy has nothing so wide
        cells = cells.cast(pl.String)

    def place(row: int) -> str:
        return f"{reader.place(int(lines[row]))}, column {quoted(name)}"

    try:
        if kind == "label":
            return as_labels(cells, reader.decimal_comma)
        if kind == "value":
            return as_values(cells, reader.decimal_comma, place, verbatim=reader.stores_text(name))
        return as_numbers(cells, reader.decimal_comma, place)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{reader.name}, column {quoted(name)}: {cells.dtype} cannot serve as a {kind}. Save it as numbers or text."
        ) from error
