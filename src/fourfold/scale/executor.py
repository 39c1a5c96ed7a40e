"""The protocol for working on rows in parts, on disk or on a cluster."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

Result = TypeVar("Result")
# A handle on a value that the workers keep for as long as the handle lives.
Part: TypeAlias = Any
Parts: TypeAlias = Sequence[Part]
Partition: TypeAlias = Callable[..., Iterable[object]]
Gather: TypeAlias = Callable[[list[Any]], object]
# Larger parts gain no speed.
MOST_PART_ROWS = 1 << 22
# Ranges are cut where a sample says. With so many sampled rows to each, none is likely to be a third too large.
SAMPLES_A_RANGE = 256


class Executor(Protocol):
    """Runs functions on parts. Each is called once for each position in the equally long `parts`, with their values.

    A part should have `part_rows` rows, and may have `most_rows` if they cannot be parted.
    `progress` is called with the share of the current pass that is done.
    """

    part_rows: int
    most_rows: float
    progress: Callable[[float], None] | None

    def scatter(self, values: Iterable[object]) -> Parts:
        """Turn small values into parts."""

    def map(self, function: Callable[..., object], *parts: Parts) -> Parts:
        """Apply `function`, and leave its results with the workers as new parts."""

    def defer(self, function: Callable[..., object], *parts: Parts) -> Parts:
        """Like `map`, for results that are quicker to compute again than to store."""

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Any], *parts: Parts) -> Result:
        """Apply `function`, and return its results merged in order."""

    def shuffle(self, partition: Partition, count: int, *parts: Parts, gather: Gather | None = None) -> Parts:
        """Cut each part into `count` pieces. New part i is the list of every old part's piece i, in order.

        With `gather`, it is what that makes of the list, and the pieces are let go as soon as they have been used.
        """

    def shuffle_and_keep(self, partition: Partition, count: int, *parts: Parts, gather: Gather) -> tuple[Parts, Parts]:
        """Like `shuffle`, but `partition` first gives a value that stays with the old part. Returns those too."""


def itself(value: Result) -> Result:
    """Return the value."""
    return value


def chained(lists: Iterable[Iterable[Result]]) -> list[Result]:
    """Concatenate lists."""
    return [item for each in lists for item in each]
