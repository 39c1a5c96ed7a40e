"""Values as bytes from which their arrays are used in place. Only what this job wrote itself is ever thawed."""

import pickle
from itertools import accumulate
from typing import Any

import numpy as np

from fourfold.types import Array

_ALIGNMENT = 16


def serialize(value: Any) -> list[Array]:
    """Bytes to put end to end: the number of frames and their sizes, a pickle, then the arrays that it left out."""
    arrays: list[pickle.PickleBuffer] = []
    frames = [np.frombuffer(pickle.dumps(value, 5, buffer_callback=arrays.append), np.uint8)]
    frames += [np.frombuffer(array.raw(), np.uint8) for array in arrays]
    sizes = np.array([len(frames), *map(len, frames)], np.int64).view(np.uint8)
    return [each for frame in (sizes, *frames) for each in (frame, np.zeros(-len(frame) % _ALIGNMENT, np.uint8))]


def deserialize(frozen: Any) -> Any:
    view = memoryview(frozen).toreadonly()
    count = view[:8].cast("q")[0]
    sizes = [8 + 8 * count, *view[8 : 8 + 8 * count].cast("q")]
    starts = accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
    _, pickled, *arrays = (view[start : start + size] for start, size in zip(starts, sizes, strict=False))
    return pickle.loads(pickled, buffers=arrays)
