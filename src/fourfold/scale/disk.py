"""The executor for one machine: parts in temporary files, worked on by a few threads."""

import itertools
import mmap
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO

import numpy as np

from fourfold.scale.executor import Part, Parts, Result, chained
from fourfold.scale.serialization import deserialize, serialize
from fourfold.sources.spill import Spill
from fourfold.threads import parallel_map
from fourfold.types import Array

_PARTS_A_LANE = 4
# A file without a name must stay open, and some systems allow only 256 open files. So parts share files: a few for
# each pass, which lets threads write at once and frees the space when that pass's parts are dropped.
_MOST_FILES_A_PASS, _MOST_FILES = 8, 128


class _SpillFile:
    """Serialized values end to end. The file is closed, and its space freed, with the last reference to this."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._lock = stream, threading.Lock()
        weakref.finalize(self, _close, stream)

    def append(self, value: object) -> tuple[int, int]:
        """Write a value, and return where it starts and ends."""
        frames = serialize(value)
        with self._lock:
            start = self._stream.seek(0, os.SEEK_END)
            self._stream.writelines(frame.data for frame in frames)
            self._stream.flush()
            return start, self._stream.tell()

    def mapped(self, start: int, end: int) -> object:
        """Map a value into memory, so that its pages leave the process with the last array that uses them."""
        offset = start - start % mmap.ALLOCATIONGRANULARITY
        pages = mmap.mmap(self._stream.fileno(), end - offset, access=mmap.ACCESS_READ, offset=offset)
        return deserialize(memoryview(pages)[start - offset :])

    def read(self, start: int, end: int) -> object:
        """Read a value. A mapping holds a file descriptor, so the many pieces of a shuffle cannot each have one."""
        with self._lock:
            self._stream.seek(start)
            return deserialize(self._stream.read(end - start))


def _close(stream: IO[bytes]) -> None:
    with suppress(OSError):  # closing writes out the buffer, which a full disk refuses again
        stream.close()


def _applied(function: Callable[..., Result], loaders: Iterable[Part]) -> Result:
    return function(*(load() for load in loaders))


class DiskExecutor:
    """An `Executor` on this machine. A part is a function that loads it, and at most `lanes` are loaded at once.

    `spare_bytes` is the memory that one model may hold beside them.
    """

    def __init__(self, spill: Spill, part_rows: int, lanes: int, most_rows: float, spare_bytes: float) -> None:
        self._spill, self.part_rows, self.lanes, self.most_rows = spill, part_rows, lanes, most_rows
        self.spare_bytes = spare_bytes
        self._free_lanes = threading.Semaphore(lanes)
        self.progress: Callable[[float], None] | None = None
        self._files: weakref.WeakValueDictionary[int, _SpillFile] = weakref.WeakValueDictionary()
        self._passes, self._writes = itertools.count(1), itertools.count()

    def store(self, value: object, pass_number: int = 0) -> Part:
        """Write a value to disk as a part."""
        file = self._file(pass_number)
        with self._spill.explained():
            return partial(file.mapped, *file.append(value))

    def scatter(self, values: Iterable[object]) -> Parts:
        return [partial(lambda value: value, value) for value in values]

    def map(self, function: Callable[..., object], *parts: Parts) -> Parts:
        number = next(self._passes)
        return chained(self._waves(lambda *values: self.store(function(*values), number), parts))

    def defer(self, function: Callable[..., object], *parts: Parts) -> Parts:
        return [partial(_applied, function, loaders) for loaders in zip(*parts, strict=True)]

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Result], *parts: Parts) -> Result:
        merged: list[Result] = []
        for wave in self._waves(function, parts):
            merged = [merge(merged + wave)]
        return merged[0]

    def shuffle(self, partition: Callable[..., Iterable[object]], count: int, *parts: Parts) -> Parts:
        number = next(self._passes)

        def write(*values: object) -> tuple[_SpillFile, Array]:
            file = self._file(number)
            with self._spill.explained():
                return file, np.array([file.append(piece) for piece in partition(*values)])

        def read(index: int) -> list[object]:
            return [file.read(*places[index].tolist()) for file, places in written]

        written = chained(self._waves(write, parts))
        return [partial(read, index) for index in range(count)]

    def _file(self, pass_number: int) -> _SpillFile:
        """Return the next of a pass's files, in turn."""
        files = min(self.lanes, _MOST_FILES_A_PASS)
        slot = (pass_number * files + next(self._writes) % files) % _MOST_FILES
        return self._files.get(slot) or self._files.setdefault(slot, _SpillFile(self._spill.new_file()))

    def _waves(self, function: Callable[..., Result], parts: tuple[Parts, ...]) -> Iterator[list[Result]]:
        """Yield a few results at a time, so that they can be merged before more arrive."""

        def run(loaders: tuple[Part, ...]) -> Result:
            with self._free_lanes:
                return _applied(function, loaders)

        calls, size = list(zip(*parts, strict=True)), _PARTS_A_LANE * self.lanes
        for start in range(0, len(calls), size):
            yield parallel_map(run, calls[start : start + size])
            if self.progress:
                self.progress(min((start + size) / len(calls), 1))
