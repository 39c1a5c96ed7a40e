"""What each file format provides."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

import polars as pl

from fourfold.inputs.table import Wanted
from fourfold.types import Array

Positions: TypeAlias = range | Array


class RawRows(NamedTuple):
    """Consecutive rows: cells as stored (text may still hold numbers), and the line of each row."""

    cells: Mapping[Wanted, pl.Series]
    lines: Positions


class Reader(Protocol):
    """One open file."""

    name: str
    columns: Sequence[str]
    estimated_rows: int
    decimal_comma: bool

    @property
    def remarks(self) -> Sequence[str]:
        """The format, then anything notable about how the file was read."""

    def place(self, line: int) -> str:
        """Name a row for a message, by one of the positions that `batches` gives."""

    def stores_text(self, column: str) -> bool:
        """Whether the format itself types the column as text, so that "1.10" is not a number."""

    def holds_text(self, column: str) -> bool:
        """Whether the column's type can be known only by reading all of it."""

    def batches(self, wanted: Sequence[Wanted]) -> Iterator[RawRows]:
        """Read the wanted columns from the first row on. It may be called again."""
