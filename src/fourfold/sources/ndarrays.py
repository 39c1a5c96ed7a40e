"""Reading NumPy's .npy and .npz files as tables. Nothing is ever unpickled."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import prod
from tokenize import TokenError
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Wanted
from fourfold.sources.conventions import element_names
from fourfold.sources.limits import MOST_COLUMNS
from fourfold.sources.names import column_names
from fourfold.sources.paths import File, stem
from fourfold.sources.reader import RawRows
from fourfold.types import Array

_BATCH_BYTES = 1 << 24


class _Header(NamedTuple):
    """The header of one array. `member` is its name in an archive, or None in a .npy file."""

    member: str | None
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[np.void]

    @property
    def rows(self) -> int:
        return self.shape[0] if self.shape else 1

    @property
    def row_bytes(self) -> int:
        return prod(self.shape[1:]) * self.dtype.itemsize


class NumpyFile:
    """Reads each array as a column, or as several if it has two dimensions or named fields."""

    decimal_comma = False
    remarks = ("NumPy",)

    def __init__(self, file: File, members: Sequence[str] | None = None) -> None:
        self.name, self._path = file.name, file.path
        parts: list[tuple[str, _Header, str | int | None]] = []
        for member in [None] if members is None else members:
            with self._opened(member) as (_, header):
                name = stem(file.name) if member is None else member.removesuffix(".npy")
                parts += [(column, header, key) for column, key in _columns_of(name, header)]
        self.columns: Sequence[str] = column_names((name for name, _, _ in parts), self.name)
        self._parts = {column: part[1:] for column, part in zip(self.columns, parts, strict=True)}
        self.estimated_rows = max(header.rows for _, header, _ in parts)

    def place(self, line: int) -> str:
        return f"{self.name}, row {line}"

    def stores_text(self, column: str) -> bool:
        return self.holds_text(column)

    def holds_text(self, column: str) -> bool:
        header, key = self._parts[column]
        return (header.dtype[key] if isinstance(key, str) else header.dtype).kind not in "biuf"

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        headers = {self._parts[name][0]: name for name, _ in wanted}
        rows = self._common_length(headers)
        step = max(_BATCH_BYTES // max(sum(header.row_bytes for header in headers), 1), 1)
        slices = [self._slices(header, step) for header in headers]
        for start, arrays in zip(range(0, rows, step), zip(*slices, strict=True), strict=True):
            by_header = dict(zip(headers, arrays, strict=True))
            cells = {column: self._series(column[0], by_header[self._parts[column[0]][0]]) for column in wanted}
            yield RawRows(cells, range(start + 1, min(start + step, rows) + 1))

    def _common_length(self, headers: dict[_Header, str]) -> int:
        """Return the length of these arrays, refusing any that cannot be columns of one table."""
        first = next(iter(headers))
        for header, name in headers.items():
            array = f"In {self.name}, {quoted(name)}"
            if header.dtype.hasobject:
                raise InputError(
                    f"{array} holds pickled objects, which can run code when read. "
                    "Save it as numbers or text, with astype(float) or astype(str)."
                )
            if len(header.shape) != 1 and self._parts[name][1] is None:
                masks = " For masks or tokens, load the arrays in Python and pass them." * (len(header.shape) > 2)
                raise InputError(
                    f"{array} has shape {header.shape}. Save a value, or a row of values, for each row.{masks}"
                )
            if header.rows != first.rows:
                raise InputError(
                    f"{array} has {header.rows:,} rows but {quoted(headers[first])} has {first.rows:,}. "
                    "Give one value for each row."
                )
        return first.rows

    def _slices(self, header: _Header, step: int) -> Iterator[Array]:
        """Yield the array, `step` rows at a time. One that is stored column by column is read whole."""
        with self._opened(header.member) as (stream, _):

            def read(rows: int) -> Array:
                flat = np.frombuffer(stream.read(rows * header.row_bytes), header.dtype)
                return flat.reshape((rows, *header.shape[1:]), order="F" if header.is_fortran else "C")

            whole = read(header.rows) if header.is_fortran else None
            for start in range(0, header.rows, step):
                yield read(min(step, header.rows - start)) if whole is None else whole[start : start + step]

    def _series(self, name: str, array: Array) -> pl.Series:
        key = self._parts[name][1]
        values = array if key is None else array[key] if isinstance(key, str) else array[:, key]
        kind, size = values.dtype.kind, values.dtype.itemsize
        if values.ndim > 1 or kind not in "biufSUM" or (kind == "f" and size > 8):
            raise InputError(f"In {self.name}, {quoted(name)} holds {values.dtype}. Save it as float64 or as text.")
        if kind in "SUM":
            return pl.Series((values.astype(str) if kind == "M" else values).tolist())
        if kind == "b":
            return pl.Series(values.view(np.uint8) != 0)  # any byte but 0 is true
        return pl.Series(np.ascontiguousarray(values, f"={kind}{max(size, 4) if kind == 'f' else size}"))

    @contextmanager
    def _opened(self, member: str | None) -> Iterator[tuple[IO[bytes], _Header]]:
        """Open an array at its first value, and turn a failure to read it into a message."""
        try:
            with ExitStack() as files:
                stream: IO[bytes] = files.enter_context(open(self._path, "rb"))
                if member is not None:
                    stream = files.enter_context(files.enter_context(ZipFile(stream)).open(member))
                is_first_version = np.lib.format.read_magic(stream) == (1, 0)
                read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
                yield stream, _Header(member, *read(stream))
        except (ValueError, EOFError, OverflowError, RuntimeError, TokenError, BadZipFile, zlib.error) as error:
            raise InputError(f"{self.name} is cut short or damaged ({error}). Get a whole copy.") from error


def _columns_of(name: str, header: _Header) -> Sequence[tuple[str, str | int | None]]:
    """Name an array's columns, each with the field or index that selects it, or None for the whole array."""
    if header.dtype.names and len(header.shape) == 1:
        return [(field if header.member is None else f"{name}.{field}", field) for field in header.dtype.names]
    if len(header.shape) == 2 and 0 < header.shape[1] <= MOST_COLUMNS // 2:
        return [(element, at) for at, element in enumerate(element_names(name, header.shape[1]))]
    return [(name, None)]
