"""Parts on the workers of a Dask cluster. Each is the result of a task, so Dask can make a lost one again."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from fourfold.errors import InputError, quoted
from fourfold.scale.executor import Parts, Result, chained
from fourfold.scale.serialization import deserialize, serialize
from fourfold.types import Array

PART_ROWS = 1 << 22
# Beyond so many parts they grow in size as well as in number, or the pieces that they exchange would be tiny.
_MANY_PARTS = 1024
# The most pieces that one task cuts or joins. Beyond it an exchange takes stages, or its tasks would be too many.
FAN = 32

# For each destination, the frozen pieces bound there, each after the number of the part it came from.
_Sheaf = list[list[tuple[int, Array]]]


def active_client() -> Any:
    """The client that Dask would use, or None."""
    try:
        from distributed import default_client

        return default_client()  # type: ignore[no-untyped-call]
    except (ImportError, ValueError):
        return None


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'dask[dataframe,distributed]'") from None
    try:
        client = Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {quoted(address)}: {error}. Give the address that it printed."
        ) from error
    with client:
        yield client


class DaskExecutor:
    """`Executor` behind a Dask client. A part is a future of frozen bytes, whose size Dask can see."""

    def __init__(self, client: Any) -> None:
        self.client, self.part_rows = client, PART_ROWS
        self.progress: Callable[[float], None] | None = None

    def size_parts_for(self, rows: int) -> None:
        self.part_rows = int(PART_ROWS * max(rows / (PART_ROWS * _MANY_PARTS), 1) ** 0.5)

    def scatter(self, values: Iterable[Any]) -> Parts:
        return [to_bytes(value) for value in values]

    def map(self, function: Callable[..., Any], *parts: Parts) -> Parts:
        return self._map(partial(_keep, function), *parts)

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Any], *parts: Parts) -> Result:
        from distributed import as_completed

        results = merged = self._map(partial(_call, function), *parts)
        while len(merged) > 1:
            merged = self._map(merge, [merged[start : start + FAN] for start in range(0, len(merged), FAN)])
        if self.progress:
            for done, _ in enumerate(as_completed(results, loop=self.client.loop), 1):  # type: ignore[no-untyped-call]
                self.progress(done / len(results))
        return merged[0].result()  # type: ignore[no-any-return]

    def shuffle(self, partition: Callable[..., Iterable[Any]], count: int, *parts: Parts) -> Parts:
        return self._route(self._map(partial(_partition, partition), range(len(parts[0])), *parts), count)

    def _route(self, sheaves: list[Any], count: int) -> list[Any]:
        if count == 1:
            return [sheaves]  # the task that needs them fetches them, so they move once
        width, routed = -(-count // FAN), []
        for start in range(0, count, width):
            pieces = self._map(partial(_cut, slice(start, start + width)), sheaves)
            if (size := min(width, count - start)) > 1:
                # Not neighbours: of sorted rows, those would all be bound for the same range.
                groups = -(-len(pieces) // FAN)
                pieces = self._map(_bundle, [pieces[first::groups] for first in range(groups)])
            routed += self._route(pieces, size)
        return routed

    def _map(self, function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
        return list(self.client.map(function, *arguments, pure=False))


def to_bytes(value: Any) -> Array:
    return np.concatenate(serialize(value))


def _call(function: Callable[..., Result], *parts: Array | list[_Sheaf]) -> Result:
    with np.errstate(all="ignore"):
        return function(*(_arrived(part) if isinstance(part, list) else deserialize(part) for part in parts))


def _keep(function: Callable[..., Any], *parts: Any) -> Array:
    return to_bytes(_call(function, *parts))


def _partition(partition: Callable[..., Iterable[Any]], source: int, *parts: Any) -> _Sheaf:
    return _call(lambda *values: [[(source, to_bytes(piece))] for piece in partition(*values)], *parts)


def _cut(destinations: slice, sheaf: _Sheaf) -> _Sheaf:
    return sheaf[destinations]


def _bundle(sheaves: list[_Sheaf]) -> _Sheaf:
    return [chained(lists) for lists in zip(*sheaves, strict=True)]


def _arrived(sheaves: list[_Sheaf]) -> list[Any]:
    return [deserialize(piece) for _, piece in sorted(_bundle(sheaves)[0], key=itemgetter(0))]
