"""Reading the typed, columnar formats: Parquet and Arrow IPC (Feather)."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from typing import NamedTuple

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.containers import ANSWER_KEYS, stored_list
from fourfold.inputs.table import Wanted
from fourfold.sources.conventions import element_names, may_be_wanted
from fourfold.sources.environment import environment_default
from fourfold.sources.names import column_names, matching
from fourfold.sources.paths import File, partition_values
from fourfold.sources.reader import RawRows

# A slice has about so many cells. With many columns it has so many rows instead, but never more than the most cells.
_BATCH_CELLS, _FEWEST_BATCH_ROWS, _MOST_BATCH_CELLS = 1 << 21, 1 << 17, 1 << 23
_SAMPLE_ROWS = 16
# Longer lists, such as images, are not split into columns.
_LONGEST_LIST = 25_000


class _Field(NamedTuple):
    """A flat column: a stored one, a field of a struct, or an element of a list.

    `root` names the stored column, and `values` takes this one out of it: for an element, the whole list.
    """

    name: str
    root: str
    values: pl.Expr
    dtype: pl.DataType
    within: "_List | None" = None
    position: int = 0

    def expression(self) -> pl.Expr:
        return self.values.list.get(self.position, null_on_oob=True) if self.within else self.values


class _List(NamedTuple):
    """A column of lists of numbers, each of which must have `width` elements."""

    name: str
    lengths: pl.Expr
    width: int


class Columnar:
    """Reads a Polars scan in slices, with structs and lists of numbers flattened into columns.

    Finding a list's length loads a row group of it, so a list that `named` cannot mean is left whole.
    """

    decimal_comma = False

    def __init__(
        self, name: str, format_name: str, named: Collection[str] | None, partitions: Mapping[str, str | None]
    ) -> None:
        self.name, self._named = name, named
        self.remarks = (format_name,)
        self._has_time_zone = True
        with self._explained():
            self._scan = self._open()
            schema = self._scan.collect_schema()
            self.restrict(range(self._count_rows()))
            fields = [
                field
                for root, dtype in schema.items()
                for field in self._flattened(_Field(root, root, exact_column(root), dtype))
            ]
        self._has_time_zone = "time_zone='" in str(schema).replace("time_zone='UTC'", "")
        stored = column_names((field.name for field in fields), name)
        self._fields = dict(zip(stored, fields, strict=True))
        self._partitions = {key: value for key, value in partitions.items() if not matching(key, stored)}
        self.columns: Sequence[str] = [*stored, *self._partitions]

    def _open(self) -> pl.LazyFrame:
        raise NotImplementedError

    def _count_rows(self) -> int:
        return int(self._scan.select(pl.len()).collect().item())

    def _scan_of(self, roots: Sequence[str]) -> tuple[pl.LazyFrame, range]:
        """Return a scan that has at least these stored columns and is cheap to slice, and the rows to read."""
        return self._scan, self._rows

    def restrict(self, rows: range) -> None:
        """Read only these rows from now on."""
        self._rows, self.estimated_rows = rows, len(rows)

    def place(self, line: int) -> str:
        return f"{self.name}, row {line}"

    def stores_text(self, column: str) -> bool:
        return column in self._fields and self._fields[column].dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary)

    def holds_text(self, column: str) -> bool:
        if column in self._partitions:
            return True
        dtype = self._fields[column].dtype
        return not (dtype.is_numeric() or dtype == pl.Boolean)

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        fields = {name: self._fields[name] for name, _ in wanted if name not in self._partitions}
        for name, field in fields.items():
            if field.dtype.is_nested() and not (_holds_labels(field.dtype) and (name, "number") not in wanted):
                raise InputError(
                    f"{self.name}, column {quoted(name)}: each cell holds several values "
                    f"({field.dtype}). Give each its own column."
                )
        lists = {field.within.name: field.within for field in fields.values() if field.within}
        expressions = [*(field.expression() for field in fields.values()), *(each.lengths for each in lists.values())]
        with self._explained():
            scan, every = self._scan_of(list(dict.fromkeys(field.root for field in fields.values())))
            selection = scan.select(each.alias(str(at)) for at, each in enumerate(expressions))
        # By slices: left to stream, Polars reads row groups ahead for every thread, whatever memory that takes.
        step = max(_BATCH_CELLS // len(wanted), min(_FEWEST_BATCH_ROWS, _MOST_BATCH_CELLS // len(wanted)), 1)
        for rows in (every[start : start + step] for start in range(0, len(every), step)):
            with self._explained():
                series = selection.slice(rows.start, len(rows)).collect().get_columns()
            for each, lengths in zip(lists.values(), series[len(fields) :], strict=True):
                self._refuse_ragged(each, lengths, rows)
            cells = {name: _flat(own) for name, own in zip(fields, series, strict=False)}
            for name in self._partitions.keys() & {name for name, _ in wanted}:
                cells[name] = pl.repeat(self._partitions[name], len(rows), dtype=pl.String, eager=True)
            yield RawRows({column: cells[column[0]] for column in wanted}, range(rows.start + 1, rows.stop + 1))

    def _flattened(self, field: _Field) -> Iterator[_Field]:
        name, root, values, dtype = field[:4]
        if isinstance(dtype, pl.Struct) and dtype.fields:
            numbered = values.struct.rename_fields([str(at) for at in range(len(dtype.fields))])
            for at, (key, inner) in enumerate(pl.Schema(dtype.to_schema()).items()):
                yield from self._flattened(_Field(f"{name}.{key}", root, numbered.struct.field(str(at)), inner))
            return
        if isinstance(dtype, pl.Datetime) and re.fullmatch(r"[-+]\d\d:\d\d", dtype.time_zone or ""):
            # Polars cannot show a time in such a zone, so it is given as the local time.
            offset = datetime.strptime(dtype.time_zone or "", "%z").utcoffset()
            field = field._replace(values=values.to_physical().cast(pl.Datetime(dtype.time_unit)) + offset)
        if isinstance(dtype, pl.List) and _holds_answers(dtype) and may_be_wanted(name, self._named):
            yield from self._answers(field)
            return
        has_numbers = isinstance(dtype, pl.List | pl.Array) and (dtype.inner.is_numeric() or dtype.inner == pl.Boolean)
        if has_numbers and may_be_wanted(name, self._named):
            lists = values if isinstance(dtype, pl.List) else values.arr.to_list()
            width = self._scan.head(_SAMPLE_ROWS).select(lists.list.len().drop_nulls().first()).collect().item()
            if width and width <= _LONGEST_LIST and not self._are_tags(lists, dtype):
                within, numeric = _List(name, lists.list.len(), width), pl.Float64()
                for at, element in enumerate(element_names(name, width)):
                    yield _Field(element, root, lists, numeric, within, at)
                return
        yield field

    def _are_tags(self, lists: pl.Expr, dtype: pl.DataType) -> bool:
        """Whether these are lists of whole numbers that differ in length."""
        if not (isinstance(dtype, pl.List) and dtype.inner.is_integer()):
            return False
        return bool(self._scan.select(lists.list.len().drop_nulls().n_unique()).collect().item() > 1)

    def _answers(self, field: _Field) -> Iterator[_Field]:
        """A pipeline's lists of labels with their scores, as a column for each label. Each row must have them all."""
        name, root, lists, _ = field[:4]
        first = self._scan.head(_SAMPLE_ROWS).select(lists.drop_nulls().head(1)).collect().to_series().to_list()
        answers = first[0] if first else []
        if len(answers) < 2:
            yield from self._flattened(_Field(name, root, lists.list.first(), field.dtype.inner))  # type: ignore[attr-defined]
            return
        for label in (each["label"] for each in answers):
            own = pl.element().filter(pl.element().struct.field("label") == label).struct.field("score")
            yield _Field(f"{name}.{label}", root, lists.list.eval(own).list.first(), pl.Float64())

    def _refuse_ragged(self, column: _List, lengths: pl.Series, rows: range) -> None:
        if len(ragged := (lengths != column.width).arg_true()):
            raise InputError(
                f"{self.place(rows[ragged[0]] + 1)}, column {quoted(column.name)}: the list has {lengths[ragged[0]]} "
                f"values, and the first row's has {column.width}. Give every row one value for each class."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn a failure of Polars into a message."""
        # Without this, Polars panics on a time zone such as +05:30, even in a column that is not read.
        any_time_zone = environment_default("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
        try:
            with any_time_zone if self._has_time_zone else nullcontext():
                yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self._unreadable(str(error).partition("\n")[0]) from error

    def _unreadable(self, reason: str) -> InputError:
        return InputError(
            f"{self.name} cannot be read as {self.remarks[0]} ({reason}). If it was cut short, get a whole copy."
        )


class Parquet(Columnar):
    """A Parquet file, with the partition columns that its folders name."""

    def __init__(self, file: File, named: Collection[str] | None = None, format_name: str = "Parquet") -> None:
        self._path = os.path.abspath(file.path)
        super().__init__(file.name, format_name, named, partition_values(file.name))

    def _open(self) -> pl.LazyFrame:
        return scan_parquet(self._path)


class ArrowIpc(Columnar):
    """An Arrow IPC file, which Feather is. The streaming variant has no index, so it is read whole."""

    def __init__(self, file: File, named: Collection[str] | None, *, is_stream: bool) -> None:
        self._path, self._is_stream = os.path.abspath(file.path), is_stream
        super().__init__(file.name, "Arrow", named, partition_values(file.name))

    def _open(self) -> pl.LazyFrame:
        if self._is_stream:
            with open(self._path, "rb") as stream:
                return pl.read_ipc_stream(stream).lazy()
        return pl.scan_ipc(self._path, glob=False, hive_partitioning=False)


def _holds_labels(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and not (dtype.inner.is_nested() or dtype.inner.is_float())


def _holds_answers(dtype: pl.List) -> bool:
    return isinstance(dtype.inner, pl.Struct) and {field.name for field in dtype.inner.fields} == ANSWER_KEYS


def _flat(series: pl.Series) -> pl.Series:
    """The series, with any lists of labels as text."""
    if not series.dtype.is_nested():
        return series
    return pl.Series([each if each is None else stored_list(each) for each in series.to_list()], dtype=pl.String)


def scan_parquet(path: str) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def exact_column(name: str) -> pl.Expr:
    """Select the column with exactly this name, even one such as * that Polars would take for a pattern."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)
