"""Files seen as one table."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Column, Reading, Wanted
from fourfold.sources.chunk import Chunk
from fourfold.sources.labels import LabelType
from fourfold.sources.limits import MEGABYTE
from fourfold.sources.numbers import BOOLEANS
from fourfold.sources.stack import RowSource, StackedFiles

Progress = Callable[[int, int | None], None]


class FileTable:
    """Stacked or joined files, from which columns are read in chunks."""

    def __init__(self, source: RowSource, paths: Sequence[str], progress: Progress | None) -> None:
        self._source = source
        self._progress = progress
        self._surveys: dict[tuple[object, ...], dict[str, LabelType]] = {}
        self.paths = paths
        self.columns = source.columns
        self.estimated_rows = source.estimated_rows

    @property
    def reading(self) -> Reading:
        return Reading(self._source.description, unmatched=self._source.unmatched)

    @property
    def parser_bytes(self) -> int:
        """The memory that reading takes beside the chunks: buffers, and what Polars' allocator is slow to hand back."""
        one_file = (100 + 5 * pl.thread_pool_size()) * MEGABYTE
        return one_file if isinstance(self._source, StackedFiles) else 2 * one_file

    @property
    def empty_row(self) -> str | None:
        """The place of the first row that was skipped for having only empty cells. Known after reading."""
        return self._source.empty_row if isinstance(self._source, StackedFiles) else None

    def resolve(self, name: str) -> str:
        return self._source.resolve(name)

    def holds_text(self, name: str) -> bool:
        return self._source.holds_text(self.resolve(name))

    def unmatched_beside(self, name: str) -> int:
        """How many rows a join dropped from the table that has this column. Known after reading."""
        return self._source.unmatched_beside(self.resolve(name))

    def label_types(self, wanted: Sequence[Wanted], *, labels: Collection[str] = ()) -> dict[str, LabelType]:
        """The type of each label column, for a table that is one share of a larger one."""
        columns = list(dict.fromkeys((self.resolve(name), kind) for name, kind in wanted))
        found = [chunk.label_types() for chunk in self._chunks(_label_columns(columns), None, labels)]
        names = (name for name, kind in wanted if kind == "label")
        return {name: found[0][self.resolve(name)] if found else LabelType.UNKNOWN for name in names}

    def chunks(
        self,
        wanted: Sequence[Wanted],
        *,
        drop_missing: bool = False,
        optional: Collection[str] = (),
        rows: int | None = None,
        alike: Collection[str] = (),
        labels: Collection[str] = (),
        share_of: Mapping[str, LabelType] | None = None,
    ) -> Iterator[Mapping[Wanted, Column]]:
        """The wanted columns, `rows` rows at a time, or all in one chunk.

        A missing value is refused, unless `drop_missing` says that the caller will drop its row: it is then masked,
        or None in a `Categorical`. So is one in a label column that is `optional`.
        The label columns named in `alike` are compared with each other, as truth and predictions are:
        if one holds text, all are given as text. `labels` are labels even if they look like missing values.
        `share_of` has the label types of a larger table of which this is one share; a share may have no rows.
        """
        resolved = {(name, kind): (self.resolve(name), kind) for name, kind in wanted}
        columns = list(dict.fromkeys(resolved.values()))
        chunks = self._chunks(columns, rows, labels)
        first = next(chunks, None)
        if first is None:
            if share_of is not None:
                return
            raise InputError(f"{self._source.name} has no rows under its header.")
        types = first.label_types() | {self.resolve(name): each for name, each in (share_of or {}).items()}
        if first.rows_read == rows:
            types = self._survey(columns, rows, labels, types)
        compared = [name for name in map(self.resolve, alike) if name in types]
        types |= {
            name: LabelType.NUMBER
            for name in types
            if types[name] == LabelType.SPELT_NUMBER and (name in compared or not self._source.holds_text(name))
        }
        text = [name for name in compared if types[name] == LabelType.TEXT]
        made_text = [name for name in compared if text and name not in text]
        self._refuse_numbers_against_text(made_text, text)
        unknown = [name for name in compared if types[name] == LabelType.UNKNOWN]
        types |= dict.fromkeys(made_text + unknown, max(map(types.__getitem__, compared), default=LabelType.TEXT))
        for chunk in chain([first], chunks):
            if not drop_missing:
                chunk.refuse_missing(types, set(map(self.resolve, optional)))
            content = chunk.columns(types)
            if made_text:
                _refuse_two_spellings(*([content[name, "label"] for name in side] for side in (made_text, text)))
            yield {asked: content[column] for asked, column in resolved.items()}

    def _refuse_numbers_against_text(self, numeric: Sequence[str], text: Sequence[str]) -> None:
        """Refuse compared columns that the format itself types differently, as in a data frame."""
        numbers = next((name for name in numeric if not self._source.holds_text(name)), None)
        words = next(filter(self._source.stores_text, text), None)
        if numbers is not None and words is not None:
            raise InputError(
                f"{self._source.name} stores column {quoted(numbers)} as numbers or booleans but column "
                f"{quoted(words)} as text, so their labels cannot match. Store both in the same way."
            )

    def _survey(
        self,
        wanted: Sequence[Wanted],
        rows: int,
        labels: Collection[str],
        first: Mapping[str, LabelType],
    ) -> dict[str, LabelType]:
        """Find each label column's type over all rows: a word in the last row makes it text from the first."""
        key = (*wanted, *labels)
        if key not in self._surveys:
            types = dict(first)
            undecided = {name for name in types if self._source.holds_text(name)}
            chunks = self._chunks(_label_columns(wanted), rows, labels)
            while any(types[name] != LabelType.TEXT for name in undecided) and (chunk := next(chunks, None)):
                types = {name: max(types[name], found) for name, found in chunk.label_types().items()}
            self._surveys[key] = types
        return self._surveys[key]

    def _chunks(self, wanted: Sequence[Wanted], rows: int | None, labels: Collection[str]) -> Iterator[Chunk]:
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
                    chunk.finish()
                    yield chunk
                    chunk = Chunk(self._source, wanted, room, labels)
        if chunk.rows_read:
            chunk.finish()
            yield chunk

    def _tell_progress(self) -> Callable[[float], None]:
        done = 0.0

        def advance(rows: float) -> None:
            nonlocal done
            done += rows
            if self._progress:
                self._progress(round(done), max(round(done), self.estimated_rows))

        return advance


def _label_columns(wanted: Sequence[Wanted]) -> list[Wanted]:
    return [column for column in wanted if column[1] == "label"]


def _refuse_two_spellings(numeric: Sequence[Column], text: Sequence[Column]) -> None:
    """Refuse a number that two compared columns spell differently, as 7 and 07: as text they would not match."""
    numbers = {_number(label): (label, column) for column in numeric for label in column.values.values}
    numbers.pop(None, None)
    for column in text:
        own = set(column.values.values)
        for label in column.values.values:
            if (same := numbers.get(_number(label))) and same[0] not in own:
                raise InputError(
                    f"Column {quoted(column.name)} has the label {quoted(label)} where column "
                    f"{quoted(same[1].name)} has {same[0]}. Write it the same way in both, leading zeros included."
                )


def _number(label: str | None) -> Decimal | int | None:
    """The number or boolean that a label spells, if any."""
    if label is None:
        return None
    return Decimal(label) if re.fullmatch(r"[-+]?\d+(\.\d+)?", label) else BOOLEANS.get(label.lower())
