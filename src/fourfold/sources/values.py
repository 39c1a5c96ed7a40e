"""Cells of any type: numbers if they have fractions, and otherwise labels."""

from collections.abc import Callable
from contextlib import suppress

import polars as pl

from fourfold.errors import InputError
from fourfold.inputs.table import Categorical
from fourfold.sources.labels import LabelColumn, LabelType, as_labels
from fourfold.sources.numbers import MISSING, AmbiguousNumber, NumberColumn, as_numbers
from fourfold.types import Array


def as_values(cells: pl.Series, decimal_comma: bool, place: Callable[[int], str], *, verbatim: bool) -> pl.Series:
    """Convert stored cells to numbers if they are written with a point, comma or percent sign, and else to labels."""
    is_written = cells.dtype == pl.String and not verbatim and cells.str.contains(r"\d[.,]|[.,]\d|%").any()
    try:
        if is_written or cells.dtype.is_float():
            return as_numbers(cells, decimal_comma, place)
    except InputError as error:
        # Among decimal commas, 1.500 must not go on as a label, which would later be read as one and a half.
        if decimal_comma and isinstance(error, AmbiguousNumber) and not _has_words(cells):
            raise
    return as_labels(cells, decimal_comma)


def _has_words(cells: pl.Series) -> bool:
    return (cells.str.contains(r"\pL") & ~cells.str.strip_chars().str.to_lowercase().is_in(MISSING)).any()


class ValueColumn:
    """One chunk of such a column. `verbatim` is for what a format stores as text, which stays text.

    Whole numbers are read as labels, which keeps 007 apart from 7. Missing values are allowed.
    """

    def __init__(self, *, verbatim: bool) -> None:
        self._verbatim = verbatim
        self._pieces: list[pl.Series] = []

    def add(self, cells: pl.Series) -> None:
        self._pieces.append(cells)

    def values(self, place: Callable[[int], str]) -> Array | Categorical:
        """The values; a missing one is masked, or None. `place` names a cell by its row."""
        pieces, self._pieces = self._pieces, []
        if any(piece.dtype.is_float() for piece in pieces):
            parsed = [numbers for numbers in map(_numbers, pieces) if numbers is not None]
            if len(parsed) == len(pieces):
                column = NumberColumn(sum(map(len, parsed)))
                for piece in parsed:
                    column.add(piece)
                return column.values()
        labels = LabelColumn(verbatim=self._verbatim, declared=())
        for piece in pieces:
            labels.add(piece.cast(pl.String) if piece.dtype.is_float() else piece)
        labels.finish(place)
        # Words such as NA, with nothing beside them, are missing values.
        return labels.values(max(labels.natural_type(), LabelType.BOOLEAN))


def _numbers(cells: pl.Series) -> pl.Series | None:
    with suppress(InputError):
        return as_numbers(cells, False, str)
    return None
