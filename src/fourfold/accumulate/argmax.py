"""Finding the class with the highest score at each position, on the device that holds the scores."""

from itertools import product
from math import prod

import numpy as np

from fourfold.inputs.arrays import to_numpy
from fourfold.inputs.encoding import code_type
from fourfold.threads import BLOCK, map_blocks, parallel_map
from fourfold.types import Array, ArrayLike

# So many positions of some twenty classes fit in the processor's cache.
_POSITIONS = 8192
_LEAST_POSITIONS = 256


def argmax(scores: ArrayLike, axis: int) -> Array:
    """The index of the first highest score along the axis, or the axis's length where there is a NaN."""
    if not isinstance(scores, np.ndarray) and _is_in_main_memory(scores):
        scores = to_numpy(scores, "")
    if not isinstance(scores, np.ndarray):  # written in what PyTorch, CuPy and JAX share
        best = scores.argmax(axis)
        return to_numpy(best + (scores != scores).any(axis) * (scores.shape[axis] - best), "")
    axis %= scores.ndim
    before, classes, after = scores.shape[:axis], scores.shape[axis], scores.shape[axis + 1 :]
    planes = scores.reshape(prod(before), classes, prod(after))
    if prod(after) >= _LEAST_POSITIONS and abs(planes.strides[1]) > abs(planes.strides[2]):
        return _across_planes(planes).reshape(*before, *after)
    return _along_rows(planes.swapaxes(1, 2).reshape(-1, classes)).reshape(*before, *after)


def argmax_of_two(scores: ArrayLike, axis: int, positive: int) -> Array:
    """Like `argmax` for two classes, but a tie goes to the positive one, as it does at a threshold of a half."""
    before = (slice(None),) * (axis % len(scores.shape))
    yes, no = scores[(*before, positive)], scores[(*before, 1 - positive)]
    second = yes >= no if positive else no > yes
    return to_numpy(second * 1 + ((yes != yes) | (no != no)) * 2, "")


def _is_in_main_memory(scores: ArrayLike) -> bool:
    """Whether NumPy can read a tensor without copying it."""
    return getattr(scores, "is_cpu", False) and scores.itemsize >= 4


def _across_planes(planes: Array) -> Array:
    """For classes that lie far apart in memory, where NumPy's argmax first copies everything."""
    images, classes, positions = planes.shape
    best = np.empty((images, positions), code_type(classes + 1))
    countdown = np.arange(classes, 0, -1, dtype=best.dtype)[:, None]

    def fill(part: tuple[int, int]) -> None:
        image, first = part
        for start in range(first, min(first + BLOCK, positions), _POSITIONS):
            block = planes[image, :, start : start + _POSITIONS]
            hits = (block == block.max(0)).view(np.uint8)  # NaN equals nothing
            np.subtract(classes, (hits * countdown).max(0), best[image, start : start + _POSITIONS])

    parallel_map(fill, list(product(range(images), range(0, positions, BLOCK))), min(positions, BLOCK) * classes)
    return best


def _along_rows(matrix: Array) -> Array:
    best = np.empty(len(matrix), code_type(matrix.shape[1] + 1))

    def fill(rows: slice) -> None:
        block = matrix[rows]
        found = block.argmax(1)  # it stops at the first NaN
        highest = block[np.arange(len(block)), found]
        best[rows] = np.where(highest == highest, found, matrix.shape[1])

    map_blocks(fill, len(matrix), _POSITIONS)
    return best
