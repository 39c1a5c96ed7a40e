"""Files in shares that separate machines can read: runs of Parquet rows, and other files whole."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fourfold.errors import InputError
from fourfold.sources.formats import open_reader
from fourfold.sources.parquet import Parquet
from fourfold.sources.paths import File
from fourfold.sources.stack import StackedFiles
from fourfold.sources.table import FileTable


class Share(NamedTuple):
    file: File
    sheet: str | None
    encoding: str | None
    rows: range | None = None

    def open(self) -> FileTable:
        if not os.path.isfile(self.file.path):
            raise InputError(
                f"A Dask worker has no file {self.file.path}. Put it where every machine finds it under that path."
            )
        reader = open_reader(*self[:3]) if self.rows is None else Parquet(self.file, self.rows)
        return FileTable(StackedFiles([reader]), [self.file.path], None)


def shares_of(paths: Sequence[str], sheet: str | None, encoding: str | None, rows: int) -> Iterator[Share]:
    for path in paths:
        share = Share(File(path, os.path.abspath(path)), sheet, encoding)
        reader = open_reader(*share[:3])
        if isinstance(reader, Parquet):
            every = range(reader.estimated_rows)
            yield from (share._replace(rows=every[start : start + rows]) for start in every[::rows] or [0])
        else:
            yield share
