"""Gathering pieces of a table into one chunk of typed columns."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial, reduce
from operator import and_

import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Categorical, Column, Kind, Wanted
from fourfold.keywords import option
from fourfold.sources.labels import LabelColumn, LabelType
from fourfold.sources.layout import no_header_remedy
from fourfold.sources.numbers import NumberColumn
from fourfold.sources.reader import Positions
from fourfold.sources.stack import Piece, RowSource
from fourfold.sources.values import ValueColumn
from fourfold.types import Array


class Chunk:
    """Consecutive rows of the wanted columns. Call `add` for each piece, then `finish`, then `columns`."""

    def __init__(
        self, source: RowSource, wanted: Sequence[Wanted], expected_rows: int, labels: Collection[str]
    ) -> None:
        self._source = source
        self._wanted = wanted
        self._origins: dict[str, list[Positions]] = {name: [] for name, _ in wanted}
        self._labels = {
            name: LabelColumn(verbatim=source.stores_text(name), declared=labels)
            for name, kind in wanted
            if kind == "label"
        }
        self._numbers = {name: NumberColumn(expected_rows) for name, kind in wanted if kind == "number"}
        self._values = {
            name: ValueColumn(verbatim=source.stores_text(name)) for name, kind in wanted if kind == "value"
        }
        self.rows_read = 0

    def add(self, piece: Piece, start: int, stop: int) -> None:
        for (name, kind), (values, _) in piece.items():
            columns = self._labels if kind == "label" else self._numbers if kind == "number" else self._values
            columns[name].add(values[start:stop])
        for name, origins in {name: cells.origins for (name, _), cells in piece.items()}.items():
            self._origins[name].append(origins[start:stop])
        self.rows_read += stop - start

    def finish(self) -> None:
        """Join the pieces, and refuse labels that are faults of the file."""
        for name, labels in self._labels.items():
            labels.finish(partial(self._cell, name))
        self._refuse_repeated_header()

    def _refuse_repeated_header(self) -> None:
        """Refuse a row that spells the header, as files pasted together have. Among numbers it fails to parse."""
        masks = [labels.rows_spelt(name) for name, labels in self._labels.items()]
        found = [mask for mask in masks if mask is not None]
        if len(found) == len(masks) > 1 and len(rows := reduce(and_, found).arg_true()):
            cell = self._cell(next(iter(self._labels)), rows[0])
            raise InputError(f"{cell}: the header is repeated. Delete it. {no_header_remedy()}")

    def label_types(self) -> dict[str, LabelType]:
        return {name: labels.natural_type() for name, labels in self._labels.items()}

    def refuse_missing(self, label_types: Mapping[str, LabelType], optional: Collection[str]) -> None:
        """Refuse the first missing value outside the `optional` columns, if there is one."""
        masks: list[tuple[str, pl.Series | None]] = [
            *((name, labels.null_mask(label_types[name])) for name, labels in self._labels.items()),
            *((name, numbers.null_mask()) for name, numbers in self._numbers.items()),
        ]
        if firsts := [(mask.arg_true()[0], name) for name, mask in masks if mask is not None and name not in optional]:
            row, name = min(firsts, key=lambda first: first[0])
            raise InputError(
                f"{self._cell(name, row)}: the value is missing (empty, NaN or NA). "
                f"Fill it in, or leave such rows out with {option('missing', 'drop')}."
            )

    def columns(self, label_types: Mapping[str, LabelType]) -> dict[Wanted, Column]:
        """Hand over the columns. The chunk keeps no reference to them, so their memory can be freed."""
        return {
            (name, kind): Column(
                name,
                self._handed_over(name, kind, label_types),
                partial(_place, self._source, name, self._origins[name]),
            )
            for name, kind in self._wanted
        }

    def _handed_over(self, name: str, kind: Kind, label_types: Mapping[str, LabelType]) -> Array | Categorical:
        if kind == "label":
            return self._labels.pop(name).values(label_types[name])
        if kind == "number":
            return self._numbers.pop(name).values()
        return self._values.pop(name).values(partial(self._cell, name))

    def _cell(self, name: str, row: int) -> str:
        return f"{_place(self._source, name, self._origins[name], row)}, column {quoted(name)}"


def _place(source: RowSource, name: str, origins: list[Positions], row: int) -> str:
    """Name a row of a chunk by its file and line."""
    for piece in origins:
        if row < len(piece):
            return source.place(name, int(piece[row]))
        row -= len(piece)
    raise IndexError(row)
