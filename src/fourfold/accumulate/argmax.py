"""Finding the class with the highest score at each position, on the device that holds the scores."""

from math import prod

import numpy as np

from fourfold.inputs.arrays import to_numpy
from fourfold.summaries.argmax import argmax_of_rows
from fourfold.threads import parallel_map
from fourfold.types import Array, ArrayLike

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
        images = parallel_map(lambda image: argmax_of_rows(image.T), list(planes), planes[0].size)
        return np.stack(images).reshape(*before, *after)
    return argmax_of_rows(planes.swapaxes(1, 2).reshape(-1, classes)).reshape(*before, *after)


def argmax_of_two(scores: ArrayLike, axis: int, positive: int) -> Array:
    """Like `argmax` for two classes, but a tie goes to the positive one, as it does at a threshold of a half."""
    before = (slice(None),) * (axis % len(scores.shape))
    yes, no = scores[(*before, positive)], scores[(*before, 1 - positive)]
    second = yes >= no if positive else no > yes
    return to_numpy(second * 1 + ((yes != yes) | (no != no)) * 2, "")


def _is_in_main_memory(scores: ArrayLike) -> bool:
    """Whether NumPy can read a tensor without copying it."""
    return getattr(scores, "is_cpu", False) and scores.itemsize >= 4
