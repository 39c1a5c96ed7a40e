"""The executor for one machine: parts in temporary files, worked on by a few threads."""

import mmap
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np

from fourfold.scale.executor import Gather, Part, Partition, Parts, Result, chained, itself
from fourfold.scale.serialization import deserialize, serialize
from fourfold.sources.spill import Spill
from fourfold.threads import parallel_map
from fourfold.types import Array

_PARTS_A_LANE = 4
# A file without a name must stay open, and some systems allow only 256 open files. So values that are written at about
# the same time share a file, whose space is freed with the last of them. It takes more until it has this many bytes
# and this share of all the bytes on disk.
_FULL_BYTES, _FULL_SHARE = 1 << 26, 1 / 16
# So many threads can use files at the same time without waiting for each other.
_MOST_FILES_AT_ONCE = 4
# The pieces of a shuffle are freed in so many steps while the new parts are written, unless so many files are open.
_STEPS, _MANY_FILES = 8, 96
# Smaller values are quicker to read than to map.
_LEAST_MAPPED_BYTES = 1 << 18


class _SpillFile:
    """Serialized values end to end. The file is closed, and its space freed, with the last reference to this."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._lock, self.size = stream, threading.Lock(), 0
        weakref.finalize(self, _close, stream)

    def append(self, values: Iterable[object]) -> Array:
        """Write values, and return a line for each with where it starts and ends."""
        serialized = list(map(serialize, values))
        ends = np.cumsum([0, *(sum(map(len, frames)) for frames in serialized)])
        # The system stores one large write much faster than many small ones.
        frames = serialized[0] if len(serialized) == 1 else [np.concatenate(chained(serialized))]
        with self._lock:
            ends += self._stream.seek(0, os.SEEK_END)
            self._stream.writelines(frame.data for frame in frames)
            self._stream.flush()
            self.size = int(ends[-1])
        return np.column_stack([ends[:-1], ends[1:]])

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


# Where the pieces of one part lie: the file of each, and its start and end there.
_Written = tuple[list[_SpillFile], Array]


def _read_pieces(written: Iterable[_Written], index: int) -> list[object]:
    return [files[index].read(*places[index].tolist()) for files, places in written]


def _applied(function: Callable[..., Result], loaders: Iterable[Part]) -> Result:
    return function(*(load() for load in loaders))


class DiskExecutor:
    """An `Executor` on this machine. A part is a function that loads it, and at most `lanes` are loaded at once."""

    def __init__(self, spill: Spill, part_rows: int, lanes: int, most_rows: float) -> None:
        self._spill, self.part_rows, self.lanes, self.most_rows = spill, part_rows, lanes, most_rows
        self._free_lanes, self._choosing = threading.Semaphore(lanes), threading.Lock()
        self.progress: Callable[[float], None] | None = None
        self._files: weakref.WeakSet[_SpillFile] = weakref.WeakSet()
        self._filling: weakref.WeakValueDictionary[int, _SpillFile] = weakref.WeakValueDictionary()
        self._at_once = min(lanes, _MOST_FILES_AT_ONCE)
        self._turns: dict[int, int] = {}

    def store(self, value: object) -> Part:
        """Write a value to disk as a part."""
        file = self._shared_file()
        with self._spill.explained():
            ((start, end),) = file.append([value]).tolist()
        return partial(file.read if end - start < _LEAST_MAPPED_BYTES else file.mapped, start, end)

    def scatter(self, values: Iterable[object]) -> Parts:
        return [partial(itself, value) for value in values]

    def map(self, function: Callable[..., object], *parts: Parts) -> Parts:
        return chained(self._waves(lambda *values: self.store(function(*values)), parts))

    def defer(self, function: Callable[..., object], *parts: Parts) -> Parts:
        return [partial(_applied, function, loaders) for loaders in zip(*parts, strict=True)]

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Result], *parts: Parts) -> Result:
        merged: list[Result] = []
        for wave in self._waves(function, parts):
            merged = [merge(merged + wave)]
        return merged[0]

    def shuffle(self, partition: Partition, count: int, *parts: Parts, gather: Gather | None = None) -> Parts:
        if gather is not None:
            return self.shuffle_and_keep(lambda *own: chain([None], partition(*own)), count, *parts, gather=gather)[1]

        def write(*values: object) -> _Written:
            return self._write([self._shared_file()] * count, partition(*values))

        written = chained(self._waves(write, parts))
        return [partial(_read_pieces, written, index) for index in range(count)]

    def shuffle_and_keep(self, partition: Partition, count: int, *parts: Parts, gather: Gather) -> tuple[Parts, Parts]:
        files: list[Any] = self._files_in_steps(count)

        def write(*values: object) -> tuple[Part, _Written]:
            pieces = iter(partition(*values))
            kept = next(pieces)
            return partial(itself, None) if kept is None else self.store(kept), self._write(files, pieces)

        def gathered(index: int) -> object:
            pieces, files[index] = _read_pieces(written, index), None
            return gather(pieces)

        kept, written = zip(*chained(self._waves(write, parts)), strict=True)
        return kept, self.map(gathered, self.scatter(range(count)))

    def _write(self, files: list[_SpillFile], pieces: Iterable[object]) -> _Written:
        """Write each piece to its file."""
        pieces, places = list(pieces), np.empty((len(files), 2), np.int64)
        by_file: dict[_SpillFile, list[int]] = {}
        for index, file in enumerate(files):
            by_file.setdefault(file, []).append(index)
        with self._spill.explained():
            for file, own in by_file.items():
                places[own] = file.append(pieces[index] for index in own)
        return files, places

    def _files_in_steps(self, count: int) -> list[_SpillFile]:
        """A file for each new part of a shuffle. Each run of parts has its own, so the disk never holds two copies."""
        slots = [(index * _STEPS // count, index % self._at_once) for index in range(count)]
        with self._choosing:
            if len(self._files) > _MANY_FILES:  # as when many threads each rank a class
                slots = slots[:1] * count
            by_slot = {slot: self._new_file() for slot in dict.fromkeys(slots)}
        return [by_slot[slot] for slot in slots]

    def _new_file(self) -> _SpillFile:
        self._files.add(file := _SpillFile(self._spill.new_file()))
        return file

    def _shared_file(self) -> _SpillFile:
        """Return the file that this thread is filling, and begin another in place of a full one."""
        with self._choosing:
            turn = self._turns.setdefault(threading.get_ident(), len(self._turns) % self._at_once)
            file = self._filling.get(turn)
            if file is None or (
                file.size > _FULL_BYTES and file.size > _FULL_SHARE * sum(each.size for each in self._files)
            ):
                file = self._filling[turn] = self._new_file()
            return file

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
