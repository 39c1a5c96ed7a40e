"""The convex hull of a ROC curve. Its segments are also the blocks of the isotonic fit."""

from math import frexp

import numpy as np

from fourfold.threads import BLOCK, map_blocks
from fourfold.types import Array


def upper_hull(x: Array, y: Array) -> Array:
    """The corners of the least concave curve above a path that never goes left or down, ends included."""
    # Scaling by a power of two is exact, and keeps products of huge weights finite.
    across, up = (-frexp(each[-1])[1] for each in (x, y))

    def corners(rows: slice | Array) -> Array:
        return _corners(np.ldexp(x[rows], across), np.ldexp(y[rows], up))

    if len(x) <= BLOCK:
        return corners(slice(None))
    kept = np.concatenate(map_blocks(lambda rows: rows.start + corners(rows), len(x)))
    return np.asarray(kept[corners(kept)])


def _corners(x: Array, y: Array) -> Array:
    kept = np.arange(len(x))
    # Dropping every dent at once takes most points out in a few passes; a walk finishes the rest.
    while len(kept) > 24:
        run, rise = x[1:] - x[:-1], y[1:] - y[:-1]
        stays, still = np.ones(len(kept), bool), run + rise == 0
        stays[1:-1] = (rise[:-1] * run[1:] > rise[1:] * run[:-1]) | still[1:] | still[:-1]
        staying = stays.nonzero()[0]
        kept, x, y = kept.take(staying), x.take(staying), y.take(staying)
        if len(staying) > len(stays) * 7 // 8:
            break
    corners: list[tuple[int, float, float]] = []
    for index, across, up in zip(kept.tolist(), x.tolist(), y.tolist(), strict=True):
        while len(corners) > 1:
            (_, x0, y0), (_, x1, y1) = corners[-2], corners[-1]
            if (y1 - y0) * (across - x1) > (up - y1) * (x1 - x0):
                break
            corners.pop()
        corners.append((index, across, up))
    return np.array([corner[0] for corner in corners])
