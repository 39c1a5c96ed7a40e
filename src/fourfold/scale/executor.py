"""What it takes to work on rows in parts, wherever the parts are kept."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

Result = TypeVar("Result")
# A handle on a value that the workers keep for as long as the handle lives.
Part: TypeAlias = Any
Parts: TypeAlias = Sequence[Part]


class Executor(Protocol):
    """Each function is called once for each position in the equally long `parts`, with the values there.

    `progress` hears what share of the current pass is done.
    """

    part_rows: int
    progress: Callable[[float], None] | None

    def scatter(self, values: Iterable[Any]) -> Parts:
        """Small values, to go beside other parts."""

    def map(self, function: Callable[..., Any], *parts: Parts) -> Parts:
        """The results, which stay with the workers."""

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Any], *parts: Parts) -> Result:
        """The results, merged in order."""

    def shuffle(self, partition: Callable[..., Iterable[Any]], count: int, *parts: Parts) -> Parts:
        """Each call deals `count` pieces. New part i is the list of every call's piece i, in order."""


def chained(lists: Iterable[Iterable[Result]]) -> list[Result]:
    return [item for each in lists for item in each]
