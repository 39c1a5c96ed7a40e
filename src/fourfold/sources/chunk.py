"""Pieces gathered into one chunk, with its missing cells refused or dropped."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial, reduce
from operator import and_, or_
from typing import Any

import numpy as np
import polars as pl

from fourfold.errors import InputError, quoted
from fourfold.inputs.table import Column, Wanted
from fourfold.sources.labels import LabelColumn, LabelType
from fourfold.sources.numbers import NumberColumn
from fourfold.sources.reader import Positions
from fourfold.sources.stack import Piece, RowSource
from fourfold.types import Array


class Chunk:
    def __init__(
        self, source: RowSource, wanted: Sequence[Wanted], expected_rows: int, labels: Collection[str]
    ) -> None:
        self._source = source
        self._wanted = wanted
        self._origins: dict[str, list[Positions]] = {name: [] for name, _ in wanted}
        self._labels = {name: LabelColumn(labels) for name, kind in wanted if kind == "label"}
        self._numbers = {name: NumberColumn(expected_rows) for name, kind in wanted if kind == "number"}
        self._dropped: Array = np.empty(0, np.int64)
        self.rows_read = 0

    @property
    def dropped(self) -> int:
        return len(self._dropped)

    def add(self, piece: Piece, start: int, stop: int) -> None:
        for (name, kind), (values, _) in piece.items():
            (self._labels[name] if kind == "label" else self._numbers[name]).add(values[start:stop])
        for name, origins in {name: cells.origins for (name, _), cells in piece.items()}.items():
            self._origins[name].append(origins[start:stop])
        self.rows_read += stop - start

    def finish(self, drop_missing: bool) -> None:
        gaps = {}
        for name, labels in self._labels.items():
            if (mask := labels.finish(name, self._place(name))) is not None:
                gaps[name] = mask
        self._refuse_repeated_header()
        for name, numbers in self._numbers.items():
            if (mask := numbers.missing()) is not None:
                gaps[name] = mask | gaps.get(name, False)
        self._leave_out(gaps, drop_missing)

    def settle(self, label_types: Mapping[str, LabelType], drop_missing: bool) -> None:
        """Deal with the gaps that only the type of the whole column can tell from labels."""
        masks = {name: labels.worded_gaps(label_types[name]) for name, labels in self._labels.items()}
        self._leave_out({name: mask for name, mask in masks.items() if mask is not None}, drop_missing)

    def _leave_out(self, gaps: Mapping[str, pl.Series], drop_missing: bool) -> None:
        if not gaps:
            return
        is_missing = reduce(or_, gaps.values())
        rows = is_missing.arg_true()
        if not drop_missing:
            name = next(name for name, mask in gaps.items() if mask[rows[0]])
            raise InputError(
                f"{self._place(name)(rows[0])}, column {quoted(name)}: the value is missing (empty, NaN or "
                "NA). Fill it in, or leave such rows out with --missing drop (in Python, missing='drop')."
            )
        self._dropped = np.union1d(self._dropped, _as_read(self._dropped, rows.to_numpy().astype(np.int64)))
        for labels in self._labels.values():
            labels.keep(~is_missing)
        for numbers in self._numbers.values():
            numbers.keep(~is_missing)

    def _refuse_repeated_header(self) -> None:
        """Files pasted together repeat it. In a column of numbers it has been refused already."""
        masks = [labels.rows_spelt(name) for name, labels in self._labels.items()]
        found = [mask for mask in masks if mask is not None]
        if len(found) == len(masks) > 1 and len(rows := reduce(and_, found).arg_true()):
            name = next(iter(self._labels))
            raise InputError(f"{self._place(name)(rows[0])}, column {quoted(name)}: the header is repeated. Delete it.")

    def label_types(self) -> dict[str, LabelType]:
        return {name: labels.natural_type() for name, labels in self._labels.items()}

    def columns(self, label_types: Mapping[str, LabelType]) -> dict[Wanted, Column]:
        """The chunk's content, which it lets go of."""
        return {
            (name, kind): Column(
                name,
                self._labels.pop(name).values(label_types[name])
                if kind == "label"
                else self._numbers.pop(name).values(),
                self._place(name),
            )
            for name, kind in self._wanted
        }

    def _place(self, name: str) -> partial[str]:
        return partial(_place, self._source, name, self._origins[name], self._dropped)


def _as_read(dropped: Array, rows: Array | int) -> Any:
    """Where rows that were kept stood before any was dropped."""
    return rows + np.searchsorted(dropped - np.arange(len(dropped)), rows, side="right")


def _place(source: RowSource, name: str, origins: list[Positions], dropped: Array, row: int) -> str:
    row = int(_as_read(dropped, row))
    for piece in origins:
        if row < len(piece):
            return source.place(name, int(piece[row]))
        row -= len(piece)
    raise IndexError(row)
