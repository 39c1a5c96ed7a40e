"""Pickling that lets arrays be used in place, without a copy. Only what the job wrote itself is ever unpickled."""

import pickle
from itertools import accumulate
from typing import Any

import numpy as np

from fourfold.types import Array

_ALIGNMENT = 16


def serialize(value: object) -> list[Array]:
    """Return buffers to put end to end: the number of frames and their sizes, a pickle, then its arrays."""
    arrays: list[pickle.PickleBuffer] = []
    frames = [np.frombuffer(pickle.dumps(value, 5, buffer_callback=arrays.append), np.uint8)]
    frames += [np.frombuffer(array.raw(), np.uint8) for array in arrays]
    sizes = np.array([len(frames), *map(len, frames)], np.int64).view(np.uint8)
    return [each for frame in (sizes, *frames) for each in (frame, np.zeros(-len(frame) % _ALIGNMENT, np.uint8))]


def deserialize(buffer: Array | bytes | memoryview) -> Any:
    """Rebuild a value. Its arrays are read-only views of `buffer`."""
    view = np.frombuffer(buffer, np.uint8).data.toreadonly()
    count = view[:8].cast("q")[0]
    sizes = [8 + 8 * count, *view[8 : 8 + 8 * count].cast("q")]
    starts = accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
    _, pickled, *arrays = (view[start : start + size] for start, size in zip(starts, sizes, strict=False))
    return pickle.loads(pickled, buffers=arrays)
