"""Parquet."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Wanted
from fourfold.sources.names import column_names
from fourfold.sources.paths import File
from fourfold.sources.reader import RawRows

_BATCH_CELLS, _FEWEST_BATCH_ROWS = 1 << 21, 1 << 17


class Parquet:
    decimal_comma = False
    remarks = ("Parquet",)

    def __init__(self, file: File, rows: range | None = None) -> None:
        self.name = file.name
        with self._explained():
            self._scan = pl.scan_parquet(os.path.abspath(file.path), glob=False, hive_partitioning=False)
            schema = self._scan.collect_schema()
            self._rows = range(self._scan.select(pl.len()).collect().item()) if rows is None else rows
        self.estimated_rows = len(self._rows)
        self.columns: Sequence[str] = column_names(schema, self.name)
        self._types = dict(zip(self.columns, schema.dtypes(), strict=True))

    def place(self, line: int) -> str:
        return f"{self.name}, row {line}"

    def holds_text(self, column: str) -> bool:
        return not (self._types[column].is_numeric() or self._types[column] == pl.Boolean)

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        names = list(dict.fromkeys(name for name, _ in wanted))
        for name in names:
            if self._types[name].is_nested():
                raise InputError(
                    f"{self.name}, column {quoted(name)}: each cell holds several values "
                    f"({self._types[name]}). Give each its own column."
                )
        # By position and renamed: Polars takes some names for patterns.
        selection = self._scan.select(pl.nth(self.columns.index(name)).alias(str(at)) for at, name in enumerate(names))
        # By slices: left to stream, Polars reads row groups ahead for every thread, whatever memory that takes.
        step = max(_BATCH_CELLS // len(names), _FEWEST_BATCH_ROWS)
        for rows in (self._rows[start : start + step] for start in range(0, len(self._rows), step)):
            with self._explained():
                frame = selection.slice(rows.start, len(rows)).collect()
            cells = {column: frame.to_series(names.index(column[0])) for column in wanted}
            yield RawRows(cells, range(rows.start + 1, rows.stop + 1))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"{self.name} cannot be read as Parquet ({reason}). If it was cut short, get a whole copy."
            ) from error
