"""Parts in temporary files, worked on by a few threads."""

import mmap
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fourfold.scale.executor import Part, Parts, Result
from fourfold.scale.serialization import deserialize, serialize
from fourfold.sources.spill import Spill
from fourfold.threads import parallel_map

_PARTS_A_LANE = 4


class _SpillFile:
    """Frozen values end to end. The file goes when this does."""

    def __init__(self, spill: Spill, values: Iterable[Any]) -> None:
        starts = [0]
        with spill.new_file() as stream:
            self.path = stream.name
            weakref.finalize(self, _remove, self.path)
            for value in values:
                stream.writelines(frame.data for frame in serialize(value))
                starts.append(stream.tell())
        self.starts = np.array(starts)

    def whole(self) -> Any:
        """Mapped, so that its pages leave the process with the last array that uses them."""
        with open(self.path, "rb") as stream:
            return deserialize(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))

    def piece(self, index: int) -> Any:
        with open(self.path, "rb") as stream:
            stream.seek(self.starts[index])
            return deserialize(stream.read(self.starts[index + 1] - self.starts[index]))


def _remove(path: str) -> None:
    with suppress(OSError):  # the whole folder may have gone already
        os.unlink(path)


class DiskExecutor:
    """`Executor` on this machine. A part is a function that loads it, and at most `lanes` are loaded at once."""

    def __init__(self, spill: Spill, part_rows: int, lanes: int) -> None:
        self._spill, self.part_rows, self.lanes = spill, part_rows, lanes
        self._free_lanes = threading.Semaphore(lanes)
        self.progress: Callable[[float], None] | None = None
        spill.prepare()

    def store(self, value: Any) -> Part:
        return _SpillFile(self._spill, [value]).whole

    def scatter(self, values: Iterable[Any]) -> Parts:
        return [partial(lambda value: value, value) for value in values]

    def map(self, function: Callable[..., Any], *parts: Parts) -> Parts:
        return [part for wave in self._waves(lambda *values: self.store(function(*values)), parts) for part in wave]

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Any], *parts: Parts) -> Result:
        merged: list[Result] = []
        for wave in self._waves(function, parts):
            merged = [merge(merged + wave)]
        return merged[0]

    def shuffle(self, partition: Callable[..., Iterable[Any]], count: int, *parts: Parts) -> Parts:
        files = [
            file
            for wave in self._waves(lambda *values: _SpillFile(self._spill, partition(*values)), parts)
            for file in wave
        ]
        return [partial(lambda index: [file.piece(index) for file in files], index) for index in range(count)]

    def _waves(self, function: Callable[..., Result], parts: tuple[Parts, ...]) -> Iterator[list[Result]]:
        """A few results at a time, so that they can be merged before more arrive."""

        def run(loaders: tuple[Part, ...]) -> Result:
            with self._free_lanes:
                return function(*(load() for load in loaders))

        calls, size = list(zip(*parts, strict=True)), _PARTS_A_LANE * self.lanes
        for start in range(0, len(calls), size):
            yield parallel_map(run, calls[start : start + size])
            if self.progress:
                self.progress(min((start + size) / len(calls), 1))
