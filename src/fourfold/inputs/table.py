"""Columns as a source of rows hands them over: each with a name, and a way to point at its rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, SupportsInt, TypeAlias, TypeVar

import numpy as np

from fourfold.errors import InputError
from fourfold.types import Array, ArrayLike, Label

if TYPE_CHECKING:
    import typing_extensions

    # A bare `Column` holds whatever the user gave. Python's own TypeVar takes a default only from 3.13.
    Held = typing_extensions.TypeVar("Held", default=ArrayLike, covariant=True)
else:
    Held = TypeVar("Held", covariant=True)
Other = TypeVar("Other")


class Categorical(NamedTuple):
    """Labels as small integers: row i holds ``values[codes[i]]``. Values are distinct, in any order."""

    codes: Array
    values: Sequence[Label]

    def decoded(self) -> Array:
        """The value of each row."""
        numeric = all(isinstance(value, int | float) for value in self.values)
        return np.array(self.values, None if numeric else object)[self.codes]


class Tags(frozenset[Label]):
    """The labels of one multilabel row, as a single value of a `Categorical`."""


class Matrix(NamedTuple):
    """Several values a row, dense or SciPy sparse, with the columns' names if they have any."""

    data: Any
    names: tuple[Any, ...] | None = None

    @property
    def width(self) -> int:
        return int(self.data.shape[1])

    @property
    def is_named(self) -> bool:
        """Whether the columns have names. 0, 1, 2 and so on, which pandas gives by default, are positions."""
        return self.names is not None and self.names != tuple(range(self.width))


# The values of a column once they are free of their library.
Values: TypeAlias = Array | Categorical | Matrix


def array_of(values: Values) -> Array:
    """The array that has an entry for each row: the codes, the matrix (which may be sparse), or the values."""
    return values.codes if isinstance(values, Categorical) else values.data if isinstance(values, Matrix) else values


def row_number(row: int) -> str:
    return f"row {row} (counting from 0)"


class Column(NamedTuple, Generic[Held]):
    """One input, with what an error message needs to point into it."""

    name: str
    values: Held
    place: Callable[[int], str] = row_number

    def holding(self, values: Other) -> "Column[Other]":
        """The same column with its values in another form."""
        return Column(self.name, values, self.place)

    def refuse(self, row: SupportsInt, problem: str, remedy: str) -> InputError:
        """The error for a bad value in this column."""
        return InputError(f"{self.name} {problem} at {self.place(int(row))}. {remedy}")


LabelColumn: TypeAlias = Column[Categorical]
MatrixColumn: TypeAlias = Column[Matrix]

Kind = Literal["label", "number", "value"]
# A column may be wanted both ways: a grade can be the score and the segment.
Wanted = tuple[str, Kind]


@dataclass(frozen=True)
class Reading:
    """What was read, for the first lines of a report."""

    description: str = ""
    unmatched: int = 0
