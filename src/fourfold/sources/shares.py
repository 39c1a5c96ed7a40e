"""Dividing files into shares that separate machines can read: ranges of Parquet or Arrow rows, other files whole."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from fourfold.errors import InputError
from fourfold.forks import polars_is_unsafe
from fourfold.sources.columnar import Columnar
from fourfold.sources.formats import open_reader
from fourfold.sources.paths import File, ReadOptions
from fourfold.sources.stack import StackedFiles
from fourfold.sources.table import FileTable


class Share(NamedTuple):
    """What one task reads: a file, or a range of its rows."""

    file: File
    options: ReadOptions
    rows: range | None = None

    def open(self) -> FileTable:
        if not os.path.isfile(self.file.path):
            raise InputError(
                f"A Dask worker has no file {self.file.path}. Put it where every machine finds it under that path."
            )
        reader = open_reader(self.file, self.options)
        if self.rows is not None and isinstance(reader, Columnar):
            reader.restrict(self.rows)
        return FileTable(StackedFiles([reader]), [self.file.path], None)


def shares_of(
    paths: Sequence[str],
    sheet: str | None,
    encoding: str | None,
    rows: int,
    *,
    header: bool = True,
    named: Collection[str] | None = None,
) -> Iterator[Share]:
    """Divide the files into shares, of at most `rows` rows where the format allows."""
    for path in paths:
        share = Share(File(path, os.path.abspath(path)), ReadOptions(sheet, encoding, header, named))
        reader = None if polars_is_unsafe() else open_reader(share.file, share.options)
        if isinstance(reader, Columnar):
            every = range(reader.estimated_rows)
            yield from (share._replace(rows=every[start : start + rows]) for start in every[::rows] or [0])
        else:
            yield share
