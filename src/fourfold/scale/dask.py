"""The executor for a Dask cluster. Each part is the result of a task, so Dask can compute a lost one again."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from math import inf
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from fourfold.errors import InputError, quoted
from fourfold.keywords import on_command_line, option, using_flags
from fourfold.scale.executor import Gather, Part, Partition, Parts, Result, chained
from fourfold.scale.serialization import deserialize, serialize
from fourfold.types import Array

PART_ROWS = 1 << 22
# Where evaluating a row takes more bytes than this, as with many classes, a part has fewer rows in proportion.
_WIDE_ROW_BYTES = 400
# Beyond so many parts they grow in size as well as in number, or the pieces that they shuffle would be tiny.
_MANY_PARTS = 1024
# The most pieces that one task cuts or joins. Beyond it a shuffle takes stages, or its tasks would be too many.
FAN = 32


# A `distributed.Client`, whose methods have no types.
Client: TypeAlias = Any
# For each destination, the serialized pieces bound there, each after the number of the part it came from.
_Outbox = list[list[tuple[int, Array]]]


def active_client() -> Client:
    """Return the client that Dask would use, or None."""
    try:
        from distributed import default_client

        return default_client()  # type: ignore[no-untyped-call]
    except (ImportError, ValueError):
        return None


@contextmanager
def connected(address: str | Client) -> Iterator[Client]:
    """Connect to a scheduler until the block ends. The user's own client is used as it is, and left open."""
    try:
        import distributed
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'dask[dataframe,distributed]'") from None
    if isinstance(address, distributed.Client):
        if address.status != "running" or address.asynchronous:
            raise InputError(f"{option('scheduler')} is a closed or asynchronous client. Give an ordinary, open one.")
        yield address
        return
    try:
        client = distributed.Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {quoted(address)}: {error}. Give the address that it printed."
        ) from error
    try:
        yield client
    finally:
        # Closed while it tries to reconnect, the client logs a traceback that would bury our message.
        logger = logging.getLogger("distributed.client")
        logger.addFilter(silent := lambda _: False)
        try:
            client.close()  # type: ignore[no-untyped-call]
        finally:
            logger.removeFilter(silent)


class DaskExecutor:
    """An `Executor` behind a Dask client. A stored part is a future of serialized bytes, whose size Dask can see."""

    def __init__(self, client: Client, row_bytes: int = 0) -> None:
        self._usual_rows = max(PART_ROWS * _WIDE_ROW_BYTES // max(row_bytes, _WIDE_ROW_BYTES), 1)
        self.client, self.part_rows, self.most_rows = client, self._usual_rows, inf
        self.progress: Callable[[float], None] | None = None

    def size_parts_for(self, rows: int) -> None:
        """Set the size of parts for a job of so many rows."""
        self.part_rows = int(self._usual_rows * max(rows / (self._usual_rows * _MANY_PARTS), 1) ** 0.5)

    def scatter(self, values: Iterable[object]) -> Parts:
        return [to_bytes(value) for value in values]

    def map(self, function: Callable[..., object], *parts: Parts) -> Parts:
        return self._map(partial(_call_and_serialize, function), *parts)

    def defer(self, function: Callable[..., object], *parts: Parts) -> Parts:
        """The task that reads such a part computes it, so that it need not be moved there."""
        return [(function, *each) for each in zip(*parts, strict=True)]

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Any], *parts: Parts) -> Result:
        results = merged = self._map(partial(_call, function), *parts)
        while len(merged) > 1:
            merged = self._map(merge, [merged[start : start + FAN] for start in range(0, len(merged), FAN)])
        with self._explained():
            if self.progress:
                for done, result in enumerate(results, 1):
                    result.exception()  # waits, and leaves the result where it is
                    self.progress(done / len(results))
            return merged[0].result()  # type: ignore[no-any-return]

    def shuffle(self, partition: Partition, count: int, *parts: Parts, gather: Gather | None = None) -> Parts:
        pieces = self._route(self._outboxes(partition, parts), range(count))
        return pieces if gather is None else self.map(gather, pieces)

    def shuffle_and_keep(self, partition: Partition, count: int, *parts: Parts, gather: Gather) -> tuple[Parts, Parts]:
        outboxes = self._outboxes(partition, parts)
        return self._map(_first_piece, outboxes), self.map(gather, self._route(outboxes, range(1, count + 1)))

    def _outboxes(self, partition: Partition, parts: Sequence[Parts]) -> list[Part]:
        return self._map(partial(_partition, partition), range(len(parts[0])), *parts)

    def _route(self, outboxes: list[Part], destinations: range) -> list[Part]:
        """For each of these positions in the outboxes, the list of tasks whose results hold its pieces."""
        width, routed = -(-len(destinations) // FAN), []
        for start in range(0, len(destinations), width):
            own = destinations[start : start + width]
            pieces = self._map(partial(_cut, slice(own.start, own.stop)), outboxes)
            if len(own) == 1:
                routed.append(pieces)  # the task that needs them fetches them, so they move once
                continue
            # Not neighbours: of sorted rows, those would all be bound for the same range.
            groups = -(-len(pieces) // FAN)
            merged = self._map(_merge_outboxes, [pieces[first::groups] for first in range(groups)])
            routed += self._route(merged, range(len(own)))
        return routed

    def _map(self, function: Callable[..., object], *arguments: Iterable[object]) -> list[Part]:
        # Dask times tasks by their name. Under one name, it would move a part to an idle worker just to cut it.
        with self._explained():
            return list(self.client.map(with_caller_wording(function), *arguments, key=_name_of(function), pure=False))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn the loss of the scheduler, or of every worker that tried a task, into a message."""
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        try:
            yield
        except KilledWorker as error:
            raise InputError(
                "Several Dask workers died on the same task. Their logs say why; often they need more memory."
            ) from error
        except Exception as error:
            cut_off = isinstance(error, CancelledError | CommClosedError)
            if isinstance(error, InputError) or (self.client.status == "running" and not cut_off):
                raise
            raise InputError(
                "The Dask scheduler stopped or cancelled the job before it was done. Check that it runs, and try again."
            ) from error


def _name_of(function: Callable[..., object]) -> str:
    """A name for a task, from the functions that it is made of."""
    if isinstance(function, partial):
        return "_".join(map(_name_of, [function.func, *filter(callable, function.args)]))
    return re.sub(r"[\W_]+", "_", getattr(function, "__qualname__", "task")).strip("_")


def with_caller_wording(function: Callable[..., Result]) -> Callable[..., Result]:
    """Wrap a task so that its messages name options as the caller does, by keyword or by flag, wherever it runs."""
    return partial(_worded, on_command_line(), function)


def _worded(flags: bool, function: Callable[..., Result], *arguments: object) -> Result:
    with using_flags(flags):
        return function(*arguments)


def to_bytes(value: object) -> Array:
    """Serialize a value into one buffer."""
    return np.concatenate(serialize(value))


def _call(function: Callable[..., Result], *parts: Part) -> Result:
    with np.errstate(all="ignore"):
        return function(*map(_loaded, parts))


def _loaded(part: Part) -> object:
    """The value of a part: of serialized bytes, of a shuffle's outboxes, or of a deferred function and its parts."""
    if isinstance(part, tuple):
        return _call(*part)
    return _received(part) if isinstance(part, list) else deserialize(part)


def _call_and_serialize(function: Callable[..., object], *parts: Part) -> Array:
    return to_bytes(_call(function, *parts))


def _partition(partition: Partition, source: int, *parts: Part) -> _Outbox:
    return _call(lambda *values: [[(source, to_bytes(piece))] for piece in partition(*values)], *parts)


def _first_piece(outbox: _Outbox) -> Array:
    return outbox[0][0][1]


def _cut(destinations: slice, outbox: _Outbox) -> _Outbox:
    return outbox[destinations]


def _merge_outboxes(outboxes: list[_Outbox]) -> _Outbox:
    return [chained(lists) for lists in zip(*outboxes, strict=True)]


def _received(outboxes: list[_Outbox]) -> list[Part]:
    return [deserialize(piece) for _, piece in sorted(_merge_outboxes(outboxes)[0], key=itemgetter(0))]
