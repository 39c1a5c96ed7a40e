"""What a source of rows hands over: named columns, in chunks, that know where they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, SupportsInt

import numpy as np

from fourfold.errors import InputError
from fourfold.types import Array, ArrayLike, Label


class Categorical(NamedTuple):
    """Labels as small integers: row i holds ``values[codes[i]]``. Values are distinct, in any order."""

    codes: Array
    values: Sequence[Label]

    def decoded(self) -> Array:
        """The value of each row."""
        numeric = all(isinstance(value, int | float) for value in self.values)
        return np.array(self.values, None if numeric else object)[self.codes]


class Matrix(NamedTuple):
    """Several values a row, dense or SciPy sparse, with the columns' names if they have any."""

    data: Any
    names: tuple[Any, ...] | None = None


def row_number(row: int) -> str:
    return f"row {row} (counting from 0)"


class Column(NamedTuple):
    """One input, with what an error message needs to point into it."""

    name: str
    values: ArrayLike
    place: Callable[[int], str] = row_number

    def refuse(self, row: SupportsInt, problem: str, remedy: str) -> InputError:
        """The error for a bad value in this column."""
        return InputError(f"{self.name} {problem} at {self.place(int(row))}. {remedy}")


Kind = Literal["label", "number"]
# A column may be wanted both ways: a grade can be the score and the segment.
Wanted = tuple[str, Kind]


@dataclass(frozen=True)
class Reading:
    """What was read, for the first lines of a report."""

    description: str = ""
    dropped: int = 0
    unmatched: int = 0
