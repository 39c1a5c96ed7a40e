"""Asking each library that streams rows for their number, their first row, and a copy of some columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from typing import Any

import polars as pl

from fourfold.errors import InputError
from fourfold.sources.columnar import Columnar, exact_column, scan_parquet
from fourfold.sources.spill import Spill

_BATCH_ROWS = 1 << 16
_ROW_GROUP_BYTES = 1 << 23
# A lazy frame's columns are kept in memory up to this many cells.
_FEW_CELLS = 1 << 22


class Query:
    """Any Arrow stream: it is read once, with all its columns. Subclasses can count rows and select columns."""

    title = "Arrow stream"
    can_select = False

    def __init__(self, data: Any, spill: Spill) -> None:
        self._data, self._spill = data, spill

    def count_rows(self) -> int:
        return len(self._data)

    def first_row(self) -> pl.LazyFrame:
        return scan_parquet(self._write([self._head()]))

    def select(self, columns: Sequence[str], rows: int) -> pl.LazyFrame:
        """Run the query for these columns, and return a scan of the result, which is expected to have `rows` rows."""
        return scan_parquet(self.copy(columns))

    def copy(self, columns: Sequence[str] | None) -> str:
        """Write these columns, or all, to a temporary Parquet file, and return its path."""
        with self.explained():
            return self._write(self._batches(columns))

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn an error of the library that runs the query into a message."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"data ({self.title}) cannot be read: {reason}") from error

    def _head(self) -> Any:
        return self._data.head(1)

    def _batches(self, columns: Sequence[str] | None) -> Iterable[Any]:
        return _arrow_stream(self._data.to_reader() if hasattr(self._data, "to_reader") else self._data)

    def _write(self, batches: Iterable[Any]) -> str:
        arrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")
        groups = (arrow.concat_tables(map(arrow.table, group)) for group in _row_groups(batches))
        if (first := next(groups, None)) is None:
            raise InputError(f"data ({self.title}) has no rows. If it is a stream that was read before, open it again.")
        # Parquet has no type for these, and they cannot be labels or scores.
        kept = [
            at
            for at, kind in enumerate(first.schema.types)
            if not (arrow.types.is_interval(kind) or arrow.types.is_union(kind))
        ]
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        path = self._spill.new_path()
        with parquet.ParquetWriter(path, first.select(kept).schema, **plain) as writer:
            for group in chain([first], groups):
                with self._spill.explained():
                    writer.write_table(group.select(kept))
        return path


class _DuckDbQuery(Query):
    title, can_select = "DuckDB", True

    def _head(self) -> Any:
        return import_module("pyarrow").table(self._data.limit(1))

    def _batches(self, columns: Sequence[str] | None) -> Iterable[Any]:
        names = ["*"] if columns is None else ['"' + name.replace('"', '""') + '"' for name in columns]
        return _arrow_stream(self._data.project(", ".join(names)))


class _ArrowDataset(Query):
    title, can_select = "Arrow data set", True

    def count_rows(self) -> int:
        return int(self._data.count_rows())

    def _head(self) -> Any:
        return self._scanner(None).head(1)

    def _batches(self, columns: Sequence[str] | None) -> Iterable[Any]:
        return _arrow_stream(self._scanner(columns).to_reader())

    def _scanner(self, columns: Sequence[str] | None) -> Any:
        """Return a scanner that reads ahead as little as it can."""
        options = {"batch_size": _BATCH_ROWS, "batch_readahead": 1, "fragment_readahead": 1, "use_threads": False}
        if hasattr(getattr(self._data, "format", None), "read_options"):  # Parquet
            options["fragment_scan_options"] = import_module("pyarrow.dataset").ParquetFragmentScanOptions(
                pre_buffer=False
            )
        return self._data.scanner(columns=columns, **options)


class _HuggingFaceDataset(Query):
    title = "Hugging Face data set"

    def __init__(self, data: Any, spill: Spill) -> None:
        super().__init__(data.with_format("arrow"), spill)
        self.can_select = hasattr(data, "__len__")

    def _head(self) -> Any:
        return self._data[:1]

    def _batches(self, columns: Sequence[str] | None) -> Iterable[Any]:
        selected = self._data if columns is None else self._data.select_columns(columns)
        yield from (selected.iter(_BATCH_ROWS if columns else 1024))


class _LazyFrame(Query):
    title, can_select = "lazy Polars frame", True

    def count_rows(self) -> int:
        return int(self._data.select(pl.len()).collect().item())

    def first_row(self) -> pl.LazyFrame:
        return pl.LazyFrame.head(self._data, 1)

    def select(self, columns: Sequence[str], rows: int) -> pl.LazyFrame:
        selected: pl.LazyFrame = self._data.select(map(exact_column, columns))
        if rows * len(columns) <= _FEW_CELLS:
            return selected.collect().lazy()
        selected.sink_parquet(path := self._spill.new_path(), compression="uncompressed", statistics=False)
        return scan_parquet(path)


def query_of(data: object, spill: Spill) -> Query:
    """Wrap a stream in the class for its library."""
    if isinstance(data, pl.LazyFrame):
        return _LazyFrame(data, spill)
    if find_spec("pyarrow") is None:
        raise InputError(f"Reading a {type(data).__name__} needs PyArrow. Install it with: pip install pyarrow")
    if "duckdb" in type(data).__module__:
        return _DuckDbQuery(data, spill)
    if hasattr(type(data), "scanner"):
        return _ArrowDataset(data, spill)
    return (_HuggingFaceDataset if hasattr(type(data), "with_format") else Query)(data, spill)


class QueryReader(Columnar):
    """Reads a query that can select columns. It runs once for the wanted ones, and later passes read the result."""

    def __init__(self, query: Query, named: Collection[str] | None) -> None:
        self._query = query
        self._results: dict[frozenset[str], pl.LazyFrame] = {}
        with query.explained():
            super().__init__("data", query.title, named, {})

    def _open(self) -> pl.LazyFrame:
        return self._query.first_row()

    def _count_rows(self) -> int:
        return self._query.count_rows()

    def _scan_of(self, roots: Sequence[str]) -> tuple[pl.LazyFrame, range]:
        key = next((columns for columns in self._results if columns.issuperset(roots)), frozenset(roots))
        if key not in self._results:
            self._results[key] = self._query.select(roots, self.estimated_rows)
        # Counted again, since a query that samples gives another number of rows each time it runs.
        return self._results[key], range(self._results[key].select(pl.len()).collect().item())

    def _unreadable(self, reason: str) -> InputError:
        return InputError(f"data ({self._query.title}) cannot be read: {reason}")


def _arrow_stream(data: object) -> Iterable[Any]:
    yield from import_module("pyarrow").RecordBatchReader.from_stream(data)


def _row_groups(batches: Iterable[Any]) -> Iterator[list[Any]]:
    """Group batches, so that a stream of single rows does not become a million row groups."""
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        if (size := size + batch.nbytes + 1024) >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
