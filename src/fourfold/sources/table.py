"""Files seen as one table."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Column, Reading, Wanted
from fourfold.sources.chunk import Chunk
from fourfold.sources.labels import LabelType
from fourfold.sources.limits import MEGABYTE
from fourfold.sources.stack import RowSource, StackedFiles

Progress = Callable[[int, int | None], None]


class FileTable:
    def __init__(self, source: RowSource, paths: Sequence[str], progress: Progress | None) -> None:
        self._source = source
        self._progress = progress
        self._dropped = 0
        self._surveys: dict[tuple[object, ...], dict[str, LabelType]] = {}
        self.paths = paths
        self.columns = source.columns
        self.estimated_rows = source.estimated_rows

    @property
    def reading(self) -> Reading:
        return Reading(self._source.description, self._dropped, self._source.unmatched)

    @property
    def parser_bytes(self) -> int:
        """What reading takes beside the chunks: buffers, and what Polars' allocator is slow to hand back."""
        one_file = (100 + 5 * pl.thread_pool_size()) * MEGABYTE
        return one_file if isinstance(self._source, StackedFiles) else 2 * one_file

    def resolve(self, name: str) -> str:
        return self._source.resolve(name)

    def holds_text(self, name: str) -> bool:
        return self._source.holds_text(self.resolve(name))

    def label_types(
        self, wanted: Sequence[Wanted], *, drop_missing: bool, labels: Collection[str] = ()
    ) -> dict[str, LabelType]:
        """The type of each label column, for a table that is one share of a larger one."""
        columns = list(dict.fromkeys((self.resolve(name), kind) for name, kind in wanted))
        found = [
            chunk.label_types() for chunk in self._chunks(_deciding(columns, drop_missing), drop_missing, None, labels)
        ]
        names = (name for name, kind in wanted if kind == "label")
        return {name: found[0][self.resolve(name)] if found else LabelType.UNTOLD for name in names}

    def chunks(
        self,
        wanted: Sequence[Wanted],
        *,
        drop_missing: bool = False,
        rows: int | None = None,
        alike: Collection[str] = (),
        labels: Collection[str] = (),
        share_of: Mapping[str, LabelType] | None = None,
    ) -> Iterator[Mapping[Wanted, Column]]:
        """The wanted columns, `rows` rows at a time, or all in one chunk.

        The label columns named in `alike` are compared with each other, as truth and predictions are:
        if one holds text, all are given as text. `share_of` has the label types of a larger table of
        which this is one share, and a share may have no rows.
        """
        resolved = {(name, kind): (self.resolve(name), kind) for name, kind in wanted}
        columns = list(dict.fromkeys(resolved.values()))
        chunks = self._chunks(columns, drop_missing, rows, labels)
        first = next(chunks, None)
        if first is None:
            if share_of is not None:
                return
            raise InputError(f"{self._source.name} has no rows under its header.")
        types = first.label_types() | {self.resolve(name): each for name, each in (share_of or {}).items()}
        if first.rows_read == rows:
            types = self._survey(columns, drop_missing, rows, labels, types)
        compared = [name for name in map(self.resolve, alike) if name in types]
        text = [name for name in compared if types[name] == LabelType.TEXT]
        made_text = [name for name in compared if text and name not in text]
        untold = [name for name in compared if types[name] == LabelType.UNTOLD]
        types = types | dict.fromkeys(made_text + untold, max(map(types.__getitem__, compared), default=LabelType.TEXT))
        self._dropped = read = 0
        for chunk in chain([first], chunks):
            chunk.settle(types, drop_missing)
            self._dropped += chunk.dropped
            read += chunk.rows_read
            if chunk.dropped < chunk.rows_read:
                content = chunk.columns(types)
                if made_text:
                    _refuse_lost_zeros(*([content[name, "label"] for name in side] for side in (made_text, text)))
                yield {asked: content[column] for asked, column in resolved.items()}
        if self._dropped == read and share_of is None:
            raise InputError(f"Every row of {self._source.name} has a missing value, so none is left.")

    def _survey(
        self,
        wanted: Sequence[Wanted],
        drop_missing: bool,
        rows: int,
        labels: Collection[str],
        first: Mapping[str, LabelType],
    ) -> dict[str, LabelType]:
        """Each label column's type over all rows: a word in the last row makes it text from the first."""
        key = (*wanted, drop_missing, *labels)
        if key not in self._surveys:
            types = dict(first)
            undecided = {name for name in types if self._source.holds_text(name)}
            chunks = self._chunks(_deciding(wanted, drop_missing), drop_missing, rows, labels)
            while any(types[name] != LabelType.TEXT for name in undecided) and (chunk := next(chunks, None)):
                types = {name: max(types[name], found) for name, found in chunk.label_types().items()}
            self._surveys[key] = types
        return self._surveys[key]

    def _chunks(
        self, wanted: Sequence[Wanted], drop_missing: bool, rows: int | None, labels: Collection[str]
    ) -> Iterator[Chunk]:
        # Room that is never written to costs no memory.
        room = self.estimated_rows + self.estimated_rows // 4
        room = min(room, rows or room)
        chunk = Chunk(self._source, wanted, room, labels)
        for piece in self._source.pieces(wanted, self._tell_progress()):
            start, size = 0, len(piece[wanted[0]].origins)
            while start < size:
                stop = size if rows is None else min(size, start + rows - chunk.rows_read)
                chunk.add(piece, start, stop)
                start = stop
                if chunk.rows_read == rows:
                    chunk.finish(drop_missing)
                    yield chunk
                    chunk = Chunk(self._source, wanted, room, labels)
        if chunk.rows_read:
            chunk.finish(drop_missing)
            yield chunk

    def _tell_progress(self) -> Callable[[float], None]:
        done = 0.0

        def advance(rows: float) -> None:
            nonlocal done
            done += rows
            if self._progress:
                self._progress(round(done), max(round(done), self.estimated_rows))

        return advance


def _deciding(wanted: Sequence[Wanted], drop_missing: bool) -> Sequence[Wanted]:
    """The columns that settle the labels' types. Dropped rows have no say, and finding them takes every column."""
    return wanted if drop_missing else [column for column in wanted if column[1] == "label"]


def _refuse_lost_zeros(numeric: Sequence[Column], text: Sequence[Column]) -> None:
    """Beside 07, a column that holds only numbers such as 7 has been through a spreadsheet."""
    numbers = {value: column for column in numeric for value in column.values.values}
    for column in text:
        own = set(column.values.values)
        for value in column.values.values:
            bare = value.lstrip("0") or "0"
            if bare in numbers and bare not in own:
                raise InputError(
                    f"Column {quoted(column.name)} has the label {quoted(value)} where column "
                    f"{quoted(numbers[bare].name)} has {bare}. Write leading zeros the same way in both."
                )
